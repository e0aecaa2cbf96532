"""Graphs of one vector as functions of many: vectorised in NumPy, compiled, or traced by JAX."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph import graph_replace, vectorize_graph

from bayestwin.arrays import Floats
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.models.backends.pymc import graphs, private

type OfRows = Callable[[Floats], list[Floats]]
type Density = Callable[[Floats, bool], list[Floats]]  # (rows, jacobian) to logp and grad

# Numba takes seconds to compile a function. One that works on whole arrays can do without it.
PYTHON = Mode(linker="py", optimizer="fast_compile")
_AS_IT_IS = Mode(linker="py", optimizer="merge")  # further rewrites take longer than they save


def batched(vector: Any, outputs: Sequence[Any]) -> OfRows:
    """A function of points shaped `(..., len(vector))`, in NumPy. It is NaN where it fails."""
    switched, vectorises = graphs.with_switches(outputs), True

    @cache
    def compiled(many: bool) -> Any:
        rows = pt.tensor("rows", dtype="float64", shape=(None, *vector.type.shape))
        if not many:
            return pm.compile([vector], switched, mode=PYTHON, on_unused_input="ignore")
        results = vectorize_graph(graphs.for_numpy(switched), {vector: rows})
        results = private.assigning_at_once(results)
        return pm.compile([rows], results, mode=_AS_IT_IS, on_unused_input="ignore")

    def at_once(points: Floats) -> list[Floats]:
        # What depends on the data alone has no axis of points yet.
        return [
            np.array(np.broadcast_to(array, (len(points), *array.shape[array.ndim - each.ndim :])))
            for array, each in zip(compiled(True)(points), outputs, strict=True)
        ]

    def of_rows(points: Floats) -> list[Floats]:
        nonlocal vectorises
        if vectorises:
            try:
                return at_once(points)
            except Exception:
                if len(points) != 1:
                    raise
        arrays = [np.array(column) for column in zip(*map(compiled(False), points), strict=True)]
        vectorises = False  # the point was sound, so it is PyTensor that cannot vectorise the graph
        return arrays

    guard = _Guard()

    def evaluate(points: Floats) -> list[Floats]:
        *lead, size = np.shape(points)
        count = math.prod(lead)
        rows = np.reshape(points, (count, size)) if count else np.zeros((1, size))  # for the shapes
        with np.errstate(all="ignore"):
            arrays = guard.call(of_rows, rows)
        return [array[:count].reshape((*lead, *array.shape[1:])) for array in arrays]

    return evaluate


def density(
    vector: Any, dropped: Any, outputs: Sequence[Any], start: Floats, mode: Mode | None
) -> Density:
    """The log density and its gradient at a point or rows of them.

    `dropped` is the share of the log Jacobian that the two `outputs` leave out.
    """
    if mode is PYTHON:

        @cache
        def vectorised(jacobian: bool) -> OfRows:
            share = {dropped: pt.constant(1.0 - jacobian, dtype="float64")}
            return batched(vector, private.stabilised(graph_replace(outputs, share, strict=False)))

        return lambda rows, jacobian: vectorised(jacobian)(rows)

    # One point's graph, in a loop: a vectorised one can take a minute to compile.
    shares, guard = [np.array(1.0), np.array(0.0)], _Guard([(), start.shape])

    def build() -> Any:
        options: Any = {"on_unused_input": "ignore", "trust_input": True}
        compiled = pm.compile([vector, dropped], graphs.folded(outputs), mode=mode, **options)
        function = private.over_rows(compiled)
        with np.errstate(all="ignore"), suppress(ArithmeticError, np.linalg.LinAlgError):
            function(start[None].copy(), shares[True])  # Numba compiles at the first call
            guard.has_worked = True
        return function

    try:
        with warnings.catch_warnings(action="ignore"):  # such as that an Op is not compiled
            function = private.compiling(build)
    except InputError:
        raise
    except Exception as error:
        raise refusal("The model cannot be computed at its initial point", error) from error

    def evaluate(points: Floats, jacobian: bool) -> list[Floats]:
        if points.ndim > 1:
            return guard.call(function, points.copy(), shares[jacobian])
        try:
            return list(function(points.copy(), shares[jacobian]))
        except Exception as error:
            private.raise_if_interrupted(error)
            return [each[0] for each in evaluate(points[None], jacobian)]

    return evaluate


def with_gradient(logp: Any, vector: Any) -> list[Any]:
    stable = private.stabilised(logp)
    try:
        return [stable, pt.grad(stable, vector, disconnected_inputs="ignore")]
    except Exception as error:  # a user's Op may raise anything
        raise refusal("The model's log density has no gradient", error) from error


def refusal(what: str, error: Exception) -> NoAnswerError:
    """PyTensor adds pages of hints to an error's first line."""
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    return NoAnswerError(f"{what} ({type(error).__name__}: {reason}).")


def in_jax(vector: Any, logp: Any) -> Callable[[Any], Any]:
    """The log density of one point, for JAX to trace."""
    import jax

    data = graphs.shared_data([logp])
    fixed = {each: each.type.filter_variable(each.get_value()) for each in data}
    stable = private.stabilised(graph_replace(logp, fixed) if fixed else logp)
    # The first use may come inside a caller's trace, which must not capture our constants.
    with private.jax_left_as_it_was(), jax.ensure_compile_time_eval():
        from pytensor.link.jax.dispatch import jax_funcify

        one = jax_funcify(pm.compile([vector], stable, mode="JAX").maker.fgraph)
    traced: Callable[[Any], Any] = jax.jit(lambda x: one(x)[0])
    return traced


class _Guard:
    """Far out, a matrix is singular or a user's Op raises. That must spoil no other point.

    A function that has never worked is another matter: its failure is reported.
    """

    def __init__(self, shapes: Sequence[tuple[int, ...]] = ()) -> None:
        self.shapes, self.has_worked = shapes, False

    def call(self, function: Callable[..., list[Floats]], rows: Floats, *rest: Any) -> list[Floats]:
        parts = self._in_parts(function, rows, rest)
        for at, part in enumerate(parts):
            if not isinstance(part, Exception):
                continue
            numerical = isinstance(part, np.linalg.LinAlgError | ArithmeticError)
            if not self.has_worked and not (numerical and self.shapes):
                raise refusal("The model cannot be computed", part) from part
            parts[at] = [np.full((1, *shape), np.nan) for shape in self.shapes]
        if len(parts) == 1:
            return list(parts[0])
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]

    def _in_parts(self, function: Callable[..., Any], rows: Floats, rest: Any) -> list[Any]:
        """The results for runs of rows, found by halving, and an exception for each bad row."""
        try:
            arrays = function(rows, *rest)
        except MemoryError:
            raise
        except Exception as error:
            private.raise_if_interrupted(error)
            if len(rows) <= 1:
                return [error]
            halves = np.array_split(rows, 2)
            return [part for half in halves for part in self._in_parts(function, half, rest)]
        if not self.has_worked:
            self.shapes, self.has_worked = [array.shape[1:] for array in arrays], True
        return [arrays]
