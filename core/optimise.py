"""Climbing a flat density to its peak, in whatever units the model has.

An optimiser's own "success" only says that it stopped. Here the gradient g and the curvature H
decide: the peak is about √(gᵀH⁻¹g) standard deviations away. Each measurement of H also gives the
axes in which the next is made, so scales that differ by many powers of ten are found in turn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import optimize

from bayestwin.arrays import Floats
from bayestwin.model import Model

type _Evaluate = Callable[[Floats], tuple[Any, Floats]]

EPSILON = np.finfo(float).eps
MARGIN = 8  # one measurement of rounding noise can be several times below its usual size
MAX_ROUNDS = 40
MAX_STEPS = 60  # a mode on a boundary is approached by a factor of e a step
DIFFERENCE = 0.01  # of an axis; the curvature needs only a few digits
LEAST_CURVATURE = 1e-8  # as a share of the largest: what one measurement can be trusted to show
_LAPLACE: "WeakKeyDictionary[Model, Quadratic | None]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The quadratic that fits the log density at `point`.

    Attributes:
        axes: each column is one standard deviation long, and they are uncorrelated.
        slopes: the gradient along each axis.
        is_hill: it curves down in every direction, by about as much as was expected.
    """

    point: Floats
    height: float
    axes: Floats
    slopes: Floats
    is_hill: bool

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.slopes))

    @property
    def radius(self) -> float:
        """A bound on the distance to the true peak, in standard deviations."""
        # Nearer than this, the fall from the peak is lost in the rounding of the log density.
        plateau = np.sqrt(2 * EPSILON * max(1.0, abs(self.height)))
        return float(plateau + MARGIN * self.distance) if self.is_hill else np.inf


def climb(density: Model, *, jacobian: bool, seed: int = 0) -> Quadratic | None:
    """Where the climb ends, or None if the density is not finite near the model's initial point.

    The start is scattered by `seed`, since the initial point itself may be a saddle.
    """
    evaluate = partial(density.logp_and_grad, jacobian=jacobian)
    fit = partial(_fit, evaluate, density.transformed)
    starts = density.start + np.random.default_rng(seed).uniform(-1, 1, (10, density.dim))
    with np.errstate(all="ignore"):
        here = next(filter(None, (fit(start, np.eye(density.dim)) for start in starts)), None)
        for _ in range(MAX_ROUNDS):
            if here is None or (here.is_hill and here.distance < 1):
                break
            if (there := fit(_ascend(evaluate, here), here.axes)) is None:
                break
            here = there
        return _polish(fit, here) if here is not None and here.is_hill else here


def laplace(density: Model) -> Quadratic | None:
    """The normal approximation to the density that a sampler sees, or None if it has no peak."""
    if density not in _LAPLACE:
        peak = climb(density, jacobian=True)
        _LAPLACE[density] = (
            peak if peak is not None and peak.is_hill and peak.distance < 1 else None
        )
    return _LAPLACE[density]


def _fit(evaluate: _Evaluate, transformed: Any, point: Floats, axes: Floats) -> Quadratic | None:
    height, gradient = evaluate(point)
    if not np.isfinite(height) or not np.isfinite(gradient).all():
        return None
    # Towards a boundary an axis grows without limit, while the transform bends on a scale of 1.
    lengths = DIFFERENCE / np.abs(axes[transformed]).max(axis=0, initial=1.0)
    for shrink in (1, 1e-3, 1e-6):
        steps = (point + (shrink * lengths * axes).T) - point  # as rounding leaves them
        bends = np.array([evaluate(point - step)[1] - evaluate(point + step)[1] for step in steps])
        curvature = bends @ axes / (2 * shrink * lengths[:, None])
        if np.isfinite(curvature).all():
            break
    else:
        return None
    sizes = np.sqrt(np.abs(np.diag(curvature)))
    sizes = np.where(sizes > 0, sizes, 1.0)
    strengths, turn = np.linalg.eigh((curvature + curvature.T) / 2 / np.outer(sizes, sizes))
    is_hill = strengths[0] > 0.1 and bool(np.all((sizes > 0.1) & (sizes < 10)))
    # Where it curves up, the size of the curvature is still the scale on which to move.
    floor = LEAST_CURVATURE * max(strengths[-1], 1.0)
    axes = (axes / sizes) @ turn / np.sqrt(np.maximum(np.abs(strengths), floor))
    return Quadratic(point, height, axes, gradient @ axes, is_hill)


def _ascend(evaluate: _Evaluate, here: Quadratic) -> Floats:
    """Newton's step at its best length, and then L-BFGS along the same axes."""

    def cost(offset: Floats) -> tuple[float, Floats]:
        height, gradient = evaluate(here.point + here.axes @ offset)
        usable = np.isfinite(height) and np.isfinite(gradient).all()
        return (here.height - height, -gradient @ here.axes) if usable else (np.inf, 0 * offset)

    if not here.distance > 1:
        return np.asarray(here.point + here.axes @ here.slopes * (cost(here.slopes)[0] < 0))
    trials = (here.slopes * 2.0**power for power in range(-20, 6))
    best = min([0 * here.slopes, *trials], key=lambda offset: cost(offset)[0])
    options = {"maxiter": 50, "ftol": 0, "gtol": 0.01}
    found = optimize.minimize(cost, best, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(here.point + here.axes @ (found.x if found.fun <= cost(best)[0] else best))


def _polish(fit: Callable[[Floats, Floats], Quadratic | None], peak: Quadratic) -> Quadratic:
    """Newton's method, for as long as some part of a step brings the peak nearer."""
    for _ in range(MAX_STEPS):
        if peak.distance**2 < EPSILON:
            break
        step = peak.axes @ peak.slopes
        # Close to the peak a full step fails only through rounding, which halving cannot cure.
        halvings = range(12 if peak.distance > 1e-3 else 1)
        trials = filter(None, (fit(peak.point + step / 2**each, peak.axes) for each in halvings))
        nearer = next((trial for trial in trials if trial.radius < peak.radius), None)
        if nearer is None:
            break
        peak = nearer
    return peak
