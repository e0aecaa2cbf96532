"""Points in and around a posterior's bulk, from a normal approximation that needs no mode.

A hierarchical model often has no mode: its density rises without end down a funnel. So the normal
distribution is fitted variationally, with the ELBO taken over a few fixed offsets. That is an
ordinary function for L-BFGS to climb. Between climbs the axes are turned to suit the curvature.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special
from scipy.stats import qmc

from bayestwin.analytic.derived.space import Unbounded
from bayestwin.arrays import Floats, Values
from bayestwin.errors import NoAnswerError
from bayestwin.layout import MismatchError
from bayestwin.model import Model

MOST_POINTS = 1024
MOST_NUMBERS = 500_000  # over all the points
MOST_CORRELATED = 128  # with more entries than this, only their sds are fitted
MOST_WORK = 40_000  # numbers computed, over the pairs of opposite offsets; there are at least 2
ROUNDS = 40
STEPS = 15  # of L-BFGS, in each round
LEAST_GAIN = 0.5  # nats; or 1 for each hundred entries: a round that gains less is the last
ARRIVED = 10  # times that, once the rounds have run out: a gain so small is within the bulk
MOST_RESCALING = 30.0  # of an axis, in one round


@dataclass(frozen=True, eq=False)
class Bulk:
    """Points of one model.

    Attributes:
        log_weights: given a count, what turns so many of the points into posterior draws.
        arrived: false if the search was still climbing when it ended.
    """

    points: Floats
    log_weights: Callable[[int], Floats] = np.zeros
    arrived: bool = True


def of(given: Model) -> Bulk:
    """Raises MismatchError if no point is found at which the model has a density."""
    rng, by_differences = np.random.default_rng(0), not _has_gradient(given)
    model = Unbounded(_ValuesOnly(given) if by_differences else given)
    fit = _Fit(given, model, _feasible(model, rng), by_differences, rng)
    arrived = not len(fit.entries) or fit.run()
    count = int(np.clip(MOST_NUMBERS // model.dim, 16, MOST_POINTS))
    normals = rng.standard_normal((count, len(fit.entries)))
    if 0 < len(fit.entries) <= MOST_CORRELATED:  # evenly spread, they give steadier estimates
        sobol = qmc.Sobol(len(fit.entries), seed=0).random(MOST_POINTS)[:count]
        normals = special.ndtri(sobol + 2.0**-31)
    points = fit.at(normals)
    if model.discrete.any():
        points = _with_other_states(model, points, rng)

    def log_weights(first: int) -> Floats:
        if model.discrete.any():  # the states were not drawn from any law that is known here
            return np.full(first, np.nan)
        return np.asarray(model.logp(points[:first]) + np.sum(normals[:first] ** 2, axis=1) / 2)

    return Bulk(model.closed(points), log_weights, arrived)


class _ValuesOnly(Model):
    """For a model that raises when it is asked for a gradient."""

    def __init__(self, inside: Model) -> None:
        self._inside, self.layout, self.slices = inside, inside.layout, inside.slices
        self.start, self.bounds, self.discrete = inside.start, inside.bounds, inside.discrete

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        return self._inside.logp(rows, jacobian), np.zeros(rows.shape)

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        return self._inside.constrain(rows, names)

    def unconstrain(self, values: Values) -> Floats:
        return self._inside.unconstrain(values)

    def prior_points(self, count: int, rng: np.random.Generator) -> Floats:
        return self._inside.prior_points(count, rng)


class _Fit:
    """`axes` has a column for each axis, or is just their lengths if they are not turned."""

    def __init__(
        self,
        given: Model,
        model: Model,
        start: Floats,
        by_differences: bool,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.centre = model, start
        self.entries = np.flatnonzero(~model.discrete)
        size = len(self.entries)
        self.axes = np.eye(size) if size <= MOST_CORRELATED else np.ones(size)
        self._has_gradient = not by_differences and np.isfinite(model.logp_and_grad(start)[1]).all()
        cheap = self._has_gradient and not given.has_solver
        room = int(MOST_WORK / (given.work + 200)) if cheap else 0
        if max(size, 2) <= room / 2:  # these have the exact covariance
            half = linalg.hadamard(2 ** max(size - 1, 1).bit_length())[:, :size]
        else:
            half = rng.choice([-1.0, 1.0], (int(np.clip(room, 2, 16)), size))
        self._offsets = np.vstack([half, -half])
        self._probes = np.eye(size) if self.axes.ndim == 2 else rng.choice([-1.0, 1.0], (8, size))

    def at(self, offsets: Floats) -> Floats:
        points = np.tile(self.centre, (*offsets.shape[:-1], 1))
        moves = offsets @ self.axes.T if self.axes.ndim == 2 else offsets * self.axes
        points[..., self.entries] += moves
        return points

    def run(self) -> bool:
        """Whether it came to rest."""
        enough, gain = max(LEAST_GAIN, len(self.entries) / 100), np.inf
        for _ in range(16):
            if np.isfinite(elbo := self._elbo()):
                break
            self.axes /= 4
        for _ in range(ROUNDS):
            before, axes = elbo, self.axes
            self.axes = self._suited_axes()
            if not self._elbo() > before:
                self.axes = axes
            elbo = self._climb()
            if not (gain := elbo - before) > enough:
                break
        return bool(gain < ARRIVED * enough)

    @property
    def _entropy(self) -> float:
        axes = self.axes
        return float(np.linalg.slogdet(axes)[1] if axes.ndim == 2 else np.log(axes).sum())

    def _elbo(self) -> float:
        logp, grad = self._logp_and_grad(self._offsets)
        return float(logp.mean() + self._entropy) if np.isfinite(grad).all() else -np.inf

    def _logp_and_grad(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The gradient is along the axes, and NaN where there is no density."""
        if self._has_gradient:
            logp, grad = self.model.logp_and_grad(self.at(offsets))
            grad = grad[:, self.entries]
            grad = grad @ self.axes if self.axes.ndim == 2 else grad * self.axes
        else:
            step = 0.01  # of an sd: long enough to stand clear of a solver's noise
            moves = step * np.eye(len(self.entries) + 1, len(self.entries), -1)
            around = self.model.logp(self.at(offsets[:, None] + moves))
            logp, grad = around[:, 0], (around[:, 1:] - around[:, :1]) / step
        return logp, np.where(np.isfinite(logp)[:, None], grad, np.nan)

    def _climb(self) -> float:
        """Move the centre and stretch the axes, and give the ELBO that is reached."""
        size, seen = len(self.entries), list[tuple[float, Floats]]()

        def cost(moves: Floats) -> tuple[float, Floats]:
            shift, log_stretch = np.split(moves, 2)
            offsets = self._offsets * np.exp(log_stretch)
            logp, grad = self._logp_and_grad(shift + offsets)
            if not np.isfinite(grad).all():  # L-BFGS-B backs off only from a finite value
                return (seen[0][0] + abs(seen[0][0]) + 1 if seen else 0.0), 0 * moves
            seen.append((-logp.mean() - log_stretch.sum(), moves.copy()))
            return seen[-1][0], -np.append(grad.mean(axis=0), (grad * offsets).mean(axis=0) + 1)

        limits = np.repeat([np.inf, np.log(MOST_RESCALING)], size)
        options = {"maxiter": STEPS, "maxfun": 2 * STEPS, "ftol": 0, "gtol": 0.1}
        bounds = optimize.Bounds(-limits, limits)
        optimize.minimize(
            cost, np.zeros(2 * size), jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        if not seen:
            return -np.inf
        least, moves = min(seen, key=lambda each: each[0])
        elbo = self._entropy - least
        self.centre, self.axes = self.at(moves[:size]), self.axes * np.exp(moves[size:])
        return elbo

    def _suited_axes(self) -> Floats:
        """Those along which the gradient would change by 1, to judge by the present ones."""
        grad = self._logp_and_grad(np.vstack([self._probes, -self._probes]))[1]
        bends = np.subtract(*np.split(grad, 2)) / 2
        if not np.isfinite(bends).all():
            return self.axes
        if self.axes.ndim == 1:
            return self.axes * _factors(np.sqrt(np.mean(bends**2, axis=0)))
        _, curvatures, turn = np.linalg.svd(bends)
        return np.asarray(self.axes @ turn.T * _factors(curvatures) @ turn)


def _factors(curvatures: Floats) -> Floats:
    return np.asarray(np.clip(curvatures**-0.5, 1 / MOST_RESCALING, MOST_RESCALING))


def _has_gradient(model: Model) -> bool:
    try:
        model.logp_and_grad(model.start)
    except (NoAnswerError, NotImplementedError):
        return False
    return True


def _feasible(model: Model, rng: np.random.Generator) -> Floats:
    """A point with a density, near the start if there is one, but not on it: it may be a saddle."""

    def scattered(spread: float) -> Floats:
        return model.start + spread * ~model.discrete * rng.uniform(-1, 1, (8, model.dim))

    for spread in (0.1, 1e-4, None, 2.0, 20.0):
        points = model.prior_points(64, rng) if spread is None else scattered(spread)
        if len(points) and (finite := np.isfinite(model.logp(points))).any():
            return np.array(points[finite][0])
    raise MismatchError(
        "The log density is not finite at the initial point, nor anywhere else that was tried. "
        "Check the data and the priors."
    )


def _with_other_states(model: Model, points: Floats, rng: np.random.Generator) -> Floats:
    """Some discrete entries of each point are taken from the prior, or moved by one."""
    prior = model.prior_points(32, rng)
    others = points + rng.choice([-1, 1], points.shape)
    if len(prior):
        others[::2] = rng.choice(prior, len(others[::2]))
    share = model.discrete.sum() ** -rng.random((len(points), 1)) / 1.25
    moved = np.where(model.discrete & (rng.random(points.shape) < share), others, points)
    return np.where(np.isfinite(model.logp(moved))[:, None], moved, points)
