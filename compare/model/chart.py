"""A smooth map from a model's coordinates to the exact posterior's scalars, for many points.

It is differentiated numerically, so it may hold a user's own function, and it trusts no
transform's word on its Jacobian.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import differentiate

from bayestwin.arrays import Floats

type _Places = NDArray[np.intp]

MAX_HALVINGS = 20
MOST_ENTRIES = 500_000  # of Jacobians held at once


@dataclass(frozen=True, eq=False)
class Chart:
    """Coordinates that are our scalars unchanged need no solving, and add nothing to a Jacobian.

    Attributes:
        read: from points shaped (n, size) to rows of all our scalars.
        copied: those coordinates, and the columns that they are.
        moving: the other coordinates.
        solved: the columns that those determine, as many as there are of them.
        units: for each coordinate, a length on which the map may bend; 0 if only its own size is.
        epsilon: the relative rounding error of `read`.
    """

    read: Callable[[Floats], Floats]
    copied: tuple[_Places, _Places]
    moving: _Places
    solved: _Places
    units: Floats
    epsilon: float

    def log_stretch(self, points: Floats) -> tuple[Floats, Floats]:
        """log |det J| at each point, and an estimate of its error."""
        if not len(self.moving):
            return np.zeros(len(points)), np.zeros(len(points))
        logs, errors = np.hstack([self._log_stretch(part) for part in self._batches(points)])
        return logs, errors

    def invert(
        self, targets: Floats, start: Floats, slack: Floats, logged: Any, steps: int
    ) -> Floats:
        """The point that gives each row of `targets` to within `slack`, or NaN if none is found.

        Newton's method needs few steps on a logarithm, where it would crawl on an exponential, so
        the columns marked `logged` are followed on that scale.
        """
        points = np.tile(start, (len(targets), 1))
        points[:, self.copied[0]] = targets[:, self.copied[1]]
        if not len(self.moving):
            return points
        goals, slack = targets[:, self.solved], slack[:, self.solved]
        reached = np.zeros(len(points), bool)
        for active in self._batches(np.arange(len(points))):
            for _ in range(steps):
                values = self._values(points[active])
                close = np.all(np.abs(goals[active] - values) <= slack[active], axis=1)
                reached[active[close]] = True
                if not len(active := active[~close]):
                    break
                points[active] = self._step(points[active], goals[active], logged[self.solved])
                if not len(active := active[np.isfinite(points[active]).all(axis=1)]):
                    break
        return np.where(reached[:, None], points, np.nan)

    def slopes(self, points: Floats) -> Floats:
        """Rough Jacobians of the solved columns in the moving coordinates."""
        steps = 1e-5 * np.maximum(np.abs(points), self.units)[:, self.moving]
        steps = np.where(steps > 0, steps, 1e-5)
        moved = np.repeat(points[:, None], len(self.moving), axis=1)
        moved[:, np.arange(len(self.moving)), self.moving] += steps
        changes = self._values(moved) - self._values(points)[:, None]
        return np.asarray((changes / steps[..., None]).mT)

    def _values(self, points: Floats) -> Floats:
        rows = self.read(points.reshape(-1, points.shape[-1]))
        return rows[:, self.solved].reshape(*points.shape[:-1], len(self.solved))

    def _batches(self, items: Any) -> list[Any]:
        entries = len(items) * len(self.moving) * len(self.units)
        return np.array_split(items, min(1 + entries // MOST_ENTRIES, max(len(items), 1)))

    def _step(self, points: Floats, goals: Floats, logged: Any) -> Floats:
        """One damped step, with a test of progress that no choice of units affects."""
        inverse, base = _inverses(self.slopes(points)), self._values(points)

        def newton(values: Floats, at: Any) -> Floats:
            ratio = base[at] * np.log(goals[at] / values)
            miss = np.where(logged & (base[at] > 0), ratio, goals[at] - values)
            return np.asarray((inverse[at] @ miss[..., None])[..., 0])

        full, result = newton(base, slice(None)), np.full(points.shape, np.nan)
        pending = np.flatnonzero(np.isfinite(full).all(axis=1))
        for share in 0.5 ** np.arange(MAX_HALVINGS):
            if not len(pending):
                break
            trials = points[pending]
            trials[:, self.moving] += share * full[pending]
            # What is left must be near what a linear map would leave, or the step has strayed.
            left = newton(self._values(trials), pending) - (1 - share) * full[pending]
            sound = np.linalg.norm(left, axis=1) <= share / 2 * np.linalg.norm(
                full[pending], axis=1
            )
            result[pending[sound]] = trials[sound]
            pending = pending[~sound]
        return result

    def _log_stretch(self, points: Floats) -> Floats:
        def function(coordinates: Floats) -> Floats:
            """SciPy puts the coordinate first, then its own axis, the points, and any steps."""
            given = np.moveaxis(coordinates, 0, -1)
            around = points if given.ndim < 4 else points[:, None]
            full = np.array(np.broadcast_to(around, (*given.shape[:-1], points.shape[1])))
            full[..., self.moving] = given
            return np.moveaxis(self._values(full), -1, 0)

        own, units = points[:, self.moving].T, self.units[self.moving, None]
        sizes = np.where(units > 0, units, np.where(own == 0, 1.0, np.abs(own)))
        found = differentiate.jacobian(function, own, initial_step=sizes / 32, order=6, maxiter=2)
        slopes, errors = np.moveaxis(found.df, -1, 0), np.moveaxis(found.error, -1, 0)
        # Two estimates can happen to round alike, so rounding is also allowed for in advance.
        errors += self.epsilon * np.abs(self._values(points))[..., None] / (sizes.T[:, None] / 256)
        error = (np.abs(_inverses(slopes).mT) * errors).sum(axis=(1, 2))
        return np.array([np.linalg.slogdet(slopes)[1], error])


def _inverses(matrices: Floats) -> Floats:
    """NaN for those that have none."""
    usable = np.isfinite(np.linalg.slogdet(matrices)[1])[:, None, None]
    inverses = np.linalg.inv(np.where(usable, matrices, np.eye(matrices.shape[-1])))
    return np.where(usable, inverses, np.nan)
