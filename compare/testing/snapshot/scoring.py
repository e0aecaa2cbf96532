"""New draws of one quantity, held against what a snapshot keeps of it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayestwin.arrays import Floats
from bayestwin.compare.draws.references.base import Novel, Scored
from bayestwin.compare.draws.rounding import Cells
from bayestwin.compare.draws.statistics.mixing import Aspect, Probe
from bayestwin.compare.testing.snapshot.stored import (
    LEVELS,
    Moment,
    StoredQuantity,
    scores_of,
    step_of,
)

type _Expected = tuple[Aspect, Floats, Moment]

MOST_ALLOWANCE = 0.05  # in sds, for runs that were rounded differently
SAME_ROUNDING = 1.5  # a ratio of mean steps
CONSTANT_RTOL = 1e-12  # for arithmetic done in another order
CLUSTER = 4  # autocorrelation times that one visit to a far tail may last


def against(
    name: str, stored: StoredQuantity, draws: Floats, cells: Cells | None, size: int
) -> Scored:
    """`size` is the count of draws that the snapshot was made from."""
    low, high = (draws, draws) if cells is None else (cells.low, cells.high)
    margin = (stored.step or 0) + CONSTANT_RTOL * abs(stored.mean.value) * stored.profile.constant
    novel = (high < stored.least - margin) | (low > stored.most + margin)
    ess = min(stored.location.ess, stored.spread.ess)
    unseen: _Expected = ("tails", novel.astype(float), Moment(2 / ess, np.sqrt(2 / ess), ess))
    if stored.profile.constant:
        # A value that has changed in every draw has no autocorrelation to speak of.
        changed = Probe((name,), "location", unseen[1], 0.0, 1 / ess, ess)
        still = Probe((name,), "spread", np.zeros(draws.shape), 0.0, 0.0)
        return Scored(np.zeros(draws.shape), (changed, still), novel=Novel(novel, ess))
    counts = stored.discrete and all(each.value.is_integer() for each in stored.quantiles)
    if counts and stored.least.is_integer() and stored.most.is_integer():
        novel = novel | (draws != np.round(draws))
        unseen = ("tails", novel.astype(float), unseen[2])
    allowance = 0.0 if counts else _rounding_gap(stored, float(np.mean(high - low)))
    scores = scores_of(draws, stored.quantiles)
    expected: list[_Expected] = [
        ("location", scores, stored.location),
        ("spread", scores**2, stored.spread),
        *_shares(stored, draws, high),
        *_moments(stored, draws),
        unseen,
    ]
    probes = tuple(
        Probe((name,), aspect, series, moment.mean, moment.sd**2, moment.ess, allowance)
        for aspect, series, moment in expected
    )
    newer = cells is not None and np.mean(high - low) > (stored.step or 0)
    precision = (
        cells.precision if cells and newer else f"steps of {stored.step or 0:.2g} (recorded)"
    )
    return Scored(
        scores,
        probes,
        tail_prob=_tail_prob(stored, draws, CLUSTER * size / ess),
        novel=Novel(novel, ess),
        allowance=allowance,
        precision=precision,
        too_coarse=allowance > MOST_ALLOWANCE,
    )


def _rounding_gap(stored: StoredQuantity, step: float) -> float:
    """Rounding changes nothing where both runs had the same. Else it moves draws by half a step."""
    before = stored.step
    if before is None:  # the quantiles are draws, and show how those were rounded
        values = np.array([each.value for each in stored.quantiles])
        before = step_of(values, None, natural=False)
    small, large = sorted([step, before])
    return 0.0 if large <= SAME_ROUNDING * small else large / 2 / stored.profile.unit


def _shares(stored: StoredQuantity, draws: Floats, high: Floats) -> Iterator[_Expected]:
    """The draws at or below each quantile, and for a discrete quantity, those at it."""

    def share(hit: NDArray[np.bool_], prob: float, ess: float) -> tuple[Floats, Moment]:
        return hit.astype(float), Moment(prob, np.sqrt(prob * (1 - prob)), ess)

    # A value such as 0.1 is not the same number in float32, but has the same cell.
    slack = high - draws + (stored.step or 0) / 2 if stored.discrete else 0.0
    for each in {each.value: each for each in stored.quantiles}.values():
        aspect: Aspect = "shape" if 0.05 < each.share < 0.95 else "tails"
        yield aspect, *share(draws - slack <= each.value, each.share, each.ess)
        if stored.discrete and each.tied is not None:
            yield "shape", *share(np.abs(draws - each.value) <= slack, each.tied, each.ess)


def _moments(stored: StoredQuantity, draws: Floats) -> Iterator[_Expected]:
    """The mean and the sd themselves, over the recorded range, where both runs can tell them."""
    if stored.profile.heavy_tailed:
        return
    sd, ess = stored.sd.value, min(stored.location.ess, stored.spread.ess)
    standard = (np.clip(draws, stored.least, stored.most) - stored.mean.value) / sd
    yield "tails", standard, Moment(0.0, 1.0, min((sd / stored.mean.mcse) ** 2, ess))
    yield "tails", standard**2, Moment(1.0, max(2 * stored.sd.mcse / sd * np.sqrt(ess), 1), ess)


def _tail_prob(stored: StoredQuantity, draws: Floats, cluster: float) -> Floats:
    """Each tail is carried on as a power law, falling as it did between the last two quantiles."""
    probs, median = np.ones(draws.shape), stored.profile.median
    for side, end in ((-1, stored.least), (1, stored.most)):
        before, last = stored.quantiles[::side][-2:]
        inner, outer = abs(before.value - median), abs(last.value - median) + last.mcse
        distances = side * (draws - median)
        far = distances > max(3 * abs(end - median), 10 * stored.sd.value)
        if far.any() and 0 < inner < outer:
            power = np.log(LEVELS[1] / LEVELS[0]) / np.log(outer / inner)
            # Many far draws change the sd as one would that lay further out still.
            together = np.hypot.reduce(distances[far]) / np.sqrt(cluster)
            probs[far] = 2 * LEVELS[0] * (outer / np.maximum(distances[far], together)) ** power
    return probs
