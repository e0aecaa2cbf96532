"""Refuse a posterior that has no finite integral."""

import numpy as np

from bayestwin.analytic.derived.budget import CHUNK, Doubt, FinalRefusal
from bayestwin.analytic.derived.modes import Modes, moved
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.rule import Rule
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

RADII = 2.0 ** np.arange(24)  # in sds
LOGIT_DIGITS = 30  # a logit runs out of digits from here on, and an exponential overflows later
ENDLESS = 1e8  # times the size of the mode itself, for the length of a ridge
NO_DIGITS = 1e17  # a number of this size has no units left


def require_falling_rays(problem: Problem, modes: Modes) -> None:
    """Follow rays from the heaviest mode, and refuse a density that levels off along one."""
    scale = modes.scales[0]
    sds = np.linalg.norm(scale, axis=1)
    if not sds.max() < NO_DIGITS:
        raise NoAnswerError(_improper(problem, np.nan_to_num(sds / sds.max(), nan=1)))
    axes, lengths, _ = np.linalg.svd(scale / sds[:, None])
    if lengths[-1] < problem.settings.flattest_ridge * lengths[0]:
        # A funnel's neck is as thin, but not as long.
        endless = np.any(sds > ENDLESS * (1 + np.abs(modes.points[0, -modes.size :])))
        raise (_refusal(problem) if endless else NoAnswerError)(_improper(problem, axes[:, 0]))
    rays = np.concatenate([np.diag(sds), scale.T, sds * (axes * lengths).T])
    rays = np.concatenate([rays, -rays])
    points = moved(modes.points[0], rays[:, None] * RADII[:, None])
    for ray, along, logp in zip(rays, points, problem.logp(points), strict=True):
        last = np.flatnonzero(np.isfinite(logp)).max(initial=0)
        end = slice(last - 3, last + 1)
        if last <= 3 or not _levels_off(logp[end]) or problem.noisy(along[end]).any():
            continue
        # A rise that is cut off far below the mode may lead to no more than a faint, distant one.
        faint = logp[last] < modes.logp[0] - problem.settings.negligible
        if not (faint and last + 1 < len(RADII) and logp[last] > logp[last - 1] + 1):
            rises = logp[last] > modes.logp[0] + 1  # as down a funnel, which may well be proper
            raise (NoAnswerError if rises else _refusal(problem))(_improper(problem, ray / sds))


def _levels_off(logp: Floats) -> bool:
    """Whether log densities at doubling distances fall no faster than 1 / r, with no integral."""
    has_digits = np.abs(logp[1:]).max() < NO_DIGITS / 1e5
    return bool(has_digits and np.diff(logp).min() > -np.log(2) * 1.001)


def require_mass_to_end(rule: Rule) -> None:
    """Refuse mass that goes on until floating point ends, which would pass for a wall."""
    problem, nodes = rule.problem, rule.typical(min(20_000, 2 * CHUNK // rule.problem.model.dim))
    for column, entry in enumerate(problem.continuous, len(problem.discrete)):
        values = nodes[:, column]
        for side in (-1, 1):
            probes = np.tile(nodes[np.argmax(side * values)], (4, 1))
            if (end := side * probes[0, column]) < LOGIT_DIGITS:
                continue
            sd = np.subtract(*np.quantile(values, [0.84, 0.16])) / 2
            probes[:, column] += side * sd * np.array([0.1, 0.3, 0.6, 1])
            if end > NO_DIGITS or not np.isfinite(problem.logp(probes)).all():
                raise _refusal(problem)(
                    "The posterior looks improper: in the direction of "
                    f"{problem.model.listed([entry])} its mass goes on until the density cannot "
                    "be computed. A firmer prior, or a bound in the prior itself in place of a "
                    "wall, would mend it."
                )


def _improper(problem: Problem, direction: Floats) -> str:
    involved = problem.continuous[np.abs(direction) > 0.3 * np.abs(direction).max()]
    along = "along a ridge in" if len(involved) > 1 else "in the direction of"
    return (
        f"The posterior looks improper: its density does not fall away {along} "
        f"{problem.model.listed(involved)}. A proper prior there would mend it."
    )


def _refusal(problem: Problem) -> type[NoAnswerError]:
    """Where inner entries were integrated out, that step may be what failed."""
    return Doubt if len(problem.inner) else FinalRefusal
