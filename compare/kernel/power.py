"""How small an error of a kernel's stationary law a number of draws would show."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.kernel.tally import critical
from bayestwin.report import Resolution
from bayestwin.verdict import POWER


@dataclass(frozen=True, eq=False)
class Power:
    """What a run can see.

    Attributes:
        gains: shaped `(2, coordinate)`: the share of an error of location, and of spread, that
            reaches the scores. It is the kernel's movement times the score's slope.
        error: of the target's own truth, in sds.
    """

    gains: Floats
    alpha: float
    error: float

    def allowance(self, draws: int) -> float:
        """How far the truth's error alone could move a t of location or of spread."""
        return self.error * math.sqrt(draws)

    def resolutions(self, draws: int) -> list[Resolution]:
        shifts, spreads = self._least(draws).tolist()
        return list(map(Resolution, shifts, spreads))

    def draws_for(self, required: float) -> int | None:
        """None if no number would do."""
        counts = np.geomspace(100, 1e10, 400)
        enough = (count for count in counts if self._least(int(count)).max() <= required)
        return next((int(float(f"{1.1 * count:.2g}")) for count in enough), None)

    def _least(self, draws: int) -> Floats:
        limit = critical(self.alpha, "location", self.gains.shape[1]) + self.allowance(draws)
        reach = (limit + special.ndtri(POWER)) / math.sqrt(draws)
        with np.errstate(divide="ignore", invalid="ignore"):
            # Differences of scores have a variance of 2, and those of squares 4.
            shift, variance = np.array([[math.sqrt(2)], [2]]) * reach / self.gains
            spread = np.where(variance < 1, 1 - np.sqrt(1 - variance), np.inf)
        return np.array([shift + self.error, spread + self.error])
