"""Faults of a run that make any test of it meaningless."""

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.summary import Summary

LEAST_DRAWS = 50  # in a chain; fewer say too little about their own autocorrelation


def non_finite(draws: Columns) -> list[str]:
    lost = {name: np.sum(~np.isfinite(column), axis=1) for name, column in draws.items()}
    return [
        f"{name}: {counts.sum():,} of the draws are not finite, most in chain {counts.argmax()}"
        for name, counts in lost.items()
        if counts.any()
    ]


def too_short(chains: int, length: int) -> list[str]:
    hint = " (is the array shaped (draw, chain)?)" if looks_transposed(chains, length) else ""
    return [f"chains of {length} draws are too short to judge{hint}"] * (length < LEAST_DRAWS)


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
        return f"chains {twins[0]} and {twins[1]} move in step (do they share a seed?)"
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
