"""Evaluates the density, counts the work, and says when to stop."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin.analytic.derived.settings import Settings
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError, Remedy
from bayestwin.model import Model
from bayestwin.progress import Watch

CHUNK = 2_000_000  # numbers in one working array
PAUSE = 0.05  # seconds, at least, for which the density runs between reports of progress


class FinalRefusal(NoAnswerError):
    """A refusal after which no other method may be tried."""


@dataclass(eq=False)
class Budget:
    """The one door to the density while a model is solved.

    Attributes:
        hurried: whether `settings.seconds` cut some refinement short.
        closed: whether the answer is finished. What is asked of it later has its own bounds.
    """

    model: Model
    settings: Settings
    watch: Watch
    stage: str = ""
    evaluations: int = 0
    hurried: bool = False
    closed: bool = False
    _batch: int = 16

    @cached_property
    def _charge(self) -> float:
        """A row takes a term of the likelihood, and any other number about a multiplication."""
        shapes = [np.shape(each) for each in self.model.data.values()]
        rows = max((max(shape, default=1) for shape in shapes), default=0)
        return self.settings.overhead + 2 * self.model.dim + rows + sum(map(math.prod, shapes)) / 50

    @property
    def allowed(self) -> float:
        """The evaluations for everything."""
        return max(self.evaluations_for(self.settings.most_work), self.settings.least_allowed)

    def evaluations_for(self, work: float) -> float:
        return work / self._charge

    def affords(self, more: float, error: float, since: int = 0) -> bool:
        """Whether `more` evaluations may be spent on improving an answer that has this error.

        Once it is usable, what was spent `since` that count of evaluations has a lower limit too.
        """
        settings, total = self.settings, self.evaluations + more
        usable = error <= settings.most_error - settings.misfit  # which an audit may yet add
        if usable and total - since > self.evaluations_for(settings.patient_work):
            return False
        if self.closed:
            return True
        if total > self.allowed:
            return False
        # Half of the time is kept for the marginals and the audits.
        if usable and self.watch.elapsed * (1 + more / self.evaluations) > settings.seconds / 2:
            self.hurried = True
        return not (usable and self.hurried)

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.report()

    def report(self) -> None:
        if self.closed:
            return
        self.watch.report(self.stage, self.evaluations)
        # The marginals and the audits of a rule that took all the budget may take as much again.
        if self.evaluations > 2 * self.allowed:
            raise FinalRefusal(
                f"This model is out of reach: after {self.evaluations:,} evaluations of its "
                f"density, all that one of its size is allowed, the work was still at {self.stage}."
            )
        if self.watch.overdue:
            raise FinalRefusal(
                f"The time limit of {self.settings.seconds:g} s was reached while the work was "
                f"still at {self.stage}. Allow more with ",
                Remedy("seconds"),
                ".",
            )

    def logp_and_grad(self, points: Floats) -> tuple[Floats, Floats]:
        """At points shaped `(..., dim)`. The log density is NaN where it cannot be computed."""
        rows = points.reshape(-1, points.shape[-1])
        logp, grad, done = np.empty(len(rows)), np.empty(rows.shape), 0
        while done < len(rows):
            now, began = slice(done, done + self._batch), self.watch.elapsed
            logp[now], grad[now] = self.model.logp_and_grad(rows[now])
            self.evaluations += len(logp[now])
            took = self.watch.elapsed - began
            if now.stop <= len(rows) and took < PAUSE:
                self._batch *= 2
            elif took > 4 * PAUSE:
                self._batch = max(self._batch // 4, 1)
            done = now.stop
            self.report()
        logp[logp == np.inf] = np.nan
        return logp.reshape(points.shape[:-1]), grad.reshape(points.shape)

    def logp(self, points: Floats) -> Floats:
        return self.logp_and_grad(points)[0]

    def grad(self, points: Floats) -> Floats:
        return self.logp_and_grad(points)[1]


def batches(count: int, size: float) -> list[slice]:
    """Slices that cover `count` items, at most `size` (and at least one) at a time."""
    step = max(int(size), 1)
    return [slice(first, min(first + step, count)) for first in range(0, count, step)]
