"""The conditional laws of many independent scalars, from one sweep of the gradient.

One gradient holds the derivative of every scalar's conditional log density. Each scalar marches out
from its own mode, through Gauss-Lobatto panels of equal width in t, where
z = mode + 2 scale sinh(t/2). Integrating the derivatives gives the log densities, and
integrating those gives masses and CDFs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayestwin.analytic.derived.budget import Budget
from bayestwin.arrays import Booleans, Floats, Indices

type _Grad = Callable[[Indices, Floats], Floats]

DEPTH = 36.0  # the march ends after this fall in log density
SAFE_DEPTH = 12.0  # past this one, a derivative that cannot be computed is taken to stay as it was
FURTHEST = 80.0  # in t
STEEPEST = 3.0  # the derivative one scale from the mode, per scale; a normal's is 1
LOOK_AHEAD = 0.5  # in t: the derivatives over this stretch are fetched at once
NODES = (1 + np.array([-1, -(0.2**0.5), 0.2**0.5, 1])) / 2
_POWERS = np.arange(1, 5)
# Integrals, from 0 to each node, of the cubic through values at the nodes.
PARTIAL = (NODES[:, None] ** _POWERS / _POWERS) @ np.linalg.inv(np.vander(NODES, increasing=True))


@dataclass(frozen=True, eq=False)
class GroupsGiven:
    """Tables shaped (knot, point, scalar), of the density of t. The middle knot is t = 0."""

    step: float
    mode: Floats
    scale: Floats
    logs: Floats
    log_grads: Floats
    masses: Floats
    log_mass: Floats

    def for_each(self, points: Floats) -> "GroupsGiven":
        """The law at one point, repeated for each of these."""
        tables = self.mode, self.scale, self.logs, self.log_grads, self.masses
        mode, scale, logs, grads, masses = (each.repeat(len(points), axis=-2) for each in tables)
        log_mass = self.log_mass.repeat(len(points))
        return GroupsGiven(self.step, mode, scale, logs, grads, masses, log_mass)

    def draw(self, normals: Floats) -> Floats:
        scores, grads = self._scores
        panel = np.zeros(normals.shape, np.intp)
        for bit in 2 ** np.arange(len(scores).bit_length())[::-1]:
            trial = np.minimum(panel + bit, len(scores) - 2)
            panel = np.where(_at(scores, trial) <= normals, trial, panel)
        low, width = _at(scores, panel), _at(scores, panel + 1) - _at(scores, panel)
        first, last = (width / _at(grads, panel + end) for end in (0, 1))
        share = np.clip((normals - low) / width, 0, 1)
        within = _hermite(share, 0.0, 1.0, np.minimum(first, 3), np.minimum(last, 3))
        t = (panel + within - len(scores) // 2) * self.step
        return np.asarray(self.mode[:, None] + 2 * self.scale[:, None] * np.sinh(t / 2))

    def scores(self, inner: Floats) -> Floats:
        return self._interpolated(*self._scores, self._position(inner))

    def quantiles(self, scores: Floats) -> Floats:
        count, scalars = self.mode.shape
        return self.draw(np.broadcast_to(scores[:, None], (count, len(scores), scalars)))

    def logpdf(self, inner: Floats) -> Floats:
        t = self._position(inner)
        logs = self._interpolated(self.logs, self.log_grads * self.step, t)
        return np.asarray(np.sum(logs - np.log(self.scale[:, None] * np.cosh(t / 2)), axis=-1))

    def _position(self, inner: Floats) -> Floats:
        return np.asarray(2 * np.arcsinh((inner - self.mode[:, None]) / (2 * self.scale[:, None])))

    def _interpolated(self, values: Floats, grads: Floats, t: Floats) -> Floats:
        place = np.clip(t / self.step + len(values) // 2, 0, len(values) - 1)
        panel = np.minimum(np.nan_to_num(place).astype(np.intp), len(values) - 2)
        ends = (_at(table, panel + end) for table in (values, grads) for end in (0, 1))
        return _hermite(place - panel, *ends)

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        """Normal scores at the knots, and their derivatives per panel."""
        masses = self.masses
        below = np.cumsum(np.concatenate([masses[:1] / 100, masses]), axis=0)
        above = np.cumsum(np.concatenate([masses[-1:] / 100, masses[::-1]]), axis=0)[::-1]
        scores = np.copysign(special.ndtri(np.minimum(below, above)), below - above)
        grads = np.exp(self.logs + scores**2 / 2) * np.sqrt(2 * np.pi) * self.step
        return scores, grads


def sweep(budget: Budget, inner: Indices, step: float, points: Floats) -> GroupsGiven:
    def grads(rows: Indices, values: Floats) -> Floats:
        moved = points[rows]
        moved[:, inner] = values
        return budget.grad(moved)[:, inner]

    mode, scale = _modes(grads, points[:, inner])
    scale = _narrowed(grads, mode, scale)
    centres = points.copy()
    centres[:, inner] = mode
    logp, at_mode = budget.logp_and_grad(centres)
    mode[~np.isfinite(logp)] = np.nan
    logs, log_grads, masses = _march(grads, mode, scale, at_mode[:, inner], step)
    totals = masses.sum(axis=0)
    log_mass = logp + np.log(totals * scale).sum(axis=1)
    log_mass[log_mass == np.inf] = np.nan
    if len(lost := np.flatnonzero(np.isnan(log_mass))):
        log_mass[lost[budget.logp(points[lost]) == -np.inf]] = -np.inf
    logs -= np.log(totals)
    return GroupsGiven(step, mode, scale, logs, log_grads, masses / totals, log_mass)


def _modes(grads: _Grad, start: Floats) -> tuple[Floats, Floats]:
    """Narrow a bracket of each derivative's root until it is about one sd wide."""
    low, high = np.full(start.shape, -np.inf), np.full(start.shape, np.inf)
    rise, fall = np.full(start.shape, np.nan), np.full(start.shape, np.nan)

    def narrow(values: Floats, wanted: Booleans) -> None:
        rows = np.flatnonzero(wanted.any(axis=1))
        grad = np.full(start.shape, np.nan)
        grad[rows] = grads(rows, np.where(wanted, values, start)[rows])
        inside = wanted & (values > low) & (values < high)
        # Where the derivative overflows, the mode lies back towards the start.
        up = np.where(np.isfinite(grad), grad > 0, values < start)
        for side, end, end_grad in ((inside & up, low, rise), (inside & ~up, high, fall)):
            end[side], end_grad[side] = values[side], grad[side]

    def secant() -> tuple[Floats, Floats]:
        variance = (high - low) / (rise - fall)
        return low + rise * variance, np.sqrt(variance)

    narrow(start, np.ones(start.shape, bool))
    alive = np.isfinite(np.fmax(rise, fall)).all(axis=1, keepdims=True)
    for reach in 4.0 ** np.arange(25):
        if not (unbounded := alive & np.isinf(high - low)).any():
            break
        narrow(np.where(np.isinf(low), high - reach, low + reach), unbounded)
    alive &= np.isfinite(high - low).all(axis=1, keepdims=True)
    for _ in range(40):
        if not (wide := alive & ~((high - low) * (rise - fall) <= 1)).any():
            return secant()
        root, sd = secant()
        for side in (-0.4, 0.4):
            narrow(root + side * sd, wide & (root + side * sd > low) & (root + side * sd < high))
        narrow((low + high) / 2, alive & ~((high - low) * (rise - fall) <= 1))
    root, sd = secant()
    return np.where((high - low) * (rise - fall) <= 1, root, np.nan), sd


def _narrowed(grads: _Grad, mode: Floats, scale: Floats) -> Floats:
    """The scale of the steeper side. The log of a Gamma(0.01) has a wall well within one sd."""
    rows, scale = np.flatnonzero(np.isfinite(mode + scale).all(axis=1)), scale.copy()
    for _ in range(20):
        sides = np.concatenate([mode[rows] - scale[rows], mode[rows] + scale[rows]])
        both = np.abs(grads(np.tile(rows, 2), sides)).reshape(2, *scale[rows].shape)
        steep = ~(both.max(axis=0) * scale[rows] < STEEPEST)
        scale[rows] /= 1 + steep
        if not len(rows := rows[steep.any(axis=1)]):
            break
    return scale


def _march(
    grads: _Grad, mode: Floats, scale: Floats, at_mode: Floats, step: float
) -> tuple[Floats, Floats, Floats]:
    """The log density of t and its derivative at the knots, and the panels' masses."""
    count = len(mode)
    centre, reach = np.concatenate([mode, mode]), np.concatenate([-scale, scale])
    level, grad = np.zeros(centre.shape), np.concatenate([at_mode, at_mode]) * reach
    level[~np.isfinite(centre + reach).all(axis=1)] = np.nan
    going = np.isfinite(level)
    levels, level_grads, masses = [level], [grad], []
    ahead = max(int(LOOK_AHEAD / step), 1)  # panels for which the derivatives are fetched at once
    for panel in range(int(FURTHEST / step)):
        if not panel % ahead:
            t = (step * (panel + np.arange(ahead)[:, None] + NODES))[..., None, None]
            rows = np.flatnonzero(going.any(axis=1))
            values = centre[rows] + 2 * np.sinh(t[:, 1:] / 2) * (reach * going)[rows]
            raw = grads(np.tile(rows % count, 3 * ahead), values.reshape(-1, mode.shape[1]))
            fetched = np.zeros((ahead, 4, *level.shape))
            fetched[:, 1:, rows] = raw.reshape(values.shape) * reach[rows]
            fetched = fetched * np.cosh(t / 2) + np.tanh(t / 2) / 2
        found = fetched[panel % ahead]
        found[0] = grad
        broken = going & ~np.isfinite(found).all(axis=0)
        if broken.any():  # as when a probability rounds to 1, in what is an exponential tail
            level = np.where(broken & ((level > -SAFE_DEPTH) | (grad >= 0)), np.nan, level)
            stretch, bend = np.cosh(t[panel % ahead] / 2), np.tanh(t[panel % ahead] / 2) / 2
            found = np.where(broken, (grad - bend[0]) * stretch / stretch[0] + bend, found)
        # Past its end a table falls steadily, which keeps its scores finite and in order.
        found = np.where(going, found, -3.0)
        rises = np.tensordot(step * PARTIAL, found, 1)
        # A cubic overshoots where the derivative explodes. The curve cannot outrun its derivative,
        # and where it falls it stays between its ends.
        rises = np.minimum(rises, 2 * step * np.maximum(found.max(axis=0), 0))
        lowest = np.where((found <= 0).all(axis=0), np.maximum(rises[3], -2 * DEPTH), -np.inf)
        rises = np.maximum(rises, lowest)
        masses.append(np.tensordot(step * PARTIAL[3], np.exp(level + rises), 1))
        level, grad = level + rises[3], found[3]
        levels.append(level)
        level_grads.append(grad)
        going &= (level > -DEPTH) & np.isfinite(level).all(axis=1, keepdims=True)
        if not going.any():
            break
    masses[-1][going] = np.nan

    def joined(outward: list[Floats], sign: float = 1.0, skip: int = 1) -> Floats:
        table = np.stack(outward)
        return np.concatenate([sign * table[skip:][::-1, :count], table[:, count:]])

    return joined(levels), joined(level_grads, -1.0), joined(masses, skip=0)


def _at(table: Floats, knots: Indices) -> Floats:
    """`table[knots[p, d, s], p, s]`."""
    _, count, scalars = table.shape
    cells = np.arange(count * scalars).reshape(count, 1, scalars)
    return np.asarray(table.take(knots * (count * scalars) + cells))


def _hermite(
    share: Floats, low: Floats | float, high: Floats | float, first: Floats, last: Floats
) -> Floats:
    rise = high - low
    bend = (1 - share) * (first - rise) - share * (last - rise)
    return np.asarray(low + share * (rise + (1 - share) * bend))
