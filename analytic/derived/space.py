"""The same model with no bounds on its continuous entries, which is how every method takes it.

A bounded entry goes through a log or a logit. So does one turn of a periodic entry: its mass is
then counted once, and the angle is a smooth function of the entry, even at the seam.
"""

from collections.abc import Mapping

import numpy as np
from scipy import special

from bayestwin.arrays import Floats, Values
from bayestwin.model import Model


class Unbounded(Model):
    """`inside` is the model as it was given."""

    def __init__(self, inside: Model) -> None:
        self.inside = inside
        self._at = np.flatnonzero(np.isfinite(inside.bounds).any(axis=0) & ~inside.discrete)
        self._low, self._high = inside.bounds[:, self._at]
        self._both = np.isfinite(self._high - self._low)
        self.layout, self.slices, self.coordinates = (
            inside.layout,
            inside.slices,
            inside.coordinates,
        )
        self.discrete, self.normalised = inside.discrete, inside.normalised
        self.may_fork = inside.may_fork
        self.transformed = inside.transformed | np.isin(np.arange(inside.dim), self._at)
        self.bounds = np.where(inside.discrete, inside.bounds, [[-np.inf], [np.inf]])
        self.start = np.nan_to_num(self.opened(inside.start), posinf=0, neginf=0)

    @property
    def data(self) -> Mapping[str, Floats]:
        return self.inside.data

    def closed(self, points: Floats) -> Floats:
        """From these points to those of `inside`."""
        if not len(self._at):
            return points
        points, u = points.copy(), points[..., self._at]
        with np.errstate(all="ignore"):
            gap = np.where(
                self._both, (self._high - self._low) * special.expit(-np.abs(u)), np.exp(u)
            )
        from_low = np.where(self._both, u < 0, np.isfinite(self._low))
        points[..., self._at] = np.where(from_low, self._low + gap, self._high - gap)
        return points

    def opened(self, points: Floats) -> Floats:
        """The inverse of `closed`."""
        points, x = points.copy(), points[..., self._at]
        with np.errstate(all="ignore"):
            turned = self._low + (x - self._low) % (self._high - self._low)
            x = np.where(self.inside.periodic[self._at], turned, x)
            above, below = np.log(x - self._low), np.log(self._high - x)
            one_sided = np.where(np.isfinite(self._low), above, below)
            points[..., self._at] = np.where(self._both, above - below, one_sided)
        return points

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        logp, grad = self.inside.logp_and_grad(self.closed(rows), jacobian)
        if not len(self._at):
            return logp, grad
        u = rows[:, self._at]
        between = np.log(self._high - self._low) + special.log_expit(u) + special.log_expit(-u)
        log_jacobian = np.where(self._both, between, u)
        grad[:, self._at] *= np.where(np.isfinite(self._low), 1, -1) * np.exp(log_jacobian)
        if jacobian:
            logp += log_jacobian.sum(axis=1)
            grad[:, self._at] += np.where(self._both, -np.tanh(u / 2), 1)
        return logp, grad

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        return self.inside.constrain(self.closed(rows), names)

    def unconstrain(self, values: Values) -> Floats:
        return self.opened(self.inside.unconstrain(values))

    def prior_points(self, count: int, rng: np.random.Generator) -> Floats:
        """Where the prior gives none, an entry with two bounds is drawn evenly between them."""
        points = self.opened(self.inside.prior_points(count, rng))
        points = points[np.isfinite(points).all(axis=1)]
        if not self._both.any():
            return points
        even = np.tile(self.start, (count - len(points), 1))
        even[:, self._at[self._both]] = rng.logistic(size=(len(even), self._both.sum()))
        return np.concatenate([points, even])
