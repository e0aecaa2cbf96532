"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from bayestwin.compare.pool import cluster
from tests.sweep import running
from tests.sweep.running import all_gone, hung_processes, own, refusal, wait_until

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dask(role, *words):
    common = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    module = f"distributed.cli.dask_{role}"
    return running.started("-m", module, *words, *common, stderr=subprocess.DEVNULL)


@pytest.mark.slow
def test_a_cluster_gives_the_same_fits_and_is_left_clean(capfd, tmp_path, monkeypatch):
    card = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            dask("scheduler", "--port", "0", "--scheduler-file", str(card))
        )
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        words = "--scheduler", address, "--model", "coin", "--replicates", "1", "--sampler"
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "FIRST_WORKER_SECONDS", 0.2)
            assert "has no workers" in refusal(capfd, *words, "nutpie")

        options = address, "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path)
        workers = [stack.enter_context(dask("worker", *options)) for _ in range(2)]
        with cluster._connect(address) as client:
            client.wait_for_workers(2, timeout=running.PATIENCE)

        with monkeypatch.context() as patch:
            patch.setattr(cluster, "version", lambda name: f"0.{os.getpid()}")
            assert "on the Dask worker at" in refusal(capfd, *words, "nutpie")

        def left_clean():
            return not any(psutil.Process(worker.pid).children() for worker in workers)

        names = own("right", "narrow", "segfaults")
        data = running.sweep(capfd, *words, names, "--seed", "1")
        assert [fit["outcome"] for fit in data["fits"]] == ["agree", "disagree", "crashed"]
        assert "signal 11" in data["fits"][2]["problems"][0]
        [fit] = running.sweep(capfd, *words, own("hangs"), "--timeout", "0.2")["fits"]
        assert fit["outcome"] == "timed out"
        assert all(running.same_as_alone(fit, 1) for fit in data["fits"][:2])
        wait_until(left_clean)

        (tmp_path / "hung").unlink(missing_ok=True)
        with running.started_sweep(*words, own("hangs")):
            hung = hung_processes()
            assert psutil.Process(hung[0]).ppid() in [worker.pid for worker in workers]
        wait_until(lambda: all_gone(hung) and left_clean())
        assert [worker.poll() for worker in workers] == [None, None]

        with running.started_sweep(*words, own("hangs")) as process:
            wait_until(lambda: not left_clean())
            scheduler.kill()
            [message] = process.communicate(timeout=running.PATIENCE)[1].splitlines()
        assert (process.returncode, "The Dask cluster failed" in message) == (2, True)
        wait_until(left_clean)


def test_an_unreachable_scheduler_is_an_error(capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        message = refusal(capsys, "--scheduler", address)
    assert f"Cannot reach a Dask scheduler at {address}" in message


def test_a_missing_extra_says_how_to_install_it(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install "bayestwin[dask]"' in refusal(capsys, "--scheduler", "unused")


SCRIPT = """
import sys
import pymc as pm
from bayestwin import calibrate
from beside import sample, simulate

with pm.Model() as model:
    pm.Normal("y", pm.Normal("mu"), observed=0.0)
options = {"simulator": simulate, "sampler": sample, "simulations": 4, "seed": 1}
there = calibrate(model, scheduler=sys.argv[1], **options)
here = calibrate(model, workers=0, **options)
print(there.failed, there.to_dict() == here.to_dict())
"""
BESIDE = """
import numpy as np

def simulate(rng):
    mu = rng.normal()
    return {"mu": mu, "y": rng.normal(mu)}

def sample(model, draws, chains, seed):
    y = model.rvs_to_values[model["y"]].get_value()
    return {"mu": np.random.default_rng(seed).normal(y / 2, 0.5**0.5, (chains, draws))}
"""


@pytest.mark.slow
def test_a_simulator_in_a_module_beside_the_script_runs_on_a_cluster(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "beside.py").write_text(BESIDE)
    (tmp_path / "project" / "script.py").write_text(SCRIPT)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **local
    ) as small:
        command = [sys.executable, "project/script.py", small.scheduler_address]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "0 True\n", result.stderr
