"""What NUTS makes of a model: long runs that stand for the truth, and one at its defaults."""

import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import arviz as az
import numpy as np
import nutpie
import pymc as pm

from bayestwin.arrays import scalar_names
from bayestwin.models.backends import as_model

BATCHES = 25  # in each of four chains, for the Monte Carlo error
MOST_VALUES = 60_000_000


def apart(job: Callable, *arguments: object):
    """In a fresh process, which starts with the libraries imported."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(job, *arguments).result()


def timed(work: Callable[[], object]) -> tuple[object, float, float]:
    """The result, the wall seconds and the processor seconds, with those of child processes."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    result = work()
    return result, time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def warm(build: Callable) -> int:
    """Fill the compile caches, ours and those of `pm.sample`. Returns the model's size."""
    density = as_model(model := build())
    density.logp_and_grad(density.start)
    if not model.discrete_value_vars:
        nutpie.sample(nutpie.compile_pymc_model(model), draws=1, tune=1, progress_bar=False)
    return density.dim


def long_run(build: Callable, seconds: float, exchangeable: Sequence[str] = ()) -> dict:
    """Each scalar's mean and sd, and their standard errors by batch means.

    The elements of the `exchangeable` variables are relabelled at random in every draw.
    """
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    model = build()
    if model.discrete_value_vars:  # nutpie takes none, so they get Metropolis steps
        settings = {"random_seed": 1, "progressbar": False, "compute_convergence_checks": False}
        seconds *= 3

        def run(draws: int, chains: int, tune: int):
            return pm.sample(draws, chains=chains, tune=tune, cores=1, model=model, **settings)

    else:
        compiled = nutpie.compile_pymc_model(model)
        settings = {"seed": 1, "target_accept": 0.95, "progress_bar": False, "save_warmup": False}

        def run(draws: int, chains: int, tune: int):
            return nutpie.sample(
                compiled, draws=draws, chains=chains, tune=tune, cores=1, **settings
            )

    run(10, 1, 10)
    trial, _, cpu = timed(lambda: run(300, 1, 300))
    size = sum(each[0, 0].size for each in trial["posterior"].data_vars.values())
    draws = int(np.clip(seconds / cpu * 600 / 4, 2500, min(250_000, MOST_VALUES / 4 / size)))
    result = run(draws - draws % BATCHES, 4, 1000)
    values = {name: each.values for name, each in result["posterior"].data_vars.items()}
    for name in exchangeable:
        order = np.random.default_rng(0).random(values[name].shape).argsort(axis=-1)
        values[name] = np.take_along_axis(values[name], order, axis=-1)
    return _summary(values) | {"divergences": int(result["sample_stats"]["diverging"].sum())}


def _summary(values: dict) -> dict:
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
    return {"scalars": scalars, "draws": math.prod(array.shape[:2])}


def default_run(build: Callable) -> dict:
    """The wall and processor seconds of `pm.sample`, and the least ESS of a free scalar."""
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    model = build()
    idata, wall, cpu = timed(lambda: pm.sample(model=model, random_seed=1, progressbar=False))
    sizes = az.ess(idata, var_names=[rv.name for rv in model.free_RVs])
    return {"time": (wall, cpu), "ess": min(float(each.min()) for each in sizes.data_vars.values())}
