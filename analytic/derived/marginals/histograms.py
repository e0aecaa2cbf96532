"""Marginals from weighted points alone. This works for any quantity, but converges most slowly."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from bayestwin.analytic.derived.budget import CHUNK, batches
from bayestwin.analytic.derived.marginals.laws import (
    ContinuousMarginal,
    DiscreteMarginal,
    Tabulated,
)
from bayestwin.analytic.derived.marginals.moments import Sums, statistics
from bayestwin.analytic.derived.marginals.pilot import Pilot
from bayestwin.analytic.derived.rule import OUTERMOST, ProposedRule, Rule, sobol, uniforms
from bayestwin.analytic.law import LARGEST_SCORE
from bayestwin.analytic.numerics.spline import Knots, Link, scores_of
from bayestwin.arrays import Floats, Indices

FIRST_POINTS = 2048  # in each scramble
MOST_NUMBERS = 80_000_000
MOST_POINTS = 2**21
INFLATION = 3.0  # of the inner normals, so that a few thousand points reach 10 sds
ORDINARY = 6.0  # sds: a tail that is no further out than this cannot dominate a moment


type _Tally = Floats | dict[float, Floats]  # weights and their squares: by bin, or by level
type _Share = tuple[Floats, list[_Tally]]


class _Histograms:
    """Sums and histograms of some scalars, kept as points stream by."""

    def __init__(self, pilot: Pilot, sums: Sums) -> None:
        self.pilot, self.sums = pilot, sums
        self.knots = list(map(_knots, pilot.links, pilot.ordered.T))
        self.edges = list(map(Link.value, pilot.links, self.knots))
        self.bins = [np.zeros((2, len(knots) + 1)) for knots in self.knots]
        self.levels: list[dict[float, Floats]] = [{} for _ in self.knots]

    def share(self, points: Floats, weights: Floats, replicate: Indices, fringe: Floats) -> _Share:
        """What some points add."""
        pilot, powers, tallies = self.pilot, (weights, weights**2), list[_Tally]()
        values = pilot.scalars(points)
        for each, edges, is_discrete in zip(
            values.T.copy(), self.edges, pilot.discrete, strict=True
        ):
            if is_discrete:
                levels, cells = np.unique(each, return_inverse=True)
                sums = np.stack([np.bincount(cells, power) for power in powers], 1)
                tallies.append(dict(zip(levels.tolist(), sums, strict=True)))
            else:
                cells = np.searchsorted(edges, each)
                tallies.append(np.array([np.bincount(cells, w, len(edges) + 1) for w in powers]))
        standardised = (values - pilot.centre) / pilot.spread
        return self.sums.of_points(standardised, weights, replicate, fringe), tallies

    def add(self, share: _Share) -> None:
        self.sums.total += share[0]
        for tally, bins, levels in zip(share[1], self.bins, self.levels, strict=True):
            if isinstance(tally, dict):
                levels.update({level: levels.get(level, 0) + tally[level] for level in tally})
            else:
                bins += tally

    def marginals(self, unseen: Floats | float = 0.0) -> Iterator[Tabulated]:
        pilot, found = self.pilot, self.sums.moments(unseen)
        least = self.sums.settings.least_in_tail
        for column, link in enumerate(pilot.links):
            centre, spread, error = pilot.centre[column], pilot.spread[column], found.error[column]
            moments = float(centre + spread * found.mean[column]), float(spread * found.sd[column])
            if not pilot.discrete[column]:
                make = partial(_tabulate, self.knots[column], self.bins[column], least)
                yield ContinuousMarginal(moments, float(error), link, make)
                continue
            levels = np.array(sorted(self.levels[column]))
            mass, squares = np.array([self.levels[column][level] for level in levels]).T
            # Where one level is seldom met, others may never have been.
            if not pilot.enumerated[column] and np.any(mass**2 < least * squares):
                error = np.inf
            ends = (levels[0], levels[-1]) if link.low > -np.inf else (-np.inf, np.inf)
            ends = min(ends[0], link.low), max(ends[1], link.high)
            yield DiscreteMarginal(moments, float(error), levels, mass / mass.sum(), ends)


def at_nodes(pilot: Pilot, rule: Rule) -> Iterator[Tabulated]:
    problem = rule.problem
    sums = Sums(rule, len(pilot))
    histograms = _Histograms(pilot, sums)
    for share in problem.budget.shared(
        lambda rows: histograms.share(problem.whole(rule.points[rows]), *rule.facts(rows)),
        batches(len(rule.points), CHUNK / max(problem.model.dim, len(pilot))),
    ):
        histograms.add(share)
    return histograms.marginals()


def sampled(pilot: Pilot, rule: ProposedRule, rng: np.random.Generator) -> Iterator[Tabulated]:
    """From Sobol points in all the entries, doubled until the error is small or the work large."""
    problem, settings = rule.problem, rule.problem.settings
    size, inner = len(problem.continuous), len(problem.inner)
    sums = Sums(rule, len(pilot), settings.scrambles)
    histograms, tails = _Histograms(pilot, sums), _rare_tails(pilot, rule, rng)
    pairs = [[sobol(max(n, 1), rng) for n in (size + 2, inner)] for _ in range(settings.scrambles)]
    # A conditional law is costly, so each gives several points.
    work = max(problem.cost / 2, problem.size / problem.model.dim / 4)
    each = 2 ** int(np.clip(np.log2(work), 3, 9)) if inner else 1
    each = FIRST_POINTS if len(rule.points) == 1 else each
    outermost = np.quantile(rule.proposal.draw(rng.random((20_000, size + 2)))[1], OUTERMOST)
    most = min(MOST_POINTS, MOST_NUMBERS / (inner + 4 * len(pilot)))
    began = problem.budget.evaluations
    done, more = 0, FIRST_POINTS // each
    while True:
        for number, (first, second) in enumerate(pairs):
            # Shuffled, since two Sobol sequences taken in step would move together.
            outer, logq = rule.proposal.draw(rng.permutation(uniforms(first, more)))
            for rows, law in problem.given(outer, each * (4 * inner + len(pilot))):
                count = len(law.log_mass)
                normals = special.ndtri(uniforms(second, count * each)[:, :inner])
                drawn = law.draw(normals.reshape(count, each, inner))
                points = problem.whole(outer[rows], drawn).reshape(count * each, -1)
                weights = np.repeat(np.exp(law.log_mass - rule.log_mass - logq[rows]), each)
                fringe, kept = np.repeat(1.0 * (logq[rows] < outermost), each), weights > 0
                facts = weights[kept], np.full(kept.sum(), number), fringe[kept]
                histograms.add(histograms.share(points[kept], *facts))
        more = done = done + more
        unseen = _unseen(*tails, points=done * each * settings.scrambles)
        if (
            np.all(sums.moments(unseen).error <= rule.aim)
            or 2 * done * each * settings.scrambles > most
            or not problem.budget.affords(problem.budget.evaluations - began, 0.0, since=began)
        ):
            return histograms.marginals(unseen)


def _rare_tails(pilot: Pilot, rule: Rule, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each scalar's far quantiles, in sds and in rising order, and the chance beyond each.

    The proposal's wide part shows the outer entries' tails. For the inner ones the normals are
    inflated, and an event that then has the chance Φ(−k) is taken to have Φ(−k · INFLATION), as a
    half-space would. This is scaled-sigma sampling (Sun and others, 2015).
    """
    problem = rule.problem
    outer = rule.typical(16)
    shape = len(outer), problem.settings.audit_points // len(outer), len(problem.inner)
    values = pilot.scalars(problem.completed(outer, INFLATION * rng.standard_normal(shape)))
    values = values.reshape(-1, len(pilot))
    gaps = np.sort(np.nan_to_num((values - np.nanmedian(values, axis=0)) / pilot.spread), axis=0)
    scores = special.ndtri((np.arange(len(gaps)) + 0.5) / len(gaps))
    return gaps, special.ndtr(-INFLATION * np.abs(scores))


def _unseen(gaps: Floats, probs: Floats, points: int) -> Floats:
    """The mean of `statistics` over the tails that so many points may well have missed."""
    missed = probs < 3 / points
    weights = np.abs(np.gradient(probs))[missed, None] * (np.abs(gaps[missed]) > ORDINARY)
    return np.asarray(np.sum(weights * statistics(gaps[missed]), axis=1))


def _knots(link: Link, ordered: Floats) -> Floats:
    """Positions about a tenth of an sd apart, closer across a gap, and ever wider in the tails."""
    positions = link.position(ordered[np.isfinite(ordered)])
    knots = np.unique(np.quantile(positions, special.ndtr(np.arange(-2.4, 2.45, 0.1))))
    span = np.ptp(knots) or 1.0
    cuts = np.ceil(np.diff(knots) / (span / 40)).astype(int)
    inside = np.concatenate(
        [[], *map(partial(np.linspace, endpoint=False), knots, knots[1:], cuts)]
    )
    further = np.cumsum(span / 70 * 1.06 ** np.arange(70))
    return np.concatenate([knots[0] - further[::-1], inside, knots[-1:], knots[-1] + further])


def _tabulate(knots: Floats, bins: Floats, least: int) -> Knots:
    """It ends where fewer than `least` effective points lie beyond."""
    below, above = bins.cumsum(axis=1)[:, :-1], bins[:, ::-1].cumsum(axis=1)[:, -2::-1]
    seen = np.all([mass**2 > least * squares for mass, squares in (below, above)], axis=0)
    # The far tails can be well seen even where a few heavy points spoil those nearer in.
    kept = slice(np.argmax(seen), len(seen) - np.argmax(seen[::-1]))
    scores = scores_of(below[0] / bins[0].sum(), above[0] / bins[0].sum())[kept]
    inside = np.abs(scores) < LARGEST_SCORE
    return knots[kept][inside], scores[inside]
