"""A model as a reference: by the posterior that was derived from its density, or else alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bayestwin.compare.draws import align
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references.base import Scored
from bayestwin.compare.draws.references.exact import ExactReference, finite_scores
from bayestwin.draws import Draws
from bayestwin.layout import Layout, MismatchError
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
        except MismatchError:  # what is wanted and missing is refused later
            return self
        free = {name: np.asarray(x, float) for name, x in free.items()}
        finite = all(np.isfinite(each).all() for each in free.values())
        if finite and (reason := self.law.withdrawal(align.stacked(free, self._free_shapes))):
            return NoReference(self.model, f"The derived posterior was withdrawn. {reason}")
        bound = replace(self, free=free)
        vars(bound).update(_described=self._described, _simulations=self._simulations)
        return bound

    def present(self, scalars: Sequence[str], run: Draws, names: NameMap | None) -> tuple[str, ...]:
        """`scalars`, less the Deterministics that the run does not have."""
        given = {name.partition("[")[0] for name in (*run.values, *(names or ()))}
        given.update(self.law.free, run.values)
        return tuple(name for name in scalars if self.layout.scalar(name)[0] in given)

    @property
    def notes(self) -> list[str]:
        unaudited = "Without all the free variables, the draws could not show a mode that it lacks."
        derived = f"{self.law.method} Its error is at most {self.law.error:.1g} sd."
        return [AS_WRITTEN, derived, *self.law.notes, *([] if self.free else [unaudited])]

    @property
    def _free_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: self.shapes[name] for name in self.law.free}

    def _joint_scores(self, part: Any, draws: Columns) -> Columns:
        if not self.free or set(self.free) & set(self.names) - set(draws):
            return {}
        values = align.stacked(
            {name: draws.get(name, x) for name, x in self.free.items()}, self._free_shapes
        )
        return finite_scores(part.conditional_scores(values))

    def _given(self, part: Any, draws: Columns, scored: Mapping[str, Scored]) -> Columns:
        return {name: scored[name].scores for name in part.outer_names if name in draws}


@dataclass(frozen=True, eq=False)
class NoReference:
    """A model that has no derived posterior, and the `reason`. Its scalars are the free ones."""

    kind: ClassVar[str] = "posterior"
    title: ClassVar[str] = "model"
    model: Model
    reason: str

    @cached_property
    def layout(self) -> Layout:
        whole = self.model.layout
        return replace(whole, shapes={name: whole.shapes[name] for name in self.model.free})

    @cached_property
    def names(self) -> tuple[str, ...]:
        return align.scalars_of(self.layout, self.model.free)

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return {name: label for name in self.names if (label := self.layout.label(name))}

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

    def on_others(self, variables: Sequence[str]) -> tuple[list[str], list[str]]:
        return [], []
