"""The functions of a point whose means a kernel must leave as they are.

They are fixed beforehand, from exact draws of their own, so the tests hold whatever they are.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import IQR_IN_SDS, Profile
from bayestwin.compare.draws.statistics.resolution import NUDGE

KNOTS = np.linspace(-3.2, 3.2, 33)  # normal scores; beyond the last, all points score alike
# What `of_each` gives for each coordinate, in order.
ASPECTS = ("location", "spread", "shape", "shape", "shape", "shape", "tails", "tails", "tails")


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """A rising map from each column to a score that is about N(0, 1) under the target."""

    quantiles: Floats  # (column, knot)

    @classmethod
    def fitted(cls, exact: Floats) -> "ScoreMap":
        return cls(np.quantile(exact, special.ndtr(KNOTS), axis=0, method="nearest").T.copy())

    def __call__(self, points: Floats) -> Floats:
        """From `(point, column)` to `(column, point)`."""
        pairs = zip(points.T, self.quantiles, strict=True)
        return np.array([np.interp(column, knots, KNOTS) for column, knots in pairs])

    def slopes(self, exact: Floats) -> Floats:
        """How fast the score follows a shift in sds, and its square a change of log spread.

        Shaped `(2, column)`, as shares of a normal's. No credit is taken where they are larger.
        """
        low, median, high = np.quantile(exact, [0.25, 0.5, 0.75], axis=0)
        sides = zip(exact.std(axis=0), (high - low) / IQR_IN_SDS, strict=True)
        units = np.array([Profile(0, sd, 0, 0, 0, quartile_sd).unit for sd, quartile_sd in sides])

        def change(step: Floats, power: int) -> Floats:
            up, down = (self(exact + sign * NUDGE * step) ** power for sign in (1, -1))
            return np.asarray((up - down).mean(axis=1) / (2 * NUDGE * power))

        return np.minimum([change(units, 1), change(exact - median, 2)], 1.0)


def of_each(scores: Floats) -> Floats:
    """From `(column, point)` to `(aspect, column, point)`."""
    first = np.cos(np.pi * special.ndtr(scores))
    second = 2 * first**2 - 1  # the cosines of 2πu, 3πu and 4πu
    waves = first, second, first * (2 * second - 1), 2 * second**2 - 1
    return np.array([scores, scores**2, *waves, scores < -2, scores > 2, np.abs(scores) > 3])


def whitening(scores: Floats) -> Floats:
    """The matrix that makes these scores uncorrelated, so that a thin direction counts too."""
    covariance = np.atleast_2d(np.cov(scores)) + 1e-6 * np.eye(len(scores))
    return np.asarray(linalg.inv(linalg.cholesky(covariance, lower=True)))


def factors(white: Floats) -> Floats:
    """Values and sizes, whose products show dependence with a correlation or without."""
    return np.vstack([white, np.abs(white) - np.sqrt(2 / np.pi)])
