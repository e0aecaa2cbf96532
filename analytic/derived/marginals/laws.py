"""The marginals of a derived posterior, with SciPy's methods and an `error` of their own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayestwin.analytic.numerics.spline import ScoreSpline
from bayestwin.arrays import Floats, Seed

type Tabulated = ContinuousMarginal | DiscreteMarginal


@dataclass(frozen=True, eq=False)
class _Summarised:
    """A moment that does not exist, or that the tails leave in doubt, is not finite."""

    moments: tuple[float, float]
    error: float

    def mean(self) -> float:
        return self.moments[0]

    def std(self) -> float:
        return self.moments[1]

    def var(self) -> float:
        return self.moments[1] ** 2

    def median(self: Any) -> float:
        return float(self.ppf(0.5))

    def interval(self: Any, confidence: float) -> tuple[float, float]:
        return float(self.ppf((1 - confidence) / 2)), float(self.ppf((1 + confidence) / 2))

    def rvs(self: Any, size: Any = None, random_state: Seed = None) -> Any:
        return self.ppf(np.random.default_rng(random_state).random(size))


@dataclass(frozen=True, eq=False)
class ContinuousMarginal(ScoreSpline, _Summarised):
    pass


@dataclass(frozen=True, eq=False)
class DiscreteMarginal(_Summarised):
    """A law on rising `levels`. Within `ends`, other values have next to no chance."""

    levels: Floats
    probs: Floats
    ends: tuple[float, float]

    def support(self) -> tuple[float, float]:
        return self.ends

    def pmf(self, x: ArrayLike) -> Any:
        first, last = self._places(x)
        return np.where(last > first, np.append(self.probs, 0)[first], 0.0)[()]

    def cdf(self, x: ArrayLike) -> Any:
        return np.minimum(np.append(0, self.probs.cumsum()), 1)[self._places(x)[1]]

    def sf(self, x: ArrayLike) -> Any:
        return np.minimum(np.append(self.probs[::-1].cumsum()[::-1], 0), 1)[self._places(x)[1]]

    def ppf(self, prob: ArrayLike) -> Any:
        return self.levels[np.searchsorted(self.probs.cumsum()[:-1], np.asarray(prob, float))]

    def _places(self, x: ArrayLike) -> tuple[Any, Any]:
        """Levels that were computed in another order may differ in their last digits."""
        x = np.asarray(x, float)
        slack = np.minimum(1e-12 * np.abs(x), 0.1)
        first = np.searchsorted(self.levels, x - slack)
        return first, np.searchsorted(self.levels, x + slack, "right")
