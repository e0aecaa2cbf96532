"""A Bambi model, in the names and on the scales of Bambi's own draws.

Its PyMC model has other variables than those draws. There the intercept is that of centred
predictors, and a group effect is `offset * sigma`. The draws have the raw intercept and no offset.
"""

import copy
import gc
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.arrays import Booleans, Floats, Values, digest
from bayestwin.model import Model
from bayestwin.models.backends.pymc.model import PyMCModel

_STEP = 1e-5  # of a central difference, which is exact for the usual log transform


class BambiModel(Model):
    """The vector is that of the PyMC model, and only the variables made from it differ."""

    def __init__(self, bambi: Any) -> None:
        if not bambi.built:
            bambi.build()
        self._inner = inner = PyMCModel(bambi.backend.model)
        self.start, self.epsilon = inner.start, inner.epsilon
        self.normalised, self.obstacle = inner.normalised, inner.obstacle
        self.discrete, self.bounds, self.periodic = inner.discrete, inner.bounds, inner.periodic

        parts = bambi.conditional_parameters.values()
        # For each intercept, the means that were taken off its predictors, by coefficient.
        self._centres = {
            _label(part.intercept_term): {
                _label(term): np.mean(term.data, axis=0) for term in part.common_terms.values()
            }
            for part in parts
            if bambi.center_predictors and part.intercept_term and part.common_terms
        }
        # For each group effect that has an offset, the name of its sigma.
        self._scales = {
            label: f"{label}_{term.hyperprior_alias.get('sigma', 'sigma')}"
            for part in parts
            for term in part.group_specific_terms.values()
            if f"{(label := _label(term))}_offset" in inner.slices
        }
        self._renamed = {f"{effect}_offset": effect for effect in self._scales}
        self.slices = {self._renamed.get(name, name): at for name, at in inner.slices.items()}
        self.left_out = {
            **inner.left_out,
            **dict.fromkeys(self._renamed, "it follows from its group effect"),
            **dict.fromkeys(map(_label, parts), "it follows from the coefficients"),
        }
        kept = {n: shape for n, shape in inner.layout.shapes.items() if n not in self.left_out}
        self.layout = replace(inner.layout, shapes=kept)

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        logp, grad = self._inner.logp_and_grad(rows, jacobian)
        if jacobian or not self._scales:
            return logp, grad
        grad = grad.copy()
        sigmas = [self.slices[name] for name in self._scales.values() if name in self.slices]
        for entry in (entry for at in sigmas for entry in range(at.start, at.stop)):
            step = _STEP * (np.arange(self.dim) == entry)
            above, below = (sum(self._stretches(x).values()) for x in (rows + step, rows - step))
            grad[:, entry] -= (above - below) / (2 * _STEP)
        return logp - sum(self._stretches(rows).values()), grad

    def logp(self, points: Floats, jacobian: bool = True) -> Floats:
        logp = self._inner.logp(points, jacobian)
        return logp if jacobian else logp - sum(self._stretches(points).values())

    def _stretches(self, points: Floats) -> dict[str, Floats]:
        """The log Jacobian from each offset to its group effect."""
        if not self._scales:
            return {}
        values = self._inner.constrain(points, [*self._scales, *self._scales.values()])
        lead = np.shape(points)[:-1]
        return {
            effect: np.log(self._sigma(values, effect)).reshape(*lead, -1).sum(axis=-1)
            for effect in self._scales
        }

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        intercepts = [name for name in names if name in self._centres]
        slopes = (slope for name in intercepts for slope in self._centres[name])
        values = self._inner.constrain(rows, list(dict.fromkeys([*names, *slopes])))
        return values | {name: values[name] - self._shift(values, name) for name in intercepts}

    def unconstrain(self, values: Values) -> Floats:
        given = {name: np.asarray(values[name], float) for name in self.free}
        return self._inner.unconstrain(given | self.declared(given))

    def declared(self, values: Mapping[str, Floats]) -> dict[str, Floats]:
        """The PyMC model's centred intercepts and its offsets, from Bambi's free variables."""
        found = {name: values[name] + self._shift(values, name) for name in self._centres}
        with np.errstate(all="ignore"):
            for offset, effect in self._renamed.items():
                found[offset] = values[effect] / self._sigma(values, effect)
        return found

    def _shift(self, values: Mapping[str, Floats], intercept: str) -> Any:
        """The centred intercept less the raw one. A response with levels has them last."""
        levels = len(self.layout.shapes[intercept])
        total: Any = 0.0
        for slope, means in self._centres[intercept].items():
            if len(self.layout.shapes[slope]) == levels:
                total += values[slope] * means.item()
            else:
                total += np.moveaxis(values[slope], -1 - levels, -1) @ np.atleast_1d(means)
        return total

    def _sigma(self, values: Mapping[str, Floats], effect: str) -> Floats:
        """An effect's sigma, shaped like it. It has the same axes, but for that of the groups."""
        dims = self.layout.dims[effect]
        groups = next(at for at, dim in enumerate(dims) if str(dim).endswith("__factor_dim"))
        sigma = np.expand_dims(values[self._scales[effect]], groups - len(dims))
        return np.broadcast_to(sigma, values[effect].shape)

    def terms(self, points: Floats) -> dict[str, Floats]:
        stretches = self._stretches(points)
        terms = {self._renamed.get(name, name): t for name, t in self._inner.terms(points).items()}
        return {name: term - stretches.get(name, 0.0) for name, term in terms.items()}

    def prior_points(self, count: int, rng: np.random.Generator) -> Floats:
        return self._inner.prior_points(count, rng)

    def interpreted(self) -> Model:
        twin = copy.copy(self)
        twin._inner = self._inner.interpreted()
        return twin

    @cached_property
    def may_fork(self) -> bool:
        return self._inner.may_fork

    def fingerprint(self) -> object | None:
        inner = self._inner.fingerprint()
        return inner and (inner, digest(self._centres), self._scales, self.free)

    @cached_property
    def has_single_constants(self) -> bool:
        return self._inner.has_single_constants

    @property
    def data(self) -> Mapping[str, Floats]:
        return self._inner.data

    @cached_property
    def transformed(self) -> Booleans:
        marks = self._inner.transformed.copy()
        for name in (*self._centres, *self._scales):
            marks[self.slices[name]] = True
        return marks


def around(pymc: Any) -> BambiModel | None:
    """The Bambi model that built a PyMC model, if it still exists.

    Only Bambi's object knows what was taken off the predictors, and nothing leads back to it from
    the PyMC model. So it is sought among all objects.
    """
    backend = getattr(sys.modules.get("bambi.backend"), "PyMCModel", None)
    for each in gc.get_objects() if backend else ():
        if type(each) is backend and each.model is pymc and each.spec.backend is each:
            return BambiModel(each.spec)
    return None


def _label(term: Any) -> str:
    return str(term.alias or term.name)
