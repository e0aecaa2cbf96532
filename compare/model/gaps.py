"""The gap between two log densities, and where it is more than a constant and rounding error."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.model import probes
from bayestwin.compare.model.alignment import Pair
from bayestwin.compare.model.view import MARGIN, Densities, View
from bayestwin.verdict import RESOLUTION

# Rounding that is the same at every point cannot be measured, as in a sum of the data.
LEAST_NOISE = 1e-11
# A gap that varies by x nats across the bulk can move the posterior by about x sds. To be worth
# anything, the check must see well below what draws can.
COARSEST = RESOLUTION / 10
SHALLOW = 10.0  # nats below the bulk: a sampler goes there, so lost digits change the posterior
DEEPEST = 700.0  # a density more than e^700 times below the bulk's underflows
REMOTE = 1e6  # nats below the bulk, where libraries clip their arguments each in its own way
FAR_SLACK = 1e-6  # for each nat of depth: far out, libraries switch to approximations
LEAST_POINTS = 16
MOST_WORK = 2e6  # numbers computed, over all the points of the bulk
MIXING_WORK = 2000  # for each further difference: such a map often runs one point at a time
SOLVER_WORK = (
    30_000  # what a call of a solver, or of an integral, is taken to cost, in such numbers
)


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
        deeper = np.fmax(self.depth / max(np.quantile(self.depth[self.in_bulk], 0.9), 1), 1)
        far = np.where(self.in_bulk, 0, FAR_SLACK * np.fmax(self.depth, 1))
        return np.fmax(self.rounding, self.usual * deeper) + self.usual + far

    @cached_property
    def strays(self) -> Floats:
        """How far each finite gap is from the constant."""
        counts = self.in_bulk | (np.isfinite(self.values) & (self.depth < REMOTE))
        return np.where(counts, np.abs(self.values - self.constant), 0.0)

    @cached_property
    def declared(self) -> Booleans:
        """Marks where a row is outside the bounds that one model declares, and not the other."""
        return self._only_one & ~(self.new.located & self.old.located)

    @cached_property
    def one_sided(self) -> Booleans:
        """Marks where the supports differ. Far down, only a declared bound is not underflow."""
        # A stored point of the bulk may be deep only because it was made to follow no row of data.
        typical = (self.depth < DEEPEST) | (np.arange(len(self.values)) < self.bulk)
        return self.declared | (self._only_one & typical)

    @cached_property
    def _only_one(self) -> Booleans:
        """Within rounding of a bound, the one that has a density has lost its digits."""
        return np.isinf(self.values) & (self.rounding < COARSEST + 1e-9 * self.depth)


def measure(pair: Pair[View], lead: View, bulk: Floats) -> Gaps:
    """At the `bulk` of one of the two, and around it in the coordinates of each in turn."""
    other = pair.new if lead is pair.old else pair.old
    lead.settle(rows := lead.read(bulk), bulk)
    other.settle(rows)
    count = min(max(int(MOST_WORK / (_work(lead) + _work(other))), LEAST_POINTS), len(bulk))
    first = lead.at_points(bulk[:count], rows[:count])
    second, rng = other.at_rows(first.rows), np.random.default_rng(0)
    (tails, far), (its_tails, its_far) = _explore(lead, first, rng), _explore(other, second, rng)
    first += tails + lead.at_rows(its_tails.rows) + far + lead.at_rows(its_far.rows)
    second += other.at_rows(tails.rows) + its_tails + other.at_rows(far.rows) + its_far
    new, old = (second, first) if lead is pair.old else (first, second)
    return Gaps(new, old, count, count + len(tails.rows) + len(its_tails.rows))


def at_rows(pair: Pair[Any], rows: Floats) -> Gaps:
    return Gaps(pair.new.at_rows(rows), pair.old.at_rows(rows), len(rows), len(rows))


def _explore(view: View, bulk: Densities, rng: np.random.Generator) -> tuple[Densities, Densities]:
    """The tails, and all that lies further out."""
    points, count = bulk.points[np.isfinite(bulk.logp)], len(bulk.rows)
    if not len(points):
        return bulk[:0], bulk[:0]
    tails = probes.tails(view.model, points, count // 4, rng)
    far = probes.far_away(view.model, points, max(count // 32, 1), rng)
    bounds = probes.at_bounds(view, ~view.latent, count // 8, rng)
    return view.at_points(tails), view.at_points(far) + bounds


def _work(view: View) -> float:
    """About how many numbers it takes to read a model at one point."""
    model = view.model
    density = model.work + SOLVER_WORK * model.has_solver
    if view.integral is not None:
        density = density * view.integral.cost + SOLVER_WORK
    differences = sum(stage.columns.shape[1] for stage in view.map.stages)
    return float(density + 6 * model.dim * differences + MIXING_WORK * max(differences - 2, 0))
