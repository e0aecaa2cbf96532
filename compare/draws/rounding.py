"""How finely draws were stored, told from the values themselves.

A stored value stands for every number that rounds to it. Those make up its cell.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayestwin.arrays import Floats, element
from bayestwin.names import Matching, StandIn

MOST_DIGITS = 12  # more cannot be told from a float's own digits by arithmetic in floats
USUAL_DIGITS = 6  # the fewest that any sampler writes by default
GLANCE = 32  # values looked at before all are


@dataclass(frozen=True)
class Rounding:
    """To a kind of float, and perhaps then to significant `digits` or to multiples of `step`."""

    floats: type[np.floating[Any]] = np.float64
    digits: int | None = None
    step: float = 0.0

    @property
    def fine(self) -> "Rounding":
        """For values that are round by nature, as counts and constants are."""
        return replace(self, digits=self.digits and max(self.digits, USUAL_DIGITS), step=0.0)

    @np.errstate(invalid="ignore")  # an infinite draw has no cell, and is reported as such
    def edges(self, values: Floats) -> tuple[Floats, Floats]:
        size, tiny = np.abs(values), float(np.finfo(self.floats).tiny)
        stored = size.astype(self.floats)
        size = size if self.digits else stored.astype(float)  # its text is only near a float32
        with np.errstate(all="ignore"):
            down, up = (
                np.abs(np.nextafter(stored, self.floats(way)) - stored).astype(float)
                for way in (0, np.inf)
            )
            if self.floats is not np.float64:  # in float64 itself, half a step would round away
                down, up = down / 2, up / 2
            if self.digits:
                # Just below a power of ten the steps are ten times finer.
                below, above = (_exponents(size * nudge) for nudge in (1 - 1e-14, 1))
                down = np.maximum(down, 10.0 ** (below + 1 - self.digits) / 2)
                up = np.maximum(up, 10.0 ** (above + 1 - self.digits) / 2)
        # Some libraries flush what is smaller than `tiny` to zero, and some raise it to `tiny`.
        low = np.where(size <= tiny, -tiny, size - down)
        high = np.maximum(size + up, tiny)
        low, high = np.minimum(low, size - self.step / 2), np.maximum(high, size + self.step / 2)
        return np.where(values < 0, -high, low), np.where(values < 0, -low, high)

    def __str__(self) -> str:
        if self.step:
            return f"multiples of {self.step:g}"
        return f"{self.digits} significant digits" if self.digits else self.floats.__name__


@dataclass(frozen=True, eq=False)
class Cells:
    """Each draw was between `low` and `high` before it was stored. `precision` is in words."""

    low: Floats
    high: Floats
    precision: str


def detect(values: Any, digits: int | None = None) -> Rounding:
    """The coarsest rounding that all of `values` fit. `digits` is what the reader was told."""
    values = np.asarray(values)
    glance = values.flat[:: max(values.size // GLANCE, 1)].astype(float)
    floats = values.dtype.type if values.dtype in (np.float16, np.float32) else np.float64
    with np.errstate(over="ignore"):
        if floats is np.float64 and _is_float32(glance) and _is_float32(values):
            floats = np.float32
    found = _decimal(glance) and _decimal(values.astype(float).ravel())
    if found is None or not found[0]:
        return Rounding(floats, digits)
    seen, step = found
    # Printed in full, a float32 takes up to nine digits, which overstate its precision.
    if 7 < seen <= 9 and all(float(str(np.float32(each))) == each for each in glance):
        return Rounding(np.float32)
    return Rounding(floats, digits or seen, 0.0 if digits else step)


def cells(
    matching: Matching, values: Mapping[str, Any], digits: int | None, natural: Mapping[str, bool]
) -> dict[str, Cells]:
    """The cells of each of our scalars that is stored more coarsely than as float64.

    `natural` says which are round by nature, so that few digits are no sign of rounding.
    """
    found, wholes = {}, dict[tuple[Any, ...], Cells | None]()
    for name, stand_in in matching.stand_ins.items():
        key = stand_in.inputs, stand_in.function, natural[name]
        if key not in wholes:
            wholes[key] = _through(stand_in, values, digits, natural[name])
        if (whole := wholes[key]) is not None:
            low, high = (element(edge, stand_in.index) for edge in (whole.low, whole.high))
            found[name] = Cells(low, high, whole.precision)
    return found


def of_floats(draws: Floats) -> Cells:
    return Cells(*Rounding().edges(draws), str(Rounding()))


def _through(
    stand_in: StandIn, values: Mapping[str, Any], digits: int | None, natural: bool
) -> Cells | None:
    """The inputs' cells, carried through the function one input at a time."""
    inputs = [element(np.asarray(values[name]), index) for name, index in stand_in.inputs]
    roundings = [detect(each, digits) for each in inputs]
    roundings = [each.fine if natural else each for each in roundings]
    if not (coarse := [each for each in roundings if each != Rounding()]):
        return None
    inputs = [each.astype(float) for each in inputs]
    if stand_in.function is None:
        return Cells(*roundings[0].edges(inputs[0]), str(coarse[0]))
    with np.errstate(all="ignore"):
        low = high = centre = np.asarray(stand_in.function(*inputs))
        for at, rounding in enumerate(roundings):
            edges = rounding.edges(inputs[at])
            ends = [stand_in.function(*inputs[:at], edge, *inputs[at + 1 :]) for edge in edges]
            moves = np.nan_to_num(np.array(ends) - centre)
            low, high = low + moves.min(axis=0, initial=0), high + moves.max(axis=0, initial=0)
    return Cells(low, high, str(coarse[0]))


def _is_float32(values: Any) -> bool:
    return bool(np.all(values == values.astype(np.float32)))


def _exponents(size: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.floor(np.log10(size * (1 + 2e-15))))


def _decimal(values: Floats) -> tuple[int, float] | None:
    """The fewest significant digits that write every value, and a step if that says more."""
    size = np.abs(values[np.isfinite(values) & (np.abs(values) > 1e-290)])
    if not len(size):
        return 0, 0.0
    places = _exponents(size) + 1 - MOST_DIGITS
    scaled = size / 10.0**places
    if np.abs(scaled - np.round(scaled)).max() > 1e-3:
        return None
    whole = np.round(scaled).astype(np.int64)
    zeros = sum(whole % 10**power == 0 for power in range(1, MOST_DIGITS))
    fewest, last = int(np.min(zeros)), (places + zeros).min()
    # Digits alone say nothing of what was rounded to zero.
    says_more = last > places.min() + fewest or (last > -MOST_DIGITS and np.any(values == 0))
    return MOST_DIGITS - fewest, float(10.0**last) if says_more else 0.0
