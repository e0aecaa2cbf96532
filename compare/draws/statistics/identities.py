"""Tests that need a density's gradient and no reference.

With s the gradient of the log density at x, integration by parts gives, for any fixed direction v
and centre c, E[v·s] = 0 and E[(v·s)(xᵢ − c)] = −vᵢ. Each coordinate is tested along its own axis,
which sees small errors given the others, and along its column of the covariance, which sees an
error of its marginal and of no other.

The identities hold within each mode, so they cannot see a missing one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.compare.draws.statistics.resolution import reach

DRAWS_PER_COORDINATE = 20  # fewer give too rough a covariance to be worth testing along
MOST_COVARIED = 500
TAIL = 0.03  # the share of a series from which its tail's shape is estimated


@dataclass(frozen=True, eq=False)
class Identity:
    """One identity on one run. Correct draws give `series` the mean 0.

    Attributes:
        direction: the v along which the density must be smooth, or None for the coordinate's axis.
        slope: how far the mean moves for a shift of one sd, or a unit change in log spread.
    """

    coordinate: int
    aspect: str
    series: Floats
    slope: float
    direction: Floats | None = None


@dataclass(frozen=True)
class Margin:
    """An identity's `gap` from 0, the `most` that chance explains, and the `least` fault caught."""

    gap: float
    most: float
    least: float

    @property
    def broken(self) -> bool:
        return abs(self.gap) > self.most


def per_coordinate(points: Floats) -> int:
    """How many identities `of_run` gives for each coordinate."""
    chains, length, dim = points.shape
    return 4 if 1 < dim <= min(chains * length / DRAWS_PER_COORDINATE, MOST_COVARIED) else 2


def of_run(points: Floats, grads: Floats, coordinates: Sequence[int]) -> Iterator[list[Identity]]:
    """For each of `coordinates`, its identities. Both arrays are shaped (chain, draw, dim).

    Each half of the run takes its centre and directions from the other, so that they are fixed.
    """
    middle = points.shape[1] // 2
    halves = [slice(None, middle), slice(middle, None)]
    others = [points[:, half].reshape(-1, points.shape[-1]) for half in halves[::-1]]
    lengths = [middle, points.shape[1] - middle]
    centres = np.repeat([each.mean(axis=0) for each in others], lengths, axis=0)
    if covaried := per_coordinate(points) == 4:
        covariances = [np.cov(each, rowvar=False) for each in others]
        parts = [grads[:, half] @ each for half, each in zip(halves, covariances, strict=True)]
        along = np.concatenate(parts, axis=1)
        variances = np.repeat([np.diag(each) for each in covariances], lengths, axis=0)
    for at in coordinates:
        offsets = points[..., at] - centres[:, at]
        found = _pair(at, grads[..., at], offsets)
        if covaried and variances[:, at].all():
            found += _pair(at, along[..., at] / variances[:, at], offsets, covariances[0][at])
        yield found


def margin(identity: Identity, mixing: Mixing, level: float, ceiling: float, blur: float) -> Margin:
    """`ceiling` bounds the ESS. `blur` is the share of the gradient's variance due to rounding.

    A gradient's tails are often heavy, and a run that missed them has a mean that is off and a
    small sd. So, as in Bernstein's inequality, the limit also grows with the largest value seen,
    and further as the tail nears one that has no mean.
    """
    series = identity.series
    gap, sd, ess = float(series.mean()), float(series.std()), min(mixing.ess(series), ceiling)
    tail = np.sort(np.abs(series - gap), axis=None)[-max(int(TAIL * series.size), 10) :]
    shape = float(np.mean(np.log(tail / tail[0]))) if tail[0] > 0 else 0.0  # Hill's estimate
    heaviness = 0.5 / (1 - np.clip(shape, 0.5, 0.95))
    unseen = float(heaviness * tail[-1] * np.log(2 / level) / (3 * ess)) + 3 * blur * sd
    critical = mixing.critical(level, ess)
    caught = reach(critical, mixing.dof(ess)) * sd / np.sqrt(ess) + unseen
    least = caught / identity.slope if identity.slope > 0 else np.inf
    return Margin(gap, critical * sd / np.sqrt(ess) + unseen, float(least))


def _pair(
    at: int, score: Floats, offsets: Floats, direction: Floats | None = None
) -> list[Identity]:
    """A fault moves each mean by that series' variance. No more is claimed than for a normal."""
    stretch = score * offsets + 1
    tightness = score.std() * offsets.std()
    return [
        Identity(at, "location", score, score.std() * min(tightness, 1.0), direction),
        Identity(at, "spread", stretch, stretch.std() * min(stretch.std(), 2**0.5), direction),
    ]
