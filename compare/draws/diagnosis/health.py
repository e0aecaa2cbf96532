"""Signs of an unhealthy run. They withhold agreement, and never give "disagree"."""

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.summary import Summary
from bayestwin.verdict import RESOLUTION

LEAST_DRAWS = 50  # in a chain; fewer say too little about their own autocorrelation
MOST_R_HAT = 1.05  # the usual 1.01 would refuse a few correct runs in every hundred
PLAIN_R_HAT = 1.2  # it takes an ESS below about 15
LEAST_MCSES = 5.0
SHARED_SEED = "do they share a seed?"


def non_finite(draws: Columns) -> list[str]:
    lost = {name: np.sum(~np.isfinite(column), axis=1) for name, column in draws.items()}
    return [
        f"{name}: {counts.sum():,} of the draws are not finite, most in chain {counts.argmax()}"
        for name, counts in lost.items()
        if counts.any()
    ]


def too_short(chains: int, length: int) -> list[str]:
    if length >= LEAST_DRAWS:
        return []
    hint = " (is the array shaped (draw, chain)?)" if looks_transposed(chains, length) else ""
    return [f"chains of {length} draws are too short to judge{hint}"]


def looks_transposed(chains: int, length: int) -> bool:
    return chains > max(length, 16)


def degenerate(sampled: Summary, *, discrete: bool, particles: bool, step: float) -> str | None:
    """Stuck or copied draws, which look like more information than they are.

    `step` is the mean width of the cells to which they were rounded.
    """
    draws = sampled.draws
    stuck = np.flatnonzero(np.ptp(draws, axis=1) == 0)
    if len(stuck) and not discrete:
        return f"chain {stuck[0]} is stuck at one value"
    if twins := _chains_in_step(draws):
        return f"chains {twins[0]} and {twins[1]} move in step ({SHARED_SEED})"
    if sampled.tied and not discrete and not particles and _recycled(draws, step):
        return "the same draws turn up again and again (were they copied or resampled?)"
    return None


def _chains_in_step(draws: Floats) -> tuple[int, int] | None:
    """Chains driven by the same random numbers step the same way, wherever they start."""
    steps = np.sign(np.diff(draws, axis=1)).astype(np.float32)
    # Successive steps share a draw, so they correlate by up to −1; 8 errors allow for that.
    agreement, together = np.abs(steps @ steps.T), np.abs(steps) @ np.abs(steps).T
    in_step = (agreement > 8 * np.sqrt(together)) & (agreement > together / 2)
    identical = (agreement == together) & (together >= LEAST_DRAWS - 1)
    found = np.argwhere(np.triu(in_step | identical, 1))
    return (int(found[0, 0]), int(found[0, 1])) if len(found) else None


def _recycled(draws: Floats, step: float) -> bool:
    """Whether values recur, other than by a rejected move or by rounding."""
    moved = np.diff(draws, axis=1, prepend=np.nan) != 0
    values, visits = np.unique(draws[moved], return_counts=True)
    gaps = np.diff(values)
    # Rounding makes neighbouring gaps equal about as often as it makes values recur.
    on_grid = np.mean(np.abs(np.diff(gaps)) < gaps[1:] / 1000) if len(gaps) > 1 else 0.0
    crowding = step / np.median(gaps) if len(gaps) else 0.0
    return bool(np.mean(visits > 1) > 0.05 + 3 * max(on_grid, crowding))


def difference(sampled: Summary, exact: Profile) -> float:
    """The sampled mean minus the reference's, in standard errors of that gap."""
    if not np.isfinite(exact.sd):
        return np.nan
    return (sampled.mean - exact.mean) / float(np.hypot(sampled.mcse_mean, exact.mean_error))


def contradiction(sampled: Summary, exact: Profile, required: float, alpha: float) -> str | None:
    """Which of the mean and the sd is plainly off, in words.

    The tests work on scores, which a few far draws hardly move. The raw mean and sd are too erratic
    to test at a known rate, but a table that prints them must bear out its "agree".
    """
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


def plainly_unmixed(draws: Columns) -> tuple[str, float] | None:
    """The worst scalar and its R-hat, if that leaves no doubt. Only the likeliest is ranked."""

    def between(name: str) -> float:
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(draws[name].mean(axis=1).var() / draws[name].var()))

    if too_short(*next(iter(draws.values())).shape):
        return None
    worst = max(draws, key=between)
    r_hat = Summary(np.asarray(draws[worst], float)).r_hat
    return (worst, r_hat) if r_hat > PLAIN_R_HAT else None


def too_high_r_hat(sampled: Summary) -> bool:
    return sampled.r_hat > MOST_R_HAT
