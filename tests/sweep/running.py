"""Sweeps run as a user runs them, and the processes that they leave."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from bayestwin.app.cli.main import main
from bayestwin.app.sweep.fit import Fitter
from bayestwin.app.sweep.records import Fit, Job, SweepSettings

ROOT = Path(__file__).resolve().parents[2]
FIXTURE = Path(__file__).with_name("version-1.jsonl")
PATIENCE = 180


def own(*names):
    return ",".join(f"tests.sweep.samplers:{name}" for name in names)


def sweep(capture, *words):
    status = main(["sweep", "--json", *words])
    out, err = capture.readouterr()
    assert (status, err) == (0, "")
    return json.loads(out)


def refusal(capture, *words):
    assert main(["sweep", *words]) == 2
    out, err = capture.readouterr()
    assert out == ""
    return err


@contextmanager
def started(*words, **options):
    path = filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
    with subprocess.Popen([sys.executable, *words], env=environment, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def started_sweep(*words):
    entry = "from bayestwin.app.cli.main import run; run()"
    return started("-c", entry, "sweep", *words, stderr=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def hung_processes():
    wait_until(Path("hung").exists)
    return [int(pid) for pid in Path("hung").read_text().split()]


def all_gone(pids):
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(gone, pids))


def fitted(fitter, job):
    return Fit.of(job, fitter(job, lambda stage: None))


def same_as_alone(fit, seed):
    """Whether a fit came out as it does with no other before it or beside it."""
    job = Job(fit["model"], fit["sampler"], fit["replicate"])
    alone = fitted(Fitter(SweepSettings(seed)), job)
    return vars(alone) | {"seconds": None} == fit | {"seconds": None}
