"""From starting points to the modes that they lead to, each with its scale matrix."""

from functools import partial

import numpy as np

from bayestwin import optimise
from bayestwin.analytic.derived.modes import Modes, moved, state_numbers
from bayestwin.analytic.derived.problem import Problem
from bayestwin.arrays import Booleans, Floats, Indices

STEPS, FINISHING_STEPS = 200, 40  # of BFGS
REFITS = 8
DIFFERENCE = 1e-4  # in sds, for a gradient where inner entries leave none
CROSS_STEP = 0.2  # in sds, for the mixed second differences
STRIDE = 0.125  # in sds: too short to pass from a true peak to a higher one
ROUND_ENOUGH = 0.7  # the least eigenvalue of a correlation matrix that is not worth turning
WIDEST = 1e18  # a scale that grows past this has found no fall


def climbs(
    problem: Problem, starts: Floats, scales: Floats, known: Modes, steps: int = STEPS
) -> tuple[Floats, Floats, Booleans]:
    """As `optimise.bfgs`, on the outer density. A climb ends early on a `known` mode."""
    scales = np.broadcast_to(scales, (len(starts), known.size, known.size))
    axes = np.pad(scales, [(0, 0), (len(problem.discrete), 0), (0, 0)])
    arrived = partial(known.hold, slack=problem.settings.same_mode) if len(known) else None
    return optimise.bfgs(partial(_evaluate, problem), starts, axes, steps, arrived)


def extended(problem: Problem, known: Modes, ends: Floats, logp: Floats, scale: Floats) -> Modes:
    """`known`, followed by the other modes at which climbs ended, the highest first."""
    settings, rows = problem.settings, np.argsort(-logp)
    rows = rows[np.isfinite(logp[rows])]
    # Most climbs end on the same few modes, so one is measured first, then two, then four.
    for most in 2 ** np.arange(settings.most_modes.bit_length() + 1):
        rows = rows[~known.hold(ends[rows], logp[rows], settings.same_mode)]
        while len(rows) and (noisy := problem.noisy(ends[rows[:2]])).any():
            rows = np.delete(rows, np.flatnonzero(noisy))
        top = np.max(known.logp, initial=np.max(logp[rows], initial=-np.inf))
        if not len(rows := rows[logp[rows] > top - 2 * settings.negligible]):
            break
        ranks = _ranks_within(state_numbers(ends[rows], known.size))
        found = _measured(problem, ends[rows[ranks < most]], scale)
        sound = np.isfinite(found.log_masses) & ~problem.noisy(found.points)
        for rank in range(most):
            some = found[sound & (ranks[ranks < most] == rank)]
            known += some[~known.hold(some.points, some.logp, settings.same_mode)]
        rows = rows[ranks >= most]
    return known


def _ranks_within(groups: Indices) -> Indices:
    """How many of the same group come before each."""
    order, ranks = np.argsort(groups, kind="stable"), np.empty_like(groups)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _evaluate(problem: Problem, points: Floats, axes: Floats) -> tuple[Floats, Floats]:
    if not len(problem.inner):
        logp, grad = problem.budget.logp_and_grad(problem.whole(points))
        return logp, np.einsum("ni,nij->nj", grad[:, problem.outer], axes)
    steps = DIFFERENCE * np.pad(axes.mT, [(0, 0), (1, 0), (0, 0)])
    logp = problem.logp(points[:, None] + steps)
    return logp[:, 0], (logp[:, 1:] - logp[:, :1]) / DIFFERENCE


def _measured(problem: Problem, points: Floats, scale: Floats) -> Modes:
    """Finish the climbs at `points`, in scales that are fitted to the density as they go."""
    points, logp, scales = points.copy(), problem.logp(points), np.tile(scale, (len(points), 1, 1))
    rows, nothing = np.arange(len(points)), Modes.none(points.shape[1], len(scale))
    for _ in range(REFITS if len(scale) else 0):
        scales[rows] *= _half_widths(problem, points[rows], logp[rows], scales[rows])[:, None]
        scales[rows], settled = _turned(problem, points[rows], logp[rows], scales[rows])
        starts = _unstalled(problem, points[rows], logp[rows], scales[rows])
        points[rows], reached, _ = climbs(problem, starts, scales[rows], nothing, FINISHING_STEPS)
        settled &= reached - logp[rows] < problem.settings.same_mode
        logp[rows] = reached
        if not len(rows := rows[~settled & (np.abs(scales[rows]).max(axis=(1, 2)) < WIDEST)]):
            break
    return Modes(points, logp, scales)


def _unstalled(problem: Problem, points: Floats, logp: Floats, scales: Floats) -> Floats:
    """Deep in a funnel, rounding spoils the differences, and a climb stops on a plain slope."""
    if not len(problem.inner):
        return points
    trials = moved(points[:, None], STRIDE * np.concatenate([scales.mT, -scales.mT], axis=1))
    heights = np.fmax(problem.logp(trials), -np.inf)
    highest = trials[np.arange(len(points)), heights.argmax(axis=1)]
    return np.where((heights.max(axis=1) > logp + 0.5)[:, None], highest, points)


def _half_widths(problem: Problem, points: Floats, logp: Floats, scales: Floats) -> Floats:
    """Along each axis, half the length over which the density is within ½ nat of its top.

    For a normal that is the sd. Unlike a curvature, it exists at a kink, a step or a flat top.
    """
    axes = np.stack([scales.mT, -scales.mT])  # (side, point, axis, entry)
    reach = np.ones(axes.shape[:-1])
    low, high, waiting = 0 * reach, np.inf * reach, reach > 0
    for _ in range(30):
        at = np.nonzero(waiting)
        fall = logp[at[1]] - problem.logp(moved(points[at[1]], reach[at][:, None] * axes[at]))
        low[at] = np.where(fall <= 0.5, reach[at], low[at])
        high[at] = np.where(fall <= 0.5, high[at], reach[at])
        factor = np.fmax(np.sqrt(0.5 / np.maximum(fall, 0.5 / 8**2)), 1 / 8)
        guess = reach[at] * factor
        within = (guess >= low[at]) & (guess <= high[at])
        reach[at] = np.where(within, guess, np.sqrt(low[at] * high[at]))
        waiting[at] = (np.abs(np.log(factor)) > 0.2) & (high[at] > 1.5 * low[at])
        waiting &= high > low[::-1] / 16  # a side that is hard against a wall adds nothing
        if not waiting.any():
            break
    return np.asarray(reach.mean(axis=0))


def _turned(
    problem: Problem, points: Floats, logp: Floats, scales: Floats
) -> tuple[Floats, Booleans]:
    """The scales with their correlations taken out, and whether they had next to none."""
    size = scales.shape[1]
    first, second = np.triu_indices(size, 1)

    def falls(steps: Floats) -> Floats:
        both = problem.logp(moved(points[:, None], CROSS_STEP * np.stack([steps, -steps])))
        return np.asarray(np.sum(logp[:, None] - both, axis=0))

    if size == 1:
        return scales, np.ones(len(points), bool)
    own = np.maximum(falls(scales.mT), 1e-12)
    one, other = scales.mT[:, first], scales.mT[:, second]
    mixed = (falls(one + other) - falls(one - other)) / 4 / np.sqrt(own[:, first] * own[:, second])
    precision = np.tile(np.eye(size), (len(points), 1, 1))
    precision[:, second, first] = np.clip(np.nan_to_num(mixed, posinf=0, neginf=0), -1, 1)
    values, vectors = np.linalg.eigh(precision)
    # One turn lengthens an axis at most a hundredfold, which is as far as the differences hold.
    turned = scales @ (vectors / np.sqrt(np.maximum(np.abs(values), 1e-4))[:, None]) @ vectors.mT
    settled = values[:, 0] > ROUND_ENOUGH
    return np.where(settled[:, None, None], scales, turned), settled
