"""Draws of a PyMC model's variables, with no compiler."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import graph_replace

from bayestwin.arrays import Values
from bayestwin.models.backends.pymc import graphs
from bayestwin.models.backends.pymc.functions import PYTHON

type Arrays = dict[str, Any]

MOST_REJECTED = 3  # draws that `pm.Truncated` gives up on, each after thousands of tries


def drawing(
    given: Sequence[Any],
    wanted: Sequence[Any],
    data: Mapping[Any, Any] | None = None,
    among: Sequence[Any] = (),
) -> Callable[[np.random.Generator, Values], Arrays]:
    """A function that draws the variables `wanted`, from a generator and the values of `given`.

    It reads `data` in place of the model's own, and leaves the model's generators as they are.
    With `among`, a generator gives the values that it would give in a draw of all of those.
    """
    inputs = [rv.type() for rv in given]
    streams = graphs.generators(among or wanted)
    own = {old: pytensor.shared(np.random.default_rng(0)) for old in streams}
    swaps = {**dict(zip(given, inputs, strict=True)), **own, **(data or {})}
    outputs = graphs.plain(graph_replace(list(wanted), swaps, strict=False))
    function = pm.compile(inputs, outputs, mode=PYTHON, on_unused_input="ignore")

    def draw(rng: np.random.Generator, values: Values) -> Arrays:
        for stream, child in zip(own.values(), rng.spawn(len(own)), strict=True):
            stream.set_value(child, borrow=True)
        with np.errstate(all="ignore"):
            arrays = function(*(np.asarray(values[rv.name], rv.dtype) for rv in given))
        return {rv.name: array for rv, array in zip(wanted, arrays, strict=True)}

    return draw


def draws(
    free: Sequence[Any],
    start: Values,
    data: Mapping[Any, Any],
    count: int,
    rng: np.random.Generator,
) -> list[Arrays]:
    """Up to `count` draws of the prior. A variable that cannot be drawn stays at `start`."""

    def attempts(given: Sequence[Any], wanted: Sequence[Any], tries: int) -> list[Arrays]:
        found, rejected = [], 0
        with suppress(NotImplementedError):
            draw = drawing(given, wanted, data)
            for _ in range(tries):
                try:
                    found.append({**start, **draw(rng, start)})
                except NotImplementedError:
                    break
                except Exception as error:  # far out, each distribution fails in a way of its own
                    rejected += isinstance(error, RuntimeError)
                    if rejected == MOST_REJECTED:
                        break
        return found

    if found := attempts([], free, count):
        return found
    drawable = [rv for rv in free if attempts([v for v in free if v is not rv], [rv], 1)]
    return attempts([v for v in free if v not in drawable], drawable, count) if drawable else []
