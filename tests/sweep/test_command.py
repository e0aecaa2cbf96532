"""The options and the output, on fits that are on file already."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bayestwin.app.cli.main import main
from bayestwin.app.sweep import heat_map, summary
from bayestwin.app.sweep.records import Fit
from bayestwin.compare import twins
from bayestwin.compare.pool import running
from tests.sweep.running import FIXTURE, own, refusal, sweep

ON_FILE = ["--output", "results", "--timeout", "5", "--model", "coin", "--replicates", "2"]


@pytest.fixture(autouse=True)
def fitted(tmp_path, monkeypatch):
    """The jobs that would have gone to the workers."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURE, "results")
    asked = []

    def run(task, jobs, keep, **where):
        asked.extend(jobs)
        for job in jobs:
            keep(job, Fit(*job, "agree"))

    monkeypatch.setattr(running, "run", run)
    return asked


def test_a_finished_file_gives_its_table_and_plot_without_a_fit(capsys, fitted):
    assert main(["sweep", *ON_FILE, "--sampler", own("raises"), "--plot", "map.png"]) == 0
    out = capsys.readouterr().out
    assert f"coin {own('raises')} (0.1.0) 2 0% 0% 0% 100% 0% – –" in " ".join(out.split())
    assert "no luck" in out
    assert "--seed 1." in out
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert not fitted


def test_more_models_and_replicates_extend_a_file(capsys, fitted):
    data = sweep(capsys, *ON_FILE[:-2], "--model", "normal", "--replicates", "3")
    assert [(job.model, job.replicate) for job in fitted] == [
        ("coin", 2),
        *(("normal", replicate) for replicate in range(3)),
    ]
    # What "nutpie" meant in the first release is never pooled with what it means now.
    cells = [(cell["model"], cell["version"], cell["replicates"]) for cell in data["results"]]
    assert cells == [("coin", 1, 2), ("coin", 2, 1), ("normal", 2, 3)]
    assert sweep(capsys, *ON_FILE[:-2], "--model", "normal", "--replicates", "3") == data | {
        "resumed": 6
    }


@pytest.mark.parametrize(
    ("words", "models"),
    [
        ([], twins.CORE),
        (["--model", "Normal, coin", "--model", "coin"], ["normal", "coin"]),
        (["--model", "all"], twins.TWINS),
    ],
)
def test_names_may_be_listed_repeated_or_all(capsys, words, models):
    cells = sweep(capsys, *words)["results"]
    assert [(cell["model"], cell["sampler"]) for cell in cells] == [(m, "nutpie") for m in models]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model", "dice"], "no model called 'dice'"),
        (["--sampler", "nutpie,"], "no sampler called ''"),
        (["--sampler", own("absent")], "Cannot load"),
        (["--plot", "map.txt"], "--plot must end"),
        (["--plot", "a.png", "--output", "a.png"], "uses that file already"),
        (["--output", "nowhere/results"], "no folder"),
        (["--output", ""], "--output is empty"),
        (["--draws", "1000000", "--chains", "100"], "more than the limit"),
    ],
)
def test_bad_options_are_refused_before_any_fit(capsys, fitted, words, message):
    assert message in refusal(capsys, *words)
    assert not fitted


def test_replicates_have_a_limit(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["sweep", "--replicates", "10001"])
    assert "from 1 to 10,000" in capsys.readouterr().err


def test_the_command_loads_no_heavy_library():
    code = "import sys, bayestwin.app.cli.sweep; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pymc", "matplotlib", "distributed"} & set(loaded)


def test_a_cell_counts_every_replicate_and_takes_figures_from_those_that_have_them():
    [cell] = summary.summarise(
        [
            Fit("m", "s", 0, "agree", error=0.1, ess=100, seconds=1, evidence_error=0.2),
            Fit("m", "s", 1, "agree", error=0.2, ess=900, seconds=3, evidence_error=-0.5),
            Fit("m", "s", 2, "disagree", ["off"], error=0.7, ess=9000, seconds=2, divergences=4),
            Fit("m", "s", 3, "timed out"),
        ]
    )
    assert list(cell.shares.values()) == [0.5, 0.25, 0, 0, 0.25]
    assert (cell.worst_error, cell.ess_per_second, cell.divergences) == (0.7, 300, 4)
    assert (cell.worst_evidence_error, cell.reasons) == (-0.5, {"disagree": "off"})


def test_a_rare_outcome_is_not_rounded_away():
    assert [*map(summary.percent, (0, 0.001, 0.5, 0.999, 1))] == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]


def test_the_heat_map_puts_figures_in_their_cells_and_keeps_names_as_text():
    odd = r"a:$\nonsense{$"
    results = [Fit("m", "s", 0, "agree", error=0.25), Fit("m", odd, 0, "crashed")]
    cells = summary.summarise(results)
    heat_map.save(cells, 1, "map.svg")
    assert odd in Path("map.svg").read_text()
    outcomes, errors = heat_map.draw(cells, 1).axes[:2]
    assert [(text.get_position()[0], text.get_text()) for text in outcomes.texts] == [
        (0.5, "100% agree"),
        (1.5, "100% crashed"),
    ]
    assert [text.get_text() for text in errors.texts] == ["0.25", "–"]
