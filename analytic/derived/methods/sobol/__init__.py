"""Importance sampling on scrambled Sobol points, through a proposal adapted to the density."""

from collections.abc import Iterator

from bayestwin.analytic.derived.answer import Answer, Integrate
from bayestwin.analytic.derived.methods.sobol.proposal import adapted
from bayestwin.analytic.derived.problem import Problem


def rank(problem: Problem) -> float | None:
    if problem.modes is None or not len(problem.continuous):
        return None
    return 1 if problem.modes.most_in_a_state() <= problem.settings.most_modes else None


def answers(problem: Problem, rest: Integrate) -> Iterator[Answer]:
    problem.budget.begin("integrating")
    yield from Answer.sampled(problem, adapted(problem))
