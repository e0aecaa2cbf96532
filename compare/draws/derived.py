"""A posterior that was derived from a model's density, as a reference.

It differs from a closed form in three ways: draws need not have the Deterministics, dependence is
known given a few parameters, and draws that find mass where it has none withdraw it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayestwin.arrays import scalar_names
from bayestwin.compare.draws import align
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.exact import ExactReference, finite_scores
from bayestwin.compare.draws.reference import Scored
from bayestwin.draws import Draws
from bayestwin.layout import MismatchError
from bayestwin.names import NameMap

AS_WRITTEN = "This tests the sampler against the model as written, not the model itself."


@dataclass(frozen=True, eq=False)
class DerivedReference(ExactReference):
    """`free` has a run's draws of all the free scalars, once `for_run` has found them."""

    law: Any
    title: str = "derived"
    free: Columns = field(default_factory=dict)

    def for_run(self, run: Draws, names: NameMap | None) -> "DerivedReference":
        scalars = [name for item in self._free_shapes.items() for name in scalar_names(*item)]
        try:
            free, _ = align.columns(run, self.layout, scalars, names)
        except MismatchError:  # what is wanted and missing is refused later
            return self
        align.require_one_size(free)
        bound = replace(self, free={name: np.asarray(x, float) for name, x in free.items()})
        vars(bound).update(_described=self._described, _simulations=self._simulations)
        return bound

    def absent(self, run: Draws, names: NameMap | None) -> list[str]:
        """The Deterministics that the run does not have."""
        given = {name.partition("[")[0] for name in (*run.values, *(names or ()))}
        return [name for name in self.shapes if name not in given and name not in self.law.free]

    def withdrawal(self) -> str | None:
        if not self.free or not all(np.isfinite(each).all() for each in self.free.values()):
            return None
        reason: str | None = self.law.withdrawal(align.stacked(self.free, self._free_shapes))
        return reason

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
