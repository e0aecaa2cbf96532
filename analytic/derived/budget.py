"""Evaluates the density, counts the work, and says when to stop."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin import forks
from bayestwin.analytic.derived.settings import Settings
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError, Remedy
from bayestwin.model import Model
from bayestwin.progress import Watch

CHUNK = 2_000_000  # numbers in one working array
PIECE = 5e6  # work that repays a fork: about a tenth of a second
LEAST_PART = 5e-4  # seconds of evaluations that repay the messages to and from a crew
PAUSE = 0.05  # seconds, at least, for which the density runs between reports of progress


class FinalRefusal(NoAnswerError):
    """A refusal after which no other method may be tried."""


class Doubt(NoAnswerError):
    """A sign of mass far out, or of another mode. A quadrature may settle that; chains cannot."""


class Exhausted(NoAnswerError):
    """The evaluations or the time have run out."""


@dataclass(eq=False)
class Budget:
    """The one door to the density while a model is solved.

    Attributes:
        forgiven: evaluations that no longer count, since a last resort has a budget of its own.
        hurried: whether `settings.seconds` cut some refinement short.
        closed: whether the answer is finished. What is asked of it later has its own bounds.
        crew: forks that take a part of each slow batch of points.
    """

    model: Model
    settings: Settings
    watch: Watch
    stage: str = ""
    evaluations: int = 0
    forgiven: int = 0
    hurried: bool = False
    closed: bool = False
    crew: forks.Crew[Floats, tuple[Floats, Floats]] | None = None
    _reported: int = 0
    _batch: int = 16
    _pace: float = 0.0  # seconds for one evaluation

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

    @property
    def helpers(self) -> int:
        return forks.cores() - 1 if self.model.may_fork else 0

    @property
    def left(self) -> float:
        return self.allowed + self.forgiven - self.evaluations

    def evaluations_for(self, work: float) -> float:
        return work / self._charge

    def affords(self, more: float, error: float, since: int = 0, limit: float = 0.0) -> bool:
        """Whether `more` evaluations may be spent on improving an answer that has this error.

        It is usable if that is small, or within `limit`. Once it is small, what was spent `since`
        that count of evaluations has a lower limit too.
        """
        settings, spent = self.settings, self.evaluations + more - since
        small = error <= settings.most_error - settings.misfit  # which an audit may yet add
        patience = self.evaluations_for(settings.patient_work)
        if small and spent > patience and (self.closed or not settings.insistent):
            return False
        if self.closed:
            return True
        if more > self.left:
            return False
        usable = small or error <= limit
        self.hurried |= usable and more > self.room(usable)
        return not (usable and self.hurried)

    def room(self, usable: bool) -> float:
        """The evaluations that are left, and that there is time for. With a usable answer, half of
        the time is kept back for its marginals and audits.
        """
        seconds = self.settings.seconds / (1 + usable)
        in_time = (seconds / max(self.watch.elapsed, 1e-9) - 1) * self.evaluations
        return min(self.left, in_time)

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.report()

    def report(self) -> None:
        if self.closed:
            return
        self._reported = max(self._reported, self.evaluations)  # `shared` takes some back a while
        self.watch.report(self.stage, self._reported)
        # The marginals and the audits of a rule that took all the budget may take as much again.
        if self.evaluations - self.forgiven > 2 * self.allowed:
            raise Exhausted(
                f"This model is out of reach: after {2 * self.allowed:,.0f} evaluations of its "
                f"density, all that one of its size is allowed, the work was still at {self.stage}."
            )
        if self.watch.overdue:
            raise Exhausted(
                f"The time limit of {self.settings.seconds:g} s was reached while the work was "
                f"still at {self.stage}. Allow more with ",
                Remedy("seconds"),
                ".",
            )

    def shared[P, T](self, work: Callable[[P], T], pieces: Sequence[P]) -> Iterator[T]:
        """`work` on each piece, in order, on all the cores. It must change nothing but the count.

        So long as the pieces do not depend on the number of cores, neither does the answer.
        """
        home = os.getpid()

        def counted(index: int) -> tuple[T, int]:
            if os.getpid() != home:
                self.watch = Watch()
            before = self.evaluations
            try:
                return work(pieces[index]), self.evaluations - before
            finally:  # a piece may be done early or twice, and counts once, in its turn
                self.evaluations = before

        with forks.results(counted, len(pieces), self.helpers) as results:
            for result, spent in results:
                self.evaluations += spent
                self.report()
                yield result

    def logp_and_grad(self, points: Floats) -> tuple[Floats, Floats]:
        """At points shaped `(..., dim)`. The log density is NaN where it cannot be computed."""
        rows = points.reshape(-1, points.shape[-1])
        logp, grad, done = np.empty(len(rows)), np.empty(rows.shape), 0
        while done < len(rows):
            now = slice(done, done + self._batch)
            count, began = len(rows[now]), time.perf_counter()
            logp[now], grad[now], hands = self._side_by_side(rows[now])
            self._keep_pace(count, hands, time.perf_counter() - began)
            self.evaluations += count
            done = now.stop
            self.report()
        logp[logp == np.inf] = np.nan
        return logp.reshape(points.shape[:-1]), grad.reshape(points.shape)

    def _side_by_side(self, rows: Floats) -> tuple[Floats, Floats, int]:
        """The log density, its gradient, and how many processes shared the work."""
        crew, worth = self.crew, min(int(len(rows) * self._pace / LEAST_PART), len(rows))
        if crew and worth > 1 and (hands := min(crew.hands(), worth)) > 1:
            logps, grads = zip(*crew.map(np.array_split(rows, hands)), strict=True)
            return np.concatenate(logps), np.concatenate(grads), hands
        return *self.model.logp_and_grad(rows), 1

    def _keep_pace(self, count: int, hands: int, seconds: float) -> None:
        self._pace = min(seconds * hands / count, 2 * self._pace + 1e-6)  # one slow call: no trend
        if count == self._batch and seconds < PAUSE:
            self._batch *= 2
        elif seconds > 4 * PAUSE:
            self._batch = max(self._batch // 4, 1)

    def logp(self, points: Floats) -> Floats:
        return self.logp_and_grad(points)[0]

    def grad(self, points: Floats) -> Floats:
        return self.logp_and_grad(points)[1]


def batches(count: int, size: float) -> list[slice]:
    """Slices that cover `count` items, at most `size` (and at least one) at a time."""
    step = max(int(size), 1)
    return [slice(first, min(first + step, count)) for first in range(0, count, step)]
