"""Adapt a proposal to the outer density: a flow for each mode if that fits, else a t mixture.

A small share is always very wide, so that mass in the tails shows up as weight: a defensive
mixture (Hesterberg, 1995).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.analytic.derived.budget import batches
from bayestwin.analytic.derived.methods.sobol import flow, students
from bayestwin.analytic.derived.methods.sobol.students import StudentMixture
from bayestwin.analytic.derived.modes import Modes
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.rule import Rule, sobol, uniforms
from bayestwin.arrays import Floats, log_sum

MOST_ROUNDS = 12
ROUND_POINTS = (2048, 4096, 8192)  # for up to 4 entries, up to 8, and more
GOOD_SHARE = 0.7  # of effective points, beyond which there is little left to gain
DEFENSIVE = 1 / 16  # the wide share
WIDE = ((0.3, 4.0, 1.2), (0.55, 3.0, 1.3), (0.15, 1.0, 2.0))  # its parts' shares, dofs and scales
DOFS = (5.0, 10.0, 30.0)
MOST_COMPONENTS = 8
MOST_FLOWS = 6
PATCH_SHARE, PATCH_NODES, PATCH_DOF = 1 / 4, 256, 3.0


@dataclass(frozen=True, eq=False)
class Blend:
    shares: Floats
    parts: tuple[flow.Flow | StudentMixture, ...]

    def draw(self, uniforms: Floats) -> tuple[Floats, Floats]:
        ends = np.cumsum(self.shares)
        chosen = np.searchsorted(ends[:-1], uniforms[:, 0])
        found = []
        for number, part in enumerate(self.parts):
            own = uniforms[chosen == number]
            own[:, 0] = 1 - (ends[number] - own[:, 0]) / self.shares[number]
            found.append(part.points(own))
        points = np.empty((len(uniforms), found[0].shape[1]))
        points[np.argsort(chosen, kind="stable")] = np.concatenate(found)
        return points, self.logpdf(points)

    def logpdf(self, points: Floats) -> Floats:
        found = np.empty(len(points))
        for rows in batches(len(points), 8192):
            logs = np.array([part.logpdf(points[rows]) for part in self.parts])
            found[rows] = log_sum(logs + np.log(self.shares)[:, None])
        return found


def adapted(problem: Problem) -> Blend:
    """Fit each proposal to the weighted points of those before, while that evens the weights."""
    size, modes, rng = len(problem.continuous), problem.found, problem.rng
    count = problem.affordable(ROUND_POINTS[min((size - 1) // 4, 2)])
    count = max(2 ** int(np.log2(count)), ROUND_POINTS[0] // 2)
    shares = special.softmax(modes.log_masses / 2)  # a Laplace approximation's mass is rough
    dofs = np.full(len(modes), 8.0)
    core = at_modes = StudentMixture(shares, modes.points, 1.1 * modes.scales, dofs)
    best = proposal = _defended(np.ones(1), (core,), core, modes)
    best_merit, stale = 0.0, 0
    rounds: list[tuple[Floats, Floats, Floats]] = []
    for turn in range(MOST_ROUNDS):
        points, logq = proposal.draw(uniforms(sobol(size + 2, rng), count))
        logp = problem.logp(points)
        if not (kept := np.isfinite(logp)).any():
            break
        weights = special.softmax((logp - logq)[kept])
        share = 1 / (count * weights @ weights)
        merit = _merit(proposal, share)
        stale = 0 if merit > 1.1 * best_merit else stale + 1
        if merit > best_merit:
            best, best_merit = proposal, merit
        if stale == (2 if share > GOOD_SHARE else 4):
            break
        # A few huge weights would collapse the fit onto their points.
        weights = np.minimum(weights, 1 / np.sqrt(count))
        rounds = [*rounds[-3:], (points[kept], logp[kept], share * weights / weights.sum())]
        points, logp, weights = map(np.concatenate, zip(*rounds, strict=True))
        points, logp, weights = (each[weights > 1e-12] for each in (points, logp, weights))
        weights /= weights.sum()
        options = []
        if not turn or share < GOOD_SHARE or isinstance(proposal.parts[0], StudentMixture):
            if turn and len(core.shares) < MOST_COMPONENTS:
                core = students.split(core, points, weights)
            core = students.fitted(core, points, weights)
            options += [
                _defended(np.ones(1), (students.with_dof(core, dof),), core, modes) for dof in DOFS
            ]
        for skewed_first in (True, False):
            if flows := _flows(at_modes, points, weights, skewed_first):
                options.append(_defended(*flows, core, modes))
        merits = [_merit(each, _hoped(logp - each.logpdf(points), weights)) for each in options]
        proposal = options[np.argmax(merits)] if options else proposal
    return best


def patched(proposal: Blend, rule: Rule) -> Blend:
    """With more mass about the heaviest nodes of its rule, where it has proved too thin."""
    heaviest = np.argsort(-rule.weights)[:PATCH_NODES]
    points, ones = rule.points[heaviest], np.ones(MOST_COMPONENTS)
    weights = np.minimum(rule.weights[heaviest], rule.weights[heaviest[PATCH_NODES // 8]])
    scales = np.multiply.outer(2 * ones, rule.problem.found.scales[0])
    patch = StudentMixture(ones / len(ones), points[: len(ones)], scales, PATCH_DOF * ones)
    patch = students.fitted(patch, points, weights / weights.sum())
    # Even shares and wide tails, since the rarest of these places are the ones that matter.
    patch = StudentMixture(ones / len(ones), patch.centres, 1.5 * patch.scales, patch.dofs)
    shares = np.append((1 - PATCH_SHARE) * proposal.shares, PATCH_SHARE)
    return Blend(shares, (*proposal.parts, patch))


def _hoped(log_ratios: Floats, weights: Floats) -> float:
    """The share of effective points that a proposal should have, from the posterior's points."""
    ratios = np.exp(log_ratios - weights @ log_ratios)
    # Exact for log-normal weights, and needs no normalising constant.
    return float(np.nan_to_num(1 / (weights @ ratios) ** 2))


def _merit(proposal: Blend, share: float) -> float:
    """About the reciprocal of the variance. Sobol points gain more on one map than on a mixture."""
    return share / (1.02 - share) * (3 if isinstance(proposal.parts[0], flow.Flow) else 1)


def _flows(
    at_modes: StudentMixture, points: Floats, weights: Floats, skewed_first: bool
) -> tuple[Floats, tuple[flow.Flow, ...]] | None:
    """One for each mode with points enough to fit it, if those modes hold nearly all the mass."""
    size = at_modes.scales.shape[1]
    nearest = at_modes.parts(points)[0].argmax(axis=0)
    masses, squares = np.bincount(nearest, weights), np.bincount(nearest, weights**2)
    fit = np.flatnonzero((masses**2 > (100 + 5 * size**2) * squares) & (masses > 0.002))
    if len(fit) > MOST_FLOWS or masses[fit].sum() < 0.99:
        return None
    owned = [(at_modes.centres[mode], nearest == mode) for mode in fit]
    flows = tuple(
        flow.fit(centre, size, points[own], weights[own], skewed_first=skewed_first)
        for centre, own in owned
    )
    return masses[fit] / masses[fit].sum(), flows


def _defended(
    shares: Floats,
    parts: tuple[flow.Flow | StudentMixture, ...],
    core: StudentMixture,
    modes: Modes,
) -> Blend:
    """With a little on every mode, however light, and wide copies of the fitted mixture."""
    even = StudentMixture(
        np.full(len(modes), 1 / len(modes)), modes.points, modes.scales, core.dofs
    )
    copies = [
        (share * of.shares, of.centres, scale * of.scales, np.full(len(of.shares), dof))
        for of, (share, dof, scale) in zip((even, core, even), WIDE, strict=True)
    ]
    wide = StudentMixture(*map(np.concatenate, zip(*copies, strict=True)))
    return Blend(np.append((1 - DEFENSIVE) * shares, DEFENSIVE), (*parts, wide))
