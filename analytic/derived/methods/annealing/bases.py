"""Coordinates that a scale stretches one by one, where it does not stretch the entries so.

They are a walk's steps, the effects' gaps from their mean, or a sum of effects against the
intercept. They come from the Hessian, and from its change with the scale: the generalised
eigenvectors of the two make both diagonal.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayestwin.analytic.derived.methods.annealing.transport import Basis, Density, Points
from bayestwin.arrays import Booleans, Floats, Indices

NUDGE = 1e-3  # of an entry's sd given the others, for a difference of the gradient
SHIFT = 0.1  # of a scale's own sd
DIAGONAL = 0.05  # the sum of an entry's squared correlations, below which it has none
LEAST_NEW = 0.2  # the sine of a direction's angle to those before it
LEAST_SLOPE = 0.2  # of a block's log precision in some direction, for each sd of its scale
LARGE_BLOCK = 128  # the scale of so many entries varies too little to matter to their sum
MOST_TOGETHER = 400  # entries


@dataclass(frozen=True, eq=False)
class Turned:
    """A basis, and the entries of it that the `parents` scale."""

    basis: Basis
    parents: Indices
    scaled: Indices


def widths(sample: Points) -> Floats:
    """About each entry's sd given the others."""
    usual = np.median(np.abs(sample.grad), axis=0)
    return np.asarray(1 / np.fmax(usual, 0.01 / sample.x.std(axis=0)))


def within_blocks(density: Density, sample: Points, blocks: Mapping[int, Indices]) -> Turned | None:
    """For each block given the rest. One whose entries are independent is left as it is."""
    units, middle, measured = widths(sample), _middle(sample, list(blocks)), []
    turned = np.zeros(len(units), bool)
    for parent, block in blocks.items():
        shifted = _shifted(sample, middle, parent)
        here, there = (_precision(density, at, block, units) for at in (middle, shifted))
        measured.append((block, here, there - here))
        turned[block] |= not (_is_diagonal(here) and _is_diagonal(there - here))
    entries, found = np.flatnonzero(turned), []
    for block, precision, change in measured:
        if (own := turned[block]).any():
            cells, places = np.ix_(own, own), np.searchsorted(entries, block[own])
            # In a funnel's neck every direction counts, however little it changes here.
            found.append(_scaled_rows(precision[cells], change[cells], places, len(entries), 1e-7))
    return _turned(found, np.eye(len(entries)), entries, units, list(blocks))


def of_blocks(
    density: Density, sample: Points, blocks: Mapping[int, Indices], taken: Booleans
) -> Turned | None:
    """For each small block as a whole, with all that is not `taken` free to make up for it."""
    free = ~taken
    for block in blocks.values():
        free[block] &= len(block) <= LARGE_BLOCK
    blocks = {parent: block[free[block]] for parent, block in blocks.items() if free[block].any()}
    if not blocks or len(entries := np.flatnonzero(free)) > MOST_TOGETHER:
        return None
    units, middle, found = widths(sample), _middle(sample, list(blocks)), []
    precision = _positive(_precision(density, middle, entries, units))
    for parent, block in blocks.items():
        moved = _positive(_precision(density, _shifted(sample, middle, parent), entries, units))
        places = np.searchsorted(entries, block)
        here, there = (
            np.linalg.inv(np.linalg.inv(each)[np.ix_(places, places)])
            for each in (precision, moved)
        )
        found.append(_scaled_rows(here, there - here, places, len(entries), LEAST_SLOPE * SHIFT))
    return _turned(found, precision, entries, units, list(blocks))


def _middle(sample: Points, parents: list[int]) -> Floats:
    """The point whose `parents` are the most typical. A mean of points may be off their ridge."""
    own = sample.x[:, parents]
    return np.asarray(
        sample.x[np.argmin(np.sum((own - own.mean(axis=0)) ** 2 / own.var(axis=0), axis=1))]
    )


def _shifted(sample: Points, point: Floats, parent: int) -> Floats:
    return np.asarray(point + SHIFT * sample.x[:, parent].std() * (np.arange(len(point)) == parent))


def _precision(density: Density, point: Floats, block: Indices, units: Floats) -> Floats:
    """Minus the Hessian in `block`."""
    points = np.tile(point, (len(block) + 1, 1))
    points[np.arange(len(block)), block] += NUDGE * units[block]
    grad = density(points)[1][:, block] * units[block]
    columns = np.nan_to_num((grad[-1] - grad[:-1]) / NUDGE, posinf=0, neginf=0)
    return np.asarray((columns + columns.T) / 2)


def _is_diagonal(matrix: Floats) -> bool:
    sizes = np.abs(np.diag(matrix)) + 1e-6 * np.abs(matrix).max() + 1e-100
    return bool(np.all(np.sum(matrix**2 / np.outer(sizes, sizes), axis=1) < 1 + DIAGONAL))


def _positive(matrix: Floats) -> Floats:
    """Where the density curves up, the size of its curvature still gives the scale."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * (np.abs(values) + 1e-10 * max(values[-1], 1)) @ vectors.T)


def _scaled_rows(
    precision: Floats, change: Floats, places: Indices, width: int, least: float
) -> tuple[Floats, Floats]:
    """Unit rows whose precision changes by at least that share, and the shares."""
    precision = _positive(precision)
    slopes, vectors = linalg.eigh(change, precision, check_finite=False)
    kept = np.abs(slopes) > least
    rows = np.zeros((kept.sum(), width))
    rows[:, places] = vectors[:, kept].T @ precision
    return rows / np.linalg.norm(rows, axis=1, keepdims=True), np.abs(slopes[kept])


def _turned(
    found: list[tuple[Floats, Floats]],
    precision: Floats,
    entries: Indices,
    units: Floats,
    parents: list[int],
) -> Turned | None:
    """With further coordinates, which `precision` makes independent of the rows that were found."""
    if not sum(len(rows) for rows, _ in found):
        return None
    rows, slopes = map(np.concatenate, zip(*found, strict=True))
    rows = _independent(rows[np.argsort(-slopes)]) if len(found) > 1 else rows
    rest = np.linalg.qr(precision @ np.linalg.qr(rows.T, "complete")[0][:, len(rows) :])[0]
    duals = np.hstack([rows.T, rest]) / units[entries, None]
    basis = Basis(entries, np.linalg.inv(duals), duals, -float(np.linalg.slogdet(duals)[1]))
    return Turned(basis, np.array(parents), entries[: len(rows)])


def _independent(rows: Floats) -> Floats:
    """Two parents that scale the same direction cannot both have their way, so the first does."""
    span, kept = np.empty((rows.shape[1],) * 2), list[int]()
    for number, row in enumerate(rows):
        rest = row - span[: len(kept)] @ row @ span[: len(kept)]
        if (size := np.linalg.norm(rest)) > LEAST_NEW:
            span[len(kept)] = rest / size
            kept.append(number)
    return rows[kept]
