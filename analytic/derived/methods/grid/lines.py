"""The CDF of a smooth function on a grid, by integrating along the grid's lines.

A sum over nodes of a step function converges slowly. Along one axis, the density and the function
are interpolated finely instead, and what is left to sum across the lines is smooth.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bayestwin.analytic.derived.marginals import tables
from bayestwin.analytic.derived.methods.grid.lattice import Lattice
from bayestwin.analytic.derived.settings import Settings
from bayestwin.analytic.numerics.spline import Knots
from bayestwin.arrays import Floats, Indices

MOST_PIECES = 1_500_000
PIECE_ERROR = 0.1  # times the square of a piece's length: even ones are only second-order accurate
OFFSETS = np.arange(-3, 5)  # the nodes that inform the cell between offsets 0 and 1


@dataclass(frozen=True, eq=False)
class Pieces:
    """Short pieces of line, each with its mass spread evenly from `low` to `high`."""

    low: Floats
    high: Floats
    mass: Floats

    def tails(self, knots: Floats) -> tuple[Floats, Floats]:
        first, last = np.searchsorted(knots, self.low), np.searchsorted(knots, self.high)
        count = len(knots) + 1
        below = np.bincount(last, self.mass, count).cumsum()[:-1]
        above = np.bincount(first, self.mass, count)[::-1].cumsum()[::-1][1:]
        cut = np.flatnonzero(last > first)
        spans = (last - first)[cut]
        piece = np.repeat(cut, spans)
        knot = first[piece] + np.arange(len(piece)) - np.repeat(spans.cumsum() - spans, spans)
        share = (knots[knot] - self.low[piece]) / (self.high[piece] - self.low[piece])
        below = below + np.bincount(knot, self.mass[piece] * share, count - 1)
        above = above + np.bincount(knot, self.mass[piece] * (1 - share), count - 1)
        return below / (below + above), above / (below + above)


@dataclass(frozen=True, eq=False)
class Lines:
    """The cells along one axis, each cut into `cuts` pieces."""

    lattice: Lattice
    axis: int
    cuts: int

    @cached_property
    def _windows(self) -> tuple[Indices, Indices]:
        """Each cell's nodes, and how many on each side of it are there without a gap."""
        stride = self.lattice.chart.strides[self.axis]
        rows, known = self.lattice.find(self.lattice.keys[:, None] + stride * OFFSETS)
        reach = np.cumprod(known[:, 3::-1] & known[:, 4:], axis=1).sum(axis=1)
        return rows[reach > 0], reach[reach > 0]

    @cached_property
    def _masses(self) -> Floats:
        logs = self.lattice.log_weights - self.lattice.log_weights.max()
        ends = logs[self._windows[0][:, 3:5]]
        inside = self._interpolated(logs, (np.arange(self.cuts) + 0.5) / self.cuts)
        # A polynomial overshoots beside a cliff.
        return np.asarray(np.exp(np.minimum(inside, ends.max(axis=1, keepdims=True) + 0.3)))

    def change(self, values: Floats) -> float:
        """How much `values`, given at the nodes, vary along this axis."""
        ends = self._windows[0][:, 3:5]
        weights = np.exp(self.lattice.log_weights - self.lattice.log_weights.max())
        return float(weights[ends[:, 0]] @ np.abs(values[ends[:, 1]] - values[ends[:, 0]]))

    def pieces(self, values: Floats) -> list[Pieces]:
        """One set for each of the interleaved sets of lines."""
        edges = self._interpolated(values, np.linspace(0, 1, self.cuts + 1))
        low, high = np.minimum(edges[:, :-1], edges[:, 1:]), np.maximum(edges[:, :-1], edges[:, 1:])
        places = self.lattice.chart.places(self.lattice.keys[self._windows[0][:, 3]])[1]
        across = np.delete(places, self.axis, axis=1) % 2
        sets = across @ 2 ** np.arange(across.shape[1])
        return [
            Pieces(*(each[sets == number].ravel() for each in (low, high, self._masses)))
            for number in np.unique(sets)
        ]

    def _interpolated(self, values: Floats, shares: Floats) -> Floats:
        rows, reach = self._windows
        found = np.empty((len(rows), len(shares)))
        for half in range(1, 5):
            window = slice(4 - half, 4 + half)
            powers = np.vander(shares - 0.5, 2 * half)
            basis = powers @ np.linalg.inv(np.vander(OFFSETS[window] - 0.5))
            found[reach == half] = values[rows[reach == half, window]] @ basis.T
        return found


def of(lattice: Lattice, scalars: int, settings: Settings) -> list[Lines]:
    """Along each axis, cut as finely as is of use, and affordable for so many scalars."""
    affordable = MOST_PIECES / len(lattice.keys) / max(scalars / 4, 1)
    widest = np.sqrt(settings.table_error / PIECE_ERROR)
    cuts = int(np.clip(min(affordable, lattice.chart.step / widest if widest else np.inf), 8, 512))
    return [Lines(lattice, axis, cuts) for axis in range(lattice.chart.size)]


def tabulated(
    axes: list[Lines], settings: Settings, values: Floats, error: float
) -> tuple[float, Callable[[], Knots]]:
    """A `rule.Tabulator`, along the axis on which `values` vary most. `error` is the least."""
    along = max(axes, key=lambda each: each.change(np.arcsinh(values)))
    own = PIECE_ERROR * (along.lattice.chart.step / along.cuts) ** 2
    if len(axes) > 1:
        cdfs = np.array([each.tails(np.linspace(-2, 2, 9))[0] for each in along.pieces(values)])
        own += np.sqrt(2 * np.pi) * np.abs(cdfs - cdfs.mean(axis=0)).max()
    error = max(float(own), error)
    return error, partial(_tabulate, along, values, tables.tolerance(error, len(values), settings))


def _tabulate(along: Lines, values: Floats, limit: float) -> Knots:
    parts = zip(*((each.low, each.high, each.mass) for each in along.pieces(values)), strict=True)
    pieces = Pieces(*map(np.concatenate, parts))
    return tables.tabulated(lambda knots: pieces.tails(np.sinh(knots)), limit)
