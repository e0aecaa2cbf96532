"""Fixed points that cover an exact posterior's bulk and far tails, and stay in its support."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayestwin.analytic.law import Posterior
from bayestwin.arrays import Floats, scalar_names, split_name

LEAST_BULK = 16
STRETCHES = (1.5, 3.0, 9.0)
# A density more than e^700 times below the bulk's underflows, and so has no say in any answer.
DEEPEST = 700.0
# A distance from a bound, or a matrix's smallest eigenvalue, keeps at least half its digits.
NEAREST = np.sqrt(np.finfo(float).eps)
EXTREME = 1e140  # a model may square a value, or its reciprocal


@dataclass(frozen=True, eq=False)
class _Block:
    """One variable's columns, and a map of its support onto the whole of real space."""

    columns: slice
    shape: tuple[int, ...]
    low: Floats
    high: Floats
    simplex: bool
    symmetric: bool

    def opened(self, rows: Floats) -> Floats:
        if self.symmetric:
            roots = np.linalg.cholesky(rows.reshape(-1, *self.shape))
            diagonals = np.diagonal(roots, axis1=-2, axis2=-1)[..., None, :]
            free = np.where(np.eye(self.shape[-1]), np.log(diagonals), roots / diagonals)
            return np.asarray(free + np.tril(free, -1).mT).reshape(rows.shape)
        if self.simplex:
            return np.log(rows)
        above = np.log(np.where(np.isfinite(self.low), rows - self.low, 1.0))
        below = np.log(np.where(np.isfinite(self.high), self.high - rows, 1.0))
        return np.where(np.isinf(self.low) & np.isinf(self.high), rows, above - below)

    def closed(self, rows: Floats) -> Floats:
        arrays = rows.reshape(-1, *self.shape)
        if self.symmetric:
            diagonals = np.exp(np.diagonal(arrays, axis1=-2, axis2=-1))[..., None, :]
            roots = (np.tril(arrays, -1) + np.eye(self.shape[-1])) * diagonals
            return np.asarray(roots @ roots.mT).reshape(rows.shape)
        if self.simplex:
            return np.asarray(special.softmax(arrays, axis=-1)).reshape(rows.shape)
        floor, ceiling = np.isfinite(self.low), np.isfinite(self.high)
        between = self.low + (self.high - self.low) * special.expit(rows)
        bounded = [between, self.low + np.exp(rows), self.high - np.exp(-rows)]
        return np.asarray(np.select([floor & ceiling, floor, ceiling], bounded, rows))

    def clear_of_edges(self, rows: Floats) -> Any:
        clear = np.abs(rows) < EXTREME
        for bound, room in ((self.low, rows - self.low), (self.high, self.high - rows)):
            clear &= np.isinf(bound) | (room > np.maximum(NEAREST * np.abs(bound), 1 / EXTREME))
        clear = clear.all(axis=1)
        if self.symmetric:
            matrices = rows[clear].reshape(-1, *self.shape)
            sds = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
            correlations = matrices / sds[..., None, :] / sds[..., None]
            clear[np.flatnonzero(clear)] = np.linalg.eigvalsh(correlations)[:, 0] > NEAREST
        return clear


class Space:
    """An exact posterior with its scalars laid end to end, so that a point is one row.

    Attributes:
        names: of every column, with both triangles of a symmetric matrix.
        mirror: for each column, the one it copies: itself, or its twin in the listed triangle.
        independent: marks the columns that the exact density is a density of.
        in_matrix: marks the columns of symmetric matrices.
        bulk: exact draws that are not so extreme that rounding would swamp them.
    """

    def __init__(self, exact: Posterior, draws: int) -> None:
        self._exact, self._layout = exact, exact.layout
        self.names = tuple(n for item in exact.shapes.items() for n in scalar_names(*item))
        listed, column = set(exact.names), {name: i for i, name in enumerate(self.names)}
        self.mirror = np.array([column[n if n in listed else _transposed(n)] for n in self.names])
        supports = [exact.marginal(self.names[i]).support() for i in self.mirror]
        self.low, self.high = np.array(supports, dtype=float).T
        self.independent = self.mirror == np.arange(len(self.names))
        self.in_matrix = np.zeros_like(self.independent)

        sample = exact.sample(draws, seed=0)
        self._blocks: dict[str, _Block] = {}
        for variable, shape in exact.shapes.items():
            first = column[scalar_names(variable, shape)[0]]
            columns = slice(first, first + int(np.prod(shape)))
            simplex = bool(shape) and np.allclose(sample[variable].sum(axis=-1), 1, 0, NEAREST)
            simplex = simplex and bool(np.all(self.low[columns] == 0))
            symmetric = not self.independent[columns].all()
            bounds = self.low[columns], self.high[columns]
            self._blocks[variable] = _Block(columns, shape, *bounds, simplex, symmetric)
            self.in_matrix[columns] = symmetric
            if simplex:
                self.independent[columns][shape[-1] - 1 :: shape[-1]] = False
        rows = np.hstack([np.reshape(sample[name], (draws, -1)) for name in exact.shapes])
        self.bulk = rows[np.isfinite(self.usable_logpdf(rows))]

    def keep(self, count: int) -> None:
        """Use no more of the bulk's points than this from now on."""
        self.bulk = self.bulk[:count]

    def logpdf(self, rows: Floats) -> Floats:
        blocks = self._blocks.items()
        values = {name: rows[:, b.columns].reshape(len(rows), *b.shape) for name, b in blocks}
        return self._exact.logpdf(values)

    @cached_property
    def floor(self) -> float:
        """The log density below which a point has no say."""
        return float(self.logpdf(self.bulk).min() - DEEPEST)

    def tails(self) -> Floats:
        """The first bulk points pushed outwards, and to the opposite side, by each stretch."""
        opened = self._opened(self.bulk)
        centre = opened.mean(axis=0)
        offsets = opened[: max(len(opened) // 24, LEAST_BULK // 2)] - centre
        steps = np.vstack([sign * stretch * offsets for stretch in STRETCHES for sign in (1, -1)])
        for _ in range(8):
            rows = self._closed(centre + steps)
            kept = self.usable_logpdf(rows) > self.floor
            if kept.all():
                break
            steps[~kept] *= 0.7
        return rows[kept]

    def shown(self, column: int) -> str:
        return self._layout.shown(self.names[column])

    def beyond_bounds(self) -> Floats:
        """A bulk point moved just past each bound of each parameter."""
        inside, rows = self.bulk[0], []
        for bounds, outwards in ((self.low, -1), (self.high, 1)):
            for column in np.flatnonzero(np.isfinite(bounds) & self.independent):
                beyond = bounds[column] + outwards * 0.01 * abs(inside[column] - bounds[column])
                rows.append(np.where(self.mirror == column, beyond, inside))
        return np.reshape(rows, (len(rows), len(inside)))

    def crossings(self, columns: Any) -> Floats:
        """For each column, three points: the centre, and one standard deviation to each side."""
        opened = self._opened(self.bulk)
        steps = np.where(self.mirror == columns[:, None], opened.std(axis=0)[columns, None], 0.0)
        offsets = steps[:, None] * np.array([-1, 0, 1])[:, None]
        return self._closed(opened.mean(axis=0) + offsets.reshape(-1, len(self.names)))

    def usable_logpdf(self, rows: Floats) -> Floats:
        """−inf outside the support, and NaN so near its edge that rounding would swamp it."""
        with np.errstate(all="ignore"):
            clear = [
                block.clear_of_edges(rows[:, block.columns]) for block in self._blocks.values()
            ]
            usable, heights = np.all(clear, axis=0), np.full(len(rows), np.nan)
            heights[((rows < self.low) | (rows > self.high)).any(axis=1)] = -np.inf
            if usable.any():
                heights[usable] = self.logpdf(rows[usable])
        return heights

    def _opened(self, rows: Floats) -> Floats:
        return np.hstack([block.opened(rows[:, block.columns]) for block in self._blocks.values()])

    def _closed(self, rows: Floats) -> Floats:
        with np.errstate(all="ignore"):
            parts = [block.closed(rows[:, block.columns]) for block in self._blocks.values()]
        return np.hstack(parts)[:, self.mirror]


def _transposed(name: str) -> str:
    variable, index = split_name(name)
    return f"{variable}[{','.join(map(str, reversed(index)))}]"
