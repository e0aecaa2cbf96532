"""An exact posterior as one more `Model`, so that it is compared like any other."""

import math
from collections.abc import Mapping

import numpy as np

from bayestwin.analytic.law import Posterior
from bayestwin.arrays import Floats, Values, scalar_names
from bayestwin.compare.model.bulk import Bulk
from bayestwin.compare.model.gaps import LEAST_POINTS
from bayestwin.compare.model.view import EXTREME
from bayestwin.layout import MismatchError
from bayestwin.model import Model, end_to_end

DRAWS = 2048


class ClosedForm(Model):
    """The entries are the scalars that the exact density is a density of, with no transform.

    That leaves out the last share of a simplex and one triangle of a symmetric matrix. Nothing
    climbs this density, so it has no gradient.

    Attributes:
        draws: exact draws, as points.
    """

    def __init__(self, exact: Posterior) -> None:
        self.exact, self.layout = exact, exact.layout
        sample, listed = exact.sample(DRAWS, seed=0), set(exact.names)
        self._kept: dict[str, np.ndarray] = {}
        self._simplexes: set[str] = set()
        names, ends = [], []
        for variable, shape in exact.shapes.items():
            scalars = np.reshape(scalar_names(variable, shape), shape)
            kept = self._kept[variable] = np.array(np.isin(scalars, list(listed)))
            supports = {name: exact.marginal(name).support() for name in scalars[kept].tolist()}
            are_shares = all(low == 0 for low, _ in supports.values())
            if shape and are_shares and np.allclose(sample[variable].sum(axis=-1), 1, 0, 1e-8):
                self._simplexes.add(variable)
                kept[..., -1] = False
            names += scalars[kept].tolist()
            ends += [supports[name] for name in scalars[kept].tolist()]
        self.slices = end_to_end({name: int(kept.sum()) for name, kept in self._kept.items()})
        self.coordinates, self.bounds = tuple(names), np.array(ends, float).T
        self.draws = self.unconstrain(sample)
        self.start = np.median(self.draws, axis=0)

    def bulk(self) -> Bulk:
        """The draws that keep half their digits as a distance from a bound, and can be squared."""
        room = np.abs(self.draws[:, None] - self.bounds)
        least = np.maximum(np.sqrt(self.epsilon) * np.abs(self.bounds), 1 / EXTREME)
        clear = np.all(np.isinf(self.bounds) | (room > least), axis=1) & (abs(self.draws) < EXTREME)
        usable = self.draws[clear.all(axis=1) & np.isfinite(self.logp(self.draws))]
        if len(usable) < LEAST_POINTS:
            raise MismatchError(
                "Nearly all of the exact posterior lies too close to a bound, or too far out, for "
                "its density to be compared."
            )
        return Bulk(usable)

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        inside = np.all((rows >= self.bounds[0]) & (rows <= self.bounds[1]), axis=1)
        logp = np.full(len(rows), -math.inf)
        if inside.any():
            logp[inside] = self.exact.logpdf(self.constrain(rows[inside]))
        return logp, np.full(rows.shape, math.nan)

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        values = {}
        for name in names:
            kept = self._kept[name]
            value = np.zeros((len(rows), kept.size))
            value[:, kept.ravel()] = rows[:, self.slices[name]]
            value = value.reshape(len(rows), *kept.shape)
            if name in self._simplexes:
                value[..., -1] = 1 - value.sum(axis=-1)
            elif not kept.all():
                value = np.where(kept, value, value.mT)
            values[name] = value
        return values

    def unconstrain(self, values: Values) -> Floats:
        parts = [np.asarray(values[name], float)[..., kept] for name, kept in self._kept.items()]
        return np.concatenate(parts, axis=-1)
