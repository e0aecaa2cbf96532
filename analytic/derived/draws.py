"""Independent draws at a known cost: by rejection from the rule's proposal, then the inner entries.

Rejection's cost is the height of its envelope, which a few heavy weights would make huge. So the
envelope is capped, and the little mass that stands above it is drawn from the weighted points that
showed it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin.analytic.derived import withdrawal
from bayestwin.analytic.derived.budget import CHUNK, batches
from bayestwin.analytic.derived.problem import Conditional
from bayestwin.analytic.derived.rule import ProposedRule
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

MOST_ROUNDS = 8  # each proposes enough to finish with a chance of over 99%


@dataclass(frozen=True, eq=False)
class Rejection:
    """`error` is the answer's: a tenth as much mass may be left above the envelope for free."""

    rule: ProposedRule
    error: float

    @cached_property
    def highest(self) -> float:
        """A ratio of the posterior's density to the proposal's that next to no mass exceeds."""
        falling = np.sort(self._sample[1])[::-1]
        above = np.cumsum(falling) - falling * np.arange(1, len(falling) + 1)
        most = self.error / 10 * falling.sum()
        return float(max(falling[np.searchsorted(above, most, "right") - 1], 1.0))

    @property
    def envelope(self) -> float:
        """The number of proposals for one draw, on average."""
        return min(self.highest, self.rule.problem.settings.most_proposals)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Whole vectors, shaped `(count, dim)`."""
        if not len(self.rule.problem.continuous):
            return rng.permutation(self._at(self.rule.points, self.rule.weights, count, rng))
        points, ratios = self._sample
        excess = np.maximum(ratios - self.envelope, 0)
        above = int(rng.binomial(count, share := excess.sum() / ratios.sum()))
        rate = (1 - share) / self.envelope
        parts = self._at(points, excess, above, rng), self._accepted(count - above, rate, rng)
        return rng.permutation(np.concatenate(parts))

    def missed(self, points: Floats) -> str | None:
        return withdrawal.missed(self.rule, self.highest, points)

    @cached_property
    def _sample(self) -> tuple[Floats, Floats]:
        return self.rule.importance_sample()

    def _accepted(self, count: int, rate: float, rng: np.random.Generator) -> Floats:
        """`rate` is the chance that a proposal is accepted."""
        found = [np.empty((0, dim := self.rule.problem.model.dim))]
        for _ in range(MOST_ROUNDS):
            if (missing := count - sum(map(len, found))) <= 0:
                return np.concatenate(found)[:count]
            wanted = int((missing + 3 * missing**0.5 + 3) / rate)
            for part in batches(wanted, CHUNK / dim):
                found += self._survivors(part.stop - part.start, rng)
        raise NoAnswerError("The density has changed since this posterior was derived from it.")

    def _survivors(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Those that are accepted, of so many proposals."""
        rule, problem = self.rule, self.rule.problem
        uniforms = rng.random((count, len(problem.continuous) + 2))
        outer, logq = rule.proposal.draw(np.maximum(uniforms, np.finfo(float).tiny))
        least = logq + rule.log_mass + np.log(self.envelope * rng.random(count))
        normals = rng.standard_normal((count, 1, len(problem.inner)))

        def accepted(rows: slice, law: Conditional) -> Floats:
            whole = problem.whole(outer[rows], law.draw(normals[rows]))
            return whole[law.log_mass > least[rows], 0]

        return problem.over(outer, accepted, 4 * len(problem.inner))

    def _at(self, outer: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws whose outer entries are among these. Each point's law is worked out once."""
        problem, found = self.rule.problem, [np.empty((0, self.rule.problem.model.dim))]
        if not count:
            return found[0]
        counts = rng.multinomial(count, weights / weights.sum())
        sizes = np.ceil(np.log2(np.maximum(counts, 1)))
        for size in np.unique(sizes[counts > 0]):
            alike = np.flatnonzero((sizes == size) & (counts > 0))
            for rows, law in problem.given(outer[alike], int(2**size) * problem.model.dim):
                own = counts[alike[rows], None]
                for part in batches(int(own.max()), CHUNK / 4 / problem.model.dim):
                    turns = np.arange(part.start, part.stop)
                    inner = law.draw(
                        rng.standard_normal((len(own), len(turns), len(problem.inner)))
                    )
                    found.append(problem.whole(outer[alike[rows]], inner)[turns < own])
        return np.concatenate(found)
