"""One test: does a function of the draws have the mean that it should?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.verdict import Verdict

type Aspect = Literal["location", "spread", "shape", "tails", "dependence"]

# An ESS is itself estimated, from a window of several autocorrelation times. That leaves about
# one degree of freedom for this many effective draws; benchmarks/calibration.py bears it out.
DRAWS_PER_FREEDOM = 8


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


@dataclass(frozen=True)
class Mixing:
    """How draws depend on each other: along Markov chains, or within particle populations."""

    chains: int
    particles: bool = False

    def ess(self, series: Floats, method: str = "mean") -> float:
        """ArviZ's ESS, given no credit for antithetic draws, where it is least reliable."""
        spread = series.std()
        if spread == 0:
            return float(series.size)
        standard = (series - series.mean()) / spread
        ess = min(float(array_stats.ess(standard, method=method)), series.size)
        if self.particles and self.chains > 1:
            # Resampling makes relatives of a whole population, so only populations are independent.
            return min(ess, self.chains / max(standard.mean(axis=1).var(ddof=1), 1 / series.size))
        return ess

    def freedom(self, ess: float, reference_ess: float = np.inf) -> float:
        """Degrees of freedom, combined over the two sides as Welch does."""
        own = ess / DRAWS_PER_FREEDOM
        if self.particles:
            own = min(own, max(self.chains - 1, 1))
        share = 1 / (1 + ess / reference_ess)
        return 1 / (share**2 / own + (1 - share) ** 2 * DRAWS_PER_FREEDOM / reference_ess)

    def critical(self, level: float, ess: float, reference_ess: float = np.inf) -> float:
        """The gap, in standard errors, that correct draws exceed with chance `level`."""
        return -float(special.stdtrit(max(self.freedom(ess, reference_ess), 0.5), level / 2))

    def test(self, probe: Probe, level: float, ceiling: float) -> Verdict:
        """Test at the probe's own ESS or `ceiling`, whichever is less.

        A lower ESS can only acquit, so the probe's own is estimated only when it could matter.
        """
        gap = abs(probe.series.mean() - probe.mean)

        def too_far(ess: float) -> bool:
            return bool(gap > self.critical(level, ess, probe.reference_ess) * probe.error(ess))

        if not too_far(ceiling):
            return Verdict.AGREE
        own = min(ceiling, self.ess(probe.series))
        if too_far(own):
            return Verdict.DISAGREE
        # A fault in only some chains wrecks the probe's own ESS, and must not hide behind that.
        return Verdict.AGREE if own > ceiling / 2 else Verdict.INCONCLUSIVE
