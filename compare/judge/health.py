"""Faults of a run that make any test of it meaningless."""

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.judge.align import Columns

LEAST_DRAWS = 50  # in a chain; fewer say too little about their own autocorrelation


def unreadable(draws: Columns) -> list[str]:
    """Reasons not to compute anything."""
    chains, length = next(iter(draws.values())).shape
    problems = [
        f"{name}: {count:,} of the draws are not finite"
        for name, column in draws.items()
        if (count := int(np.sum(~np.isfinite(column))))
    ]
    if length < LEAST_DRAWS:
        hint = " (is the array shaped (draw, chain)?)" if chains > max(length, 16) else ""
        problems.append(f"chains of {length} draws are too short to judge{hint}")
    return problems


def degenerate(name: str, draws: Floats, *, discrete: bool, particles: bool) -> list[str]:
    """Stuck or copied draws, which look like more information than they are."""
    stuck = np.flatnonzero(np.ptp(draws, axis=1) == 0)
    if len(stuck) and not discrete:
        return [f"{name}: chain {stuck[0]} is stuck at one value"]
    if twins := _chains_in_step(draws):
        return [f"{name}: chains {twins[0]} and {twins[1]} move in step (do they share a seed?)"]
    if not discrete and not particles and _recycled(draws):
        return [f"{name}: the same draws turn up again and again (were they copied or resampled?)"]
    return []


def _chains_in_step(draws: Floats) -> tuple[int, int] | None:
    """Chains driven by the same random numbers step the same way, wherever they start."""
    steps = np.sign(np.diff(draws, axis=1))
    # Successive steps share a draw, so they correlate by up to −1; 8 errors allow for that.
    agreement, together = np.abs(steps @ steps.T), np.abs(steps) @ np.abs(steps).T
    in_step = (agreement > 8 * np.sqrt(together)) & (agreement > together / 2)
    identical = (agreement == together) & (together >= LEAST_DRAWS - 1)
    found = np.argwhere(np.triu(in_step | identical, 1))
    return (int(found[0, 0]), int(found[0, 1])) if len(found) else None


def _recycled(draws: Floats) -> bool:
    """Whether values recur, other than by a rejected move or by rounding."""
    moved = np.diff(draws, axis=1, prepend=np.nan) != 0
    values, visits = np.unique(draws[moved], return_counts=True)
    gaps = np.diff(values)
    # Rounding makes neighbouring gaps equal about as often as it makes values recur.
    on_grid = np.mean(np.abs(np.diff(gaps)) < gaps[1:] / 1000) if len(gaps) > 1 else 0.0
    return bool(np.mean(visits > 1) > 0.05 + 3 * on_grid)
