"""Try each method that applies, and refine its answers until the error is small, or refuse."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayestwin import forks, limits, validate
from bayestwin.analytic.derived import structure
from bayestwin.analytic.derived.answer import Answer
from bayestwin.analytic.derived.budget import Budget, Doubt, Exhausted, FinalRefusal
from bayestwin.analytic.derived.methods import METHODS
from bayestwin.analytic.derived.posterior import DerivedPosterior
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.settings import Settings
from bayestwin.analytic.derived.space import Unbounded
from bayestwin.arrays import Seed
from bayestwin.errors import NoAnswerError
from bayestwin.model import Model
from bayestwin.own_density import from_density
from bayestwin.progress import OnProgress, Watch

NEAR_ENOUGH = 1.2  # an error within this factor of the aim is not worth another method
MOST_RATIO = 8  # of a marginal's error to the outer entries'; beyond it a finer rule may not help
HOPELESS = 3  # times the limit: the outer entries' error then settles it, with no marginals


def posterior(
    model: Model | Any,
    *,
    error: float | None = None,
    seed: Seed = 0,
    seconds: float = Settings.seconds,
    progress: OnProgress = lambda stage, count: None,
    settings: Settings | None = None,
) -> DerivedPosterior:
    """`bayestwin.derive`, for a `Model`, or for an object with `dim` and `logp_and_grad(x)`.

    Args:
        model: the log density.
        error: the one to aim for, in posterior sds.
        seed: of the search and of the rule's nodes.
        seconds: a safety stop, in processor time.
        progress: called often with the stage's name and the count of evaluations so far.
        settings: the tolerances and the budgets.

    Returns:
        A posterior with a measured `error`.

    Raises:
        NoAnswerError: it is improper or out of reach. The message says which.

    Example:
        >>> def log_gamma(x):  # the log of a Gamma(3, 1) variable
        ...     return 3 * x[0] - np.exp(x[0]), 3 - np.exp(x)
        >>> round(posterior(from_density(log_gamma, dim=1)).marginal("x[0]").mean(), 6)
        0.922784
    """
    model = model if isinstance(model, Model) else from_density(model)
    settings = replace(settings or Settings(), seconds=validate.positive(seconds, "seconds"))
    if error is not None:
        settings = settings.aiming_at(validate.positive(error, "error"))
    if model.dim > limits.MAX_DERIVED_PARAMETERS:
        raise NoAnswerError(
            f"This model is out of reach: it has {model.dim:,} parameters, and the limit is "
            f"{limits.MAX_DERIVED_PARAMETERS:,}."
        )
    if model.obstacle:
        raise NoAnswerError(model.obstacle)
    progress("compiling", 0)
    model.logp_and_grad(model.start)  # compiling is no part of the time allowed
    rng = np.random.default_rng(seed)
    # The search goes where the density overflows, and treats what comes back accordingly.
    # With more threads, BLAS would round in another way on another number of cores.
    with np.errstate(all="ignore"), warnings.catch_warnings(), threadpool_limits(1, "blas"):
        warnings.filterwarnings("ignore", "The balance properties of Sobol")
        space = Unbounded(model)
        budget = Budget(space, settings, Watch(progress, settings.seconds))
        budget.begin("probing the structure")
        with forks.Crew(space.logp_and_grad, budget.helpers) as budget.crew:
            answer = integrate(Problem(budget, structure.probe(budget, rng), rng))
    budget.watch, budget.closed, budget.crew = Watch(), True, None
    return DerivedPosterior(space, answer)


def integrate(problem: Problem) -> Answer:
    """The first answer that is good enough, or the best. If all fail, the first one's reason."""
    ranked = [(rank, method) for method in METHODS if (rank := method.rank(problem)) is not None]
    settings, answers, refusals = problem.settings, list[Answer](), list[NoAnswerError]()
    error = math.inf
    for _, method in sorted(ranked, key=lambda pair: pair[0]):
        try:
            doubted = any(isinstance(each, Doubt) for each in refusals)
            found = method.answers(replace(problem, to_beat=0 if doubted else error), integrate)
            if answer := _refined(found, problem.budget):
                answers.append(_accepted(answer))
        except NoAnswerError as refusal:
            refusals.append(refusal)
            if isinstance(refusal, FinalRefusal):
                break
        error = min((answer.error for answer in answers), default=math.inf)
        # A method that has begun needs room to finish.
        room = problem.budget.evaluations_for(settings.patient_work) / 2
        if error <= NEAR_ENOUGH * settings.error:
            break
        if error <= settings.most_error and not problem.budget.affords(room, error):
            break
    if answers:
        return min(answers, key=lambda answer: answer.error)
    raise _reason(problem, refusals)


def _reason(problem: Problem, refusals: list[NoAnswerError]) -> NoAnswerError:
    """The first method's, and the last one's if that ended the work."""
    if not refusals:
        return _out_of_reach(problem)
    first, last = refusals[0], refusals[-1]
    if str(last) == str(first) or isinstance(first, Exhausted):
        return last
    whole = problem.modes is None and not len(problem.inner)
    if whole or isinstance(last, Exhausted | FinalRefusal):
        return type(last)(*first.args, " Another way failed too. ", *last.args)
    return first


def _refined(answers: Iterator[Answer], budget: Budget) -> Answer | None:
    """The marginals are costly, so the error of the outer entries stands in until it is small."""
    answer, ratio, before, began = None, 1.0, math.inf, budget.evaluations
    for answer in answers:
        marginals = answer.marginals
        affords = partial(budget.affords, answer.next_cost, since=began, limit=answer.rule.limit)
        error = ratio * marginals.outer_error
        if error > answer.goal and affords(error):
            continue
        if error > HOPELESS * answer.rule.limit:
            break
        error = marginals.rule_error
        ratio = error / max(marginals.outer_error, error / MOST_RATIO) if error else 1.0
        stuck = ratio == MOST_RATIO and error > before / NEAR_ENOUGH
        if error <= answer.goal or stuck or not affords(error):
            break
        before = error
    return answer


def _accepted(answer: Answer) -> Answer:
    """The same, unless it is too coarse or lacks a free variable's marginal."""
    rule, marginals = answer.rule, answer.marginals
    model, limit = rule.problem.model, rule.limit
    error = marginals.outer_error
    if error <= HOPELESS * limit:
        for name, why in marginals.unusable.items():
            if model.layout.scalar(name)[0] in model.free:
                raise NoAnswerError(f"{model.layout.shown(name)} has no usable marginal: {why}.")
        if (error := answer.error) <= limit:
            return answer
    if rule.weights @ rule.fringe > error / 10:
        why = "It may be improper, or have much mass at a wall or where it cannot be computed."
    else:
        why = "It is far from any mixture of bell shapes: it may have a funnel, a ridge or a wall."
    entries = rule.problem.outer if len(rule.problem.outer) else rule.problem.inner
    reached = f"{error:.2g} sd" if error < math.inf else "unknown"
    raise NoAnswerError(
        f"The posterior of {model.listed(entries)} could not be integrated accurately: the error "
        f"is {reached}, and the limit is {limit}. {why}"
    )


def _out_of_reach(problem: Problem) -> NoAnswerError:
    model, settings = problem.model, problem.settings
    if problem.modes is not None:
        return NoAnswerError(
            f"The modes of {model.listed(problem.continuous)} are too many and too narrow to be "
            "integrated. A narrower prior may bring it within reach."
        )
    rest = np.setdiff1d(problem.continuous, problem.structure.gaussian)
    return NoAnswerError(
        f"This model is out of reach: it has discrete parameters, and {len(rest):,} others "
        f"({model.listed(rest)}) that are neither Gaussian nor independent given a few. "
        f"The limit is then {settings.most_joint}. Summing the discrete ones out would lift it."
    )
