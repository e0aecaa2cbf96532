"""The ratio of gamma functions in a conjugate evidence."""

import numpy as np
from scipy import special

STIRLING_FROM = 1e4  # from here the series' next term, 1/360a³, is below rounding


def log_rising(a: float, n: float) -> float:
    """log Γ(a + n) − log Γ(a). Under a firm prior a is large, and the plain difference cancels."""
    if a < STIRLING_FROM:
        return float(special.gammaln(a + n) - special.gammaln(a))
    return float((a - 0.5) * np.log1p(n / a) - n + n * np.log(a + n) - n / (12 * a * (a + n)))
