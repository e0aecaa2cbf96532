"""One test: has a function of the draws the mean that it should, given how slowly they mix?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayestwin.analytic.law import LARGEST_SCORE
from bayestwin.arrays import Floats
from bayestwin.verdict import Verdict

type Aspect = Literal["location", "spread", "shape", "tails", "dependence"]

# A shift or a stretch of one sd moves the mean of no probe by more than this many of its own sds.
BIAS_PER_SD = 1.5
# An ESS is itself estimated, from a window of several autocorrelation times. That leaves about
# one degree of freedom for this many effective draws; benchmarks/calibration.py bears it out.
DRAWS_PER_DOF = 8
OUTERMOST = 0.02  # the share of draws, at each end, whose pace stands for the tail's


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


@dataclass(frozen=True)
class Mixing:
    """How draws depend on each other: along Markov chains, or within particle populations."""

    chains: int
    particles: bool = False
    walkers: bool = False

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
        if self.walkers and self.chains > 1 and (spread := standard.mean(axis=0).std()) > 0:
            # Walkers move by each other, so the whole ensemble is the Markov chain.
            ensemble = standard.mean(axis=0, keepdims=True) / spread
            return min(ess, float(array_stats.ess(ensemble, method="mean") / spread**2))
        return ess

    def effective_sizes(self, draws: Floats, scores: Floats) -> list[float]:
        """The ESS of the scores and of their squares, lowered wherever that may flatter them."""
        sizes = [self.ess(scores), self.ess(scores**2)]
        ends = scores.min(), scores.max()
        if (
            max(map(abs, ends)) >= LARGEST_SCORE
            or np.mean((scores == ends[0]) | (scores == ends[1])) > 0.1
        ):
            # Scores that have run off their scale hide how slowly the draws behind them move.
            ranked = self.ess(draws, method="bulk")
            return [min(size, ranked) for size in sizes]
        pace = _pace_in_tails(scores)
        return [max(size * pace, 1.0) for size in sizes]

    def dof(self, ess: float, reference_ess: float = np.inf) -> float:
        """Degrees of freedom, combined over the two sides as Welch does."""
        own = ess / DRAWS_PER_DOF
        if self.particles:
            own = min(own, max(self.chains - 1, 1))
        share = 1 / (1 + ess / reference_ess)
        return 1 / (share**2 / own + (1 - share) ** 2 * DRAWS_PER_DOF / reference_ess)

    def critical(self, level: float, ess: float, reference_ess: float = np.inf) -> float:
        """The gap, in standard errors, that correct draws exceed with chance `level`."""
        return -float(special.stdtrit(max(self.dof(ess, reference_ess), 0.5), level / 2))

    def test(self, probe: Probe, level: float, ceiling: float) -> Verdict:
        """Test at the probe's own ESS or `ceiling`, whichever is less.

        A lower ESS can only acquit, so the probe's own is estimated only when it could matter.
        """
        gap = abs(probe.series.sum() / probe.series.size - probe.mean) - probe.bias
        if gap <= -special.ndtri(level / 2) * (probe.variance / ceiling) ** 0.5:
            return Verdict.AGREE  # most probes end here, at a bound that is cheap to compute

        def too_far(ess: float) -> bool:
            return bool(gap > self.critical(level, ess, probe.reference_ess) * probe.error(ess))

        if not too_far(ceiling):
            return Verdict.AGREE
        own = min(ceiling, self.ess(probe.series))
        if too_far(own):
            return Verdict.DISAGREE
        # A fault in only some chains wrecks the probe's own ESS, and must not hide behind that.
        return Verdict.AGREE if own > ceiling / 2 else Verdict.INCONCLUSIVE


def _pace_in_tails(scores: Floats) -> float:
    """The mean squared step from the outermost draws, as a share of that from all, up to 1.

    A random walk in a heavy tail makes long, rare excursions. A run that made none has too little
    tail and a fine ESS, and would be called wrong. It shows itself by slowing down at its edges.
    """
    steps, origins = (np.diff(scores, axis=1) ** 2).ravel(), scores[:, :-1].ravel()
    count, ordered, usual = max(int(OUTERMOST * len(steps)), 10), np.sort(origins), steps.mean()
    low, high = steps[origins <= ordered[count - 1]], steps[origins >= ordered[-count]]
    return float(min(low.mean(), high.mean(), usual) / usual) if usual else 0.0
