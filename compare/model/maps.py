"""The Jacobian and the inverse of a smooth map, at many points, from its values alone.

Numerical derivatives let the map hold a user's own function, and trust no transform's word on its
Jacobian. They stay cheap because the map is put in block triangular form first. Most blocks are
then single entries, and all blocks of one stage are differentiated by the same evaluations.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from bayestwin.arrays import Booleans, Floats, Indices

type Read = Callable[[Floats], Floats]  # from points, shaped (..., dim), to rows of values

MAX_STEPS = 50  # of Newton's method
MOST_NUMBERS = 2_000_000  # in one array of points
SINGULAR = 1e-7  # a pivot this small, as a share of the first, is rounding error
MOST_DENSE = 200  # more rows than this are taken to be independent if their sparsity allows it


def changes(read: Read, point: Floats, steps: Floats, groups: Iterable[Indices]) -> sparse.sparray:
    """How far each value moves when one entry takes its step: a rough, sparse Jacobian.

    Where no value depends on two entries of a group, as under an elementwise transform, log₂ n
    pairs of evaluations show which entry it depends on: one pair for each bit of its place.
    """
    base, found = read(point), []

    def moved(columns: Indices, marks: Booleans) -> Floats:
        points = np.tile(point, (len(marks), 1))
        points[:, columns] += marks * steps[columns]
        change = np.nan_to_num(read(points) - base)
        return np.where(np.abs(change) > 8 * np.spacing(np.abs(base)), change, 0.0)

    for columns in groups:
        places = np.arange(len(columns))
        bits = 2 ** np.arange(len(columns).bit_length())
        marks = (bits[:, None] & places) > 0
        on, off = np.split(moved(columns, np.vstack([marks, ~marks])), 2)
        if np.all((on != 0) ^ (off != 0) == (on[0] + off[0] != 0)) and not np.any(on * off):
            [rows] = np.nonzero(on[0] + off[0])
            found.append(((on[0] + off[0])[rows], rows, columns[bits @ (on[:, rows] != 0)]))
            continue
        for some in _batches(places, max(len(point), len(base))):
            change = moved(columns, some[:, None] == places)
            at, rows = np.nonzero(change)
            found.append((change[at, rows], rows, columns[some[at]]))
    values, rows, columns = map(np.concatenate, zip(*found, strict=True))
    return sparse.csr_array((values, (rows, columns)), shape=(len(base), len(point)))


def independent_rows(jacobian: sparse.sparray) -> Indices:
    """As many rows as are linearly independent, by QR with pivoting."""
    [rows] = np.nonzero(abs(jacobian).sum(axis=1))
    if not len(rows) or csgraph.structural_rank(jacobian[rows]) == len(rows) > MOST_DENSE:
        return np.asarray(rows)
    dense = jacobian[rows][:, np.unique(jacobian.indices)].toarray()
    dense /= np.abs(dense).max(axis=1, keepdims=True)
    dense /= np.abs(dense).max(axis=0)
    triangle, order = linalg.qr(dense.T, mode="r", pivoting=True)
    pivots = np.abs(np.diag(triangle))
    return np.asarray(np.sort(rows[order[: np.sum(pivots > SINGULAR * pivots[0])]]))


@dataclass(frozen=True, eq=False)
class Stage:
    """Blocks of one size that do not depend on each other. Both are shaped (blocks, size)."""

    columns: Indices
    rows: Indices


def stages_of(jacobian: sparse.sparray, rows: Indices, columns: Indices) -> list[Stage] | None:
    """The square map from `columns` to `rows`, each stage needing only those before it.

    None if its sparsity alone makes it singular.
    """
    pattern = sparse.csr_array(jacobian[rows][:, columns] != 0)
    partners = csgraph.maximum_bipartite_matching(pattern, perm_type="row")
    if len(rows) != len(columns) or np.any(partners < 0):
        return None
    pattern = sparse.coo_array(pattern[partners])
    count, block = csgraph.connected_components(pattern, connection="strong")
    later, earlier = block[pattern.row], block[pattern.col]
    needed_by = sparse.csr_array((later != earlier, (earlier, later)), shape=(count, count))
    waiting, sizes = needed_by.sum(axis=0), np.bincount(block)
    order, stages = np.argsort(block, kind="stable"), []
    while len(ready := np.flatnonzero(waiting == 0)):
        for size in np.unique(sizes[ready]):
            members = order[np.isin(block[order], ready[sizes[ready] == size])].reshape(-1, size)
            stages.append(Stage(columns[members], rows[partners[members]]))
        waiting -= needed_by[ready].sum(axis=0)
        waiting[ready] = -1
    return stages


@dataclass(frozen=True, eq=False)
class SmoothMap:
    """`read`, from the columns of `stages` to their rows.

    Attributes:
        scale: for each entry of some points, a length on which the map may bend.
        epsilon: the relative rounding error of `read`.
    """

    read: Read
    stages: list[Stage]
    scale: Callable[[Floats], Floats]
    epsilon: float

    @property
    def _step(self) -> float:
        """As a share of the scale. It balances rounding against an error of sixth order."""
        return float(self.epsilon ** (1 / 7))

    def log_det(self, points: Floats) -> tuple[Floats, Floats]:
        """log |det J| at each point, and an estimate of its error, by Richardson's method."""
        total, error = np.zeros((2, len(points)))
        values, scale = np.abs(self.read(points)), self.scale(points)
        for stage in self.stages:
            for at in self._batches(points, stage):
                coarse, middle, fine = (
                    self._jacobian(points[at], stage, self._step / each) for each in (1, 2, 4)
                )
                first, second = (4 * middle - coarse) / 3, (4 * fine - middle) / 3
                jacobian, errors = second + (second - first) / 15, np.abs(second - first) / 15
                # Two estimates can happen to round alike, so rounding is allowed for in advance.
                steps = self._step / 4 * scale[at][:, stage.columns][..., None, :]
                errors += self.epsilon * values[at][:, stage.rows][..., None] / steps
                inverse, log_det = _inverse(jacobian)
                total[at] += log_det.sum(axis=1)
                error[at] += (np.abs(inverse.mT) * errors).sum(axis=(1, 2, 3))
        return total, error

    def invert(self, targets: Floats, starts: Floats) -> Floats:
        """The point that gives each row of `targets`, or NaN if none is found from its start."""
        points = np.array(starts)
        for stage in self.stages:
            for at in self._batches(points, stage):
                points[at] = self._newton(points[at], targets[at][:, stage.rows], stage)
        return points

    def _batches(self, points: Floats, stage: Stage) -> list[Indices]:
        [usable] = np.nonzero(np.isfinite(points).all(axis=1))
        return _batches(usable, 2 * stage.columns.shape[1] * points.shape[1])

    def _jacobian(self, points: Floats, stage: Stage, share: float) -> Floats:
        """Central differences, shaped (points, blocks, size, size)."""
        size = stage.columns.shape[1]
        steps = share * self.scale(points)[:, stage.columns]
        moves = np.zeros((len(points), size, points.shape[1]))
        moves[:, np.arange(size), stage.columns] = steps
        above, below = self.read(points[:, None] + np.array([moves, -moves]))[..., stage.rows]
        return np.asarray(np.moveaxis(above - below, 1, -1) / (2 * steps[..., None, :]))

    def _newton(self, points: Floats, goals: Floats, stage: Stage) -> Floats:
        """Damped, block by block, with a test of progress that the rows' units do not affect."""
        found, active = np.full(points.shape, np.nan), np.arange(len(points))
        damping = np.ones((*goals.shape[:2], 1))
        for _ in range(MAX_STEPS):
            values = self.read(points)[:, stage.rows]
            miss = goals - values
            miss[np.abs(miss) <= 2 * self.epsilon * np.abs(goals)] = 0
            if not miss.any():
                found[active] = points
                break
            inverse, _ = _inverse(self._jacobian(points, stage, self._step / 4))
            # A plain step crawls along an exponential, so one on the log scale is tried too.
            logged = np.where(goals / values > 0, values * np.log(goals / values), miss)
            steps = _times(inverse, np.array([miss, logged]))
            last = np.abs(steps[0]) <= self.epsilon**0.5 * self.scale(points)[:, stage.columns]
            trials = np.array([points, points])
            trials[:, :, stage.columns] += damping * steps
            left = _times(inverse, goals - self.read(trials)[..., stage.rows])
            left = np.nan_to_num(np.linalg.norm(left, axis=-1, keepdims=True), nan=np.inf)
            better = left.min(axis=0) < np.linalg.norm(steps[0], axis=-1, keepdims=True)
            points[:, stage.columns] += better * damping * np.where(left[0] <= left[1], *steps)
            settled = last.all(axis=-1, keepdims=True)
            damping = np.where(better | settled, np.minimum(4 * damping, 1), damping / 4)
            done = settled.all(axis=(1, 2))
            found[active[done]] = points[done]
            going = ~done & np.isfinite(points).all(axis=1) & (damping.min(axis=(1, 2)) > 1e-12)
            points, goals, damping, active = (x[going] for x in (points, goals, damping, active))
            if not len(active):
                break
        return found


def _batches(items: Indices, width: int) -> list[Indices]:
    size = max(MOST_NUMBERS // width, 1)
    return [items[at : at + size] for at in range(0, len(items), size)]


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("...ij,...j->...i", matrices, vectors))


def _inverse(matrices: Floats) -> tuple[Floats, Floats]:
    """The inverses, which are NaN where there is none, and log |det|."""
    if matrices.shape[-1] == 1:  # LAPACK would be called once for each number
        return np.where(matrices != 0, 1 / matrices, np.nan), np.log(np.abs(matrices[..., 0, 0]))
    log_det = np.linalg.slogdet(matrices)[1]
    usable = np.isfinite(log_det)[..., None, None]
    inverses = np.linalg.inv(np.where(usable, matrices, np.eye(matrices.shape[-1])))
    return np.where(usable, inverses, np.nan), log_det
