import os
import re
from itertools import dropwhile
from pathlib import Path

import nbformat
import pytest
from ipywidgets import IntSlider
from notebooks import lesson, refresh

from tests.notebooks.claims import ANSWERS, CLAIMS
from tests.notebooks.in_kernel import exercise

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = sorted(refresh.FOLDER.glob("*.ipynb"))
SEED = int(os.environ.get("LESSON_SEED", 1))  # the lessons' claims should hold for almost any
# Cells that predict are run twice, since they may change a model or a run. So are all, on request.
TWICE = "" if os.environ.get("LESSON_TWICE") else "sample_posterior_predictive"
WIDGET = "application/vnd.jupyter.widget-view+json"
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def own_steps(notebook):
    """Lesson 4's cells from its list of step sizes on, but for NUTS, with a student's own list."""
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    later = dropwhile(lambda source: "STEP_SIZES =" not in source, code)
    return [
        re.sub(r"STEP_SIZES = .*", "STEP_SIZES = [1e6, 1]", source)
        for source in later
        if "pm.sample(" not in source
    ]


@each_notebook
@pytest.mark.slow
def test_it_runs_in_two_minutes_and_so_do_its_solutions_and_sliders(path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    notebook = nbformat.read(path, as_version=4)
    exercises = notebook.cells[-1].source
    solutions = re.findall(r"<details>.*?```python\n(.*?)```\s*</details>", exercises, re.DOTALL)
    assert len(solutions) >= 3
    claims = f"from tests.notebooks.in_kernel import exercise\n{CLAIMS[path.stem]}"
    for cell in notebook.cells:
        cell.source = cell.source.replace("SEED = 1\n", f"SEED = {SEED}\n")
    sources = []
    for source in (cell.source for cell in notebook.cells if cell.cell_type == "code"):
        sources += [source, source] if TWICE in source else [source]
    sources += [claims, *solutions, ANSWERS[path.stem], *own_steps(notebook)]
    notebook.cells = list(map(nbformat.v4.new_code_cell, sources))
    refresh.execute(notebook, seconds=120 if TWICE else 240)
    for cell in notebook.cells:
        if cell.source in solutions:
            assert any(output.get("name") == "stdout" for output in cell.outputs), cell.source
    # A widget shows its callback's traceback without failing the cell.
    assert [output for output in outputs(notebook) if output.output_type == "error"] == []
    # Any other widget, such as a progress bar, would be an error once the lesson is reopened.
    widgets = [output.data for output in outputs(notebook) if WIDGET in output.get("data", {})]
    assert all(data["text/plain"] == lesson.RUN_ME or "image/png" in data for data in widgets)


@pytest.mark.parametrize("path", NOTEBOOKS[:3], ids=lambda path: path.stem)
def test_a_core_lesson_teaches_pymc_before_it_asks_for_a_verdict(path):
    cells = nbformat.read(path, as_version=4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    steps = ["observed=", "pm.sample(", "az.summary(", "pm.sample_posterior_predictive(", "check("]
    places = [code.index(step) for step in steps]
    assert places == sorted(places)


@each_notebook
def test_it_is_stored_with_its_figures_and_nothing_of_one_machine(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        if re.search(r"^show\(|= Explorer\(", cell.source, re.MULTILINE):
            assert any("image/png" in output.get("data", {}) for output in cell.outputs)
    assert not re.search(r"jupyter\.widget|site-packages|iopub", path.read_text(encoding="utf-8"))


def test_all_seven_are_there_and_small():
    assert [path.stem for path in NOTEBOOKS] == list(CLAIMS)
    assert sum(path.stat().st_size for path in (*NOTEBOOKS, refresh.README_FIGURE)) < 2_000_000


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
