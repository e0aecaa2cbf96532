"""NUTS through nutpie."""

import sys
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np
import pyarrow
import pymc as pm

from bayestwin.arrays import Floats
from bayestwin.draws import Draws
from bayestwin.models.samplers import native, space
from bayestwin.models.samplers.prepared import Engine, Request

TUNE = 400  # nutpie's default
PATIENCE_MS = 100  # between looks at the progress


def _extension() -> Any:
    """nutpie's Rust library alone, since its Python package imports ArviZ and Matplotlib."""
    name = "nutpie._lib"
    if name not in sys.modules:
        package: Any = find_spec("nutpie")
        spec: Any = PathFinder.find_spec(name, package.submodule_search_locations)
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


_lib = _extension()


def nuts(model: pm.Model) -> Engine:
    coordinates = space.of(model)
    density = native.density(model, coordinates)
    density(coordinates.centre())  # the first call looks up BLAS, which is no part of sampling
    copier = native.copier()

    def run(request: Request) -> Draws:
        coordinates.require_room(request)
        target = _target(density, copier, coordinates.centre())
        points, statistics = _sample(target, request).get_arrow_trace()
        kept = np.stack([_kept(chain, "point").flatten().to_numpy() for chain in points])
        return Draws(
            coordinates.constrain(kept.reshape(request.chains, request.draws, -1)),
            divergences=sum(_kept(chain, "diverging").true_count for chain in statistics),
        )

    return Engine(run)


def _target(density: native.Density, copier: Any, centre: Floats) -> Any:
    table, arrays = density.table()
    size, sizes = len(centre), dict[str, int]()
    return _lib.PyMcModel(
        _lib.LogpFunc(density.function.address, table.ctypes.data, (density, table, arrays)),
        _lib.ExpandFunc(size, size, copier.address, 0, copier),
        _lib.PyVariable.new_variables(["point"], ["float64"], [(size,)], sizes, {}),
        size,
        sizes,
        {},
        partial(space.jittered, centre),
        None,
    )


def _sample(target: Any, request: Request) -> Any:
    settings = _lib.PyNutsSettings.Diag(int(np.random.default_rng(request.seed).integers(2**63)))
    settings.update({"num_tune": TUNE, "num_draws": request.draws, "num_chains": request.chains})
    done = [0.0]

    def note(chains: list[Any]) -> None:
        done[0] = sum(chain.finished_draws / chain.total_draws for chain in chains) / len(chains)

    sampler = _lib.PySampler.from_pymc(
        settings,
        min(request.cores, request.chains),
        target,
        _lib.ProgressType.none(),
        note,
        PATIENCE_MS,
        _lib.PyStorage.arrow(),
    )
    try:
        while not _finished(sampler):
            request.progress(done[0])
    except BaseException:
        if not sampler.is_empty(ignore_error=True):
            sampler.abort()
        raise
    return sampler.take_results()


def _finished(sampler: Any) -> bool:
    try:
        sampler.wait(PATIENCE_MS / 1000)
    except TimeoutError:
        return False
    return True


def _kept(batch: Any, name: str) -> Any:
    return pyarrow.array(batch.column(name))[TUNE:]
