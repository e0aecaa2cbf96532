"""A model as a reference: by the posterior that was derived from its density, or else alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bayestwin.arrays import Floats, Values
from bayestwin.compare.draws import align
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references.base import Scored
from bayestwin.compare.draws.references.exact import BATCH, ExactReference
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.model import Model
from bayestwin.names import NameMap

AS_WRITTEN = "This tests the sampler against the model as written, not the model itself."
UNKNOWN = Profile(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class DerivedReference(ExactReference):
    """It differs from a closed form in three ways: draws need not have the Deterministics,
    dependence is known given a few parameters, and draws that find mass where it has none withdraw
    it. `free` has a run's draws of all the free scalars, once `for_run` has found them.
    """

    law: Any
    title: str = "derived"
    free: Columns = field(default_factory=dict)

    @property
    def model(self) -> Model:
        model: Model = self.law.model
        return model

    def for_run(self, run: Draws, names: NameMap | None) -> "DerivedReference | NoReference":
        """This with the run's free variables, or the model alone if they prove this wrong."""
        scalars = align.scalars_of(self.layout, self.law.free)
        try:
            free, _ = align.columns(run, self.layout, scalars, names)
        except InputError:  # those that are wanted have been seen to be sound
            return self
        free = {name: np.asarray(x, float) for name, x in free.items()}
        finite = all(np.isfinite(each).all() for each in free.values())
        if finite and (reason := self.law.withdrawal(align.stacked(free, self._free_shapes))):
            return NoReference(self.model, f"The derived posterior was withdrawn. {reason}")
        bound = replace(self, free=free)
        vars(bound).update(_described=self._described)
        return bound

    @property
    def notes(self) -> list[str]:
        unaudited = "Without all the free variables, the draws could not show a mode that it lacks."
        derived = f"{self.law.method} Its error is at most {self.law.error:.1g} sd."
        return [AS_WRITTEN, derived, *self.law.notes, *([] if self.free else [unaudited])]

    @property
    def _free_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: self.shapes[name] for name in self.law.free}

    def _whole(
        self, part: Any, draws: Mapping[str, Floats], scored: Mapping[str, Scored]
    ) -> Values | None:
        if not self.free or set(self.free) & set(self.names) - set(draws):
            return None
        free = {name: draws.get(name, x) for name, x in self.free.items()}
        return align.stacked(free, self._free_shapes)

    def _sample(self, part: Any, scalars: Iterable[str], rng: np.random.Generator) -> Values:
        """Without the other Deterministics, which may be as long as the data."""
        wanted = dict.fromkeys([*self.law.free, *(self.layout.scalar(n)[0] for n in scalars)])
        return self.model.constrain(self.law.sample_flat(BATCH, rng), tuple(wanted))

    def _logp(self, part: Any, values: Values) -> Floats:
        """On the sampler's scale, which every language can give."""
        return self.model.logp(self.model.unconstrain(values))

    def _joint_scores(self, part: Any, values: Values) -> Columns:
        scores: Columns = self.law.conditional_scores(values)
        return scores

    def _given(self, scored: Mapping[str, Scored]) -> Columns:
        return {name: scored[name].scores for name in self.law.outer_names if name in scored}


@dataclass(frozen=True, eq=False)
class _Unknown(ABC):
    """In the place of a reference: scalars of which nothing is known."""

    kind: ClassVar[str] = "posterior"
    title: ClassVar[str] = "model"

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @cached_property
    def names(self) -> tuple[str, ...]:
        return align.scalars_of(self.layout, self.layout.shapes)

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return {name: label for name in self.names if (label := self.layout.label(name))}

    def profile(self, name: str) -> Profile:
        return UNKNOWN

    def on_others(self, variables: Sequence[str]) -> tuple[list[str], list[str]]:
        return [], []


@dataclass(frozen=True, eq=False)
class NoReference(_Unknown):
    """A model that has no derived posterior, and the `reason`. Its scalars are the free ones."""

    model: Model
    reason: str

    @cached_property
    def layout(self) -> Layout:
        return _narrowed(self.model.layout, self.model.free)

    @cached_property
    def entries(self) -> Mapping[str, int]:
        """The place in the model's vector of each scalar that has one."""
        return {name: at for at, name in enumerate(self.model.coordinates)}

    @property
    def notes(self) -> list[str]:
        tested = "There is no reference, so the score identities of the model were tested."
        return [AS_WRITTEN, f"{tested} {self.reason}"]

    def profile(self, name: str) -> Profile:
        discrete = name in self.entries and bool(self.model.discrete[self.entries[name]])
        return replace(UNKNOWN, discrete=discrete)


@dataclass(frozen=True, eq=False)
class Untestable(_Unknown):
    """A run that `problem` keeps from being held against a model, whose variables are `free`."""

    run: Draws
    free: Sequence[str]
    problem: str

    @cached_property
    def layout(self) -> Layout:
        """The run's own, since the model may no longer have the same shapes, or any."""
        shared = [name for name in self.run.values if name in self.free]
        return _narrowed(self.run.layout, shared or self.run.values)


def _narrowed(layout: Layout, variables: Iterable[str]) -> Layout:
    return replace(layout, shapes={name: layout.shapes[name] for name in variables})
