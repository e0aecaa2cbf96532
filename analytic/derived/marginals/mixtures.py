"""Marginals of inner quantities: over the rule's nodes, a mixture of their conditional laws."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from bayestwin.analytic.derived.budget import CHUNK, batches
from bayestwin.analytic.derived.marginals import tables
from bayestwin.analytic.derived.marginals.laws import ContinuousMarginal
from bayestwin.analytic.derived.marginals.moments import Moments, Sums, statistics
from bayestwin.analytic.derived.marginals.pilot import Pilot, Route
from bayestwin.analytic.derived.problem import Conditional
from bayestwin.analytic.derived.rule import Rule
from bayestwin.analytic.numerics.spline import Knots, Link
from bayestwin.arrays import Booleans, Floats

WIDTH = 0.5  # of the smoothed steps: narrow enough to show a mixture that is lumpy
LEVER = 1024.0  # a long move along a straight line loses fewer digits
MOST_STORED = 30_000_000
MOST_CURVES = 16_384  # mixed for one marginal
LAST_SCORE = 8.0  # of a curve; the last tenth of its range is its fringe


class Gathered(NamedTuple):
    """What some nodes add to a `Mixer`'s arrays of the same names."""

    sums: Floats
    stored: Floats
    halves: Floats | float = 0.0
    bent: Floats | float = 0.0


@dataclass(eq=False)
class Mixer:
    """Gathers one route's scalars as the nodes go by. Tables are made from the `kept` nodes."""

    pilot: Pilot
    rule: Rule

    def __post_init__(self) -> None:
        rule, count = self.rule, len(self.pilot)
        self.problem, self.affine = rule.problem, bool(self.pilot.route[0] == Route.AFFINE)
        step = 1 / 16 if len(rule.points) * count <= 50_000 else 1 / 2
        step = 1 / 64 if len(rule.points) == 1 else step
        self.scores = np.arange(-LAST_SCORE, LAST_SCORE + step / 2, step)
        length = 2 if self.affine else len(self.scores)
        most = MOST_STORED / (length * count)
        most = most if self.affine else min(most, MOST_CURVES)
        self.share = min(2.0 ** np.floor(np.log2(most / len(rule.points))), 1.0)
        self.share = max(self.share, 1 / rule.replicates)
        # Opposite corners first: together they make the most even grid.
        rank = np.minimum(2 * rule.replicate, 2 * (rule.replicates - rule.replicate) - 1)
        self.kept: Booleans = (rank < self.share * rule.replicates) & (rule.weights > 1e-24)
        small = self.kept.sum() * length * count < MOST_STORED / 4
        self.stored = np.empty((count, self.kept.sum(), length), float if small else np.float32)
        self.sums = Sums(rule, count)
        self.halves = np.zeros((3, 2, count))  # the first sums, over the even and the odd scores
        self.bent = np.zeros(count)
        self.filled = 0

    @property
    def room(self) -> int:
        moves = self.problem.cost if self.affine else 3 * len(self.scores)
        return moves * (self.problem.model.dim + len(self.pilot))

    def gathered(self, rows: slice, law: Conditional) -> Gathered:
        pilot, points = self.pilot, self.rule.points[rows]
        if self.affine:
            assert self.problem.directions is not None
            normals = np.pad(LEVER * self.problem.directions, ((1, 0), (0, 0)))
            inner = law.draw(np.broadcast_to(normals, (len(points), *normals.shape)))
        else:
            inner = law.quantiles(self.scores)
        raw = pilot.scalars(self.problem.whole(points, inner))
        values = (raw - pilot.centre) / pilot.spread
        if not self.affine:
            return self._along_curves(rows, values, raw[self.kept[rows]])
        sd = np.linalg.norm(values[:, 1:] - values[:, :1], axis=1) / LEVER
        sums = self.sums.of(statistics(values[:, 0], sd**2, WIDTH), *self.rule.facts(rows))
        return Gathered(sums, np.stack([values[:, 0], sd], 1)[self.kept[rows]].transpose(2, 0, 1))

    def add(self, more: Gathered) -> None:
        self.sums.total += more.sums
        self.halves += more.halves
        self.bent += more.bent
        self.stored[:, self.filled : self.filled + more.stored.shape[1]] = more.stored
        self.filled += more.stored.shape[1]

    def _along_curves(self, rows: slice, values: Floats, kept: Floats) -> Gathered:
        weights, steps = self.rule.weights[rows], np.diff(values, axis=1)
        bent = weights @ ((steps > 1e-9).any(axis=1) & (steps < -1e-9).any(axis=1))
        probs, found = special.softmax(-(self.scores**2) / 2), statistics(values, 0.0, WIDTH)
        by_score = np.einsum("n,snkq->skq", weights, np.nan_to_num(found))
        halves = (probs * (np.arange(len(probs)) % 2 == [[0], [1]])) @ by_score[:3]
        sums = self.sums.of(probs @ found, *self.rule.facts(rows))
        sums[:, -1] += (probs * (np.abs(self.scores) > 0.9 * LAST_SCORE)) @ by_score
        links = self.pilot.links
        stored = [link.standardised(kept[..., column]) for column, link in enumerate(links)]
        return Gathered(sums, np.array(stored), halves, bent)

    def moments(self) -> Moments:
        found = self.sums.moments()
        # A table may rest on fewer replicates than the sums.
        error = np.maximum(found.error, self.rule.error_of_part(found.cdf_error, self.share))
        if not self.affine:
            means = self.halves[1:] / self.halves[0]
            gaps = np.abs(means[:, 0] - means[:, 1]) / 2
            units = np.stack([found.sd, 2 * found.sd**2])
            error += np.nan_to_num(gaps / units).max(axis=0) + 4 * self.bent
        return replace(found, error=error)

    def marginals(self) -> Iterator[ContinuousMarginal]:
        found, pilot = self.moments(), self.pilot
        weights = self.rule.weights[self.kept] / self.rule.weights[self.kept].sum()
        for column, link in enumerate(pilot.links):
            centre, spread, error = pilot.centre[column], pilot.spread[column], found.error[column]
            limit = tables.tolerance(error, len(weights) * len(pilot), self.problem.settings)
            table = self.stored[column], weights, limit
            if self.affine:
                make = partial(_normals, link, centre, spread, *table)
            else:
                make = partial(_curves, self.scores, *table)
            moments = float(centre + spread * found.mean[column]), float(spread * found.sd[column])
            yield ContinuousMarginal(moments, float(error), link, make)


def _mixed(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """From each node's scores, (knot, node), to the mixture's two tails."""
    small = special.ndtr(-np.abs(scores))
    large, left = 1 - small, scores < 0
    return np.where(left, small, large) @ weights, np.where(left, large, small) @ weights


def _normals(
    link: Link, centre: float, spread: float, laws: Floats, weights: Floats, limit: float
) -> Knots:
    sound = np.isfinite(laws).all(axis=1)
    (mean, sd), weights = laws[sound].T.astype(float), weights[sound]
    sd = np.maximum(sd, np.finfo(np.float32).tiny)
    if limit > 1e-6:  # merging is good to about that
        mean, sd, weights = _merged(mean, sd, weights)

    def tails(knots: Floats) -> tuple[Floats, Floats]:
        values = (link.value(knots)[:, None] - centre) / spread
        parts = [
            _mixed((values[at] - mean) / sd, weights) for at in batches(len(knots), CHUNK / len(sd))
        ]
        below, above = map(np.concatenate, zip(*parts, strict=True))
        return below, above

    return tables.tabulated(tails, limit)


def _merged(mean: Floats, sd: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Normals that are nearly alike, as one with the same mean and variance."""
    light = weights < 1e-3 / len(weights)
    width = np.where(
        light, 0.1, 0.02
    )  # of a cell in log sd; in the mean it is 4 times that, in sds
    rung = np.rint(np.log(sd) / width)
    place = np.clip(np.rint(mean / np.exp(width * rung) / (4 * width)), -1e10, 1e10)
    cell = np.unique((place * 32768 + rung) * 2 + light, return_inverse=True)[1]
    total = np.bincount(cell, weights)
    middle = np.bincount(cell, weights * mean) / total
    variance = np.bincount(cell, weights * (sd**2 + (mean - middle[cell]) ** 2)) / total
    return middle, np.sqrt(variance), total


def _curves(scores: Floats, curves: Floats, weights: Floats, limit: float) -> Knots:
    """Each node's curve holds the linked values at `scores`. Its inverse is interpolated."""
    sound = np.isfinite(curves).all(axis=1)
    curves, weights = curves[sound].astype(float), weights[sound]
    curves = np.maximum.accumulate(
        np.where(curves[:, :1] > curves[:, -1:], curves[:, ::-1], curves), 1
    )
    count, length = curves.shape
    # Newton's divided differences give the cubic through the four points about each interval.
    first = (scores[1] - scores[0]) / np.diff(curves, axis=1)
    second = np.diff(first, axis=1) / (curves[:, 2:] - curves[:, :-2])
    third = np.diff(second, axis=1) / (curves[:, 3:] - curves[:, :-3])
    nodes = np.arange(count)

    def tails(knots: Floats) -> tuple[Floats, Floats]:
        at = np.sinh(knots)[:, None]
        cells = np.searchsorted(at[:, 0], curves) * count + nodes[:, None]
        passed = np.bincount(cells.ravel(), minlength=(len(at) + 1) * count)
        passed = passed.reshape(-1, count)[:-1].cumsum(axis=0)
        start = np.clip(passed - 2, 0, length - 4)
        found = third[nodes, start]
        for order, differences in (
            (2, second[nodes, start]),
            (1, first[nodes, start]),
            (0, scores[start]),
        ):
            found = differences + (at - curves[nodes, start + order]) * found
        ends = np.concatenate([[-np.inf], scores, [np.inf]])
        found = np.fmin(np.fmax(found, ends[passed]), ends[passed + 1])
        found = np.where(passed == 0, -np.inf, np.where(passed == length, np.inf, found))
        return _mixed(found, weights)

    return tables.tabulated(tails, limit)
