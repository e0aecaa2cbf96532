"""A flat log density with its data fixed, for many points at a time: by Numba, or traced by JAX."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pymc as pm
from pymc.pytensorf import rewrite_pregrad
from pytensor import grad
from pytensor.compile import SharedVariable
from pytensor.graph import graph_replace
from pytensor.graph.traversal import ancestors

from bayestwin.arrays import Floats
from bayestwin.models.backends.pymc.cache import compiling
from bayestwin.models.backends.pymc.model import PyMCModel

type OfRows = Callable[[Floats], tuple[Floats, Floats]]


def by_numba(density: PyMCModel) -> OfRows:
    """The log density and its gradient at rows `(n, dim)`. NaN where a matrix is singular.

    It loops over the graph of one point. A vectorised graph can take a minute to compile.
    """
    logp = _logp(density)

    def build() -> Any:
        outputs = [logp.astype("float64"), grad(logp, density.vector)]
        one = pm.compile([density.vector], outputs, mode="NUMBA").vm.jit_fn

        def loop(rows: Floats) -> tuple[Floats, Floats]:
            values, slopes = np.empty(len(rows)), np.empty(rows.shape)
            for row in range(len(rows)):
                value, slope = one(rows[row])
                values[row] = value.item()
                for column in range(len(slope)):  # assigning a slice takes seconds to compile
                    slopes[row, column] = slope[column]
            return values, slopes

        return numba.njit("(float64[:, ::1],)")(loop)

    compiled = compiling(build)

    def evaluate(rows: Floats) -> tuple[Floats, Floats]:
        try:
            both: tuple[Floats, Floats] = compiled(np.array(rows, float, order="C"))
        except np.linalg.LinAlgError:
            if len(rows) == 1:
                return np.full(1, np.nan), np.full(rows.shape, np.nan)
            values, slopes = zip(*map(evaluate, np.array_split(rows, 2)), strict=True)
            return np.concatenate(values), np.concatenate(slopes)
        return both

    return evaluate


def by_jax(density: PyMCModel) -> Callable[[Any], Any]:
    """The log density of JAX arrays shaped `(..., dim)`."""
    import jax

    config: Any = jax.config
    setting = config.read("jax_enable_x64")
    try:
        # The first use may come inside a caller's trace, which must not capture our constants.
        with jax.ensure_compile_time_eval():
            one = pm.compile([density.vector], _logp(density), mode="JAX").vm.jit_fn
    finally:
        config.update("jax_enable_x64", setting)  # PyTensor sets it on import
    many: Callable[[Any], Any] = jax.numpy.vectorize(lambda x: one(x)[0], signature="(d)->()")
    return many


def _logp(density: PyMCModel) -> Any:
    shared = (each for each in ancestors([density.logp_graph]) if isinstance(each, SharedVariable))
    fixed: dict[Any, Any] = {each: each.type.filter_variable(each.get_value()) for each in shared}
    return rewrite_pregrad(
        graph_replace(density.logp_graph, fixed) if fixed else density.logp_graph
    )
