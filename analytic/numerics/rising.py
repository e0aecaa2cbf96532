"""Ratios of gamma functions, kept accurate under a prior so firm that their logarithms cancel."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayestwin.arrays import Floats

STIRLING_FROM = 1e4  # from here the series' next term, 1/360a³, is below rounding


def log_rising(a: float, n: float) -> float:
    """log Γ(a + n) − log Γ(a). Under a firm prior a is large, and the plain difference cancels."""
    if a < STIRLING_FROM:
        return float(special.gammaln(a + n) - special.gammaln(a))
    return float((a - 0.5) * np.log1p(n / a) - n + n * np.log(a + n) - n / (12 * a * (a + n)))


def log_sequence_prob(concentration: ArrayLike, counts: ArrayLike) -> float:
    """log B(a + n) − log B(a): the chance of one sequence with counts n, under Dirichlet(a)."""
    a, n = np.asarray(concentration, dtype=float), np.asarray(counts, dtype=float)
    return sum(map(log_rising, a, n)) - log_rising(a.sum(), n.sum())


def beta_binomial(trials: int, a: ArrayLike, b: ArrayLike) -> Floats:
    """The chances of 0 to `trials` heads, along a new last axis, each from the one before it."""
    heads = np.arange(trials)
    tails = trials - 1 - heads
    odds = np.log(np.add.outer(a, heads)) - np.log(np.add.outer(b, tails))
    steps = odds + np.log((tails + 1) / (heads + 1))
    logs = np.cumulative_sum(steps, axis=-1, include_initial=True)
    return np.asarray(special.softmax(logs, axis=-1))


def log_choose(n: ArrayLike, k: ArrayLike) -> Floats:
    """The log of the binomial coefficient."""
    n, k = np.asarray(n), np.asarray(k)
    return np.asarray(-np.log1p(n) - special.betaln(k + 1, n - k + 1))
