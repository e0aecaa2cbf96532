"""Graphs of one vector as functions of many, in NumPy and with no compiler."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile.mode import Mode
from pytensor.graph import clone_replace, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import out2in

from bayestwin.arrays import Floats

# Numba takes seconds to compile a function. One that works on whole arrays can do without it.
PYTHON = Mode(linker="py", optimizer="fast_compile")
_TO_SWITCHES = out2in(local_check_parameter_to_ninf_switch)


def batched(vector: Any, graphs: Sequence[Any]) -> Callable[[Floats], list[Floats]]:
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
