"""The particles' nodes as a rule, and the tests that they must pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayestwin.analytic.derived.budget import CHUNK, batches
from bayestwin.analytic.derived.methods.annealing import necks
from bayestwin.analytic.derived.methods.annealing.chains import Chains
from bayestwin.analytic.derived.methods.annealing.particles import Territory
from bayestwin.analytic.derived.methods.annealing.transport import Points, before
from bayestwin.analytic.derived.rule import Rule, pareto_k, standard_errors
from bayestwin.arrays import Booleans, Floats, Indices

TAIL, FAR_TAIL = 0.025, 0.005  # shares of the mass
LEAST_ACCEPTANCE = 0.3  # in the far tail of every entry
SOUNDINGS = 256  # nodes, from which the mass in a funnel's neck is measured
MORE_IN_NECK = 1.4  # times the far tail's share: beyond the noise of the nodes' own count
MOST_SUSPECTS = 32  # of a sampler's draws, from which chains are run


@dataclass(frozen=True, eq=False)
class Sample(Rule):
    """Each replicate has particles of its own.

    Attributes:
        particles: their log weights.
        territory: each node's place among `territories`.
        acceptance: the chance of the move that was tried from each node.
        late: marks the nodes of the second half of each particle's moves.
    """

    territories: Sequence[Territory]
    particles: Floats
    territory: Indices
    acceptance: Floats
    late: Booleans

    def bound(self, deviations: Floats) -> Floats:
        return standard_errors(self.problem, deviations)

    def rough(self, count: int, rng: np.random.Generator) -> Floats:
        # A rejected move leaves the same node twice, which would pass for a point mass.
        rows = rng.choice(len(self.points), 4 * count, p=self.weights)
        distinct = np.unique(self.points[rows, :4] @ rng.random(4), return_index=True)[1]
        return self.points[np.resize(rng.permutation(rows[distinct]), count)].astype(float)

    @property
    def peaks(self) -> Floats:
        maps = (each.kernel.transport for each in self.territories)
        return np.concatenate(
            [each.forward(np.zeros((1, self.points.shape[1])))[0] for each in maps]
        )

    @property
    def limit(self) -> float:
        settings = self.problem.settings
        enough = self.least_in_tail >= settings.least_in_tail
        return settings.most_sampled_error if enough else settings.most_error

    @property
    def aim(self) -> float:
        return min(self.problem.settings.sampled_error, self.limit)

    @property
    def least_error(self) -> float:
        """The moves make the moments surer than the weights, whose noise the replicates show."""
        return 0.0

    @cached_property
    def pareto_k(self) -> float:
        return pareto_k(self.particles)

    @cached_property
    def fault(self) -> str | None:
        """What shows that the particles have not reached all of the mass, if anything does."""
        model, settings = self.problem.model, self.problem.settings
        if not self.pareto_k <= settings.most_pareto_k:
            return f"a few particles carry too much of the weight (Pareto k is {self.pareto_k:.2f})"
        _, acceptance, drift = self._tails
        if (stuck := acceptance.min(axis=0) < LEAST_ACCEPTANCE).any():
            return f"the particles get stuck in a tail of {model.listed(np.flatnonzero(stuck))}"
        chance = 2 * special.stdtr(self.replicates - 1, -np.abs(drift)) * drift.size
        if (drifting := chance.min(axis=0) < settings.chance).any():
            return f"the particles are still drifting in {model.listed(np.flatnonzero(drifting))}"
        return None

    def missed_necks(self) -> list[int]:
        """The scales that have clearly more mass far down their funnels than the nodes have."""
        density, rng, missed = self.problem.budget.logp_and_grad, self.problem.rng, []
        some = Points.at(density, self.rough(SOUNDINGS, rng))
        for neck in necks.of(density, some, rng):
            widths = neck.rate * self.points[:, neck.scale]
            far = np.quantile(widths, FAR_TAIL, weights=self.weights, method="inverted_cdf")
            chances = neck.chances_below(some.x, far)
            if chances.mean() - 2 * chances.std() / SOUNDINGS**0.5 > MORE_IN_NECK * FAR_TAIL:
                missed.append(neck.scale)
        return missed

    @property
    def least_in_tail(self) -> float:
        """The effective draws in the outer 2.5% of an entry, on its worse side, for the worst."""
        return float(self._tails[0].min())

    @cached_property
    def _tails(self) -> tuple[Floats, Floats, Floats]:
        """For the two tails of each entry: the effective draws, the acceptance far out, and by
        how many standard errors their mass changes from the early nodes to the late.
        """
        levels = [TAIL, FAR_TAIL, 1 - TAIL, 1 - FAR_TAIL]
        low, lowest, high, highest = np.quantile(self.typical(4000), levels, axis=0)
        masses, far = np.zeros((2, 2, self.replicates, len(low))), np.zeros((2, 2, len(low)))
        for rows in batches(len(self.points), CHUNK / 4 / len(low)):
            x, weights = self.points[rows], self.weights[rows]
            half = self.replicate[rows] + self.replicates * self.late[rows]
            members = (half == np.arange(2 * self.replicates)[:, None]) * weights
            for side, (out, far_out) in enumerate(
                ((x <= low, x <= lowest), (x >= high, x >= highest))
            ):
                masses[side] += (members @ (out - TAIL)).reshape(masses.shape[1:])
                far[side] += np.stack([weights * self.acceptance[rows], weights]) @ far_out
        root = np.sqrt(self.replicates)
        effective = (TAIL / masses.sum(axis=1).std(axis=1, ddof=1) / root) ** 2
        change = masses[:, 1] - masses[:, 0]
        return (
            effective,
            far[:, 0] / far[:, 1],
            root * change.mean(axis=1) / change.std(axis=1, ddof=1),
        )

    def as_sampler(self, error: float) -> "Sample":
        return self

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Nodes picked by weight, and each moved once more, so that hardly any two are alike."""
        rows = rng.choice(len(self.points), count, p=self.weights)
        points = self.points[rows].astype(float)
        for number, territory in enumerate(self.territories):
            own = np.flatnonzero(self.territory[rows] == number)
            for part in batches(len(own), CHUNK / 32 / points.shape[1]):
                points[own[part]] = territory.moved(points[own[part]], rng)
        return points

    def missed(self, points: Floats) -> str | None:
        """A place with mass, where chains from some of `points` stay and no kernel belongs."""
        rng, kernels = np.random.default_rng(0), [each.kernel for each in self.territories]
        seen = Points.at(kernels[0].density, points)
        seen = seen[seen.finite]
        seen = seen[~np.any([each.holds(before(each.transport, seen)) for each in kernels], axis=0)]
        if not len(seen):
            return None
        # Where the density stands highest above what the maps expect, and elsewhere at random.
        surprise = seen.logp - np.max([each.claim(seen.x) for each in kernels], axis=0)
        half = MOST_SUSPECTS // 2
        picks = np.union1d(np.argsort(-surprise)[:half], rng.permutation(len(seen))[:half])
        chains = Chains(seen[picks], np.ones(len(picks)))
        for kernel in kernels:
            chains = kernel.strays(chains, rng)[0]
        return self.problem.place(chains.points.x[0]) if len(chains) else None
