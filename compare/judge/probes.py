"""One test: does a function of the draws have the mean that it should?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayestwin.arrays import Floats

type Aspect = Literal["location", "spread", "shape", "tails", "dependence"]


@dataclass(frozen=True, eq=False)
class Probe:
    """If the draws are right, `series` has this `mean` and `variance`.

    `reference_ess` is finite when those two were themselves estimated from draws.
    """

    subject: tuple[str, ...]
    aspect: Aspect
    series: Floats
    mean: float
    variance: float
    reference_ess: float = np.inf

    def error(self, ess: float) -> float:
        """The standard error of the gap.

        The known variance protects against a run that missed the tails, and the observed one
        against a run that lingered there, so the larger is used.
        """
        variance = max(self.variance, float(self.series.var()))
        return float(np.sqrt(variance * (1 / ess + 1 / self.reference_ess)))
