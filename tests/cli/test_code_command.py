"""What is printed for pasting: a model's script, and the command that repeats a run."""

import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from bayestwin.app.cli import invocation


def model_in(text):
    Path("pasted.py").write_text(text, encoding="utf-8")
    return runpy.run_path("pasted.py")["model"]


def test_the_script_has_the_prior_and_the_data_that_were_asked_for(bayestwin):
    result = bayestwin("code", "coin", "--heads", 70_000, "--tails", 3, "--prior", "beta(4, 0.5)")
    assert "priors.Beta(alpha=4, beta=0.5)" in result.out
    assert len(result.out) < 2000
    model = model_in(result.out)
    assert np.bincount(model["flips"].get_value().astype(int)).tolist() == [3, 70_000]


def test_long_data_goes_to_a_file(bayestwin):
    heights = np.random.default_rng(0).integers(10**5, 10**6, 20_000) / 1000
    np.savetxt("heights.csv", heights, "%.3f", header="height", comments="")
    words = "code", "normal", "--data", "heights.csv"
    refused = bayestwin(*words)
    assert (refused.status, refused.out) == (2, "")
    assert "--save-data data.npz" in refused.err
    assert bayestwin(*words, "--save-data", "heights.csv").status == 2
    model = model_in(bayestwin(*words, "--save-data", "it's").out)
    np.testing.assert_array_equal(model["response"].get_value(), heights)


def test_two_priors_are_refused(bayestwin):
    result = bayestwin("code", "coin", "--prior", "beta(1, 1)", "--prior", "beta(2, 2)")
    assert result.status == 2
    assert "one --prior" in result.err


def test_a_run_started_by_run_py_is_repeated_by_run_py(monkeypatch):
    typed = [str(Path(__file__).parents[2] / "run.py"), "--extra", "jax", "bayestwin", "a b"]
    monkeypatch.setenv(invocation.LAUNCHER, "")
    monkeypatch.setattr(sys, "argv", typed)
    monkeypatch.setattr("shutil.which", lambda name, path=None: name)
    monkeypatch.setattr("os.execv", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        runpy.run_path(typed[0], run_name="__main__")
    assert shlex.split(invocation.command(["a b"])) == [Path(sys.executable).name, *typed]


@pytest.mark.parametrize(
    ("found", "start"), [("env/bayestwin", "bayestwin"), (None, "env/bayestwin")]
)
def test_a_program_that_is_not_on_the_path_is_named_in_full(monkeypatch, found, start):
    for name in (invocation.LAUNCHER, "UV_RUN_RECURSION_DEPTH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "argv", ["env/bayestwin"])
    monkeypatch.setattr("shutil.which", lambda name: found)
    assert invocation.command(["list"]) == f"{start} list"
