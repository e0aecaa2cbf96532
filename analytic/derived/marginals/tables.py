"""How finely a marginal's CDF is tabulated."""

from collections.abc import Callable

import numpy as np

from bayestwin.analytic.derived.settings import Settings
from bayestwin.analytic.numerics import spline
from bayestwin.arrays import Floats

MOST_KNOTS = 1500


def tabulated(tails: Callable[[Floats], tuple[Floats, Floats]], limit: float) -> spline.Knots:
    """`tails` gives the chances below and above each position. `limit` is a `tolerance`."""

    def allowed(scores: Floats) -> Floats:
        """More in the tails, where a given error of the score moves less mass."""
        return np.minimum(4 * limit * np.exp(scores**2 / 4), max(100 * limit, 3e-4))

    return spline.refined(lambda at: spline.scores_of(*tails(at)), allowed, MOST_KNOTS)[:2]


def tolerance(error: float, terms: int, settings: Settings) -> float:
    """Well inside the rule's own error. For sums of few `terms`, all that a spline can give."""
    cheap = terms <= (100_000 if error < 1e-4 else 1000)
    return max(1e-8 if cheap else float(np.clip(error / 30, 1e-5, 1e-4)), settings.table_error)
