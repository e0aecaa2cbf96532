"""PyMC's ADVI, run until what is left is the error of the approximation and not of the optimiser.

PyMC's defaults stop after 10,000 small steps, wherever that is. Here Adam runs in rounds at a
falling rate, each round's iterates are averaged (Polyak-Ruppert), and the fit ends when two rounds
agree. One fit gives all the chains, which are independent draws from it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.pytensorf import find_rng_nodes, reseed_rngs

from bayestwin.arrays import Floats
from bayestwin.draws import Draws
from bayestwin.models.samplers import space
from bayestwin.models.samplers.prepared import Engine, Progress, Request

type Gaussian = tuple[Floats, Floats]  # a mean, and the Cholesky factor of a covariance

RATES = tuple(0.03 / 3**k for k in range(7))
SETTLING_STEPS = 5_000
AVERAGED_STEPS = 20_000
THINNING = 10  # neighbouring iterates are nearly equal
# A round's average is off by about 1/√steps sds, so two rounds differ by √2 times that.
AGREEMENT = 4 * np.sqrt(2 / AVERAGED_STEPS)


def mean_field(model: pm.Model) -> Engine:
    return _engine(model, pm.ADVI)


def full_rank(model: pm.Model) -> Engine:
    return _engine(model, pm.FullRankADVI)


def _engine(model: pm.Model, method: Any) -> Engine:
    coordinates = space.of(model)
    inference = method(model=model)
    [family] = inference.approx.groups
    rate = pytensor.shared(np.array(RATES[0]))
    step = inference.objective.step_function(
        obj_optimizer=pm.adam(learning_rate=rate),
        score=True,  # without it, PyMC uses the same random numbers at every step
        compile_kwargs={"trust_input": True},
    )
    moments = pm.compile([], [family.mean, family.cov], mode=space.PYTHON)
    generators = find_rng_nodes(step.get_shared())
    changing = [given.variable for given in step.maker.inputs if given.update is not None]
    untouched = {shared: shared.get_value() for shared in changing if shared not in generators}
    step()  # Numba compiles at the first call

    def fit_at(learning_rate: float) -> Gaussian:
        rate.set_value(learning_rate)
        for parameter, average in zip(family.params, _averaged(step, family.params), strict=True):
            parameter.set_value(average)
        mean, cov = moments()
        if not np.isfinite(mean).all() or not np.isfinite(cov).all():
            raise pm.exceptions.SamplingError("The variational fit diverged.")
        return mean, np.linalg.cholesky(cov)

    def run(request: Request) -> Draws:
        coordinates.require_room(request)
        for shared, value in untouched.items():
            shared.set_value(value)
        family.params_dict["mu"].set_value(coordinates.centre())
        reseed_rngs(generators, int(np.random.default_rng(request.seed).integers(2**63)))
        mean, root = _converge(fit_at, request.progress)
        shape = request.draws, coordinates.size
        noise = np.stack([stream.standard_normal(shape) for stream in request.streams()])
        return Draws(coordinates.constrain(mean + noise @ root.T))

    return Engine(run)


def _averaged(step: Callable[[], object], parameters: list[Any]) -> list[Floats]:
    for _ in range(SETTLING_STEPS):
        step()
    totals = [np.zeros_like(parameter.get_value()) for parameter in parameters]
    for i in range(AVERAGED_STEPS):
        step()
        if i % THINNING == 0:
            for total, parameter in zip(totals, parameters, strict=True):
                total += parameter.get_value(borrow=True)
    return [total * THINNING / AVERAGED_STEPS for total in totals]


def _converge(fit_at: Callable[[float], Gaussian], progress: Progress) -> Gaussian:
    """The first fit that agrees with the one before it, or else the one at the lowest rate."""
    fit = fit_at(RATES[0])
    for done, rate in enumerate(RATES[1:], start=1):
        progress(done / len(RATES))
        before, fit = fit, fit_at(rate)
        if _change_in_sds(before, fit) < AGREEMENT:
            break
    return fit


def _change_in_sds(before: Gaussian, after: Gaussian) -> float:
    change = np.column_stack([after[0] - before[0], after[1] - before[1]])
    return float(np.max(np.abs(change) / np.linalg.norm(after[1], axis=1, keepdims=True)))
