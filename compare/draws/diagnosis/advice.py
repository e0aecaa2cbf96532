"""What would turn an inconclusive run that is otherwise healthy into a verdict."""

from collections.abc import Sequence

import numpy as np

from bayestwin.compare.draws.diagnosis import health
from bayestwin.compare.draws.statistics.marginal import Quantity
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.limits import MAX_DRAWS

# An ESS is uncertain, so advice on length aims this much past what would just do.
MARGIN = 1.3
LEAST_POPULATIONS = 8
WORST_FEW = 20


def advise(
    unsettled: Sequence[Quantity], mixing: Mixing, required: float
) -> tuple[int | None, list[str]]:
    """The draws per chain that would reach the resolution, or else what would."""
    length, remarks = unsettled[0].draws.shape[1], []
    if mixing.particles and mixing.chains < LEAST_POPULATIONS:
        remarks = [
            f"resampled particles are judged by chain: run {LEAST_POPULATIONS} or more chains"
        ]
    worst = sorted(unsettled, key=lambda each: -each.resolution.coarsest)[:WORST_FEW]
    # R-hat² − 1 falls as 1/length, where the chains are slow and not at odds.
    r_hat = max(np.nan_to_num(each.sampled.r_hat, posinf=2) for each in worst)
    least = max((r_hat**2 - 1) / (health.MOST_R_HAT**2 - 1), 1)
    for longer in np.geomspace(least, 1e6, 100):
        if all(each.resolution_if(longer=longer).coarsest <= required for each in worst):
            needed = int(float(f"{length * longer * MARGIN:.2g}"))
            if needed <= MAX_DRAWS:
                return needed, remarks
            return None, [f"it would take over {MAX_DRAWS:,} draws per chain: change the sampler"]
    stuck = next(each for each in worst if each.resolution_if(longer=1e6).coarsest > required)
    if stuck.is_against_snapshot:
        return None, ["the snapshot's own error is too large: record it again from a longer run"]
    if stuck.scored.allowance > 2 * stuck.profile.error:
        rounded = f"the draws are rounded to {stuck.scored.precision}"
        return None, [f"{stuck.shown}: {rounded}, which is too coarse for this resolution"]
    if (stuck.profile.error or stuck.profile.ess < np.inf) and stuck.location.slope > 0:
        finer = "give what derive(model, error=) returns for a smaller one"
        return None, [f"the reference's own error is too large for agreement: {finer}"]
    return None, remarks or [f"{stuck.shown}: the draws vary too little to show an error"]
