"""How finely a marginal's CDF is tabulated."""

from collections.abc import Callable

import numpy as np

from bayestwin.analytic.numerics import spline
from bayestwin.arrays import Floats

MOST_KNOTS = 1500


def tabulated(
    tails: Callable[[Floats], tuple[Floats, Floats]], error: float, terms: int
) -> spline.Knots:
    """`tails` gives the chances below and above each position, as sums of so many `terms`."""
    limit = tolerance(error, terms)

    def allowed(scores: Floats) -> Floats:
        """More in the tails, where a given error of the score moves less mass."""
        return np.minimum(4 * limit * np.exp(scores**2 / 4), max(100 * limit, 3e-4))

    return spline.refined(lambda at: spline.scores_of(*tails(at)), allowed, MOST_KNOTS)[:2]


def tolerance(error: float, terms: int) -> float:
    """Well inside the rule's own error, and all the digits that a spline can give, if cheap."""
    cheap = terms <= (100_000 if error < 1e-4 else 1000)
    return 1e-8 if cheap else float(np.clip(error / 30, 1e-5, 1e-4))
