"""The neck of a centred funnel: where it lies, and how much of the mass it holds.

No chain enters a neck that its map does not follow, and none shows any sign of that. A sampler
under test has the same blind spot. So the mass is measured in a way that needs no map: a scale is
lowered, and its block is drawn in with it, as if the model had been written non-centred.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayestwin.analytic.derived.methods.annealing import bases, scales
from bayestwin.analytic.derived.methods.annealing.transport import (
    Density,
    Points,
    Pushed,
    Transport,
    pulled_back,
)
from bayestwin.arrays import Floats, Indices

LINKED = 1e-9  # of an entry's gradient: if a scale changes it less, the two share no term
NUDGE = 1e-6  # of an entry's sd given the others
# The share of an entry's curvature that must be left once those before it are free, in each of the
# steps to the neck. Off the neck, the parameters of a curved mean have some of their own.
INDEPENDENT = (0.1, 1e-3, 1e-5, 1e-5)
MOST_STEPS = 6  # of Newton's method, for a neck that is curved
FOUND = 1e-4  # the error in its place, over a usual distance from it
WIDE_RANGE = 0.1  # the variance of a child's log curvature; with less, its neck is far away
NARROW, LEAST_MASS = 2.5, 0.002  # nats below a scale's median, and a mass there that matters
FEW = 64
DEPTH = 6.0  # nats of the scale, below the lowest point


@dataclass(frozen=True, eq=False)
class Neck:
    """As the entry `scale` narrows, a `block` closes in on a function of the other entries.

    As a layer, it makes the block from a non-centred one.

    Attributes:
        ends: two values of the scale, the narrower first. The change in the gradient from one to
            the other is the `pull` of the block's prior, with nothing of the likelihood in it.
        origin, slopes: a point of the neck, and the block's change there with each entry.
        compliance: the move of the block that undoes a pull.
        steps: the moves that it takes from that tangent to the neck.
        rate: of the block's log width in the scale, such as 1 for a log sd.
    """

    density: Density
    scale: int
    ends: tuple[float, float]
    block: Indices
    origin: Floats
    slopes: Floats
    compliance: Floats
    steps: int = 0
    rate: float = 1.0

    def place(self, points: Floats) -> Floats:
        """The same points, with their blocks in the neck."""
        x = points.copy()
        x[:, self.block] = self.origin[self.block] + (points - self.origin) @ self.slopes
        for _ in range(self.steps):
            x[:, self.block] += self.pull(x)[:, self.block] @ self.compliance
        return x

    def pull(self, points: Floats) -> Floats:
        return _pull(self.density, points, self.scale, self.ends)

    def forward(self, z: Floats) -> Pushed:
        placed, log_width, block = self.place(z), self._log_width(z), self.block
        x, gaps = placed.copy(), np.exp(log_width) * z[:, block]
        x[:, block] += gaps

        def back(grad: Floats) -> Floats:
            own = grad[:, block]
            grad = grad + self._through_place(placed, own)
            grad[:, block] = np.exp(log_width) * own
            grad[:, self.scale] += self.rate * (np.sum(own * gaps, axis=1) + len(block))
            return grad

        return x, len(block) * log_width[:, 0], back

    def inverse(self, x: Floats) -> Floats:
        z = x.copy()
        z[:, self.block] = (x - self.place(x))[:, self.block] * np.exp(-self._log_width(x))
        return z

    def _log_width(self, points: Floats) -> Floats:
        return np.asarray(self.rate * (points - self.origin)[:, [self.scale]])

    def _through_place(self, placed: Floats, grad: Floats) -> Floats:
        """A block that is moved off a curved neck pulls on the rest, by just the neck's slopes."""
        if not self.steps:
            return grad @ self.slopes.T
        move, moved = grad @ self.compliance, placed.copy()
        size = bases.NUDGE / np.sqrt(np.sum(move * grad, axis=1, keepdims=True))
        moved[:, self.block] += size * move
        return np.asarray(self.pull(moved) / size)

    def chances_below(self, points: Floats, log_width: float) -> Floats:
        """For each point, of all that lie whole nats up or down the funnel from it.

        That is a Gibbs step, so for draws of the posterior their mean is the mass that lies below,
        wherever the neck may have been taken to be.
        """
        own, placed = self.rate * points[:, self.scale], self.place(points)
        lowest = own.min() - DEPTH
        rungs = lowest + (own - lowest) % 1 + np.arange(own.max() - lowest)[:, None]
        logs = np.empty(rungs.shape)
        for at, rise in enumerate(rungs - own):
            x = placed + np.exp(rise)[:, None] * (points - placed)
            x[:, self.scale] += rise / self.rate
            logs[at] = np.fmax(self.density(x)[0] + len(self.block) * rise, -np.inf)
        chances = np.sum(special.softmax(logs, axis=0) * (rungs < log_width), axis=0)
        return np.asarray(np.where(np.isfinite(chances), chances, own < log_width))


def non_centred(
    density: Density, x: Floats, rng: np.random.Generator, straight_too: bool
) -> Transport:
    """A layer for each curved neck that has mass, going by some rough draws.

    A fitted map follows most straight ones, and serves better where the data are strong.
    """
    outer = Transport()
    for scale in _scales(density, Points.at(density, x), rng):
        inner = pulled_back(density, outer)
        sample = Points.at(inner, outer.inverse(x))
        if (neck := _found(inner, sample, scale)) and (neck.steps or straight_too):
            low = np.median(neck.rate * sample.x[:, scale]) - NARROW
            if neck.chances_below(sample.x[:FEW], low).mean() > LEAST_MASS:
                outer = Transport((neck, *outer.layers))
    return outer


def of(density: Density, sample: Points, rng: np.random.Generator) -> list[Neck]:
    found = (_found(density, sample, scale) for scale in _scales(density, sample, rng))
    return [neck for neck in found if neck]


def _scales(density: Density, sample: Points, rng: np.random.Generator) -> list[int]:
    found = scales.families(density, sample, rng)
    wide = found.effects.max(axis=1) > WIDE_RANGE
    return [int(each) for each in found.parents[wide & ~found.local]]


def _found(density: Density, sample: Points, scale: int) -> Neck | None:
    x, units = sample.x, bases.widths(sample)
    low, high = np.quantile(x[:, scale], [0.01, 0.99])
    origin = x[np.argsort(x[:, scale])[len(x) // 10]].copy()
    far = _at(np.tile(origin, (2, 1)), scale, np.array([low - 2, high + 2]))
    sizes = np.linalg.norm(np.delete(density(far)[1] * units, scale, axis=1), axis=1)
    narrow, wide, way = (low, high, 1.0) if sizes[0] > sizes[1] else (high, low, -1.0)
    # Where the prior is wide, even one with heavy tails is about normal.
    ends = (wide, wide + way)
    pulls = np.abs(_pull(density, x[:8], scale, ends)) * units
    linked = np.flatnonzero(np.any(pulls > LINKED, axis=0))
    for least in INDEPENDENT:
        points = np.tile(origin, (len(linked) + 1, 1))
        points[np.arange(len(linked)), linked] += NUDGE * units[linked]
        pulls = _pull(density, points, scale, ends)[:, linked] * units[linked]
        stiffness = (pulls[-1] - pulls[:-1]) / NUDGE
        if not np.isfinite(stiffness).all() or not len(own := _independent(stiffness, least)):
            return None
        block, inverse = linked[own], np.linalg.inv(stiffness[np.ix_(own, own)])
        origin[block] += pulls[-1, own] @ inverse * units[block]
    slopes = np.zeros((len(origin), len(block)))
    slopes[linked] = -stiffness[:, own] @ inverse * units[block] / units[linked, None]
    slopes[block] = 0
    compliance = inverse * np.outer(units[block], units[block])
    neck = Neck(density, scale, ends, block, origin, slopes, compliance)
    rate = way * _rate(neck, narrow - way * np.arange(2.0, 5.0), units)
    return (
        replace(neck, steps=_steps(neck, x[:FEW], units), rate=rate) if rate * way > 0.1 else None
    )


def _at(points: Floats, entry: int, value: Floats | float) -> Floats:
    moved = points.copy()
    moved[:, entry] = value
    return moved


def _pull(density: Density, points: Floats, scale: int, ends: tuple[float, float]) -> Floats:
    narrower, wider = (density(_at(points, scale, end))[1] for end in ends)
    return _at(narrower - wider, scale, 0.0)


def _independent(stiffness: Floats, least: float) -> Indices:
    """Entries whose springs are all there are, by a Cholesky factor that skips the others.

    Those that are tied to many come last: they are the parameters of the block's mean.
    """
    diagonal = np.diag(stiffness)
    stiff = np.flatnonzero(diagonal > NUDGE * np.abs(diagonal).max(initial=0))
    ties = stiffness[np.ix_(stiff, stiff)] / np.sqrt(np.outer(diagonal[stiff], diagonal[stiff]))
    factor, kept = np.empty(ties.shape), list[int]()
    for at in np.argsort(np.abs(ties).sum(axis=0)):
        rest = ties[at] - factor[: len(kept), at] @ factor[: len(kept)]
        if rest[at] > least:
            factor[len(kept)] = rest / np.sqrt(rest[at])
            kept.append(at)
    return np.sort(stiff[kept])


def _rate(neck: Neck, depths: Floats, units: Floats) -> float:
    """By how many nats the block narrows from each of three `depths` to the next."""
    point = neck.origin.copy()
    point[neck.block[0]] += NUDGE * units[neck.block[0]]
    grad = neck.density(_at(np.tile(point, (3, 1)), neck.scale, depths))[1][:, neck.block[0]]
    first, second = np.diff(grad)
    return float(np.nan_to_num(np.log(second / first) / 2, posinf=0))


def _steps(neck: Neck, points: Floats, units: Floats) -> int:
    errors, block = [], neck.block
    for steps in range(MOST_STEPS + 1):
        placed = replace(neck, steps=steps).place(points)
        left = neck.pull(placed)[:, block] @ neck.compliance / units[block]
        errors.append(np.nan_to_num(np.quantile(np.abs(left).max(axis=1), 0.9), nan=np.inf))
        if errors[-1] < FOUND:
            break
    return int(np.argmin(errors))
