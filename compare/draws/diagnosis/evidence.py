"""A run beside exact draws, on which a supposed cause can be tried.

A cause says how to mend the run, or how its density differs from the reference's. It stands only
if that leaves no marginal off, and takes away the gap that was worst.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayestwin.arrays import Booleans, Floats, Indices, pick
from bayestwin.compare.draws import align
from bayestwin.compare.draws.references.derived import DerivedReference
from bayestwin.compare.draws.references.exact import BATCH, ExactReference
from bayestwin.compare.draws.summary import Summary, generator_for
from bayestwin.layout import Layout, listed
from bayestwin.progress import Watch

LEAST_EXACT, USUAL_EXACT, MOST_VALUES = 2_000, 8_000, 2_000_000
WAVES = 4  # cos(kπu) of a draw's rank u: about its location, spread, skew and kurtosis
CHANCE = 0.002  # that noise alone rejects the true cause
MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class Gaps:
    """Between two samples' mean waves, shaped (wave, scalar), with their standard `errors`."""

    values: Floats
    errors: Floats
    allowance: float

    @property
    def sizes(self) -> Floats:
        return np.asarray(np.abs(self.values) / self.errors)

    def off(self, slack: float = 0.0) -> Booleans:
        """Marks the scalars with a gap that neither noise nor `slack` explains."""
        noise = -special.ndtri(CHANCE / 2 / self.values.size) * self.errors
        return np.asarray(~np.all(np.abs(self.values) <= noise + self.allowance + slack, axis=0))

    def explains(self, before: "Gaps", slack: float = 0.0) -> bool:
        """Whether the worst gap `before` is plainly halved, and none exceeds `slack` times it."""
        worst = np.unravel_index(before.sizes.argmax(), before.values.shape)
        gap = abs(before.values[worst])
        is_halved = max(abs(self.values[worst]), 1.5 * self.errors[worst[1]]) < gap / 2
        return bool(is_halved and not self.off(slack * gap).any())


@dataclass(frozen=True, eq=False)
class Evidence:
    """`sampled` has the scalars to explain. Tables are shaped (draw, scalar)."""

    sampled: Mapping[str, Summary]
    reference: ExactReference
    watch: Watch

    @property
    def layout(self) -> Layout:
        return self.reference.layout

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.sampled)

    @cached_property
    def variables(self) -> dict[str, Indices]:
        return by_variable(self.layout, self.names)

    @cached_property
    def run(self) -> Floats:
        return np.column_stack([self.thinned(each.draws) for each in self.sampled.values()])

    @property
    def exact(self) -> Floats:
        return self._drawn[0]

    @property
    def exact_points(self) -> Floats:
        """The same draws as a model's points, where the reference was derived from one."""
        return self._drawn[1]

    @cached_property
    def run_points(self) -> Floats | None:
        """None unless there is a model, and every draw is a point of it."""
        reference = self.reference
        if not isinstance(reference, DerivedReference) or not reference.free:
            return None
        free = {name: self.thinned(each) for name, each in reference.free.items()}
        shapes = {name: self.layout.shapes[name] for name in reference.model.free}
        points = reference.model.unconstrain(align.stacked(free, shapes))
        return points if np.isfinite(points).all() else None

    @cached_property
    def ess(self) -> Floats:
        sizes = [np.fmin(each.ess_bulk, each.ess_tail) for each in self.sampled.values()]
        return np.asarray(np.clip(np.nan_to_num(sizes), 1, len(self.run)))

    @cached_property
    def before(self) -> Gaps:
        """The gaps of the run as it is."""
        return self.gaps()

    def gaps(self, run: Floats | None = None, weights: Sequence[Floats] | None = None) -> Gaps:
        """Those of a mended `run`, or after `weights` on the run's draws and on the exact ones."""
        own, exact = weights or (np.ones(len(self.run)), np.ones(len(self.exact)))
        waves = self._run_waves
        if run is not None:
            waves, changed = waves.copy(), np.flatnonzero(np.any(run != self.run, axis=0))
            waves[..., changed] = self._waves(run, changed)
        values = _mean(waves, own) - _mean(self._exact_waves, exact)
        variances = 1 / (self.ess * _efficiency(own)) + 1 / (len(exact) * _efficiency(exact))
        return Gaps(values, np.sqrt(variances / 2), self.reference.law.error)

    def thinned(self, draws: Floats) -> Floats:
        return draws.ravel()[:: -(-draws.size // self._count)]

    @property
    def _count(self) -> int:
        return max(min(USUAL_EXACT, MOST_VALUES // len(self.sampled)), LEAST_EXACT)

    @cached_property
    def _drawn(self) -> tuple[Floats, Floats]:
        law: Any = self.reference.law
        rng, tables, points = generator_for(self.run[:, 0].tobytes()), [], []
        for done in range(0, self._count, BATCH):
            if done >= LEAST_EXACT and self.watch.overdue:
                break
            self.watch.report("looking for the cause", done)
            if isinstance(self.reference, DerivedReference):
                points.append(law.sample_flat(BATCH, rng))
                values = law.model.constrain(points[-1], tuple(self.variables))
            else:
                values = law.sample(BATCH, rng)
            columns = [values[n] if n in values else pick(values, n) for n in self.names]
            tables.append(np.column_stack(columns))
        return np.vstack(tables, dtype=float), np.vstack(points or [np.empty(0)])

    @cached_property
    def _ordered(self) -> Floats:
        return np.sort(self.exact.T)

    @cached_property
    def _run_waves(self) -> Floats:
        return self._waves(self.run, np.arange(len(self.names)))

    @cached_property
    def _exact_waves(self) -> Floats:
        return self._waves(self.exact, np.arange(len(self.names)))

    def _waves(self, table: Floats, columns: Indices) -> Floats:
        """Shaped (draw, wave, scalar). What is not finite stays so, and fits nothing."""
        ranks = np.empty((len(table), len(columns)), np.float32)
        for place, at in enumerate(columns):
            ranks[:, place] = np.searchsorted(self._ordered[at], table[:, at]) / len(self.exact)
        ranks[~np.isfinite(table[:, columns])] = np.nan
        return np.stack([np.cos(k * np.pi * ranks) for k in range(1, WAVES + 1)], axis=1)


def by_variable(layout: Layout, scalars: Sequence[str]) -> dict[str, Indices]:
    """The places of each variable's scalars among `scalars`."""
    places: dict[str, list[int]] = {}
    for at, name in enumerate(scalars):
        places.setdefault(layout.scalar(name)[0], []).append(at)
    return {variable: np.array(each) for variable, each in places.items()}


def some(names: Sequence[str]) -> str:
    """A few names, for a sentence."""
    if 1 < len(names) <= MOST_NAMED:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return listed(names, MOST_NAMED)


def _mean(waves: Floats, weights: Floats) -> Floats:
    return np.tensordot((weights / weights.sum()).astype(waves.dtype), waves, 1).astype(float)


def _efficiency(weights: Floats) -> float:
    """Kish's effective sample size, as a share of the count."""
    return float(weights.mean() ** 2 / np.mean(weights**2))
