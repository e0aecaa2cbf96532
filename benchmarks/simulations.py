"""What one simulation of `calibrate` costs beside `pm.sample` and simuk, and what a worker adds.

simuk is no dependency of ours. Put it in a folder of its own for the race:

    python3 -m pip install --no-deps --target /tmp/simuk simuk
    PYTHONPATH=/tmp/simuk python3 run.py python -m benchmarks.simulations cost
"""

import argparse
import logging
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import count
from statistics import median

import numpy as np
import pymc as pm

from bayestwin.compare import calibrate
from bayestwin.compare.calibration import CHAINS, DRAWS
from bayestwin.compare.calibration.experiment import Experiment
from benchmarks import runner


def regression(rows: int = 50) -> pm.Model:
    x = np.linspace(-2, 2, rows)
    with pm.Model() as model:
        mu = pm.Normal("a", 0, 2) + pm.Normal("b", 0, 2) * x
        pm.Normal("y", mu, pm.HalfNormal("sigma", 1), observed=np.random.default_rng(0).normal(x))
    return model


def logistic() -> pm.Model:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 3))
    with pm.Model() as model:
        logit = pm.Normal("a", 0, 1.5) + X @ pm.Normal("b", 0, 1, shape=3)
        pm.Bernoulli("y", logit_p=logit, observed=rng.logistic(X[:, 0]) > 0)
    return model


def hierarchical(groups: int = 97) -> pm.Model:
    rng, group = np.random.default_rng(0), np.repeat(np.arange(groups), 5)
    y = rng.normal(rng.normal(0, 0.7, groups)[group])
    with pm.Model() as model:
        a = pm.Normal("mu", 0, 2) + pm.HalfNormal("tau", 1) * pm.Normal("z", shape=groups)
        pm.Normal("y", a[group], pm.LogNormal("sigma", 0, 0.3), observed=y)
    return model


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def simulating(model: pm.Model, seed: int) -> Callable[[int], float]:
    """The CPU seconds of each of the next so many simulations: data, fit, repeats and ranks."""
    experiment, numbers = Experiment(model, None, None, None, DRAWS, CHAINS, seed), count()
    return lambda size: cpu_seconds(lambda: [experiment(next(numbers)) for _ in range(size)]) / size


def cost(arguments: argparse.Namespace) -> None:
    """Medians of interleaved rounds, after one that compiles. Both others run at their defaults."""
    logging.getLogger("pymc").setLevel(logging.ERROR)
    runner.print_header("Model", "First", "Each further", "`pm.sample`", "Ratio", "simuk", "Ratio")
    for title, model in {
        "regression, 50 rows": regression(),
        "logistic, 100 rows": logistic(),
        "hierarchical, 100 parameters": hierarchical(),
    }.items():
        ours = simulating(model, arguments.seed)
        sides = [
            partial(ours, 20),
            partial(cpu_seconds, partial(pm.sample, model=model, progressbar=False)),
        ]
        if find_spec("simuk"):
            sides.append(_simuk(model, arguments.seed))
        first, _ = ours(1), [side() for side in sides[1:]]
        rounds = [[side() for side in sides] for _ in range(max(round(3 * arguments.scale), 1))]
        own, *others = map(median, zip(*rounds, strict=True))
        cells = [cell for each in others for cell in (f"{each:.2f} s", f"{own / each:.3f}")]
        missing = ["not installed", ""] * (2 - len(others))
        runner.print_row([title, f"{first:.1f} s", f"{own:.3f} s", *cells, *missing])


def _simuk(model: pm.Model, seed: int) -> Callable[[], float]:
    import simuk

    seeds = count(seed)

    def each() -> float:
        quiet = {"sample_kwargs": {"progressbar": False}, "progress_bar": False}
        run = simuk.SBC(model, num_simulations=2, seed=next(seeds), **quiet)
        return cpu_seconds(run.run_simulations) / 2

    return each


def growth(arguments: argparse.Namespace) -> None:
    runner.print_header("Model", "Each further simulation", "Peak of its arrays")
    for title, model in {
        "regression, 500 rows": regression(500),
        "regression, 5,000 rows": regression(5_000),
        "regression, 50,000 rows": regression(50_000),
        "hierarchical, 100 parameters": hierarchical(),
        "hierarchical, 1,000 parameters": hierarchical(997),
    }.items():
        ours = simulating(model, arguments.seed)
        ours(10)  # it compiles, and works out what each count of kept draws can show
        each = ours(max(round(40 * arguments.scale), 1))  # the fits that are repeated cost most
        tracemalloc.start()
        ours(1)
        runner.print_row(
            [title, f"{each:.3f} s", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"]
        )
        tracemalloc.stop()


def workers(arguments: argparse.Namespace) -> None:
    """Wall time of the whole call, with each worker's imports and compilation in it."""
    model, simulations = hierarchical(), max(round(700 * arguments.scale), 2)
    run = partial(calibrate, model, seed=arguments.seed, progress=False)
    run(simulations=2, workers=1)  # fills the compile cache
    one, two = (runner.seconds(partial(run, simulations=simulations, workers=n)) for n in (1, 2))
    runner.print_header("Calibration", "One worker", "Two workers", "Gain", "Target")
    title = f"hierarchical, 100 parameters, {simulations:,} simulations"
    runner.print_row([title, f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}", "≥ 1.7"])


PARTS = {"cost": cost, "growth": growth, "workers": workers}

if __name__ == "__main__":
    given = runner.arguments(__doc__, list(PARTS))
    for part in given.parts or PARTS:
        PARTS[part](given)
