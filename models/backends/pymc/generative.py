"""A PyMC model run forwards: draws of its parameters and data, and room to put those data in."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
import pymc as pm
import pytensor
from pytensor.graph.traversal import ancestors
from pytensor.xtensor.type import XTensorType, as_xtensor

from bayestwin.arrays import Shapes, Values
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends.pymc.distributions import default_kind, kind
from bayestwin.models.backends.pymc.graphs import read_by, shared_data
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel
from bayestwin.models.backends.pymc.priors import Arrays, drawing

__all__ = ["Arrays", "GenerativeModel"]

MOST_REJECTIONS = 5_000


class GenerativeModel:
    """A private copy of a model, in which every observation can be replaced without compiling.

    Attributes:
        model: the copy. `model.rvs_to_values[rv]` holds each observed variable's current data.
        density: its flat form.
    """

    def __init__(self, model: pm.Model) -> None:
        self.model: pm.Model = cloudpickle.loads(cloudpickle.dumps(model))
        if not isinstance(self.model, pm.Model):  # the copy of a frozen model must take new data
            self.model.__class__ = pm.Model
        self._slots = {data.name: [data] for data in shared_data(self.model.data_vars)}
        read = set(read_by([*self.model.basic_RVs, *self.model.potentials]))
        for rv in self.model.observed_RVs:
            self._slots[rv.name] = _make_swappable(self.model, rv, read)
        self.density = PyMCModel(self.model, leaving_out=(), live=True)

    @cached_property
    def shapes(self) -> Shapes:
        """Of all that a simulation may give: free and observed variables, and `pm.Data`."""
        held = {name: np.shape(slots[0].get_value()) for name, slots in self._slots.items()}
        return {name: self.density.layout.shapes[name] for name in self.density.slices} | held

    def draw(self, rng: np.random.Generator) -> Arrays:
        """One draw of the free and the observed variables together, from the model's own prior."""
        if not self._constrained:
            return self._joint(rng, {})
        # A transform such as `ordered` cuts the prior down, but PyMC's draws take no notice of it.
        for _ in range(MOST_REJECTIONS):
            again = deepcopy(rng)
            if self._meets_constraints(rng):
                # If the rest fails, so does this draw: trying again would change the prior.
                return self._joint(again, {})
        raise NoAnswerError(
            f"none of {MOST_REJECTIONS:,} draws of the prior met the constraint that the "
            f"transform puts on {', '.join(self._constrained)}"
        )

    def _meets_constraints(self, rng: np.random.Generator) -> bool:
        try:
            values = self._start | self._constrained_part(rng, {})
        except ValueError:  # outside one constraint, a variable below it may have no distribution
            return False
        back = self.density.constrain(self.density.unconstrain(values), self._constrained)
        return all(np.allclose(back[name], values[name]) for name in self._constrained)

    def replicate(self, values: Values, rng: np.random.Generator) -> Arrays:
        """New observations, given these values of the free variables."""
        return self._given(rng, values)

    @property
    def can_replicate(self) -> bool:
        """Whether `replicate` follows the density: no Potential, and no parameter below data."""
        above = {each.owner for each in ancestors(self.model.free_RVs)}
        observed = self.model.observed_RVs
        return not self.model.potentials and not any(rv.owner in above for rv in observed)

    @cached_property
    def is_hierarchical(self) -> bool:
        """Whether any variable's prior depends on another variable."""
        variables = set(self.model.basic_RVs)
        return not variables.isdisjoint(
            read_by([each for rv in self.model.free_RVs for each in rv.owner.inputs])
        )

    def observe(self, values: Values) -> None:
        """Put in the data among `values`. ValueError if they are not such as the model can hold."""
        for name in self._slots.keys() & values.keys():
            for slot in self._slots[name]:
                array = np.asarray(values[name]).astype(slot.dtype)
                if array.dtype.kind != "f" and np.any(array != values[name]):
                    raise ValueError(
                        f"the model holds {name} as whole numbers, which these are not"
                    )
                slot.set_value(array)

    @cached_property
    def own_intervals(self) -> list[str]:
        """The variables whose author has put narrower bounds in the place of the distribution's."""
        transforms = self.model.rvs_to_transforms
        return [
            rv.name
            for rv in map(self.model.__getitem__, self._constrained)
            if kind(transforms[rv]) == default_kind(rv) == "interval"
        ]

    @cached_property
    def _constrained(self) -> list[str]:
        """The variables whose transform may cut off a part of their prior."""
        return [
            rv.name
            for rv in self.model.free_RVs
            if self.model.rvs_to_transforms[rv] is not None and not self.density.keeps_support(rv)
        ]

    @cached_property
    def _start(self) -> Arrays:
        return self.density.constrain(self.density.start, self.density.free)

    @cached_property
    def _constrained_part(self) -> Callable[..., Arrays]:
        """Draws the constrained variables and those above them, just as `_joint` would."""
        above = set(ancestors([self.model[name] for name in self._constrained]))
        wanted = [rv for rv in self.model.free_RVs if rv in above]
        return drawing([], wanted, among=self.model.basic_RVs)

    @cached_property
    def _joint(self) -> Callable[..., Arrays]:
        return drawing([], self.model.basic_RVs)

    @cached_property
    def _given(self) -> Callable[..., Arrays]:
        return drawing(self.model.free_RVs, self.model.observed_RVs)


def _make_swappable(model: pm.Model, rv: Any, read: set[Any]) -> list[Any]:
    """Give `rv` data of its own. Returns that, and the author's `pm.Data` if it should follow."""
    old = model.rvs_to_values[rv]
    array = np.asarray(old.eval(mode=PYTHON), rv.dtype)
    slot = pytensor.shared(array, name=f"{rv.name}_simulated__", shape=array.shape)
    model.register_data_var(slot)
    new = as_xtensor(slot, dims=old.dims) if isinstance(old.type, XTensorType) else slot
    model.rvs_to_values[rv], rv.tag.observations = new, new
    model.values_to_rvs.pop(old, None)  # two variables may have shared it
    model.values_to_rvs[new] = rv
    # A sampler may look the observations up by the author's name. Data that are also a predictor,
    # as in an autoregression, stay as they are: the density conditions on them.
    named: list[Any] = [each for each in ancestors([old]) if each in set(model.data_vars) - read]
    return [slot, *(data for data in named if np.array_equal(data.get_value(), array))]
