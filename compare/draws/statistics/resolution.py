"""How small an error a run could have seen."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references.base import Scored
from bayestwin.compare.draws.statistics.mixing import Mixing, Probe
from bayestwin.compare.draws.summary import Summary
from bayestwin.report import Resolution
from bayestwin.verdict import POWER

NUDGE = 0.05
# The ESS of the run that states a resolution is an estimate, and so is that of the run that has to
# catch it. This many times critical²/dof is the variance that they add, as calibration bears out.
BLUR = 1.5
SPARE = 1.025  # an ESS is capped at the count of draws, so its error lowers it on average
LEAST_DOF = 30  # with fewer, the critical value is wide enough already


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """One test's means of seeing an error: `slope` is how far a unit of error moves its probe."""

    probe: Probe
    ess: float
    level: float
    slope: float

    def smallest(self, mixing: Mixing, longer: float) -> float:
        """The least error caught with 90% chance by a run `longer` times the length."""
        ess = self.ess * longer
        critical = mixing.critical(self.level, ess, self.probe.reference_ess)
        errors = reach(critical, mixing.dof(ess, self.probe.reference_ess))
        error = np.sqrt(self.probe.variance * (1 / ess + 1 / self.probe.reference_ess))
        # The reference's error is forgiven by the test, and may also lean the same way as a fault.
        return (
            float((errors * error + 2 * self.probe.bias) / self.slope) if self.slope > 0 else np.inf
        )


def reach(critical: float, dof: float) -> float:
    """The gap, in standard errors, that exceeds `critical` with 90% chance."""
    blur = BLUR * critical**2 / max(dof, LEAST_DOF)
    return float(SPARE * (critical + special.ndtri(POWER) * np.sqrt(1 + blur)))


def resolution(
    location: Sensitivity, spread: Sensitivity, mixing: Mixing, longer: float = 1.0
) -> Resolution:
    # Too wide a spread raises the observed variance with it, which makes it the harder direction.
    room = 1 - 2 * spread.smallest(mixing, longer)
    return Resolution(location.smallest(mixing, longer), room**-0.5 - 1 if room > 0 else np.inf)


def slopes(sampled: Summary, scored: Scored, profile: Profile) -> tuple[float, float]:
    """How fast the mean score follows a shift, and the mean square a change of log spread.

    For a normal these are 1 and 2. Heavy tails and discreteness make them smaller, and no credit
    is taken where they are larger.
    """
    draws, unit = sampled.draws, profile.unit
    if profile.round_by_nature:
        varies = np.ptp(draws) and np.ptp(scored.scores)
        likeness = np.corrcoef(draws.ravel(), scored.scores.ravel())[0, 1] if varies else 0.0
        return float(likeness), float(2 * likeness**2)
    values = sampled.ordered if scored.dithered is None else np.sort(scored.dithered, axis=None)
    scores = np.sort(scored.scores, axis=None)
    offsets = values - values[len(values) // 2]

    @np.errstate(invalid="ignore")  # draws that all but coincide have no slope, and get no credit
    def change(step: Floats | float, power: int) -> float:
        up, down = (np.interp(offsets + sign * step, offsets, scores) ** power for sign in (1, -1))
        return float(np.mean(up - down) / (2 * NUDGE))

    return min(change(NUDGE * unit, 1), 1.0), min(change(NUDGE * offsets, 2), 2.0)
