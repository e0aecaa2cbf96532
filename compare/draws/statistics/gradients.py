"""A run on its model's unconstrained scale, with the gradient at every draw and around it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayestwin.arrays import Floats, scalar_names
from bayestwin.compare.draws import align, rounding
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.diagnosis import findings
from bayestwin.compare.draws.summary import generator_for
from bayestwin.layout import Layout
from bayestwin.model import Model
from bayestwin.report import Finding

MOST_BLUR = 0.02  # the share of a gradient's variance that rounding may cause
BLUR_POINTS = 200
LINES = 64
STEPS = np.linspace(-4, 4, 17)  # along each line, in conditional sds
HALVINGS = 24
NEGLIGIBLE = 12.0  # a fall in log density beyond which a wall holds back no mass
LEAST_JUMP = 0.01  # in log density
NUDGE = 0.01  # in conditional sds
MOST_GRADIENT_ERROR = 0.02  # of log density, over one conditional sd


@dataclass(frozen=True, eq=False)
class Gradients:
    """A run on the unconstrained scale. `blur` is as for `identities.margin`."""

    points: Floats
    grads: Floats
    blur: Floats


def evaluate(
    model: Model, layout: Layout, draws: Columns, cells: Mapping[str, rounding.Cells]
) -> tuple[Gradients, list[Finding], list[str]]:
    """The gradient at every draw, and the findings and problems due to draws that have none."""
    points = model.unconstrain(align.stacked(draws, layout.shapes))
    logp, grads = model.logp_and_grad(points)
    evaluated = Gradients(points, grads, np.zeros(model.dim))
    precision = next((each.precision for each in cells.values()), "float64")
    coarse = f"the draws are rounded to {precision}, which is too coarse for the model's gradient"
    outside = {name: np.isnan(points[..., at]).any(axis=-1) for name, at in model.slices.items()}
    if not any(each.any() for each in outside.values()):
        outside = {next(iter(outside)): (logp == -np.inf) & np.isfinite(points).all(axis=-1)}
        shown = dict.fromkeys(outside, findings.TOGETHER)
    else:
        shown = {name: name for name in outside}
    found = [
        finding
        for name, where in outside.items()
        for first in scalar_names(name, layout.shapes[name])[:1]
        for finding in findings.of_support(first, shown[name], int(where.sum()))
    ]
    if found and not cells:
        return evaluated, found, []
    if lost := int(np.sum(~(np.isfinite(logp) & np.isfinite(grads).all(axis=-1)))):
        rounded = f" (they are rounded to {precision})" if cells else ""
        return evaluated, [], [f"the model has no density or gradient at {lost:,} draws{rounded}"]
    if not cells:
        return evaluated, [], []
    rng, some = generator_for(points.tobytes()), np.s_[:1, :BLUR_POINTS]
    dithered = {name: each[some] for name, each in draws.items()}
    dithered |= {name: rng.uniform(each.low[some], each.high[some]) for name, each in cells.items()}
    _, moved = model.logp_and_grad(model.unconstrain(align.stacked(dithered, layout.shapes)))
    blur = np.mean((moved - grads[some]) ** 2, axis=(0, 1)) / (grads.var(axis=(0, 1)) + 1e-300)
    return Gradients(points, grads, blur), [], [] if blur.max() <= MOST_BLUR else [coarse]


def obstacle(model: Model, run: Gradients, direction: Floats) -> str | None:
    """What keeps the identities from holding along `direction`, in words, if anything does.

    A wall, a step or a wrong gradient breaks them for correct draws too, so a broken identity is
    held against the sampler only if none is found on lines through some of the draws.
    """
    points, grads = (each.reshape(-1, model.dim) for each in (run.points, run.grads))
    spread = float((grads @ direction).std())
    reach = float((points @ direction).std() / (direction @ direction))
    step = direction * (min(1 / spread, reach) if spread > 0 else reach)
    ends = np.argsort(points @ direction)[[0, 1, -2, -1]]
    starts = points[[*ends, *np.linspace(0, len(points) - 1, LINES).astype(int)]]
    with np.errstate(all="ignore"):
        if _jumps(model, starts, step):
            return "has a wall or a step"
        left, right = (_along(model, starts, step, side * NUDGE) for side in (-1, 1))
        if np.median(_unexplained(left, right)) / (2 * NUDGE) > MOST_GRADIENT_ERROR:
            return "does not match its own gradient"
    return None


def _along(model: Model, starts: Floats, step: Floats, t: Floats | float) -> Floats:
    """Three arrays in one: t, and the log density and its derivative at `starts + t * step`."""
    logp, grad = model.logp_and_grad(starts + np.multiply.outer(t, step))
    logp = np.where(np.isfinite(logp), logp, -np.inf)
    return np.array(np.broadcast_arrays(t, logp, grad @ step))


def _unexplained(left: Floats, right: Floats) -> Floats:
    """The change of log density that the trapezoid rule on its derivative does not account for."""
    gap = np.abs(right[1] - left[1] - (right[0] - left[0]) * (left[2] + right[2]) / 2)
    outside = np.maximum(left[1], right[1]) == -np.inf
    return np.where(outside, 0.0, np.where(np.isnan(gap), np.inf, gap))


def _jumps(model: Model, starts: Floats, step: Floats) -> bool:
    """Halving an interval removes what curvature left unexplained, and never a jump."""
    lines = _along(model, starts[:, None], step, STEPS)
    left, right = lines[..., :-1].reshape(3, -1), lines[..., 1:].reshape(3, -1)
    line = np.repeat(np.arange(len(starts)), len(STEPS) - 1)
    floors = lines[1, :, len(STEPS) // 2] - NEGLIGIBLE
    for _ in range(HALVINGS):
        kept = np.maximum(left[1], right[1]) >= floors[line]
        kept &= _unexplained(left, right) >= LEAST_JUMP
        if not kept.any():
            return False
        left, right, line = left[:, kept], right[:, kept], line[kept]
        middle = _along(model, starts[line], step, (left[0] + right[0]) / 2)
        first = _unexplained(left, middle) >= _unexplained(middle, right)
        left, right = np.where(first, left, middle), np.where(first, middle, right)
    return True
