"""The Gamma law of a rate, which counts and waiting times both lead to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bayestwin import priors
from bayestwin.analytic.law import Marginal, Posterior, Univariate
from bayestwin.arrays import Floats, Values, pick

STIRLING_FROM = 100.0  # from here, three terms of Stirling's series are right to 1e-17


@dataclass(frozen=True)
class GammaRate(Univariate, Posterior):
    """λ ~ Gamma(shape, rate), with the log evidence of the data taken in so far."""

    variable = "rate"
    shape: float
    rate: float
    evidence: float | None

    @classmethod
    def from_prior(cls, prior: priors.Gamma | priors.Flat) -> Self:
        if isinstance(prior, priors.Flat):
            return cls(1.0, 0.0, None)
        return cls(prior.shape, prior.rate, 0.0)

    @property
    def log_evidence(self) -> float | None:
        return self.evidence

    @cached_property
    def distribution(self) -> Marginal:
        return stats.gamma(self.shape, scale=1 / self.rate)

    def logpdf(self, values: Values) -> Floats:
        return log_density(pick(values, "rate"), self.shape, self.rate)

    def mode(self) -> dict[str, Floats]:
        return {"rate": np.array(max(self.shape - 1, 0.0) / self.rate)}

    def _updated(self, shape: float, rate: float, log_likelihood: Callable[[float], Any]) -> Self:
        """Gamma(shape, rate). The evidence gains prior × likelihood / posterior, at any one λ."""
        if self.evidence is None:
            return type(self)(shape, rate, None)
        at = shape / rate
        before, after = log_density(at, self.shape, self.rate), log_density(at, shape, rate)
        return type(self)(shape, rate, self.evidence + float(log_likelihood(at) + before - after))


def log_density(x: ArrayLike, shape: ArrayLike, rate: float) -> Floats:
    """The Gamma log density. SciPy's subtracts terms of size shape·log(shape), and loses digits.

    With r = x / mean, it is shape·(log r − (r − 1)) + ½ log(shape / 2π) − log x − Stirling's error.
    """
    x, shape = np.asarray(x, dtype=float), np.asarray(shape, dtype=float)
    scaled = x * rate
    with np.errstate(all="ignore"):  # each form is kept only where it is sound
        plain = special.xlogy(shape - 1, scaled) - scaled - special.gammaln(shape) + np.log(rate)
        excess = (scaled - shape) / shape
        stirling = (1 / 12 - (1 / 360 - 1 / (1260 * shape**2)) / shape**2) / shape
        peak = np.log(shape / (2 * np.pi)) / 2 - stirling
        careful = shape * (np.log1p(excess) - excess) + peak - np.log(x)
    near_a_sharp_peak = (shape >= STIRLING_FROM) & (np.abs(excess) < 0.5)
    return np.where(x < 0, -np.inf, np.where(near_a_sharp_peak, careful, plain))
