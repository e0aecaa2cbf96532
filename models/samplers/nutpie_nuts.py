"""NUTS through `nutpie.sample`: on a PyMC model as nutpie compiles it, or on any model's density.

The second saves the seconds that nutpie's compiler needs in every process, but has one core.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import nutpie
from threadpoolctl import ThreadpoolController
from xarray import DataTree

from bayestwin.arrays import Floats
from bayestwin.draws import Draws
from bayestwin.errors import NoAnswerError
from bayestwin.model import Model
from bayestwin.models.backends.pymc import private
from bayestwin.models.samplers.prepared import Engine, Request, require_continuous
from bayestwin.optimise import laplace

PATIENCE = 0.1  # seconds between looks at the progress
SEEDS = 2**64 - 59  # nutpie takes 64 bits, and this is the largest prime that fits


def on_the_model(adaptation: str, density: Any, refits: bool) -> Engine:
    """The call that a user of PyMC makes."""
    from bayestwin.models.samplers import siblings

    target, libraries = _compiled(density), ThreadpoolController()
    outline = siblings.outline(density.pymc) if refits else None

    def run(model: Any, request: Request) -> Any:
        # Each chain has a thread already. On large data, those of BLAS would compete with them.
        with libraries.limit(limits=1, user_api="blas"):
            return _sample(target(model), request, adaptation, request.cores)

    return Engine(run, serves=lambda model: refits and siblings.outline(model) == outline)


def free_variables(adaptation: str, density: Any) -> Callable[[Request], Draws]:
    """The same call, for many short fits: ArviZ data takes four times as long as the sampling."""
    target = _compiled(density, var_names=list(density.free))
    shapes = {name: density.layout.shapes[name] for name in density.free}

    def fit(request: Request) -> Draws:
        def sample(**options: Any) -> Any:
            return _sample(target(density.pymc), request, adaptation, request.cores, **options)

        values, diverging = private.bare_trace(sample, shapes, request.draws)
        return Draws(values, divergences=int(diverging.sum()))

    return fit


def on_the_density(adaptation: str, density: Model, refits: bool) -> Engine:
    require_continuous(density, "nutpie")
    return _in_coordinates(adaptation, density, density.start, None)


def from_the_peak(density: Model, refits: bool) -> Engine:
    """NUTS in coordinates where the Laplace approximation at the density's peak is N(0, I)."""
    require_continuous(density, "nutpie")
    peak = laplace(density)
    if peak is None:
        raise NoAnswerError("The density has no peak to start from. Use another sampler.")
    return _in_coordinates("diag", density, peak.point, peak.axes)


def _compiled(density: Any, **options: Any) -> Callable[[Any], Any]:
    """From a model like this one to nutpie's form of it, with the data that it holds by then."""
    require_continuous(density, "nutpie")
    compiled = private.compiling(lambda: nutpie.compile_pymc_model(density.pymc, **options))

    def with_data(model: Any) -> Any:
        target = compiled
        for data in model.data_vars:
            if hasattr(data, "get_value"):  # a frozen model holds constants
                with suppress(KeyError):  # nutpie keeps only the data that it reads
                    target = target.with_data(**{data.name: data.get_value(borrow=True)})
        return target

    return with_data


def _in_coordinates(adaptation: str, density: Model, centre: Floats, axes: Floats | None) -> Engine:
    """The sampler moves in z, where x = centre + axes · z, and starts within ±1 as PyMC does."""

    def position(z: Floats) -> Floats:
        return centre + (z if axes is None else z @ axes.T)

    def logp_and_grad(z: Floats) -> tuple[float, Floats]:
        logp, grad = density.logp_and_grad(position(z))
        return float(logp), grad if axes is None else grad @ axes

    logp_and_grad(np.zeros(density.dim))  # it compiles, which is no part of sampling
    target = private.nutpie_model(logp_and_grad, density.dim)

    def run(model: Any, request: Request) -> DataTree:
        trace = _sample(target, request, adaptation, cores=1)
        values, layout = density.constrain(position(trace["posterior"]["z"].values)), density.layout
        result = Draws(values, dims=layout.dims, coords=layout.coords).to_datatree()
        result["posterior"].attrs = trace["posterior"].attrs
        result["sample_stats"] = trace["sample_stats"]
        return result

    return Engine(run)


def _sample(
    target: Any, request: Request, adaptation: Any, cores: int | None, **options: Any
) -> Any:
    done, start = [0.0], time.perf_counter()

    def note(chains: list[Any]) -> None:
        done[0] = sum(chain.finished_draws / chain.total_draws for chain in chains) / len(chains)

    # A blocking call would take Ctrl-C itself, and return part of a run.
    running = nutpie.sample(
        target,
        draws=request.draws,
        chains=request.chains,
        cores=cores,
        seed=request.seed % SEEDS,
        adaptation=adaptation,
        save_warmup=False,
        progress_bar=False,
        progress_callback=note,
        blocking=False,
        **options,
    )
    try:
        while True:
            with suppress(TimeoutError):
                trace = running.wait(timeout=PATIENCE)
                break
            request.progress(done[0])
    except BaseException:
        with suppress(Exception):  # a sampler that has failed has nothing left to cancel
            running.cancel()
        raise
    if isinstance(trace, DataTree):
        trace["posterior"].attrs["sampling_time"] = time.perf_counter() - start
    return trace
