"""The joint log density of the draws, held against that of independent exact draws.

It is one number that depends on all the scalars at once, so it shows draws that have the right
marginals and lie where the whole has little mass.
"""

import numpy as np

from bayestwin.analytic.law import LARGEST_SCORE, normal_scores
from bayestwin.arrays import Floats
from bayestwin.compare.draws.references import scoring
from bayestwin.compare.draws.references.base import Dependence, Family
from bayestwin.compare.draws.summary import generator_for

NOISE = 0.01  # nats, added to both sides: it breaks ties, and drowns the last bits of a sum
MOST_BLUR = 0.02  # the variance that rounding may add to a score


def against(
    names: tuple[str, ...],
    logp: Floats,
    dithered: Floats | None,
    exact: Floats,
    error: float,
    ess: float,
) -> Dependence:
    """Test `logp`, shaped (chain, draw), against the log densities of `exact` draws.

    Args:
        dithered: the same after each rounded draw was moved within its cell, if any is rounded.
        error: the reference's own, in sds. It may lean the same way in each of `names`.
        ess: that of `exact`.
    """
    if not np.isfinite(exact).any():
        return Dependence()
    rng, floor = generator_for(logp.tobytes()), exact[np.isfinite(exact)].min() - 1
    ordered = np.sort(np.fmax(exact, floor) + rng.normal(0, NOISE, exact.shape))
    noise = rng.normal(0, NOISE, logp.shape)

    def pit(values: Floats) -> Floats:
        below = np.searchsorted(ordered, np.fmax(values, floor) + noise, side="right")
        return (below + 0.5) / (len(ordered) + 1)

    scores, allowance = normal_scores(pit(logp)), error * np.sqrt(len(names))
    lost = np.mean(~np.isfinite(logp)) + np.mean(~np.isfinite(exact))
    impossible = int(np.sum(logp == -np.inf))
    if dithered is None and impossible and np.isfinite(exact).all():
        return Dependence(impossible=((names, impossible),))
    # Floats that run out at a boundary do so in ways that differ from one program to the next.
    blur = lost * LARGEST_SCORE**2
    if dithered is not None:  # dithering moves the scores about as far as the rounding did
        moves = normal_scores(pit(dithered)) - scores
        blur, allowance = blur + np.mean(moves**2), allowance + abs(moves.mean())
    if blur > MOST_BLUR:
        return Dependence(notes=("The log density was not tested: rounding blurs it too much.",))
    probes = scoring.probes(names, scores, pit(logp), allowance + 2 * blur, ess)
    return Dependence((Family("density", probes, len(probes)),))
