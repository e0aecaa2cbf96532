"""Let a sampler's draws prove the answer wrong. They never change it.

Draws in a place that the rule neglects are only a lead: the density there decides. So a sampler
that strays where there is no mass cannot excuse itself.
"""

import numpy as np

from bayestwin.analytic.derived.climbing import climbs, extended
from bayestwin.analytic.derived.draws import Rejection
from bayestwin.analytic.derived.rule import Rule
from bayestwin.arrays import Booleans, Floats, pick


def withdrawal(sampler: Rejection, points: Floats) -> str | None:
    """Why the answer cannot stand, if `points` have found real mass that it lacks."""
    problem, points = sampler.rule.problem, points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return None
    spaced = np.linspace(0, len(points) - 1, problem.affordable(8192)).astype(int)
    # Any entry's extremes are where a second mode is most likely to show.
    extremes = np.unique([points.argmin(axis=0), points.argmax(axis=0)])
    points = points[np.union1d(spaced, extremes[: len(spaced)])]
    outer, (masses, assumed) = points[:, problem.outer], np.empty((2, len(points)))
    for rows, law in problem.given(outer):
        masses[rows] = law.log_mass
        assumed[rows] = law.log_mass + law.logpdf(points[rows][:, None, problem.inner])[:, 0]
    where = _inner_mass(sampler.rule, points, assumed) or _outer_mass(sampler, outer, masses)
    return where and (
        f"The draws found posterior mass that the derived answer lacks ({where}), "
        "so that answer is withdrawn."
    )


def _inner_mass(rule: Rule, points: Floats, assumed: Floats) -> str | None:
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


def _outer_mass(sampler: Rejection, outer: Floats, masses: Floats) -> str | None:
    """The place of a mode that the proposal misses, if climbs from the draws reach one."""
    rule, problem, model = sampler.rule, sampler.rule.problem, sampler.rule.problem.model

    def neglected(at: Floats, logp: Floats) -> Booleans:
        return np.asarray(
            logp - rule.log_mass - rule.proposal.logpdf(at) > np.log(3 * sampler.highest)
        )

    if not len(suspects := np.flatnonzero(neglected(outer, masses))):
        return None
    suspects = suspects[np.argsort(-masses[suspects])]
    starts = outer[np.union1d(suspects[:8], np.random.default_rng(0).permutation(suspects)[:16])]
    none, scale = problem.found[:0], problem.found.scales[0] / 10
    found = extended(problem, none, *climbs(problem, starts, scale, none)[:2], scale)
    found = found[found.log_masses > rule.log_mass + np.log(problem.settings.least_missed)]
    if not len(found) or not len(missed := found.points[neglected(found.points, found.logp)]):
        return None
    values = model.constrain(
        problem.completed(missed[:1], np.zeros((1, 1, len(problem.inner))))[0, 0], model.free
    )
    names = (model.coordinates[entry] for entry in problem.outer[:4])
    return ", ".join(f"{model.layout.shown(name)} = {pick(values, name):.4g}" for name in names)
