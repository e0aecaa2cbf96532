"""The gap between two log densities, and where it is more than a constant and rounding error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.model import probes
from bayestwin.compare.model.alignment import Pair
from bayestwin.compare.model.view import Densities, View
from bayestwin.verdict import RESOLUTION

MARGIN = 64  # a measurement of rounding error can fall well below its usual size
# Rounding that is the same at every point cannot be measured, as in a sum of the data.
LEAST_NOISE = 1e-11
# A gap that varies by x nats across the bulk can move the posterior by about x sds. To be worth
# anything, the check must see well below what draws can.
COARSEST = RESOLUTION / 10
DEEPEST = 700.0  # a density more than e^700 times below the bulk's underflows
LEAST_POINTS = 16
MOST_WORK = 2e7  # numbers computed, over all the points of the bulk


@dataclass(frozen=True, eq=False)
class Gaps:
    """Two models at the same rows. The first `bulk` are in the bulk, and the first `near` by it."""

    new: Densities
    old: Densities
    bulk: int
    near: int

    @cached_property
    def values(self) -> Floats:
        """Infinite where only one has a density, and NaN where nothing can be said."""
        return self.new.logp - self.old.logp

    @cached_property
    def depth(self) -> Floats:
        return np.minimum(self.new.depth, self.old.depth)

    @cached_property
    def in_bulk(self) -> Booleans:
        """Marks the points of the bulk at which both have a density."""
        return np.isfinite(self.values) & (np.arange(len(self.values)) < self.bulk)

    @cached_property
    def rounding(self) -> Floats:
        return MARGIN * (self.new.noise + self.old.noise + LEAST_NOISE)

    @cached_property
    def usual(self) -> float:
        """The bound on rounding error at a typical point."""
        return float(np.median(self.rounding[self.in_bulk]))

    @cached_property
    def constant(self) -> float:
        return float(np.median(self.values[self.in_bulk & (self.rounding <= self.usual)]))

    @cached_property
    def tolerances(self) -> Floats:
        """Noise that happens to measure low at one point is no reason to expect less of it."""
        return np.fmax(self.rounding, self.usual * np.fmax(self.depth, 1)) + self.usual

    @cached_property
    def strays(self) -> Floats:
        """How far each finite gap is from the constant, where the densities have any say."""
        counts = np.isfinite(self.values) & (self.depth < DEEPEST)
        return np.where(counts, np.abs(self.values - self.constant), 0.0)

    @cached_property
    def one_sided(self) -> Booleans:
        """Marks where the supports differ. Far down, only a declared bound is not underflow."""
        declared = ~(self.new.located & self.old.located)
        clear = np.isinf(self.values) & (self.rounding < COARSEST)
        return clear & (declared | (self.depth < DEEPEST))


def measure(pair: Pair, bulk: Floats) -> Gaps:
    """At the reference's `bulk`, and around it in the coordinates of each model in turn."""
    work = _work(pair.new) + _work(pair.old)
    old = pair.old.at_points(bulk[: max(int(MOST_WORK / work), LEAST_POINTS)])
    new = pair.new.at_rows(old.rows)
    count, rng = len(old.rows), np.random.default_rng(0)
    old_tails, old_far = explore(pair.old, old, count, rng)
    new_tails, new_far = explore(pair.new, new, count, rng)
    near = count + len(old_tails.rows) + len(new_tails.rows)
    new += pair.new.at_rows(old_tails.rows) + new_tails + pair.new.at_rows(old_far.rows) + new_far
    old += old_tails + pair.old.at_rows(new_tails.rows) + old_far + pair.old.at_rows(new_far.rows)
    return Gaps(new, old, count, near)


def at_points(pair: Pair, points: Floats) -> Gaps:
    """At some points of the reference."""
    old = pair.old.at_points(points)
    return Gaps(pair.new.at_rows(old.rows), old, len(points), len(points))


def explore(
    view: View, bulk: Densities, count: int, rng: np.random.Generator
) -> tuple[Densities, Densities]:
    """The tails, and all that lies further out, in numbers that suit a bulk of `count` points."""
    points = bulk.points[np.isfinite(bulk.logp)]
    if not len(points):
        return bulk[:0], bulk[:0]
    tails = probes.tails(view.model, points, max(count // 4, LEAST_POINTS), rng)
    far = probes.far_away(view.model, points, max(count // 32, LEAST_POINTS // 4), rng)
    return view.at_points(tails), view.at_points(far) + probes.at_bounds(view, count // 8, rng)


def _work(view: View) -> int:
    """About how many numbers it takes to read a model at one point."""
    differences = sum(stage.columns.shape[1] for stage in view.map.stages)
    return 6 * differences * view.model.dim + sum(map(np.size, view.model.data.values()))
