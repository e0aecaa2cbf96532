"""Graphs of one vector as functions of many: vectorised in NumPy, or compiled."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import Mode
from pytensor.graph import clone_replace, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import out2in

from bayestwin.arrays import Floats
from bayestwin.models.backends.pymc.cache import compiling

type OfRows = Callable[[Floats], list[Floats]]

# Numba takes seconds to compile a function. One that works on whole arrays can do without it.
PYTHON = Mode(linker="py", optimizer="fast_compile")
_TO_SWITCHES = out2in(local_check_parameter_to_ninf_switch)


def batched(vector: Any, graphs: Sequence[Any]) -> OfRows:
    """A function of points shaped `(..., len(vector))`. It is NaN where a matrix is singular."""
    rows = pt.tensor("rows", dtype="float64", shape=(None, *vector.type.shape))
    # Left as assertions, a parameter check that fails at one point would fail them all.
    switched: Any = rewrite_graph(
        clone_replace(list(graphs)), include=(), custom_rewrite=_TO_SWITCHES
    )
    outputs = vectorize_graph(switched, {vector: rows})
    function = pm.compile([rows], outputs, mode=PYTHON, on_unused_input="ignore")
    shapes: list[tuple[int, ...]] = []

    def of_rows(points: Floats) -> list[Floats]:
        try:
            arrays = function(points)
        except np.linalg.LinAlgError:
            if len(points) > 1:
                halves = map(of_rows, np.array_split(points, 2))
                return [np.concatenate(pair) for pair in zip(*halves, strict=True)]
            if not shapes:
                raise
            return [np.full((1, *shape), np.nan) for shape in shapes]
        shapes[:] = (a.shape[a.ndim - g.ndim :] for a, g in zip(arrays, graphs, strict=True))
        # What depends on the data alone has no axis of points yet.
        pairs = zip(arrays, shapes, strict=True)
        return [np.array(np.broadcast_to(a, (len(points), *shape))) for a, shape in pairs]

    def evaluate(points: Floats) -> list[Floats]:
        *lead, size = np.shape(points)
        with np.errstate(all="ignore"):
            arrays = of_rows(np.reshape(points, (math.prod(lead), size)))
        return [
            array.reshape(*lead, *array.shape[1:]) if lead else array[0, ...] for array in arrays
        ]

    return evaluate


def density(
    vector: Any, logp: Any, log_jacobian: Any, start: Floats, mode: Mode | None
) -> Callable[[Floats, bool], tuple[Floats, Floats]]:
    """The log density and its gradient at rows of points, with or without its Jacobian."""

    def with_gradient(graph: Any) -> list[Any]:
        stable = rewrite_pregrad(graph)
        return [stable, pt.grad(stable, vector, disconnected_inputs="ignore")]

    if mode is PYTHON:

        @cache
        def vectorised(jacobian: bool) -> OfRows:
            value, grad = with_gradient(logp if jacobian else logp - log_jacobian)
            return batched(vector, [value, rewrite_pregrad(grad)])

        return lambda rows, jacobian: tuple(vectorised(jacobian)(rows))  # type: ignore[return-value]

    dropped = pt.dscalar("dropped")  # the share of the log Jacobian to take out
    outputs = with_gradient(logp - dropped * log_jacobian)

    def build() -> Any:
        function = pm.compile(
            [vector, dropped], outputs, mode=mode, on_unused_input="ignore", trust_input=True
        )
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            function(start, np.array(0.0))  # Numba compiles at the first call
        return function

    function = compiling(build)

    def evaluate(rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        logps, grads = np.empty(len(rows)), np.empty(rows.shape)
        call, rest = function, [np.array(1.0 - jacobian)]
        # For a small model, PyTensor's wrapper takes several times as long as Numba's function.
        if hasattr(function.vm, "jit_fn"):
            call = function.vm.jit_fn
            rest += [each.storage[0] for each in function.input_storage[2:]]
        for row, point in enumerate(np.ascontiguousarray(rows)):
            try:
                logps[row], grads[row] = call(point, *rest)
            except (np.linalg.LinAlgError, ZeroDivisionError):  # far out, a matrix is singular
                logps[row], grads[row] = np.nan, np.nan
        return logps, grads

    return evaluate
