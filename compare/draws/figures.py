"""The figures that a table prints must bear out its "agree".

The tests work on scores, which a few far draws hardly move. The raw mean and sd are too erratic to
test at a known rate, so here they can withhold agreement, and never give "disagree".
"""

import numpy as np
from scipy import special

from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.summary import Summary
from bayestwin.verdict import RESOLUTION

MOST_R_HAT = 1.05  # the usual 1.01 would refuse a few correct runs in every hundred
LEAST_MCSES = 5.0


def difference(sampled: Summary, exact: Profile) -> float:
    """The sampled mean minus the reference's, in standard errors of that gap."""
    if not np.isfinite(exact.sd):
        return np.nan
    return (sampled.mean - exact.mean) / float(np.hypot(sampled.mcse_mean, exact.mean_error))


def contradiction(sampled: Summary, exact: Profile, required: float, alpha: float) -> str | None:
    """Which of the mean and the sd is plainly off, in words."""
    if not 0 < exact.sd < np.inf:
        return None
    gap, limit = abs(sampled.mean - exact.mean) / exact.sd, max(required, RESOLUTION)
    if not 1 / (1 + limit) <= sampled.sd / exact.sd <= 1 + limit:
        return f"its sd is {sampled.sd:.3g}, not {exact.sd:.3g}"
    most = max(LEAST_MCSES, 1 - special.ndtri(alpha / 2))
    # ArviZ credits a run with no more than this ESS, so most runs need no MCSE here.
    highest = sampled.draws.size * np.log10(sampled.draws.size)
    could_be = gap * exact.sd * np.sqrt(highest) > most * sampled.sd
    if gap > limit or (could_be and abs(difference(sampled, exact)) > most):
        return f"its mean is {gap:.2f} sd off, which is {abs(difference(sampled, exact)):.0f} MCSEs"
    return None


def too_high_r_hat(sampled: Summary) -> bool:
    return sampled.r_hat > MOST_R_HAT
