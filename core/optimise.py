"""The one optimiser: BFGS from many starts at once, finished by Newton's method.

An optimiser's own "success" only says that it stopped. Here the gradient g and the curvature H
decide: the mode is about √(gᵀH⁻¹g) standard deviations away. Each measurement of H also gives the
axes in which the next is made, so scales that differ by many powers of ten are found in turn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.model import Model

EPSILON = np.finfo(float).eps
MARGIN = 8  # one measurement of rounding noise can be several times below its usual size
LEAST_GAIN = 1e-5  # BFGS ends when it expects to gain less log density than this
LEAST_RADIUS = 1e-9  # or when only steps this short are trusted, as at a kink or a wall
MOST_REFITS = 40
MOST_NEWTON_STEPS = 60  # a mode on a boundary is approached by a factor of e a step
DIFFERENCE = 0.01  # of an axis; the curvature needs only a few digits
LEAST_CURVATURE = 1e-8  # as a share of the largest: what one measurement can be trusted to show
_LAPLACE: "WeakKeyDictionary[Model, Quadratic | None]" = WeakKeyDictionary()


def bfgs(
    evaluate: Callable[[Floats, Floats], tuple[Floats, Floats]],
    starts: Floats,
    axes: Floats,
    steps: int,
    arrived: Callable[[Floats, Floats], Booleans] | None = None,
) -> tuple[Floats, Floats, Booleans]:
    """Climb from every start at once, within a trust radius.

    SciPy's optimisers take one start at a time, and a density costs far less for many points.

    Args:
        evaluate: given points and their axes, the log density and its derivative along each axis.
        starts: shaped `(count, dim)`.
        axes: shaped `(count, dim, size)`: the directions in which each may move, about an sd long.
        steps: the most to take.
        arrived: given points and their log densities, which of them need go no further.

    Returns:
        Where each climb ended, the log density there, and whether it came to rest.
    """
    count, _, size = axes.shape
    points, radius, (logps, grad) = starts.copy(), np.ones(count), evaluate(starts, axes)
    rows = np.flatnonzero(np.isfinite(logps))
    inverse = np.tile(np.eye(size), (count, 1, 1))
    for _ in range(steps):
        moves = np.einsum("nij,nj->ni", inverse[rows], grad[rows])
        going = (np.sum(moves * grad[rows], axis=1) > LEAST_GAIN) & (radius[rows] > LEAST_RADIUS)
        if arrived is not None:
            going &= ~arrived(points[rows], logps[rows])
        rows, moves = rows[going], moves[going]
        if not len(rows):
            break
        whole = np.linalg.norm(moves, axis=1)
        lengths = np.minimum(whole, radius[rows])
        moves *= (lengths / whole)[:, None]
        trials = points[rows] + np.einsum("nij,nj->ni", axes[rows], moves)
        reached, fresh = evaluate(trials, axes[rows])
        better = (reached > logps[rows]) & np.isfinite(fresh).all(axis=1)
        radius[rows] = np.where(better, np.maximum(radius[rows], 3 * lengths), lengths / 5)
        won = rows[better]
        inverse[won] = _updated(inverse[won], moves[better], grad[won] - fresh[better])
        points[won], logps[won], grad[won] = trials[better], reached[better], fresh[better]
    return points, logps, np.isfinite(logps) & ~np.isin(np.arange(count), rows)


def _updated(inverse: Floats, moves: Floats, changes: Floats) -> Floats:
    """The BFGS update of the inverse curvature. Where the density curves up, longer steps."""
    curvature = np.sum(moves * changes, axis=1)[:, None, None]
    shear = np.eye(moves.shape[1]) - moves[:, :, None] * changes[:, None] / curvature
    fitted = shear @ inverse @ shear.mT + moves[:, :, None] * moves[:, None] / curvature
    return np.where(curvature > 0, fitted, 3 * inverse)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The quadratic that fits the log density at `point`.

    Attributes:
        axes: each column is one standard deviation long, and they are uncorrelated.
        grad: the gradient along each axis.
        concave: it curves down in every direction, by about as much as was expected.
    """

    point: Floats
    logp: float
    axes: Floats
    grad: Floats
    concave: bool

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.grad))

    @property
    def radius(self) -> float:
        """A bound on the distance to the true mode, in standard deviations."""
        # Nearer than this, the fall from the mode is lost in the rounding of the log density.
        plateau = np.sqrt(2 * EPSILON * max(1.0, abs(self.logp)))
        return float(plateau + MARGIN * self.distance) if self.concave else np.inf


def climb(model: Model, *, jacobian: bool, seed: int = 0) -> Quadratic | None:
    """`newton` from near the model's initial point, which itself may be a saddle."""
    starts = model.start + np.random.default_rng(seed).uniform(-1, 1, (10, model.dim))
    ends = (newton(model, start, np.eye(model.dim), jacobian=jacobian) for start in starts)
    return next(filter(None, ends), None)


def laplace(model: Model) -> Quadratic | None:
    """The normal approximation to the density that a sampler sees, or None if it has no mode."""
    if model not in _LAPLACE:
        end = climb(model, jacobian=True)
        _LAPLACE[model] = end if end is not None and end.concave and end.distance < 1 else None
    return _LAPLACE[model]


def newton(model: Model, start: Floats, axes: Floats, *, jacobian: bool) -> Quadratic | None:
    """Where the climb along `axes` ends, or None if the density is not finite about `start`."""
    fit = partial(_fit, model, jacobian)
    with np.errstate(all="ignore"):
        here = fit(start, axes)
        for _ in range(MOST_REFITS):
            if here is None or (here.concave and here.distance < 1):
                break
            if (there := fit(_ascended(model, jacobian, here), here.axes)) is None:
                break
            here = there
        return _polished(fit, here) if here is not None and here.concave else here


def _fit(model: Model, jacobian: bool, point: Floats, axes: Floats) -> Quadratic | None:
    logp, grad = model.logp_and_grad(point, jacobian)
    if not np.isfinite(logp) or not np.isfinite(grad).all():
        return None
    # Towards a boundary an axis grows without limit, while the transform bends on a scale of 1.
    lengths = DIFFERENCE / np.abs(axes[model.transformed]).max(axis=0, initial=1.0)
    for shrink in (1, 1e-3, 1e-6):
        steps = (point + (shrink * lengths * axes).T) - point  # as rounding leaves them
        behind, ahead = model.logp_and_grad(point + np.stack([-steps, steps]), jacobian)[1]
        curvature = (behind - ahead) @ axes / (2 * shrink * lengths[:, None])
        if np.isfinite(curvature).all():
            break
    else:
        return None
    sizes = np.sqrt(np.abs(np.diag(curvature)))
    sizes = np.where(sizes > 0, sizes, 1.0)
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2 / np.outer(sizes, sizes))
    concave = values[0] > 0.1 and bool(np.all((sizes > 0.1) & (sizes < 10)))
    # Where it curves up, the size of the curvature is still the scale on which to move.
    floor = LEAST_CURVATURE * max(values[-1], 1.0)
    axes = (axes / sizes) @ vectors / np.sqrt(np.maximum(np.abs(values), floor))
    return Quadratic(point, float(logp), axes, grad @ axes, concave)


def _ascended(model: Model, jacobian: bool, here: Quadratic) -> Floats:
    """Newton's step at its best length, and then BFGS along the same axes."""

    def evaluate(points: Floats, axes: Floats) -> tuple[Floats, Floats]:
        logp, grad = model.logp_and_grad(points, jacobian)
        usable = np.isfinite(logp) & np.isfinite(grad).all(axis=1)
        return np.where(usable, logp, -np.inf), grad @ here.axes

    far = here.distance > 1
    lengths = np.append(0, 2.0 ** np.arange(-20, 6) if far else 1)
    trials = here.point + lengths[:, None] * (here.axes @ here.grad)
    logp = evaluate(trials, here.axes)[0]
    # The shortest of the best: towards a boundary, a longer step only loses the gradient's digits.
    best = trials[[np.argmax(logp >= logp.max() - LEAST_GAIN * far)]]
    return np.asarray(bfgs(evaluate, best, here.axes[None], 50 * far)[0][0])


def _polished(fit: Callable[[Floats, Floats], Quadratic | None], here: Quadratic) -> Quadratic:
    """Newton's method, for as long as some part of a step brings the mode nearer."""
    for _ in range(MOST_NEWTON_STEPS):
        if here.distance**2 < EPSILON:
            break
        step = here.axes @ here.grad
        # Close to the mode a full step fails only through rounding, which halving cannot cure.
        halvings = range(12 if here.distance > 1e-3 else 1)
        trials = filter(None, (fit(here.point + step / 2**each, here.axes) for each in halvings))
        nearer = next((trial for trial in trials if trial.radius < here.radius), None)
        if nearer is None:
            break
        here = nearer
    return here
