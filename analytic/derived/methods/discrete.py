"""Enumeration: sum over every state of the discrete entries, after finding the modes in each.

A finite support is enumerated whole. An endless one is followed from the prior's range until the
mass has run out, and then probed far beyond. A model with no discrete entry has one state.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayestwin.analytic.derived import search
from bayestwin.analytic.derived.answer import Answer, Integrate
from bayestwin.analytic.derived.budget import FinalRefusal
from bayestwin.analytic.derived.problem import Problem
from bayestwin.arrays import Booleans, Floats
from bayestwin.errors import NoAnswerError

LADDER = np.unique(np.round(1.2 ** np.arange(80)))  # distances at which the support is probed
STATE_COST = 150  # about how many outer points the search and the rule take in one state


def rank(problem: Problem) -> float | None:
    joint = len(problem.continuous) <= problem.settings.most_joint
    return 2 if problem.modes is None and joint else None


def answers(problem: Problem, rest: Integrate) -> Iterator[Answer]:
    yield rest(enumerated(problem))


def enumerated(problem: Problem) -> Problem:
    """The problem with the modes of all its states that have mass."""
    problem.budget.begin("searching for modes")
    if not len(problem.discrete):
        return search.searched(problem, np.empty((1, 0)))
    ends, closed = map(
        np.array, zip(*(_range(problem, at) for at in problem.discrete), strict=True)
    )
    while True:  # each turn at least doubles the states, whose number is limited
        _require_few(problem, ends)
        ranges = (np.arange(low, high + 1) for low, high in ends)
        found = search.searched(problem, np.array(list(itertools.product(*ranges))))
        if np.array_equal(wider := _widened(found, ends, closed), ends):
            summing = f"summing over the values of {problem.model.listed(problem.discrete)}"
            return replace(found, steps=(*found.steps, summing))
        ends = wider


def _range(problem: Problem, entry: int) -> tuple[Floats, Booleans]:
    """The least and the greatest value to try, and on which sides the support is known to end."""
    model, starts, bases = problem.model, problem.structure.starts, problem.structure.bases
    bounds, seen = model.bounds[:, entry], np.append(starts[:, entry], bases[:, entry])
    likely = np.array([seen.min(), seen.max()])
    points = np.tile(bases[:4, None, None], (1, 2, len(LADDER), 1))
    points[..., entry] = values = likely[:, None] + [[-1], [1]] * LADDER
    possible = np.isfinite(problem.budget.logp(points)).any(axis=0)
    # The support ends before the first rung beyond the last at which there is a density.
    last = [np.flatnonzero(side).max(initial=-1) + 1 for side in possible]
    probed = np.append(values, [[-np.inf], [np.inf]], axis=1)[[0, 1], last] + [1, -1]
    support = np.where(np.isfinite(bounds), bounds, probed)
    # With no draws of the prior to narrow a finite support, it is all needed, however large.
    unguided = len(np.unique(seen)) < 2 and np.isfinite(support).all()
    if unguided or np.ptp(support) < problem.settings.most_states:
        return support, np.isfinite(bounds)
    ends = np.clip(likely + np.array([-1, 1]) * (np.ptp(likely) // 2 + 8), *support)
    return ends, ends == bounds


def _widened(problem: Problem, ends: Floats, closed: Booleans) -> Floats:
    """The ranges, made wider wherever there is mass at an open end or far beyond it."""
    modes, wider = problem.found, ends.copy()
    for place, side in np.argwhere(~closed):
        outwards, end = 2 * side - 1, ends[place, side]
        beyond = np.tile(modes.points[0], (len(LADDER), 1))
        beyond[:, place] = end + outwards * LADDER
        heavy = problem.logp(beyond) > modes.logp[0] - problem.settings.negligible
        next_door = modes.points[modes.points[:, place] == end]
        next_door[:, place] += outwards
        if heavy.any() or np.isfinite(problem.logp(next_door)).any():
            wider[place, side] += outwards * LADDER[heavy].max(initial=np.ptp(ends[place]) + 2)
    return wider


def _require_few(problem: Problem, ends: Floats) -> None:
    settings, searching = problem.settings, bool(len(problem.continuous))
    each = problem.cost * (STATE_COST if searching else 1)
    most = min(settings.most_states, int(problem.budget.allowed / each))
    if (count := math.prod(int(high - low) + 1 for low, high in ends)) > most:
        # No other method has fewer states, though one may have less to do in each.
        raise (FinalRefusal if count > settings.most_states else NoAnswerError)(
            f"The discrete parameters ({problem.model.listed(problem.discrete)}) have more than "
            f"{most:,} combinations of values, too many to enumerate. Summing them out in the "
            "model, as a mixture does, may bring it within reach."
        )
