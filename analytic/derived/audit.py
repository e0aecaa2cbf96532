"""Tests of what a method assumed of its inner entries, at points that it has not seen."""

from collections.abc import Callable

import numpy as np

from bayestwin.analytic.derived.budget import Doubt
from bayestwin.analytic.derived.problem import Conditional, Problem
from bayestwin.arrays import Booleans, Floats
from bayestwin.errors import NoAnswerError

# Given outer points, their laws and inner values: which entries look as if on another mode.
type Strays = Callable[[Floats, Conditional, Floats], Booleans]

FAR_POINTS = 256


def misfit(problem: Problem, outer: Floats) -> float:
    """The rms gap between the true log density and the assumed one, over the assumed one's draws.

    By the Cauchy-Schwarz inequality, that bounds the error that the gap causes in any mean.
    """
    each, gaps = max(problem.settings.audit_points // len(outer), 2), []
    for rows, law in problem.given(outer, 8 * each * len(problem.inner)):
        inner = law.draw(problem.rng.standard_normal((len(law.log_mass), each, len(problem.inner))))
        logp = problem.budget.logp(problem.whole(outer[rows], inner))
        gaps.append(logp - law.log_mass[:, None] - law.logpdf(inner))
    found = float(np.sqrt(np.mean(np.concatenate(gaps) ** 2)))
    if not found <= problem.settings.misfit:
        raise NoAnswerError(
            f"The density of {problem.model.listed(problem.inner)} is not as smooth as it first "
            "looked: it may have a wall or a step, or lose too many digits."
        )
    return found


def require_one_mode(
    problem: Problem, outer: Floats, far: Callable[[Conditional], Floats], strays: Strays
) -> None:
    """Look for other modes of the inner entries: at `far` values, and at the prior's best draws."""
    starts, found = problem.structure.starts, np.zeros(len(problem.inner), bool)
    for rows, law in problem.given(outer, 4 * (FAR_POINTS + len(starts)) * len(found)):
        drawn = np.tile(starts[:, problem.inner], (len(law.log_mass), 1, 1))
        found |= strays(outer[rows], law, np.concatenate([far(law), drawn], axis=1))
    best = starts[np.argsort(-problem.budget.logp(starts))[: problem.affordable(64)]]
    for rows, law in problem.given(best[:, problem.outer]):
        found |= strays(best[rows][:, problem.outer], law, best[rows][:, None, problem.inner])
    if found.any():
        raise Doubt(
            f"{problem.model.listed(problem.inner[found])} may have another mode far from the "
            "first, and there are too many parameters to search for them all."
        )
