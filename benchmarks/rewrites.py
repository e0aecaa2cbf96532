"""The cost of comparing two models, and of testing a stored one, beside one `pm.sample`.

    python benchmarks/rewrites.py

Each is timed in a fresh process, after the imports, in processor seconds with all its children.
The sampler runs twice, so that its second run finds the compiler's cache warm.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pymc as pm

from bayestwin import ModelSnapshot, check_model

GROUPS, ROWS = 996, 5000  # with mu, tau, slope and sigma, 1,000 parameters


def model(centred: bool = False, scale: float = 1.0) -> pm.Model:
    rng = np.random.default_rng(0)
    group, x = rng.integers(GROUPS, size=ROWS), rng.normal(size=ROWS)
    y = rng.normal(1, 0.7, GROUPS)[group] + 0.5 * x + rng.standard_t(5, ROWS)
    with pm.Model() as built:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", scale)
        if centred:
            effect = pm.Normal("effect", mu, tau, shape=GROUPS)
        else:
            effect = pm.Deterministic("effect", mu + tau * pm.Normal("z", shape=GROUPS))
        mean = effect[group] + pm.Normal("slope", 0, 2) * x
        pm.StudentT("y", nu=5, mu=mean, sigma=pm.HalfNormal("sigma", 2), observed=y)
    return built


def sample(path: Path, new: pm.Model, old: pm.Model) -> str:
    pm.sample(model=old, random_seed=0, quiet=True)
    return ""


def record(path: Path, new: pm.Model, old: pm.Model) -> str:
    ModelSnapshot.from_model(old).save(path)
    return f"{path.stat().st_size / 1000:.0f} kB"


def compare(path: Path, new: pm.Model, old: pm.Model) -> str:
    report = check_model(new, old)
    return f"{report.verdict} {' '.join(report.terms)}"


def stored(path: Path, new: pm.Model, old: pm.Model) -> str:
    report = ModelSnapshot.load(path).check(new)
    return f"{report.verdict} {' '.join(report.terms)}"


CENTRED, OFF = {"centred": True}, {"scale": 1.01}
JOBS = {
    "pm.sample, the first time": (sample, {}),
    "pm.sample": (sample, {}),
    "check_model, centred against non-centred": (compare, CENTRED),
    "check_model, a prior 1% off": (compare, OFF),
    "recording a snapshot": (record, {}),
    "testing against it, unchanged": (stored, {}),
    "testing against it, centred": (stored, CENTRED),
    "testing against it, a prior 1% off": (stored, OFF),
}


def run(job: str, path: Path) -> None:
    work, change = JOBS[job]
    new, old = model(**change), model()
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    outcome = work(path, new, old)
    print(sum(os.times()[:4]) - cpu, time.perf_counter() - wall, outcome, sep="|")


def main() -> None:
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for job in JOBS:
            command = [sys.executable, __file__, "--job", job, "--path", f"{folder}/model.json"]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            cpu, wall, outcome = done.stdout.splitlines()[-1].split("|")
            rows[job] = float(cpu), float(wall), outcome
    print("| Work | CPU s | Of pm.sample | Wall s | Of pm.sample | Outcome |")
    print("|---|---|---|---|---|---|")
    base_cpu, base_wall, _ = rows["pm.sample"]
    for job, (cpu, wall, outcome) in rows.items():
        ratios = f"{cpu:.2f} | {cpu / base_cpu:.3f} | {wall:.2f} | {wall / base_wall:.3f}"
        print(f"| {job} | {ratios} | {outcome.strip()} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=JOBS, help=argparse.SUPPRESS)
    parser.add_argument("--path", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        run(arguments.job, arguments.path)
    else:
        main()
