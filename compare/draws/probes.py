"""One test: does a function of the draws have the mean that it should?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayestwin.arrays import Floats

type Aspect = Literal["location", "spread", "shape", "tails", "dependence"]

# A shift or a stretch of one sd moves the mean of no probe by more than this many of its own sds.
BIAS_PER_SD = 1.5


@dataclass(frozen=True, eq=False)
class Probe:
    """If the draws are right, `series` has this `mean` and `variance`.

    `reference_ess` is finite when those two were themselves estimated from draws. `allowance`, in
    posterior sds, is how far the reference's own error or rounding may have moved the draws.
    """

    subject: tuple[str, ...]
    aspect: Aspect
    series: Floats
    mean: float
    variance: float
    reference_ess: float = np.inf
    allowance: float = 0.0

    @property
    def bias(self) -> float:
        """How much of a gap the allowance may explain."""
        return float(BIAS_PER_SD * self.allowance * self.variance**0.5)

    def error(self, ess: float) -> float:
        """The standard error of the gap.

        The known variance protects against a run that missed the tails, and the observed one
        against a run that lingered there, so the larger is used.
        """
        variance = max(self.variance, float(self.series.var()))
        return float(np.sqrt(variance * (1 / ess + 1 / self.reference_ess)))
