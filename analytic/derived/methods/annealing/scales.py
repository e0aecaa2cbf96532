"""Find the entries that set the scale of others, and fit the layers that undo their funnels.

It goes by the curvature of the log density, which is measured at each point of a sample. Unlike the
sample's own spread, that is right even where the chains have hardly been.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayestwin.analytic.derived.methods.annealing import bases
from bayestwin.analytic.derived.methods.annealing.transport import (
    Density,
    Layer,
    Points,
    Shrinkage,
    before,
    pulled_back,
)
from bayestwin.arrays import Booleans, Floats, Indices

PROBES = 3
CHANCE = 6.0  # standard errors, if the points were independent, for a correlation to be believed
LEAST_EFFECT = 0.1  # the variance in log curvature, over all its children, that makes a parent
CHILD_EFFECT = 0.05  # an entry in which a parent causes this much is not a parent itself
MOST_PARENTS = 256
LOCAL = 0.6  # a parent with this share of its effect in one child is that child's own
FIT_STEPS = 8
DEPTHS = (3, 6, 6)  # nats down a funnel's neck, at which its place is measured
SOUNDINGS = 16


@dataclass(frozen=True, eq=False)
class Families:
    """`effects` is the variance that each parent explains in each entry's log curvature."""

    parents: Indices
    effects: Floats

    @property
    def local(self) -> Booleans:
        """Marks the parents that are the scale of just one entry, as in a horseshoe."""
        return np.asarray(self.effects.max(axis=1) > LOCAL * self.effects.sum(axis=1))

    @property
    def blocks(self) -> dict[int, Indices]:
        """For each other parent, its children that have no scale of their own."""
        shared = ~self.local[self.effects.argmax(axis=0)]
        pairs = zip(self.parents[~self.local], self.effects[~self.local], strict=True)
        found = {int(at): np.flatnonzero((each > each.max() / 1000) & shared) for at, each in pairs}
        return {parent: block for parent, block in found.items() if len(block) > 1}


def families(density: Density, sample: Points, rng: np.random.Generator) -> Families:
    every = np.arange(sample.x.shape[1])
    return Families(*_parents(sample.x, _log_curvatures(density, sample, every, rng)))


def layers(
    density: Density, sample: Points, earlier: Families | None, rng: np.random.Generator
) -> tuple[tuple[Layer, ...], Families]:
    """In the order of a `Transport`, and the families that were found.

    The first layers follow each entry's spread given all the others. What they leave, for a second
    call with those `earlier` families, is the scales' own scales and the spread of whole blocks.
    """
    dim = sample.x.shape[1]
    found = families(density, sample, rng)
    allowed = np.zeros((dim, dim), bool)  # which entries may scale which
    if len(found.parents):
        allowed[found.parents] = found.effects > 0
        # A shared scale may show in a child only once the child's own is allowed for.
        allowed[found.parents[~found.local]] = found.effects.any(axis=0)
    turned = None
    if earlier is not None:
        taken = allowed.any(axis=0) | allowed.any(axis=1)
        taken[earlier.parents] = True
        turned = bases.of_blocks(density, sample, earlier.blocks, taken)
    elif len(found.parents):
        turned = bases.within_blocks(density, sample, found.blocks)
    if turned is not None:
        density, sample = pulled_back(density, turned.basis), before(turned.basis, sample)
        allowed[np.ix_(turned.parents, turned.scaled)] = True
        allowed[:, turned.parents] = False
    parents, children = np.flatnonzero(allowed.any(axis=1)), np.flatnonzero(allowed.any(axis=0))
    if not len(children):
        return (), found
    logs = _log_curvatures(density, sample, children, rng)
    shrinkage = _shrinkage(
        sample, logs, parents, children, allowed[np.ix_(parents, children)], earlier is not None
    )
    shrinkage = _anchored(shrinkage, density, sample.x, rng)
    return ((shrinkage,) if turned is None else (shrinkage, turned.basis)), found


def _log_curvatures(
    density: Density, sample: Points, entries: Indices, rng: np.random.Generator
) -> Floats:
    """About the log of the Hessian's diagonal, at each point, from a few random differences.

    Each moves all the entries, by steps that the differences before it have made more even.
    """
    usual = bases.widths(sample)[entries] ** -2
    curvature, squares = np.tile(usual, (len(sample), 1)), np.zeros((len(sample), len(entries)))
    for turn in range(-2, PROBES):
        sizes, moved = bases.NUDGE / np.sqrt(curvature), sample.x.copy()
        moved[:, entries] += sizes * rng.choice([-1, 1], sizes.shape)
        found = np.nan_to_num(
            (sample.grad - density(moved)[1])[:, entries] / sizes, posinf=0, neginf=0
        )
        if turn >= 0:
            squares += found**2 / PROBES
        else:
            curvature = np.sqrt(found**2 + (curvature / 5) ** 2)
    return np.asarray(np.log(squares + (1e-6 * usual) ** 2) / 2)


def _parents(x: Floats, logs: Floats) -> tuple[Indices, Floats]:
    """By forward selection. With them comes the variance that each explains in each of `logs`."""
    x, logs = (x - x.mean(axis=0)) / x.std(axis=0), logs - logs.mean(axis=0)
    x, dim = np.nan_to_num(x), x.shape[1]
    covariances, noise = x.T @ logs / len(x), logs.var(axis=0)
    free, open_ = np.ones(dim, bool), np.ones(dim, bool)  # to be a parent, and to be a child
    parents, effects, variances = [], [], x.var(axis=0)
    for _ in range(min(MOST_PARENTS, len(x) // 4)):
        gains = covariances**2 / np.maximum(variances, 0.02)[:, None]
        gains *= (gains > CHANCE**2 * noise / len(x)) & open_
        np.fill_diagonal(gains, 0)
        best = int(np.argmax(totals := gains.sum(axis=1) * free))
        if totals[best] < LEAST_EFFECT:
            break
        parents.append(best)
        effects.append(gains[best])
        free &= gains[best] < CHILD_EFFECT
        free[best] = open_[best] = False
        shares = x.T @ x[:, best] / len(x) / variances[best]
        noise = np.maximum(noise - covariances[best] ** 2 / variances[best], 0)
        covariances = covariances - np.outer(shares, covariances[best])
        x = x - np.outer(x[:, best], shares)
        variances = x.var(axis=0)
    found = np.reshape(effects, (len(parents), dim)) * open_
    kept = found.sum(axis=1) >= LEAST_EFFECT
    return np.array(parents, np.intp)[kept], found[kept]


def _shrinkage(
    sample: Points,
    logs: Floats,
    parents: Indices,
    children: Indices,
    mask: Booleans,
    either_way: bool,
) -> Shrinkage:
    centre = sample.x[:, parents].mean(axis=0)
    offsets = sample.x[:, parents] - centre
    slopes = _regression(offsets, logs - logs.mean(axis=0), mask)
    largest = np.abs(slopes).max(axis=0) + 1e-300
    index = offsets @ (slopes / largest)
    offset, rate, gaps = _knees(index, logs, largest)
    power = np.full(len(children), 0.5)
    if either_way:
        other = _knees(-index, -logs, largest)
        better = other[2].var(axis=0) < gaps.var(axis=0)
        offset, rate = np.where(better, other[0], offset), np.where(better, -other[1], rate)
        gaps, power = np.where(better, -other[2], gaps), np.where(better, -0.5, power)
    slopes *= rate / largest
    offset -= centre @ slopes
    r = np.exp(offset + sample.x[:, parents] @ slopes)
    shrunk, precision = 1 / (1 + r * r), np.exp(logs - gaps)
    # A Newton step takes out of each point the noise that has nothing to do with its parents.
    means = sample.x[:, children] + sample.grad[:, children] / precision
    terms = np.stack([shrunk, shrunk * r], axis=-1)
    weights = precision / precision.sum(axis=0)
    usual, mean = np.einsum("ni,nij->ij", weights, terms), np.sum(weights * means, axis=0)
    terms -= usual
    weighted = (terms * weights[..., None]).transpose(1, 2, 0)
    normal = weighted @ terms.transpose(1, 0, 2)
    # The two terms are nearly one where r varies little, and must not then cancel wildly.
    normal += np.eye(2) * (1e-3 * np.diagonal(normal, 0, 1, 2)[..., None] + 1e-30)
    level, peak = np.linalg.solve(normal, weighted @ (means - mean).T[..., None])[..., 0].T
    limit = mean - usual[:, 0] * level - usual[:, 1] * peak
    return Shrinkage(parents, children, slopes, offset, power, limit, level, peak)


def _anchored(layer: Shrinkage, density: Density, x: Floats, rng: np.random.Generator) -> Shrinkage:
    """With the place of the neck found by secants, far below the sample.

    Any error in it is a wall, where the neck has become as narrow as that error. No chain passes
    it, so no later fit would mend it. A change that the sample itself would notice is not made.
    """
    z, children, found = layer.inverse(x), layer.children, layer
    sds = z[:, children].std(axis=0)
    unnoticed = sds * np.quantile(layer.widths(x), 0.02, axis=0) / 2
    narrowing = layer.slopes * (layer.power > 0)
    down = np.sign(narrowing.sum(axis=1)) / np.maximum(np.abs(narrowing).max(axis=1), 0.5)
    for depth in DEPTHS:
        deep = z[rng.integers(len(z), size=SOUNDINGS)]
        deep[:, layer.parents] += depth * down
        deep[:, children] = sds * rng.choice([-1, 1], (SOUNDINGS, len(children)))
        one = found.forward(deep)[0]
        deep[:, children] *= -1
        other = found.forward(deep)[0]
        here, there = (density(each)[1][:, children] for each in (one, other))
        step = np.median((here + there) / (there - here) * (one - other)[:, children] / 2, axis=0)
        step = np.where(np.abs(found.limit + step - layer.limit) < unnoticed, step, 0)
        step *= np.median(layer.widths(deep), axis=0) * sds < unnoticed
        found = replace(found, limit=found.limit + step, level=found.level - step)
    return found


def _regression(x: Floats, y: Floats, mask: Booleans) -> Floats:
    """Each column of `y` on those of `x` that `mask` allows it and that then prove to matter."""
    slopes, gram, products = np.zeros(mask.shape), x.T @ x, x.T @ y
    noise = np.sum(y**2, axis=0)
    for _ in range(2):
        slopes[:] = 0
        kinds, kind = np.unique(mask, axis=1, return_inverse=True)
        for number, used in enumerate(kinds.T):
            cells = np.ix_(used, kind == number)
            slopes[cells] = np.linalg.lstsq(gram[np.ix_(used, used)], products[cells])[0]
        effects = slopes**2 * np.diag(gram)[:, None]
        left = noise - np.sum(slopes * products, axis=0)
        mask = mask & (effects > (CHANCE / 2) ** 2 * left / len(x))
    return slopes


def _knees(index: Floats, logs: Floats, slope: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit logs = c + log(1 + r²), with log r = offset + rate × index, by Gauss-Newton.

    `slope` is that of a straight line. Where the data cannot tell, the rate is 1, as for a log sd.
    The result is the offset, the rate and the residuals.
    """
    usual = np.maximum(slope / 1.9, 1)
    rate, offset = usual.copy(), special.logit(np.maximum(slope / 2 / usual, 1e-6)) / 2
    for _ in range(FIT_STEPS):
        twice = 2 * (offset + rate * index)
        gaps, rise = logs - np.logaddexp(0, twice), 2 * special.expit(twice)
        gaps, first, second = (each - each.mean(axis=0) for each in (gaps, rise, rise * index))
        prior = (gaps.var(axis=0) + 1e-6) * 100 / len(index)
        a, b, c = (
            np.mean(p * q, axis=0) for p, q in ((first, first), (first, second), (second, second))
        )
        a, c = a + prior / 10, c + prior
        u, v = (
            np.mean(first * gaps, axis=0),
            np.mean(second * gaps, axis=0) + prior * (usual - rate),
        )
        offset += np.clip((c * u - b * v) / (a * c - b * b), -1, 1)
        rate += np.clip((a * v - b * u) / (a * c - b * b), -rate / 3, rate / 3)
    gaps = logs - np.logaddexp(0, 2 * (offset + rate * index))
    return offset, rate, gaps - gaps.mean(axis=0)
