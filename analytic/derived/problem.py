"""What the numerics are given: a log density of one flat vector, and the variables made from it."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayestwin.arrays import Booleans, Floats, Indices, Values
from bayestwin.errors import NoAnswerError, Remedy
from bayestwin.layout import Layout

type RowDensity = Callable[[Floats], tuple[Floats, Floats]]
type OnProgress = Callable[[str, int], None]

__all__ = ["Booleans", "Indices"]
CHUNK = 2_000_000  # numbers in one working array


@dataclass(frozen=True, eq=False)
class Integrand:
    """An unnormalised posterior.

    Attributes:
        density: the log density and its gradient at points shaped `(count, dim)`.
        declared: the same without the transforms' Jacobian: a density of the variables themselves.
        starts: places to search from, such as draws of the prior. The first is the default one.
        coordinates: for each entry of the vector, the scalar that it is mostly about.
        discrete: marks the entries that hold whole numbers.
        layout: of the free variables, and of the Deterministics, which are functions of them.
        free: the names of the free variables.
        constrain: the named variables at points shaped `(count, dim)`.
        unconstrain: the points that give the free variables these values.
        normalised: the density is a proper prior times a likelihood, with all their constants.
    """

    density: RowDensity
    declared: RowDensity
    starts: Floats
    coordinates: tuple[str, ...]
    discrete: Booleans
    layout: Layout
    free: tuple[str, ...]
    constrain: Callable[[Floats, tuple[str, ...]], Mapping[str, Floats]]
    unconstrain: Callable[[Values], Floats]
    normalised: bool = False

    @property
    def dim(self) -> int:
        return len(self.coordinates)

    def listed(self, entries: Sequence[int] | Indices) -> str:
        """Some entries of the vector, in words."""
        names = [self.layout.shown(self.coordinates[entry]) for entry in entries]
        if len(names) > 5:
            return f"{', '.join(names[:4])} and {len(names) - 4:,} more"
        return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


@dataclass(eq=False)
class Effort:
    """Evaluates the density, counts the work, and reports it a few times a second."""

    integrand: Integrand
    progress: OnProgress | None = None
    limit: float = math.inf  # in seconds
    stage: str = ""
    evaluations: int = 0
    _stride: int = 16
    _began: float = field(default_factory=time.thread_time)

    @property
    def seconds(self) -> float:
        """Processor time so far, which other programs on the machine do not change."""
        return time.thread_time() - self._began

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.report()

    def report(self) -> None:
        if self.progress is not None:
            self.progress(self.stage, self.evaluations)
        if self.seconds > self.limit:
            raise NoAnswerError(
                f"This model is too slow to integrate: after {self.seconds:.0f} s the work was "
                f"still at {self.stage}. Allow more with ",
                Remedy("seconds"),
                ".",
            )

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """At points shaped `(..., dim)`. The log density is NaN where it cannot be computed."""
        rows = points.reshape(-1, points.shape[-1])
        heights, slopes = np.full(len(rows), np.nan), np.full(rows.shape, np.nan)
        waiting = np.flatnonzero(np.isfinite(rows).all(axis=1))
        while len(waiting):
            now, waiting = waiting[: self._stride], waiting[self._stride :]
            began = time.perf_counter()
            heights[now], slopes[now] = self.integrand.density(rows[now])
            self.evaluations += len(now)
            if len(now) == self._stride:
                pace = 0.1 / max(time.perf_counter() - began, 0.025)
                self._stride = math.ceil(self._stride * pace)
            self.report()
        heights[heights == np.inf] = np.nan
        return heights.reshape(points.shape[:-1]), slopes.reshape(points.shape)


def batches(count: int, size: float) -> list[slice]:
    """Slices that cover `count` items, at most `size` (and at least one) at a time."""
    step = max(int(size), 1)
    return [slice(first, min(first + step, count)) for first in range(0, count, step)]
