"""How much a difference matters: what reweighting the bulk by exp(gap) does to its moments."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.model.alignment import Shared

LEAST_ESS = 100  # for the weights that correct a normal approximation
MOST_GAP = 1.0  # an sd of the gap, in nats, above which a few points would carry all the weight


class Effect(NamedTuple):
    text: str
    shift: float | None = None
    spread: float | None = None


def estimate(shared: Shared, rows: Floats, gap: Floats, log_weights: Floats, sign: int) -> Effect:
    """`log_weights` make the rows draws of the reference if `sign` is 1, and of the model if −1."""
    usable = ~np.isnan(gap) & (sign * gap < np.inf)
    rows, gap, log_weights = rows[usable], sign * gap[usable], log_weights[usable]
    if np.isnan(log_weights).all() or not np.isfinite(gap).any():
        return Effect("How much that moves the posterior could not be estimated.")
    before = special.softmax(np.nan_to_num(log_weights, nan=-np.inf, neginf=-np.inf))
    rough = bool(log_weights.any()) and _ess(before) < min(LEAST_ESS, len(rows) / 2)
    if rough:
        before = np.full(len(rows), 1 / len(rows))
    finite = np.isfinite(gap)
    size = float(_moments(gap[finite], before[finite] / before[finite].sum())[1])
    after = special.softmax(np.log(before) + gap)
    if size > MOST_GAP or _ess(after) < _ess(before) / 3:
        return Effect(
            "The difference is too large for its effect on the posterior to be estimated."
        )

    (mean, sd), (new_mean, new_sd) = _moments(rows, before), _moments(rows, after)
    shifts = np.nan_to_num(sign * (new_mean - mean) / sd, posinf=0, neginf=0)
    spreads = np.nan_to_num((new_sd / sd) ** sign - 1, posinf=0, neginf=0)
    moved, widened = int(np.abs(shifts).argmax()), int(np.abs(spreads).argmax())
    shift, spread = abs(float(shifts[moved])), abs(float(spreads[widened]))
    # The greatest of many estimates is about this large by chance alone.
    chance = float(np.sqrt(2 * np.log(20 * rows.shape[1]) * np.sum((after - before) ** 2)))
    parts = []
    if shift > chance:
        way = "up" if shifts[moved] > 0 else "down"
        parts.append(f"moves the mean of {shared.shown(moved)} {way} by {shift:.2g} sd")
    if spread > chance:
        way = "wider" if spreads[widened] > 0 else "narrower"
        parts.append(f"makes {shared.shown(widened)} {100 * spread:.2g}% {way}")
    text = " and ".join(parts) or f"moves no mean by more than {max(shift, chance):.2g} sd"
    if rough:
        text = (
            f"Under a rough normal approximation, which may understate it, the difference {text}."
        )
    else:
        text = f"By estimate, the difference {text}."
    return Effect(text, max(shift, chance), spread if spread > chance else None)


def _ess(weights: Floats) -> float:
    return float(1 / np.sum(weights**2))


def _moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = weights @ values
    return mean, np.sqrt(weights @ (values - mean) ** 2)
