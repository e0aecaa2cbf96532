"""Whether a density is smooth enough along a direction for the score identities to hold.

A wall, a step or a wrong gradient breaks them for correct draws too, so a broken identity is held
against the sampler only if none is found.
"""

from itertools import pairwise

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.density import LogDensity

LINES = 64
STEPS = np.linspace(-4, 4, 17)  # in conditional sds
HALVINGS = 24
NEGLIGIBLE = 12.0  # a fall in log density beyond which a wall holds back no mass
LEAST_JUMP = 0.01


def obstacle(density: LogDensity, points: Floats, slopes: Floats, direction: Floats) -> str | None:
    """What is in the way, in words, on lines through some of `points`, shaped (n, dim)."""
    spread = float((slopes @ direction).std())
    reach = float((points @ direction).std() / (direction @ direction))
    step = direction * (min(1 / spread, reach) if spread > 0 else reach)
    ends = np.argsort(points @ direction)[[0, 1, -2, -1]]
    chosen = points[[*ends, *np.linspace(0, len(points) - 1, LINES).astype(int)]]
    with np.errstate(all="ignore"):
        if any(_jumps(density, start, step) for start in chosen):
            return "has a wall or a step"
        if np.median([_slope_error(density, start, step) for start in chosen]) > 0.02:
            return "does not match its own gradient"
    return None


def _along(density: LogDensity, start: Floats, step: Floats, t: float) -> Floats:
    """t, the log density there and its slope."""
    height, slope = density.logp_and_grad(start + t * step)
    return np.array([t, height if np.isfinite(height) else -np.inf, slope @ step])


def _unexplained(left: Floats, right: Floats) -> float:
    """The change of log density that the trapezoid rule on its slope does not account for."""
    if left[1] == right[1] == -np.inf:
        return 0.0
    gap = abs(right[1] - left[1] - (right[0] - left[0]) * (left[2] + right[2]) / 2)
    return float(np.nan_to_num(gap, nan=np.inf, posinf=np.inf))


def _jumps(density: LogDensity, start: Floats, step: Floats) -> bool:
    """Halving an interval removes what curvature left unexplained, and never a jump."""
    line = [_along(density, start, step, t) for t in STEPS]
    floor = line[len(line) // 2][1] - NEGLIGIBLE
    for left, right in pairwise(line):
        for _ in range(HALVINGS):
            if max(left[1], right[1]) < floor or _unexplained(left, right) < LEAST_JUMP:
                break
            middle = _along(density, start, step, (left[0] + right[0]) / 2)
            left, right = max((left, middle), (middle, right), key=lambda ends: _unexplained(*ends))
        else:
            return True
    return False


def _slope_error(density: LogDensity, start: Floats, step: Floats) -> float:
    left, right = (_along(density, start, step, t) for t in (-0.01, 0.01))
    return _unexplained(left, right) / 0.02
