"""Importance sampling on scrambled Sobol points, through a proposal adapted to the density."""

from collections.abc import Iterator

from bayestwin.analytic.derived.answer import Answer, Integrate
from bayestwin.analytic.derived.methods.sobol.proposal import PATCH_NODES, adapted, patched
from bayestwin.analytic.derived.problem import Problem

MOST_PATCHES = 3
HEAVY = 100  # the ratio of the density to the proposal's, at a node that shows a gap in the latter


def rank(problem: Problem) -> float | None:
    if problem.modes is None or not len(problem.continuous):
        return None
    return 1 if problem.modes.most_in_a_state() <= problem.settings.most_modes else None


def answers(problem: Problem, rest: Integrate) -> Iterator[Answer]:
    """A proposal with a gap is patched, and then the rule starts again with fresh points."""
    problem.budget.begin("integrating")
    began, proposal = problem.budget.evaluations, adapted(problem)
    for left in range(MOST_PATCHES, -1, -1):
        for answer in Answer.sampled(problem, proposal):
            if left and _worth_patching(answer, problem.budget.evaluations - began):
                break
            yield answer
        else:
            return
        proposal = patched(proposal, answer.rule)


def _worth_patching(answer: Answer, spent: int) -> bool:
    """Not for long: a proposal that is still far off then leaves the time to annealing."""
    problem, rule, error = answer.rule.problem, answer.rule, answer.marginals.outer_error
    nodes, budget = len(rule.points), problem.budget
    return bool(
        error > max(problem.settings.most_error, rule.aim)
        and nodes > PATCH_NODES
        and nodes * rule.weights.max() > HEAVY
        and spent < budget.evaluations_for(problem.settings.patient_work)
        and budget.affords(4 * nodes * problem.cost, error)
    )
