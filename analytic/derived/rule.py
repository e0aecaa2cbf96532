"""Weighted outer points that stand for the posterior, in replicates whose spread is the error."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, Protocol

import numpy as np
from scipy import special
from scipy.stats import qmc

from bayestwin.analytic.derived.budget import CHUNK, batches
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.numerics.spline import Knots
from bayestwin.arrays import Booleans, Floats, Indices, log_sum

# From a scalar's standardised values at the nodes, to the error of its CDF and its table's maker.
type Tabulator = Callable[[Floats, float], tuple[float, Callable[[], Knots]]]

OUTERMOST = 1e-4  # the share of a proposal's points that counts as its fringe
FIRST_POINTS = 512  # in each scramble
MOST_NUMBERS = 16_000_000  # nodes times entries


class Proposal(Protocol):
    """A law of the outer entries that is easy to draw from, and covers the posterior."""

    def draw(self, uniforms: Floats) -> tuple[Floats, Floats]:
        """Points and their log densities, from two more uniforms than continuous entries."""

    def logpdf(self, points: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    """Nodes and their weights, which sum to the integral of the problem's density.

    Attributes:
        replicate: each node's part of the rule. Every part is a coarser rule in its own right.
        fringe: not 0 at the outermost nodes. Their weight, times this, bounds what lies beyond.
        reaches_tails: the nodes go deep enough to show that a moment's sum has no end.
        needs_smoothness: a rough function, such as a step, is integrated better by sampling.
    """

    problem: Problem
    points: Floats
    log_weights: Floats
    replicate: Indices
    replicates: int
    fringe: Floats
    reaches_tails: ClassVar[bool] = False
    needs_smoothness: ClassVar[bool] = False

    @abstractmethod
    def bound(self, deviations: Floats) -> Floats:
        """The rule's error, from how far its replicates, along the first axis, are from it."""

    @abstractmethod
    def rough(self, count: int, rng: np.random.Generator) -> Floats:
        """Outer points, all different, that show about where the mass is."""

    @property
    def peaks(self) -> Floats:
        """An outer point at or near each mode."""
        return self.problem.found.points

    @property
    def limit(self) -> float:
        """The largest error at which its measure of the error can be trusted."""
        return self.problem.settings.most_error

    @property
    def aim(self) -> float:
        return min(self.problem.settings.error, self.limit)

    @property
    def least_error(self) -> float:
        """What a marginal's own sums may not show: weights that are off as a whole."""
        return self.mass_error

    def error_of_part(self, error: Floats, share: float) -> Floats:
        """The error of a `share` of the replicates, given that of them all."""
        return np.asarray(error / share**0.5)

    def tabulator(self, scalars: int) -> Tabulator | None:
        """A better way to the CDFs of so many scalars than a histogram, if the rule has one."""
        return None

    @cached_property
    def log_mass(self) -> float:
        return float(log_sum(self.log_weights))

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(np.exp(self.log_weights - self.log_mass))

    @cached_property
    def mass_error(self) -> float:
        """Relative, and so also the error of `log_mass`."""
        shares = np.bincount(self.replicate, self.weights, self.replicates) * self.replicates
        return float(self.bound(shares - 1) + self.weights @ self.fringe)

    @property
    def pieces(self) -> list[slice]:
        """Of the nodes, each with a working array's worth of whole vectors."""
        return batches(len(self.points), CHUNK / self.problem.model.dim)

    def facts(self, rows: slice) -> tuple[Floats, Indices, Floats]:
        """Some nodes' weights, replicates and fringes."""
        return self.weights[rows], self.replicate[rows], self.fringe[rows]

    def typical(self, count: int) -> Floats:
        """Nodes picked by weight, by systematic resampling."""
        marks = (np.arange(count) + 0.5) / count
        return np.asarray(self.points[np.searchsorted(np.cumsum(self.weights)[:-1], marks)])


@dataclass(frozen=True, eq=False)
class ProposedRule(Rule):
    """One that can be followed by any number of fresh points, from its `proposal`."""

    proposal: Proposal

    @abstractmethod
    def importance_sample(self) -> tuple[Floats, Floats]:
        """Draws of the proposal, and the ratios of the posterior's density to the proposal's."""

    def rough(self, count: int, rng: np.random.Generator) -> Floats:
        return self.proposal.draw(rng.random((count, len(self.problem.continuous) + 2)))[0]


@dataclass(frozen=True, eq=False)
class SobolRule(ProposedRule):
    """Importance sampling on Sobol points, whose scrambles are the replicates (Owen, 1997)."""

    drawn: int  # the nodes, and the points that had no density

    def bound(self, deviations: Floats) -> Floats:
        return standard_errors(self.problem, deviations)

    def importance_sample(self) -> tuple[Floats, Floats]:
        return self.points, self.weights * self.drawn

    @cached_property
    def limit(self) -> float:
        settings = self.problem.settings
        sound = pareto_k(self.log_weights) <= settings.most_pareto_k
        return settings.most_sampled_error if sound else settings.most_error


def pareto_k(log_weights: Floats) -> float:
    """The shape of the weights' tail. From ½ on they have no variance, and from 1 on no mean."""
    from arviz_stats.base import array_stats  # slow to import, and a grid needs none

    weights = np.exp(log_weights - log_weights.max())
    return float(array_stats.pareto_khat(weights[None], r_eff=1.0, tail="right"))


def standard_errors(problem: Problem, deviations: Floats) -> Floats:
    """A bound on the error of the mean of independent replicates, along the first axis."""
    count = len(deviations)
    variance = np.sum(deviations**2, axis=0) / (count * (count - 1))
    return np.asarray(-special.stdtrit(count - 1, problem.settings.chance / 2) * np.sqrt(variance))


def sobol_rules(problem: Problem, proposal: Proposal) -> Iterator[SobolRule]:
    """Rules of twice as many nodes each time, until one would be too large."""
    size, scrambles = len(problem.continuous), problem.settings.scrambles
    sequences = [sobol(size + 2, problem.rng) for _ in range(scrambles)]
    points, logs = np.empty((0, len(problem.outer))), np.empty((2, 0))
    replicate, more = np.empty(0, np.intp), FIRST_POINTS
    while (len(points) + more * scrambles) * (size + 4) <= MOST_NUMBERS:
        fresh, logq = proposal.draw(np.concatenate([uniforms(each, more) for each in sequences]))
        points = np.concatenate([points, fresh])
        logs = np.concatenate([logs, [problem.logp(fresh), logq]], axis=1)
        replicate = np.append(replicate, np.repeat(np.arange(scrambles), more))
        if not (kept := np.isfinite(logs[0])).any():
            return
        logp, logq = logs[:, kept]
        fringe = 1.0 * (logq <= np.quantile(logq, OUTERMOST))
        log_weights = logp - logq - np.log(len(points))
        # With inner entries NaN is our failure, and may hide mass that is really there.
        if len(problem.inner) and (failed := np.isnan(logs[0])).any():
            weights = np.exp(log_weights - log_weights.max())
            inside = _about_the_bulk(points[failed], logs[1, failed], points[kept], logq, weights)
            fringe += inside.sum() / len(points)
        parts = points[kept], log_weights, replicate[kept], scrambles, fringe, proposal
        yield SobolRule(problem, *parts, drawn=len(points))
        more = len(points) // scrambles


def _about_the_bulk(
    points: Floats, logq: Floats, nodes: Floats, nodes_logq: Floats, weights: Floats
) -> Booleans:
    """Which points the proposal makes as likely as the posterior's own, and lie near those too.

    The first is not enough: far from where it was fitted, a flow may have a ridge of its own.
    """
    ends = partial(np.quantile, q=[OUTERMOST, 1 - OUTERMOST], axis=0, method="inverted_cdf")
    low, high = ends(nodes, weights=weights)
    near = np.all((points >= 2 * low - high) & (points <= 2 * high - low), axis=1)
    return np.asarray(near & (logq > ends(nodes_logq, weights=weights)[0]))


def sobol(size: int, rng: np.random.Generator) -> qmc.Sobol:
    return qmc.Sobol(size, seed=np.random.default_rng(rng.integers(2**63)))


def uniforms(sequence: qmc.Sobol, count: int) -> Floats:
    """The middles of the sequence's finest cells, so never 0."""
    return np.asarray(sequence.random(count) + 2.0**-31)
