"""What is left to integrate: the marginal density of the outer entries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from bayestwin.analytic.derived.budget import CHUNK, PIECE, Budget, batches
from bayestwin.analytic.derived.modes import Modes, moved
from bayestwin.analytic.derived.settings import Settings
from bayestwin.analytic.derived.structure import Structure
from bayestwin.arrays import Booleans, Floats, Indices, pick
from bayestwin.model import Model

NUDGES = 1e-12 * np.arange(-7, 8)  # relative: thousands of last bits, and next to no sds
# A density within `HIGH` nats of the top, and `ABOVE` every mode's parabola, is tested for noise.
HIGH, ABOVE = 20.0, 8.0


class Conditional(Protocol):
    """The laws of the inner entries at several outer points. Arrays are (point, draw, entry)."""

    @property
    def log_mass(self) -> Floats:
        """The log of each one's integral; NaN where that cannot be computed."""

    def draw(self, normals: Floats) -> Floats:
        """Turn independent N(0, 1) into draws."""

    def scores(self, inner: Floats) -> Floats:
        """The inverse of `draw`."""

    def quantiles(self, scores: Floats) -> Floats:
        """Each entry's own quantiles at these normal scores."""

    def logpdf(self, inner: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class _NoInner:
    log_mass: Floats

    def draw(self, normals: Floats) -> Floats:
        return normals

    def scores(self, inner: Floats) -> Floats:
        return inner

    def quantiles(self, scores: Floats) -> Floats:
        return np.empty((len(self.log_mass), len(scores), 0))

    def logpdf(self, inner: Floats) -> Floats:
        return np.zeros(inner.shape[:-1])


@dataclass(frozen=True, eq=False)
class Problem:
    """A model, with what the methods have done to it so far. Each passes on a changed copy.

    An outer point holds the discrete entries, and then the continuous ones that are not inner.

    Attributes:
        steps: what has been done, in words that follow "Solved by".
        condition: the laws of the `inner` entries, given whole vectors.
        cost: about how many evaluations of the density one outer point takes.
        size: about how many numbers one conditional law holds.
        directions: if the inner entries are linear in their normals: normals whose effects,
            squared, add up to the variance of an entry.
        if_no_mode: the reason to give if the outer density is finite nowhere.
        modes: heaviest first, once they have been searched for.
        scanned: of a rugged density, the points of a dense scan that have mass.
        to_beat: the error of the best answer that another method has given, or 0 if one has
            raised a `Doubt`.
    """

    budget: Budget
    structure: Structure
    rng: np.random.Generator
    steps: tuple[str, ...] = ()
    inner: Indices = field(default_factory=lambda: np.arange(0))
    condition: Callable[[Floats], Conditional] | None = None
    cost: int = 1
    size: int = 1
    directions: Floats | None = None
    if_no_mode: str = "No mode was found: the log density is not finite wherever the search began."
    modes: Modes | None = None
    scanned: Floats | None = None
    to_beat: float = np.inf

    @property
    def model(self) -> Model:
        return self.budget.model

    @property
    def settings(self) -> Settings:
        return self.budget.settings

    @property
    def found(self) -> Modes:
        """`modes`, for code that runs after the search."""
        assert self.modes is not None
        return self.modes

    @cached_property
    def discrete(self) -> Indices:
        return np.flatnonzero(self.model.discrete)

    @cached_property
    def continuous(self) -> Indices:
        return np.setdiff1d(np.flatnonzero(~self.model.discrete), self.inner)

    @cached_property
    def outer(self) -> Indices:
        return np.concatenate([self.discrete, self.continuous])

    def affordable(self, most: int) -> int:
        """How many outer points a side task may use: `most` if they are cheap."""
        work = self.settings.side_work
        count = min(self.budget.evaluations_for(work) / self.cost, work / self.size)
        return int(np.clip(count, min(16, most), most))

    def whole(self, outer: Floats, inner: Floats | None = None) -> Floats:
        """Whole vectors, shaped (point, entry), or like `inner` (point, draw, entry)."""
        points = np.tile(self.structure.bases[0], (len(outer), 1))
        points[:, self.outer] = outer
        if inner is not None:
            points = np.repeat(points[:, None], inner.shape[1], axis=1)
            points[..., self.inner] = inner
        return points

    def given(self, outer: Floats, room: int = 0) -> Iterator[tuple[slice, Conditional]]:
        """A few points at a time, leaving `room` for that many more numbers for each."""
        return ((rows, self._sound_law(outer[rows])) for rows in self._pieces(outer, room))

    def over[T](
        self, outer: Floats, work: Callable[[slice, Conditional], T], room: int = 0
    ) -> Iterator[T]:
        """`work` on all that `given` yields, on every core."""
        pieces = self._pieces(outer, room)
        return self.budget.shared(lambda rows: work(rows, self._sound_law(outer[rows])), pieces)

    def logp(self, outer: Floats) -> Floats:
        """The log density of outer points shaped `(..., entry)`."""
        points = outer.reshape(int(np.prod(outer.shape[:-1])), outer.shape[-1])
        found = self.over(points, lambda rows, law: law.log_mass)
        return np.concatenate([[], *found]).reshape(outer.shape[:-1])

    def completed(self, outer: Floats, normals: Floats) -> Floats:
        """Whole vectors, with the inner entries drawn by `normals`, (point, draw, entry)."""
        inner = np.empty(normals.shape)
        for rows in self._pieces(outer, 4 * normals[0].size) if len(self.inner) else ():
            inner[rows] = self._law(outer[rows]).draw(normals[rows])
        return self.whole(outer, inner)

    def place(self, outer: Floats) -> str:
        """One outer point's first few entries, in words."""
        model, whole = self.model, self.completed(outer[None], np.zeros((1, 1, len(self.inner))))
        values = model.constrain(whole[0, 0], model.free)
        names = (model.coordinates[entry] for entry in self.outer[:4])
        return ", ".join(f"{model.layout.shown(name)} = {pick(values, name):.4g}" for name in names)

    def noisy(self, outer: Floats) -> Booleans:
        """Whether rounding swamps the log density at each point, as in log Γ(1e17) − log Γ(1e17).

        Second differences over tiny steps show that (Moré and Wild, 2011). A true step spoils only
        two of them.
        """
        steps = NUDGES[:, None] * (1 + np.abs(outer[:, None, len(self.discrete) :]))
        nudged = moved(outer[:, None], steps).reshape(len(outer) * len(NUDGES), outer.shape[1])
        logp = np.concatenate(
            [[], *(self._law(nudged[at]).log_mass for at in self._pieces(nudged))]
        )
        jitter = np.abs(np.diff(logp.reshape(len(outer), len(NUDGES)), 2))
        return np.asarray(np.sum(np.nan_to_num(jitter, posinf=0) > self.settings.noise, axis=1) > 2)

    def _pieces(self, outer: Floats, room: int = 0) -> list[slice]:
        fitting = CHUNK / (self.size + self.model.dim + room)
        return batches(len(outer), min(fitting, self.budget.evaluations_for(PIECE) / self.cost))

    def _law(self, outer: Floats) -> Conditional:
        points = self.whole(outer)
        return self.condition(points) if self.condition else _NoInner(self.budget.logp(points))

    def _sound_law(self, outer: Floats) -> Conditional:
        law = self._law(outer)
        suspects = self._surprising(outer, law.log_mass)
        if self.noisy(outer[suspects[:2]]).any():
            law.log_mass[suspects[self.noisy(outer[suspects])]] = np.nan
        return law

    def _surprising(self, outer: Floats, logp: Floats) -> Indices:
        """The points that are high, and much higher than the modes explain, highest first."""
        if self.modes is None or not len(self.continuous):
            return np.arange(0)
        rows = np.flatnonzero(logp > self.modes.logp[0] - HIGH)
        for mode in range(min(len(self.modes), self.settings.most_modes)):
            parabola = self.modes.logp[mode] - self.modes.distances(outer[rows], mode) ** 2 / 2
            rows = rows[logp[rows] > parabola + ABOVE]
        return rows[np.argsort(-logp[rows])]
