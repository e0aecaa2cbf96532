"""Calibration on workers, and through the command line with the example of its page."""

import json
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

from bayestwin.app.cli.main import main
from bayestwin.compare import calibrate
from benchmarks import conjugate

PAGE = (Path(__file__).parents[2] / "docs" / "calibration.md").read_text()


@pytest.fixture
def project(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n# my_model.py\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "my_model.py").write_text(code)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


@pytest.mark.slow
def test_nutpie_on_a_worker_finds_the_fault_in_the_manuals_model(project, capsys):
    words = "calibrate my_model.py:model --simulator my_model.py:simulate --simulations 80 --seed 1"
    words = [*words.split(), "--workers", "1", "--output", "run.jsonl", "--plot", "ranks.png"]
    assert main([*words, "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["sampler"], report["failed"]) == ("nutpie", 0)
    assert report["findings"][0].startswith("a: too wide")
    assert (project / "ranks.png").read_bytes().startswith(b"\x89PNG")
    kept = (project / "run.jsonl").read_bytes()
    assert main(words) == 1
    assert "DISAGREE: the ranks in 80 simulations" in capsys.readouterr().out
    assert (project / "run.jsonl").read_bytes() == kept


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("coin", "FILE.py:NAME"),
        ("my_model.py:model --simulator my_model.py:x", "function"),
        ("my_model.py:model --sampler gibbs", "no sampler called"),
        ("my_model.py:model --output my_model.py", "uses that file already"),
        ("my_model.py:model --plot ranks.txt", ".png"),
        ("my_model.py:model --resolution 0.0001", "--simulations, --resolution or --only"),
    ],
)
def test_bad_options_exit_with_2(project, capsys, words, message):
    assert main(["calibrate", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_worker_gives_what_this_process_does_though_it_cannot_import_the_sampler(monkeypatch):
    module = types.ModuleType("a_test_file")
    module.__file__, module.exact = "a_test_file.py", conjugate.sampler(conjugate.design())
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec("def fit(model, **run): return exact(model, **run)", vars(module))
    model, options = conjugate.linear(conjugate.design()), {"simulations": 20, "seed": 1}
    here, there = (calibrate(model, sampler=module.fit, workers=n, **options) for n in (0, 1))
    assert here.to_dict() == there.to_dict()
    assert here.failed == 0


@pytest.mark.slow
def test_it_runs_and_resumes_in_its_own_process_where_fcntl_is_missing(tmp_path):
    code = f"""
import sys
sys.modules["fcntl"] = None
from bayestwin import calibrate
from benchmarks import conjugate as c
for count in (3, 5):
    model, options = c.linear(c.design()), dict(workers=0, output={str(tmp_path / "ranks")!r})
    print(calibrate(model, sampler=c.sampler(c.design()), simulations=count, **options).failed)
"""
    root = Path(__file__).parents[2]
    result = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert result.stdout.split() == ["0", "0"], result.stderr
    assert len((tmp_path / "ranks").read_text().splitlines()) == 1 + 5
