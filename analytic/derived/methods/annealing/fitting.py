"""Fit a transport map to points and their gradients.

The measure of fit is the Fisher divergence, E|∇ log p(z) + z|². For a normal density its minimum is
exact from any points at all, so the map can be right long before the chains are.
"""

from dataclasses import dataclass, replace
from itertools import dropwhile

import numpy as np
from scipy import special

from bayestwin.analytic.derived.methods.annealing import scales
from bayestwin.analytic.derived.methods.annealing.transport import (
    Affine,
    Bend,
    Density,
    Layer,
    Points,
    Shrinkage,
    Tails,
    Transport,
    before,
    pulled_back,
)
from bayestwin.arrays import Booleans, Floats, Indices

LARGE = 1000  # entries, beyond which only the first layers of scales repay their fitting
MOST_NUMBERS, LEAST_POINTS = 400_000, 400  # in the sample from which scales are found
WORTH_IT = 0.98  # a layer costs time, so it must bring the divergence down to this share
FEWEST_POINTS = 16
MOST_BENDS = 3
BEND_WIDTH = 2.0  # sds, within which a ridge curves
LEAST_BEND = 0.05  # the variance that it must explain, in whitened units
MOST_AXES = 256
LEAST_STRETCH = 0.04  # the log of an axis's factor, below which it is left alone
RIDGE = 1e-9  # added to each variance, where they are about 1
TAIL_SCORES = np.linspace(-2.5, 2.5, 21)
DEFENSIVE = 1.3
LEAST_WEIGHT = 0.06  # of a tail that is told from a normal's


def divergence(points: Points) -> float:
    """From N(0, I), as a mean length: a mean square would be all a matter of the worst point."""
    return float(np.linalg.norm(points.grad + points.x, axis=1).mean())


def fitted(
    density: Density,
    sample: Points,
    earlier: Transport,
    rng: np.random.Generator,
    chains: Indices | None = None,
) -> Transport:
    """The best of new layers of scales, the `earlier` ones and none, each with its affine layer.

    Given each point's number among `chains`, it fits the shape that they have, each about its own
    mean. That serves chains in different modes.
    """
    if len(sample) < FEWEST_POINTS:
        return earlier
    try:
        return _fitted(density, sample, earlier, rng, chains)
    except np.linalg.LinAlgError:  # chains that are far out may overflow any sum
        return earlier


def _fitted(
    density: Density,
    sample: Points,
    earlier: Transport,
    rng: np.random.Generator,
    chains: Indices | None,
) -> Transport:
    best = _Fit.of((), sample, chains)
    families = None
    dim = sample.x.shape[1]
    some = rng.permutation(len(sample))[: max(MOST_NUMBERS // dim, LEAST_POINTS)]
    for _ in range(2 if dim <= LARGE else 1):
        inner = pulled_back(density, Transport(best.layers))
        more, families = scales.layers(inner, best.inner[some], families, rng)
        if not more:
            break
        best = min(best, best.then(more), key=_merit)
    affine = next(at for at, each in enumerate(earlier.layers) if isinstance(each, Affine))
    if kept := tuple(dropwhile(lambda each: isinstance(each, Bend), earlier.layers[affine + 1 :])):
        best = min(best, _Fit.of(kept, sample, chains), key=_merit)
    for _ in range(MOST_BENDS if chains is None and dim <= LARGE else 0):
        if not (bend := _bend(best)) or _merit(bent := best.then(bend)) >= _merit(best):
            break
        best = bent
    if not np.isfinite(best.left):
        return earlier
    is_scale = np.zeros(dim, bool)
    for layer in best.layers:
        if isinstance(layer, Shrinkage):
            is_scale[layer.parents] = True
    tails = _tails(before(best.affine, best.inner), is_scale) if chains is None else ()
    return Transport((*tails, best.affine, *best.layers))


@dataclass(frozen=True, eq=False)
class _Fit:
    """Some `layers`, the sample before them, its best affine layer, and the divergence left."""

    layers: tuple[Layer, ...]
    inner: Points
    affine: Affine
    left: float
    chains: Indices | None

    @classmethod
    def of(cls, layers: tuple[Layer, ...], sample: Points, chains: Indices | None) -> "_Fit":
        inner = before(Transport(layers), sample)
        if not inner.finite.all():
            return cls(layers, inner, Affine.diagonal(inner.x[0], inner.x[0]), np.inf, chains)
        return cls(layers, inner, *_affine(inner, chains), chains)

    def then(self, more: tuple[Layer, ...]) -> "_Fit":
        return replace(_Fit.of(more, self.inner, self.chains), layers=(*more, *self.layers))


def _merit(fit: _Fit) -> float:
    return float(fit.left / WORTH_IT ** len(fit.layers))


def _bend(fit: _Fit) -> tuple[Layer, ...]:
    """In the entry whose square explains most of the whitened points, if that is beyond chance."""
    x, z = (each - each.mean(axis=0) for each in (fit.inner.x, fit.affine.inverse(fit.inner.x)))
    scale = BEND_WIDTH * x.std(axis=0)
    t = x / scale
    even = np.sqrt(1 + t**2)
    even -= even.mean(axis=0) + t * np.mean(even * t, axis=0) * BEND_WIDTH**2
    gains = np.sum((z.T @ even / len(z)) ** 2, axis=0) / even.var(axis=0)
    entry = int(np.argmax(np.nan_to_num(gains)))
    if not gains[entry] > LEAST_BEND + 4 * x.shape[1] / len(x):
        return ()
    bend = Bend(entry, fit.inner.x[:, entry].mean(), scale[entry], np.empty(0))
    terms = np.column_stack([bend.terms(fit.inner.x)[0], t[:, entry], np.ones(len(x))])
    shapes = np.linalg.lstsq(terms, x)[0][:2]
    shapes[:, entry] = 0
    return (replace(bend, shapes=shapes),)


def _affine(sample: Points, chains: Indices | None) -> tuple[Affine, float]:
    """The best one, and the divergence that it leaves."""
    x, grad = (_centred(each, chains) for each in (sample.x, sample.grad))
    scale = np.sqrt((x.std(axis=0) + 1e-300) / (grad.std(axis=0) + 1e-300))
    scale = np.minimum(scale, 100 * sample.x.std(axis=0))  # where the density is a plane
    x, grad = x / scale, grad * scale
    space = _misfit_space(x + grad)
    spread, stiffness = (
        each.T @ each / len(x) + RIDGE * np.eye(space.shape[1])
        for each in (x @ space, grad @ space)
    )
    # The covariance is the geometric mean of that of x and the inverse of that of the gradient.
    root, inverse_root = _power(stiffness, 0.5), _power(stiffness, -0.5)
    variances, vectors = np.linalg.eigh(
        inverse_root @ _power(root @ spread @ root, 0.5) @ inverse_root
    )
    factors = np.sqrt(np.maximum(variances, RIDGE))
    kept = np.abs(np.log(factors)) > LEAST_STRETCH
    shape = Affine(0 * scale, 0 * scale + 1, space @ vectors[:, kept], factors[kept])
    left = divergence(before(shape, Points(x, sample.logp, grad)))
    # The gradient's mean is 0 too, and what it has by chance tells how far off that of x is.
    pull = sample.grad.mean(axis=0) * scale if chains is None else 0 * scale
    shift = scale * shape.forward(shape.forward(pull[None])[0])[0][0]
    return Affine(
        sample.x.mean(axis=0) + shift * (left**2 < len(scale) / 4), scale, shape.axes, shape.factors
    ), left


def _centred(rows: Floats, chains: Indices | None) -> Floats:
    if chains is None:
        return np.asarray(rows - rows.mean(axis=0))
    members = chains == np.unique(chains)[:, None]
    return np.asarray(rows - members.T @ (members @ rows / members.sum(axis=1, keepdims=True)))


def _misfit_space(misfits: Floats) -> Floats:
    """Orthonormal columns: all the space if that is small, or else where the misfit stands out."""
    count, dim = misfits.shape
    if dim <= min(count // 6, MOST_AXES):
        return np.eye(dim)
    wide = count < dim
    squares, vectors = np.linalg.eigh(misfits @ misfits.T if wide else misfits.T @ misfits)
    # Noise alone reaches the upper edge of the Marchenko-Pastur law.
    noise = np.median(misfits.var(axis=0)) * (np.sqrt(count) + np.sqrt(dim)) ** 2
    rank = min(np.sum(squares > min(noise, count)), count // 6, MOST_AXES)
    top = vectors[:, len(squares) - rank :]
    return np.asarray(np.linalg.qr(misfits.T @ top)[0] if wide else top)


def _power(matrix: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, RIDGE**2) ** power @ vectors.T)


def _tails(sample: Points, is_scale: Booleans) -> tuple[Layer, ...]:
    """By least squares on the quantiles, for the entries that have a tail heavier than a normal's.

    A scale always gets them, and a little heavier. Chains under a normal's tail hardly enter a
    funnel's neck, so they would never show that more is needed.

    A slight skew is lost in their noise, but may add up over many entries. The gradient shows it.
    """
    z = sample.x
    quantiles, t = np.quantile(z, special.ndtr(TAIL_SCORES), axis=0), TAIL_SCORES
    terms = np.column_stack([t**0, t, t**2, t * np.sqrt(1 + t**2)])
    _, linear, skew, weight = np.linalg.lstsq(terms, quantiles)[0]
    linear = np.maximum(linear, (linear + weight) / 3)
    right, left = (np.clip((weight + side * skew) / linear, 0, 2) for side in (1, -1))
    noise = (3 + np.log(z.shape[1])) / np.sqrt(len(z))
    heavy = is_scale | (np.maximum(right, left) > max(LEAST_WEIGHT, noise))
    right, left = (each * np.where(is_scale, DEFENSIVE, 1) for each in (right, left))
    slight = np.mean((sample.grad + z) * (z**2 - 1), axis=0) / 3 * ~heavy
    slight *= np.abs(slight) > LEAST_WEIGHT / 3
    slight *= np.sum(slight**2) * 3 / 4 > 1  # the nats that it would save
    right, left = (
        np.where(heavy, own, np.clip(side * slight, 0, 0.5))
        for own, side in ((right, 1), (left, -1))
    )
    if not len(entries := np.flatnonzero(right + left)):
        return ()
    skew, weight = ((right + side * left)[entries] / 2 for side in (-1, 1))
    bent, own = terms[:, 1:] @ [1 + 0 * skew, skew, weight], quantiles[:, entries]
    # Where the quantiles were not used, the mean and the sd stay as they were.
    probs = np.where(heavy[entries], 1 / len(t), special.softmax(-(t**2) / 2)[:, None])
    own = np.where(heavy[entries], own, t[:, None])
    means = [np.sum(probs * each, axis=0) for each in (own, bent)]
    sds = [
        np.sum(probs * (each - mean) ** 2, axis=0) ** 0.5
        for each, mean in zip((own, bent), means, strict=True)
    ]
    scale = sds[0] / sds[1]
    return (Tails(entries, means[0] - scale * means[1], scale, skew, weight),)
