"""Let a sampler's draws prove the answer wrong. They never change it.

Draws in a place that the rule neglects are only a lead: the density there decides. So a sampler
that strays where there is no mass cannot excuse itself.
"""

import numpy as np

from bayestwin.analytic.derived.climbing import climbs, extended
from bayestwin.analytic.derived.rule import ProposedRule
from bayestwin.arrays import Booleans, Floats


def missed(rule: ProposedRule, highest: float, points: Floats) -> str | None:
    """`Sampler.missed`. Next to no mass is `highest` times as dense as the proposal."""
    problem = rule.problem
    spaced = np.linspace(0, len(points) - 1, problem.affordable(8192)).astype(int)
    # Any entry's extremes are where a second mode is most likely to show.
    extremes = np.unique([points.argmin(axis=0), points.argmax(axis=0)])
    points = points[np.union1d(spaced, extremes[: len(spaced)])]
    outer, (masses, assumed) = points[:, problem.outer], np.empty((2, len(points)))
    for rows, law in problem.given(outer):
        masses[rows] = law.log_mass
        assumed[rows] = law.log_mass + law.logpdf(points[rows][:, None, problem.inner])[:, 0]
    return _inner_mass(rule, points, assumed) or _outer_mass(rule, highest, outer, masses)


def _inner_mass(rule: ProposedRule, points: Floats, assumed: Floats) -> str | None:
    """The inner entries, if some draws are far likelier than was assumed, and not unlikely."""
    problem = rule.problem
    if not len(problem.inner):
        return None
    logp = problem.budget.logp(points)
    if not np.any(strange := logp - assumed > 1 + 1e-6 * np.abs(logp)):
        return None
    nodes = rule.typical(problem.affordable(64))
    normals = np.random.default_rng(0).standard_normal((len(nodes), 8, len(problem.inner)))
    lowest = np.nanmin(problem.budget.logp(problem.completed(nodes, normals)))
    return problem.model.listed(problem.inner) if logp[strange].max() > lowest - 10 else None


def _outer_mass(rule: ProposedRule, highest: float, outer: Floats, masses: Floats) -> str | None:
    """The place of a mode that the proposal misses, if climbs from the draws reach one."""
    problem = rule.problem

    def neglected(at: Floats, logp: Floats) -> Booleans:
        return np.asarray(logp - rule.log_mass - rule.proposal.logpdf(at) > np.log(3 * highest))

    if not len(suspects := np.flatnonzero(neglected(outer, masses))):
        return None
    suspects = suspects[np.argsort(-masses[suspects])]
    starts = outer[np.union1d(suspects[:8], np.random.default_rng(0).permutation(suspects)[:16])]
    none, scale = problem.found[:0], problem.found.scales[0] / 10
    found = extended(problem, none, *climbs(problem, starts, scale, none)[:2], scale)
    found = found[found.log_masses > rule.log_mass + np.log(problem.settings.least_missed)]
    if not len(found) or not len(lacked := found.points[neglected(found.points, found.logp)]):
        return None
    return problem.place(lacked[0])
