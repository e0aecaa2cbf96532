import re
from pathlib import Path

import nbformat
import pytest
from ipywidgets import IntSlider
from notebooks import lesson, refresh

from tests.notebooks.in_kernel import exercise

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = sorted(refresh.FOLDER.glob("*.ipynb"))
# What each lesson's prose says of its results, to be run after its last cell.
CLAIMS = {
    "1-coin": """
assert report and check(bell_draws, posteriors["truncated normal"]) and check(future, predictive)
assert plug_in.std() < predictive.marginal().std()
exercise(explorer)
""",
    "2-normal": """
assert report and ascent.converged
assert np.allclose(list(ascent.values.values()), [mu_hat, sigma_hat])
assert 0.35 < holds.mean() < 0.62
""",
    "3-regression": """
assert all(reports.values())
assert explorer.sliders["points"].options == (0, 5, 10, 20, 50, 100)
exercise(explorer)
""",
    "4-mcmc": """
assert report
assert [row["verdict"] for row in rows.values()] == ["inconclusive", "agree", "inconclusive"]
exercise(explorer)
exercise(by_step)
""",
    "5-when-it-goes-wrong": """
r_hats = {key: max(p.sampled.r_hat for p in each.parameters) for key, each in reports.items()}
assert r_hats.pop("tiny steps") > 1.1 and not reports["tiny steps"]
assert all(r_hat < 1.02 and reports[key].verdict == "disagree" for key, r_hat in r_hats.items())
assert caught.startswith("disagree: theta")
""",
}
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@each_notebook
def test_it_runs_in_two_minutes_and_so_do_its_solutions_and_sliders(path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(path, as_version=4)
    exercises = notebook.cells[-1].source
    solutions = re.findall(r"<details>.*?```python\n(.*?)```\s*</details>", exercises, re.DOTALL)
    assert len(solutions) >= 3
    claims = f"from tests.notebooks.in_kernel import exercise\n{CLAIMS[path.stem]}"
    notebook.cells += map(nbformat.v4.new_code_cell, [claims, *solutions])
    refresh.execute(notebook, seconds=120)
    # A widget shows its callback's traceback without failing the cell.
    assert [output for output in outputs(notebook) if output.output_type == "error"] == []


@each_notebook
def test_it_is_stored_with_its_figures_and_nothing_of_one_machine(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        if re.search(r"^show\(|= Explorer\(", cell.source, re.MULTILINE):
            assert any("image/png" in output.get("data", {}) for output in cell.outputs)
    assert not re.search(r"jupyter\.widget|site-packages|iopub", path.read_text(encoding="utf-8"))


def test_all_five_are_there_and_small():
    assert [path.stem for path in NOTEBOOKS] == list(CLAIMS)
    assert sum(path.stat().st_size for path in (*NOTEBOOKS, refresh.README_FIGURE)) < 1_500_000


@pytest.mark.parametrize("fails_at_call", [2, 4], ids=["slider", "reset"])
def test_a_broken_callback_is_noticed(fails_at_call):
    calls = []

    def draw(level):
        calls.append(level)
        assert len(calls) != fails_at_call
        figure = lesson.Figure((0.2, 0.2))
        figure.set_facecolor(str(level / 2))
        return figure

    explorer = lesson.Explorer(draw, level=IntSlider(1, max=2))
    with pytest.raises(AssertionError):
        exercise(explorer)
    assert len(calls) == fails_at_call
