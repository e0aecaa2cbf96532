"""Whether one quantity's PITs are uniform, and how small an error they could have shown.

Simulations are independent, so every test has an exact law. With z = Φ⁻¹(PIT) over n of them,
√n · mean(z) is N(0, 1), Σ(z − mean)² is χ² with n − 1 dof, and each bin's count is binomial.
"""

import math

import numpy as np
from scipy import special, stats

from bayestwin.analytic.law import normal_scores
from bayestwin.arrays import Floats
from bayestwin.report import Resolution
from bayestwin.verdict import POWER

# How a quantity's part of alpha is spent. The shares sum to 1.
SHARES = {"location": 0.4, "spread": 0.4, "shape": 0.2}
BINS = 10


def rejected(pit: Floats, alpha: float) -> set[str]:
    """The aspects whose tests fail. For uniform PITs there is any with chance at most `alpha`."""
    count, scores = len(pit), normal_scores(pit)
    if count < 2:
        return set()
    low, high = _square_limits(count, alpha)
    fewest, most = bin_limits(count, alpha)
    passed = {
        "location": abs(scores.mean()) * math.sqrt(count) <= _score_limit(alpha),
        "spread": low <= count * scores.var() <= high,
        "shape": fewest <= histogram(pit).min() and histogram(pit).max() <= most,
    }
    return {aspect for aspect, fine in passed.items() if not fine}


def histogram(pit: Floats) -> Floats:
    return np.histogram(pit, BINS, (0, 1))[0].astype(float)


def bin_limits(count: int, alpha: float) -> tuple[float, float]:
    """The least and the most that a bin may hold."""
    tail_prob = alpha * SHARES["shape"] / BINS / 2
    return stats.binom.ppf(tail_prob, count, 1 / BINS), stats.binom.isf(tail_prob, count, 1 / BINS)


def resolution(count: int, alpha: float, shift_slope: float, spread_slope: float) -> Resolution:
    """The errors of every posterior that `count` simulations would catch 90% of the time."""
    if count < 2 or not min(shift_slope, spread_slope) > 0:
        return Resolution()
    shift = (_score_limit(alpha) + special.ndtri(POWER)) / math.sqrt(count) / shift_slope
    # A posterior r times too wide divides the scores' variance by r², and one too narrow raises it.
    limits = np.array(_square_limits(count, alpha))
    variances = limits / special.chdtri(count - 1, [1 - POWER, POWER])
    wide, narrow = variances ** (-0.5 / spread_slope)
    return Resolution(float(shift), float(max(wide - 1, 1 - narrow)))


def _score_limit(alpha: float) -> float:
    return -float(special.ndtri(alpha * SHARES["location"] / 2))


def _square_limits(count: int, alpha: float) -> tuple[float, float]:
    tail_prob, half = alpha * SHARES["spread"] / 2, (count - 1) / 2
    return 2 * special.gammaincinv(half, tail_prob), 2 * special.gammainccinv(half, tail_prob)
