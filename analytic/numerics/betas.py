"""Independent Beta variables set against each other."""

from typing import Any

import numpy as np
from scipy import integrate, special, stats

from bayestwin.analytic.law import Marginal
from bayestwin.analytic.numerics.marginals import Continuous, invert
from bayestwin.analytic.numerics.quadrature import Quadrature
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

type _Shape = tuple[float, float]

REACH = 45.0  # sds of a log-odds. Its tails are exponential at worst, so this leaves 1e-19
UNDERFLOW = -600.0  # a log-odds below which the CDF is the first term of its series
TOLERANCE = 1e-6  # in the chances' total


def probs_largest(a: Floats, b: Floats) -> Floats:
    """For each Beta(a, b), the chance that it is the largest.

    The integral is over the log-odds, where no density has a pole and no value rounds to 0 or 1.
    """
    edges = _edges(a, b)
    tables = [
        Quadrature(lambda t, a=a, b=b: _log_density(t, a, b), edges, (-np.inf, np.inf))  # type: ignore[misc]
        for a, b in zip(a, b, strict=True)
    ]
    below = np.array([_cdf(tables[0].nodes, *shape) for shape in zip(a, b, strict=True)])
    ones = np.ones((1, below.shape[1]))
    before = np.vstack([ones, below[:-1]]).cumprod(axis=0)
    after = np.vstack([ones, below[:0:-1]]).cumprod(axis=0)[::-1]
    probs = np.sum([table.weights for table in tables] * before * after, axis=1)
    if not abs(probs.sum() - 1) < TOLERANCE:
        raise NoAnswerError(
            "These coins' chances have finer detail than floating point can follow."
        )
    return np.asarray(probs / probs.sum())


def difference(first: _Shape, second: _Shape) -> Marginal:
    """The law of Beta(*first) − Beta(*second), as a frozen SciPy distribution."""
    one, other = stats.beta(*first), stats.beta(*second)
    # 1 − θ is a Beta too, so the narrower may always be the one that is subtracted.
    wide, narrow = (first, second) if one.var() >= other.var() else (second[::-1], first[::-1])

    def averaged(function: Any, d: Floats) -> tuple[Floats, Floats]:
        """E f(N + d) where that lies in [0, 1], and the chance that it lies above."""
        low, high = (special.betainc(*narrow, np.clip(end - d, 0, 1)) for end in (0, 1))
        found = integrate.tanhsinh(
            lambda u, d: function(np.clip(special.betaincinv(*narrow, u) + d, 0, 1), *wide),
            *(low, high),
            args=(d,),
            atol=1e-13,
            rtol=1e-10,
            maxlevel=7,
        )
        return np.nan_to_num(found.integral), 1 - high

    class Difference(Continuous):
        moments = one.mean() - other.mean(), one.var() + other.var()
        recipe = difference, first, second

        def _pdf(self, d: Floats) -> Floats:
            return averaged(stats.beta.pdf, d)[0]

        def _cdf(self, d: Floats) -> Any:
            below = np.clip(np.add(*averaged(lambda x, a, b: special.betainc(a, b, x), d)), 0, 1)
            # Both may round to 0 or to 1, which decides nothing but this one chance.
            if np.any(d == 0):
                return np.where(d == 0, probs_largest(*np.transpose([first, second]))[1], below)
            return below

        def _ppf(self, prob: Floats) -> Floats:
            # By Boole's inequality, each end's chance is on the right side of `prob`.
            low = one.ppf(prob / 2) - other.isf(prob / 2)
            high = one.isf((1 - prob) / 2) - other.ppf((1 - prob) / 2)
            return invert(self._cdf, prob, low, high)

        def _rvs(self, size: Any = None, random_state: Any = None) -> Any:
            return random_state.beta(*first, size) - random_state.beta(*second, size)

    return Difference(a=-1.0, b=1.0, name="difference")()


def _edges(a: Floats, b: Floats) -> Floats:
    """Panels that widen away from each peak, less those that another's panels make needless."""
    sds = np.sqrt(special.polygamma(1, a) + special.polygamma(1, b))
    wanted: list[tuple[float, float]] = []
    for peak, sd in zip(np.log(a / b), sds, strict=True):
        least = min(sd, 1.0)
        steps = least * np.sinh(np.arange(0, np.arcsinh(REACH * sd / least) + 0.3, 0.3))
        offsets = np.concatenate([-steps[:0:-1], steps])
        wanted += zip(peak + offsets, np.gradient(offsets), strict=True)
    edges = [-np.inf]
    for edge, width in sorted(wanted):
        if edge - edges[-1] > width / 2:
            edges.append(edge)
    return np.array(edges[1:])


def _log_density(t: Floats, a: float, b: float) -> Floats:
    """Of the log-odds, up to a constant."""
    return np.asarray(a * special.log_expit(t) + b * special.log_expit(-t))


def _cdf(t: Floats, a: float, b: float) -> Floats:
    """From the nearer of 0 and 1, so that the argument keeps its digits."""
    near, far, size = np.where(t < 0, a, b), np.where(t < 0, b, a), -np.abs(t)
    series = np.minimum(near * size - np.log(near) - special.betaln(a, b), 0.0)
    tail = np.where(
        size < UNDERFLOW, np.exp(series), special.betainc(near, far, special.expit(size))
    )
    return np.asarray(np.where(t < 0, tail, 1 - tail))
