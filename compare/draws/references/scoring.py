"""One scalar's draws through its exact CDF, to uniform PIT values and on to normal scores.

A count, or a rounded value, stands for a whole step of the CDF, and is put at random within it.
Correct draws then give exactly uniform values, however they were stored.
"""

from typing import Any

import numpy as np
from scipy import special

from bayestwin.analytic.law import Marginal, normal_scores
from bayestwin.arrays import Floats
from bayestwin.compare.draws import rounding
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references.base import Scored
from bayestwin.compare.draws.rounding import Cells
from bayestwin.compare.draws.statistics.mixing import Probe
from bayestwin.compare.draws.summary import generator_for
from bayestwin.errors import InputError

WAVES = 8  # cos(kπu) up to this k sees features an eighth of the mass wide
TAIL, FAR_TAIL = 2.0, 3.0
# The share of the PIT values' variance that may be chance. Cells of 0.7 sd reach it.
MOST_LOST = 0.04


def against(
    name: str, marginal: Marginal, profile: Profile, draws: Floats, cells: Cells | None
) -> Scored:
    low, high = marginal.support()
    least, most = draws.min(), draws.max()
    # Floats run out near a boundary, where a density such as Beta(0.01, 0.01) has real mass.
    sparse = least <= low or most >= high or np.spacing(max(-least, most)) > 1e-4 * profile.unit
    if profile.discrete:
        below, above, impossible = _steps(marginal, draws, cells)
        cells = None
    elif cells := cells or (rounding.of_floats(draws) if sparse else None):
        below, above = marginal.cdf(cells.low), marginal.cdf(cells.high)
        impossible = int(np.sum((cells.high < low) | (cells.low > high)))
    else:
        below, above, impossible = None, marginal.cdf(draws), 0
    if np.isnan(above).any():
        raise InputError(f"The reference for {name} is no distribution: its CDF is NaN.")
    pit, dithered, lost, pinned, blur = above, None, 0.0, 0.0, 0.0
    if below is not None:
        jitter = generator_for(draws.tobytes()).random(draws.shape)
        pit = np.clip(below + jitter * (above - below), 0, 1)
        if cells:
            dithered = cells.low + jitter * (cells.high - cells.low)
            # A cell that holds much mass hides no error, in sds, that is wider than itself.
            with np.errstate(all="ignore"):
                widths = (cells.high - cells.low) / profile.unit
            lost = float(np.mean(np.fmin(above - below, widths) ** 2))
            pinned = float(np.mean((cells.low <= low) | (cells.high >= high)))
            blur = float(
                np.mean(np.minimum((normal_scores(above) - normal_scores(below)) ** 2 / 12, 1))
            )
    scores = normal_scores(pit)
    # The cells are inferred, and those of a function of several values are only roughly right.
    allowance = profile.error + 2 * (lost if lost <= MOST_LOST else np.sqrt(lost))
    far = np.abs(scores) > FAR_TAIL
    tail_prob = np.ones(draws.shape)
    tail_prob[far] = 2 * special.ndtr(
        -np.abs(scores[far]) / (1 + 2 * profile.error + 8 / profile.ess**0.5)
    )
    return Scored(
        scores,
        probes((name,), scores, pit, allowance, profile.ess),
        impossible,
        tail_prob,
        allowance=allowance,
        precision=cells.precision if cells else "",
        too_coarse=lost > MOST_LOST,
        dithered=dithered,
        pinned=pinned,
        blur=blur,
    )


def _steps(marginal: Marginal, draws: Floats, cells: Cells | None) -> tuple[Floats, Floats, int]:
    """A discrete law's CDF below and at each draw, and the count of values it cannot take."""
    levels, firsts, places = np.unique(draws, return_index=True, return_inverse=True)
    low, high = marginal.support()
    above, mass = marginal.cdf(levels), marginal.pmf(levels)
    whole = levels == np.round(levels)
    if cells:
        lows, highs = cells.low.ravel()[firsts], cells.high.ravel()[firsts]
        blurred = (highs - lows > 1) | (~whole & (mass == 0))
        above[blurred] = marginal.cdf(highs[blurred])
        mass[blurred] = above[blurred] - marginal.cdf(lows[blurred])
    impossible = (mass == 0) & (~whole | (levels < low) | (levels > high))
    return (above - mass)[places], above[places], int(impossible[places].sum())


def probes(
    subject: tuple[str, ...],
    scores: Floats,
    pit: Floats,
    allowance: float,
    reference_ess: float = np.inf,
) -> tuple[Probe, ...]:
    """Of `pit` values that should be uniform, and of their normal `scores`."""
    tail, far_tail = special.ndtr(-TAIL), 2 * special.ndtr(-FAR_TAIL)
    beyond = ((scores < -TAIL, tail), (scores > TAIL, tail), (np.abs(scores) > FAR_TAIL, far_tail))
    waves = [np.ones(pit.shape), np.cos(np.pi * pit)]
    twice = 2 * waves[1]
    for _ in range(WAVES - 1):  # Chebyshev's recurrence
        waves.append(twice * waves[-1] - waves[-2])
    listed: tuple[tuple[Any, Floats, float, float], ...] = (
        ("location", scores, 0.0, 1.0),
        ("spread", scores**2, 1.0, 2.0),
        *(("shape", wave, 0.0, 0.5) for wave in waves[1:]),
        *(("tails", hit.astype(float), p, p * (1 - p)) for hit, p in beyond),
    )
    return tuple(Probe(subject, *each, reference_ess, allowance) for each in listed)
