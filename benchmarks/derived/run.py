"""`derive` on textbook models: its error against a very long NUTS run, and its time and memory.

Run it as `python -m benchmarks.derived.run`. Each job has a fresh process, which starts with the
libraries imported and their compile caches warm.
"""

import argparse
import logging
import math
import pickle
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import nutpie
import pymc as pm

from bayestwin.arrays import scalar_names
from bayestwin.compare import derive
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends import as_model
from benchmarks.derived import late, textbook
from benchmarks.runner import print_header, print_row

BATCHES = 25  # in each of four chains, for the Monte Carlo error
MOST_VALUES = 60_000_000


def apart(job: Callable, *arguments: object):
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(job, *arguments).result()


def timed(work: Callable[[], object]) -> tuple[object, float, float]:
    """The result, the wall seconds and the processor seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def long_run(build: textbook.Builder, seconds: float) -> dict:
    """Each scalar's mean and sd, and their standard errors by batch means."""
    compiled = nutpie.compile_pymc_model(build())

    def run(draws: int, chains: int, tune: int):
        settings = {"seed": 1, "target_accept": 0.95, "progress_bar": False, "save_warmup": False}
        return nutpie.sample(compiled, draws=draws, chains=chains, tune=tune, cores=1, **settings)

    return _summary(*_longest(run, seconds))


def _longest(run: Callable, seconds: float):
    trial, _, cpu = timed(lambda: run(300, 1, 300))
    size = sum(each[0, 0].size for each in trial["posterior"].data_vars.values())
    draws = int(np.clip(seconds / cpu * 600 / 4, 2500, min(250_000, MOST_VALUES / 4 / size)))
    result = run(draws - draws % BATCHES, 4, 1000)
    divergences = int(result["sample_stats"]["diverging"].sum())
    return {name: each.values for name, each in result["posterior"].data_vars.items()}, divergences


def long_compound_run(build: textbook.Builder, seconds: float) -> dict:
    """nutpie takes no discrete variable, so those get Metropolis steps beside PyMC's NUTS."""
    model = build()

    def run(draws: int, chains: int, tune: int):
        settings = {"random_seed": 1, "progressbar": False, "compute_convergence_checks": False}
        return pm.sample(draws, chains=chains, tune=tune, cores=1, model=model, **settings)

    run(10, 1, 10)
    return _summary(*_longest(run, 3 * seconds))


def _summary(values: dict, divergences: int) -> dict:
    scalars = {}
    for variable, array in values.items():
        batches = array.reshape(4 * BATCHES, -1, math.prod(array.shape[2:])).astype(float)
        mean, sd = batches.mean(axis=(0, 1)), batches.std(axis=(0, 1))
        squares = ((batches - mean) ** 2).mean(axis=1) / (2 * np.maximum(sd, 1e-300))
        errors = np.std([batches.mean(axis=1), squares], axis=1, ddof=1) / np.sqrt(len(batches))
        scalars |= zip(
            scalar_names(variable, array.shape[2:]),
            zip(mean, sd, *errors, strict=True),
            strict=True,
        )
    return {"scalars": scalars, "draws": math.prod(array.shape[:2]), "divergences": divergences}


def default_sample(build: textbook.Builder) -> tuple[float, float]:
    model, before = build(), resource.getrusage(resource.RUSAGE_CHILDREN)
    _, wall, cpu = timed(lambda: pm.sample(model=model, random_seed=1, progressbar=False))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, cpu + after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def warm(build: textbook.Builder) -> int:
    """Fill the compile cache, as the long run does for `pm.sample`. Returns the model's size."""
    flattened = as_model(build())
    flattened.logp_and_grad(flattened.start)
    return flattened.dim


def derived(build: textbook.Builder) -> dict | str:
    model = build()
    try:
        exact, wall, cpu = timed(lambda: derive(model))
    except NoAnswerError as refusal:
        return str(refusal)
    moments = {
        name: (exact.marginal(name).mean(), exact.marginal(name).std()) for name in exact.names
    }
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"moments": moments, "error": exact.error, "time": (wall, cpu), "megabytes": megabytes}


def baseline(build: textbook.Builder, seconds: float, folder: Path | None) -> dict:
    path = folder and folder / f"{build.__name__}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    found = apart(long_compound_run if build().discrete_value_vars else long_run, build, seconds)
    found["time"] = apart(default_sample, build)
    if path:
        path.write_bytes(pickle.dumps(found))
    return found


def gaps(moments: dict, scalars: dict) -> list[str]:
    """Over all means and sds: the rms gap and rms standard error in sds, and the largest ratio."""
    ours = np.array(list(moments.values()))
    theirs = np.array([scalars[name] for name in moments])
    known = np.isfinite(ours).all(axis=1)
    gap, error = ((each / ours[:, 1:])[known] for each in (ours - theirs[:, :2], theirs[:, 2:]))
    rms = [f"{np.sqrt(np.mean(each**2)):.4f}" for each in (gap, error)]
    return [*rms, f"{np.abs(gap / error).max():.1f} of {gap.size:,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all the models")
    parser.add_argument("--seconds", type=float, default=20, help="about, for each long run")
    parser.add_argument("--keep", type=Path, help="a folder in which PyMC's results are kept")
    parser.add_argument("--pymc-only", action="store_true", help="just fill that folder")
    options = parser.parse_args()
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    print_header(
        *("Model", "Kind", "Parameters", "Stated error", "NUTS draws", "Gap", "NUTS's own error"),
        *("Largest gap, in those errors", "CPU seconds", "CPU ratio", "Wall ratio", "MB"),
    )
    ratios = []
    for kind, build in (
        (k, b) for each in (textbook, late) for k, bs in each.MODELS.items() for b in bs
    ):
        if options.names and build.__name__ not in options.names:
            continue
        theirs = baseline(build, options.seconds, options.keep)
        if options.pymc_only:
            continue
        size = apart(warm, build)
        head = [build.__name__.replace("_", " "), str(kind), f"{size:,}"]
        if isinstance(ours := apart(derived, build), str):
            print_row([*head, f"refused: {ours}"])
            continue
        ratios.append(np.divide(ours["time"], theirs["time"])[::-1])
        middle = [
            f"{ours['error']:.0e}" if ours["error"] < 1e-4 else f"{ours['error']:.4f}",
            f"{theirs['draws']:,}",
            *gaps(ours["moments"], theirs["scalars"]),
        ]
        costs = [f"{ours['time'][1]:.1f}", *(f"{ratio:.2f}" for ratio in ratios[-1])]
        print_row([*head, *middle, *costs, f"{ours['megabytes']:.0f}"])
    if ratios:
        median, most = np.median(ratios, axis=0).round(2), np.max(ratios, axis=0).round(2)
        print(f"\nThe CPU and wall ratios have the medians {median} and the maxima {most}.")


if __name__ == "__main__":
    main()
