"""The method interface: what a method is given, and what it gives back."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from bayestwin.analytic.derived import propriety
from bayestwin.analytic.derived.draws import Rejection
from bayestwin.analytic.derived.marginals import Marginals
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.rule import Proposal, ProposedRule, Rule, sobol_rules
from bayestwin.arrays import Floats

SOBOL_RATE = 0.8  # on a hard density, the error falls at best as this power of the points

type Integrate = Callable[[Problem], Answer]


class Method(Protocol):
    """One way to integrate. A module with these two functions is one.

    A method either finishes a problem with a rule, or does part of it and hands the changed
    problem to `rest`, which tries every method on it in turn.
    """

    def rank(self, problem: Problem) -> float | None:
        """None if it does not apply. Of those that do, the lowest is tried first."""

    def answers(self, problem: Problem, rest: Integrate) -> Iterator["Answer"]:
        """Ever finer ones, each audited and with its error. NoAnswerError if the method fails."""


class Sampler(Protocol):
    """What an answer can do with whole vectors, once it is finished."""

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws."""

    def missed(self, points: Floats) -> str | None:
        """Where `points` have found real mass that the answer lacks, in words, if they have."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A rule, and the marginals that it gives, which are worked out when first asked for.

    Attributes:
        steps: how it was found, in words that follow "Solved by".
        goal: the error at which a finer answer from the same method is not worth its cost.
        next_cost: about how many evaluations of the density that finer answer would take.
        sampler: makes one, given the answer's error.
        inner_error: what the methods that integrated the inner entries add to the rule's error.
    """

    marginals: Marginals
    steps: tuple[str, ...]
    goal: float
    next_cost: float
    sampler: Callable[[float], Sampler]
    inner_error: float = 0.0

    @classmethod
    def of(cls, rule: ProposedRule, how: str, goal: float, next_cost: float) -> "Answer":
        """`how` says how the continuous outer entries were integrated, such as "on a grid"."""
        propriety.require_mass_to_end(rule)
        problem, steps = rule.problem, rule.problem.steps
        if len(problem.continuous):
            modes = problem.found.most_in_a_state(fall=math.log(1000))
            over = f" over {modes} modes" if 1 < modes <= problem.settings.most_modes else ""
            steps += (f"integrating {problem.model.listed(problem.continuous)} {how}{over}",)
        return cls(Marginals(rule), steps, goal, next_cost, partial(Rejection, rule))

    @classmethod
    def sampled(cls, problem: Problem, proposal: Proposal, where: str = "") -> Iterator["Answer"]:
        """From ever more Sobol points through a proposal, which is frozen before the first."""
        settings = problem.settings
        for turn, rule in enumerate(sobol_rules(problem, proposal)):
            how = f"by importance sampling on {rule.drawn:,} Sobol points{where}"
            answer = cls.of(rule, how, rule.aim, rule.drawn * problem.cost)
            error = answer.marginals.outer_error
            # Once the error is known, the next answer worth having is one of a better class.
            coarse = error > settings.sampled_error and rule.limit > settings.most_error
            better = settings.sampled_error if coarse else settings.most_error
            excess = max(error / better, 1) if turn > 1 else 1
            yield replace(answer, next_cost=answer.next_cost * excess ** (1 / SOBOL_RATE))

    @property
    def rule(self) -> Rule:
        return self.marginals.rule

    @property
    def error(self) -> float:
        """A bound on that of any mean or sd, in posterior sds."""
        return self.marginals.error + self.inner_error + self.rule.problem.settings.rounding

    def worse_by(self, error: float) -> "Answer":
        return replace(self, inner_error=self.inner_error + error)
