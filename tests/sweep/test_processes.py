"""Real worker processes. Each costs an import of PyMC, so a test asks several things of one."""

import itertools
import json
import signal
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bayestwin.compare.pool import worker
from tests.sweep import running
from tests.sweep.running import all_gone, hung_processes, own, started_sweep, wait_until


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_the_sweep_goes_on_past_each_way_to_fail(capfd, monkeypatch):
    seconds = itertools.count()

    def clock():
        """It runs only while a fit hangs, so no other can time out, however slow the machine."""
        return next(seconds) if Path("hung").exists() and not all_gone(hung_processes()) else 0

    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=clock))
    before = psutil.Process().children()
    names = own("raises", "quits", "exits", "hangs", "right")
    words = "--model coin --replicates 1 --workers 1 --timeout 3 --alpha 1e-6 --seed 1"
    fits = running.sweep(capfd, "--sampler", names, *words.split())["fits"]
    assert [fit["outcome"] for fit in fits] == [
        "crashed",
        "crashed",
        "crashed",
        "timed out",
        "agree",
    ]
    causes = "no luck", "SystemExit: 3", "exited with status 0", "still sampling after 3 s"
    for fit, cause in zip(fits, causes, strict=False):
        assert cause in fit["problems"][0]
    wait_until(lambda: all_gone(hung_processes()))
    assert psutil.Process().children() == before


@pytest.mark.slow
def test_a_killed_sweep_leaves_no_process_and_resumes_on_more_workers(capfd):
    words = "--model", "coin", "--sampler", own("stalls_once"), "--output", "results"
    with started_sweep(*words, "--replicates", "5", "--workers", "1") as first:
        hung_processes()
        wait_until(lambda: Path("results").read_text().count("\n") == 4)
        assert "Another sweep" in running.refusal(capfd, *words)
        family = [child.pid for child in psutil.Process(first.pid).children(recursive=True)]
    assert set(hung_processes()) < set(family)
    wait_until(lambda: all_gone(family))
    saved = Path("results").read_text()
    Path("results").write_text(saved + '{"model": "coin", "sam')

    data = running.sweep(capfd, *words, "--replicates", "8", "--workers", "2")
    header, *fits = map(json.loads, Path("results").read_text().splitlines())
    assert Path("results").read_text().startswith(saved)
    assert sorted(fits, key=lambda fit: fit["replicate"]) == data["fits"]
    assert (len(fits), data["resumed"], data["seed"]) == (8, 3, header["settings"]["seed"])
    assert len(Path("calls").read_text().split()) == 8 + 1  # only the fit cut short ran twice
    assert all(running.same_as_alone(fit, data["seed"]) for fit in fits)


@pytest.mark.slow
def test_ctrl_c_stops_a_hung_fit_and_records_nothing_of_it():
    words = "--model", "coin", "--sampler", own("hangs"), "--workers", "1", "--output", "results"
    with started_sweep(*words) as process:
        hung = hung_processes()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=running.PATIENCE)[1] == "bayestwin: interrupted.\n"
    assert process.returncode == 130
    wait_until(lambda: all_gone(hung))
    assert len(Path("results").read_text().splitlines()) == 1
