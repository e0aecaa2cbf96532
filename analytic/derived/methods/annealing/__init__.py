"""Annealed importance sampling from a fitted transport map, for what no quadrature reaches.

Chains from scattered starts find the modes, and fit each a map from N(0, I) that follows its
funnels. All that is then frozen. Independent particles are annealed from the map to the posterior,
and their weights, not the chains, make the answer right. Its error is that of a sample.
"""

from collections.abc import Generator, Iterator

import numpy as np

from bayestwin.analytic.derived import propriety
from bayestwin.analytic.derived.answer import Answer, Integrate
from bayestwin.analytic.derived.marginals import Marginals
from bayestwin.analytic.derived.methods.annealing import scouts
from bayestwin.analytic.derived.methods.annealing.particles import Territory
from bayestwin.analytic.derived.methods.annealing.population import Population
from bayestwin.analytic.derived.methods.annealing.sample import SOUNDINGS, Sample
from bayestwin.analytic.derived.problem import Problem
from bayestwin.errors import NoAnswerError

ATTEMPTS = 4
FEWEST_STAGES, MOST_STAGES = 4, 1024
TRIAL_ISLANDS = 12
WEIGHT_VARIANCE = 0.5  # of the log weights, which leaves 60% of the particles effective
CHEAP_STAGES = 16  # more are most of the cost, and twice that variance is then the better bargain
MOST_LEAP = 8  # in the stages, that one trial can call for: the variance falls as 1 / stages
GROWTH = (1.15, 4.0)  # the least and the most, from one sample to the next


def rank(problem: Problem) -> float | None:
    """Where a dense scan is possible, its refusal stands: chains see less than it does."""
    if len(problem.inner) or len(problem.discrete) or problem.modes is not None:
        return None
    if problem.model.dim <= problem.settings.most_scanned:
        return None
    return 4


def answers(problem: Problem, rest: Integrate) -> Iterator[Answer]:
    """A sample that shows a fault is thrown away.

    The next has twice the stages, or new maps that are laid along the necks that it missed.
    """
    settings = problem.settings
    if problem.to_beat <= max(settings.sampled_error, settings.most_error):
        return
    problem.budget.forgiven = problem.budget.evaluations
    draws, territories, stages = None, list[Territory](), list[int]()
    for _ in range(ATTEMPTS):
        if not territories:
            kernels = scouts.kernels(problem, draws)
            territories = [Territory(one, [k for k in kernels if k is not one]) for one in kernels]
            problem.budget.begin("annealing")
            stages = [_stages(problem, each) for each in territories]
        began = problem.budget.evaluations
        population = Population(problem, territories, stages)
        first = population.grown(1)
        cost = problem.budget.evaluations - began
        if missed := first.missed_necks():
            fault = f"the particles miss the funnel's neck in {problem.model.listed(missed)}"
            draws, territories = first.rough(SOUNDINGS, problem.rng), []
        elif fault := (yield from _growing(population, first, cost)):
            stages = [2 * each for each in stages]
        else:
            return
    raise NoAnswerError(
        f"Annealing could not be trusted: {fault}. The posterior may have a funnel, a thin curved "
        "ridge or heavy tails that no fitted map follows, or be improper."
    )


def _stages(problem: Problem, territory: Territory) -> int:
    """As many as should make the weights even, going by trials with fewer."""
    stages = FEWEST_STAGES
    while True:
        trial = territory.islands(problem, TRIAL_ISLANDS, stages, 0)
        logs = np.concatenate([each.log_weights for each in trial]).ravel()
        # Light particles cost no more than their share, so only the upper half's spread counts.
        middle, high = (
            np.quantile(logs[np.isfinite(logs)], [0.5, 0.95])
            if np.isfinite(logs).any()
            else (0, np.inf)
        )
        excess = ((high - middle) / 1.645) ** 2 / WEIGHT_VARIANCE
        stages = int(min(np.ceil(stages * np.clip(excess, 1, MOST_LEAP)), MOST_STAGES))
        if excess <= MOST_LEAP or stages == MOST_STAGES:
            return min(stages, max(stages // 2, CHEAP_STAGES))


def _growing(population: Population, sample: Sample, cost: int) -> Generator[Answer, None, str]:
    """Each has the nodes of the one before, and as many more as its error calls for.

    `cost` is the evaluations of one round. It ends early, with the fault, if a sample shows one.
    """
    settings, budget = sample.problem.settings, sample.problem.budget
    while not sample.fault:
        propriety.require_mass_to_end(sample)
        marginals, rounds = Marginals(sample), population.rounds
        error = marginals.outer_error
        error = marginals.rule_error if error <= sample.aim else error
        wanted = max(
            (error / settings.sampled_error) ** 2, settings.least_in_tail / sample.least_in_tail
        )
        more = min(int(np.ceil(rounds * (np.clip(1.1 * wanted, *GROWTH) - 1))), population.room)
        if (affordable := int(0.95 * budget.room(error <= sample.limit) / cost)) > rounds / 8:
            more = min(more, affordable)
        step = _in_words(sample, max(population.stages))
        yield Answer(marginals, (step,), sample.aim, more * cost, sample.as_sampler)
        if not more:
            return ""
        sample = population.grown(more)
    return sample.fault


def _in_words(sample: Sample, stages: int) -> str:
    over = f" over {len(sample.territories)} modes" if len(sample.territories) > 1 else ""
    return (
        f"annealed importance sampling{over}, with {len(sample.particles):,} independent particles "
        f"and {stages} stages (Pareto k {sample.pareto_k:z.2f})"
    )
