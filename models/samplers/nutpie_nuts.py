"""NUTS through `nutpie.sample`.

One fit takes the density that is compiled already, which saves the seconds that nutpie's own
compiler needs in every process. Many fits repay those seconds, and so does much data, since only
nutpie's own form runs on several cores.
"""

import time
from contextlib import suppress
from typing import Any

import numpy as np
import nutpie
import pymc as pm
from nutpie.compiled_pyfunc import from_pyfunc
from pytensor.graph.traversal import ancestors
from xarray import DataTree

from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends.pymc.cache import compiling
from bayestwin.models.backends.pymc.model import PyMCModel
from bayestwin.models.samplers import siblings
from bayestwin.models.samplers.prepared import Engine, Request
from bayestwin.models.samplers.pymc_calls import labelled, require_continuous
from bayestwin.optimise import laplace

PATIENCE = 0.1  # seconds between looks at the progress
MUCH_DATA = 20_000  # observations


def nuts(adaptation: str, density: PyMCModel, refits: bool) -> Engine:
    require_continuous(density, "nutpie")
    if refits or _observations(density.pymc) > MUCH_DATA:
        return _on_its_own_density(adaptation, density.pymc)
    return _on_the_flat_density(adaptation, density, density.start, None)


def from_the_peak(density: PyMCModel) -> Engine:
    """NUTS in coordinates where the Laplace approximation at the density's peak is N(0, I)."""
    require_continuous(density, "nutpie")
    peak = laplace(density)
    if peak is None:
        raise NoAnswerError("The density has no peak to start from. Use another sampler.")
    return _on_the_flat_density("diag", density, peak.point, peak.axes)


def _observations(model: pm.Model) -> int:
    values = ancestors([model.rvs_to_values[rv] for rv in model.observed_RVs])
    arrays = (
        v.get_value(borrow=True) if hasattr(v, "get_value") else getattr(v, "data", ())
        for v in values
    )
    return max(map(np.size, arrays), default=0)


def _on_its_own_density(adaptation: str, first: pm.Model) -> Engine:
    compiled = compiling(lambda: nutpie.compile_pymc_model(first))
    outline = siblings.outline(first)

    def run(model: pm.Model, request: Request) -> DataTree:
        target = compiled
        for data in model.data_vars:
            with suppress(KeyError):  # nutpie keeps only the data that it reads
                target = target.with_data(**{data.name: data.get_value(borrow=True)})
        return _sample(target, request, adaptation, request.cores)

    return Engine(run, serves=lambda model: siblings.outline(model) == outline)


def _on_the_flat_density(
    adaptation: str, density: PyMCModel, centre: Floats, axes: Floats | None
) -> Engine:
    """The sampler moves in z, where x = centre + axes · z, and starts within ±1 as PyMC does."""

    def position(z: Floats) -> Floats:
        return centre + (z if axes is None else z @ axes.T)

    def logp(z: Floats) -> tuple[float, Floats]:
        value, gradient = density.logp_and_grad(position(z))
        return float(value), gradient if axes is None else gradient @ axes

    logp(np.zeros(density.dim))  # it compiles, which is no part of sampling
    target = from_pyfunc(
        ndim=density.dim,
        make_logp_fn=lambda: logp,
        make_expand_fn=lambda *seeds: lambda z: {"z": z},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(density.dim,)],
        expanded_names=["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, density.dim),
    )

    def run(model: pm.Model, request: Request) -> DataTree:
        trace = _sample(target, request, adaptation, cores=1)  # a Python function has one core
        result = labelled(model, density.constrain(position(np.asarray(trace["posterior"]["z"]))))
        result["posterior"].attrs.update(trace["posterior"].attrs)
        result["sample_stats"] = trace["sample_stats"]
        return result

    return Engine(run)


def _sample(target: Any, request: Request, adaptation: Any, cores: int | None) -> DataTree:
    done, start = [0.0], time.perf_counter()

    def note(chains: list[Any]) -> None:
        done[0] = sum(chain.finished_draws / chain.total_draws for chain in chains) / len(chains)

    # A blocking call would take Ctrl-C itself, and return part of a run.
    running = nutpie.sample(
        target,
        draws=request.draws,
        chains=request.chains,
        cores=cores,
        seed=int(np.random.default_rng(request.seed).integers(2**63)),
        adaptation=adaptation,
        save_warmup=False,
        progress_bar=False,
        progress_callback=note,
        blocking=False,
    )
    try:
        while True:
            with suppress(TimeoutError):
                trace: DataTree = running.wait(timeout=PATIENCE)
                break
            request.progress(done[0])
    except BaseException:
        with suppress(Exception):  # a sampler that has failed has nothing left to cancel
            running.cancel()
        raise
    trace["posterior"].attrs["sampling_time"] = time.perf_counter() - start
    return trace
