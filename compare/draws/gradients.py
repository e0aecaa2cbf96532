"""A run on its model's unconstrained scale, with the gradient at every draw."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bayestwin.arrays import Floats, Values, scalar_names
from bayestwin.compare.draws import align, findings, rounding
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.ranks import generator_for
from bayestwin.density import LogDensity
from bayestwin.layout import Layout
from bayestwin.report import Finding

MOST_BLUR = 0.02
BLUR_POINTS = 200


class Flattened(LogDensity, Protocol):
    """A model's density of the vector that its sampler moves."""

    @property
    def slices(self) -> Mapping[str, slice]: ...

    @property
    def discrete(self) -> NDArray[np.bool_]: ...

    def unconstrain(self, values: Values) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Gradients:
    """A run on the unconstrained scale. `blur` is as for `identities.margin`."""

    points: Floats
    slopes: Floats
    blur: Floats


def evaluate(
    model: Flattened, layout: Layout, draws: Columns, cells: Mapping[str, rounding.Cells]
) -> tuple[Gradients, list[Finding], list[str]]:
    """The gradient at every draw, and the findings and problems due to draws that have none."""
    points = model.unconstrain(align.stacked(draws, layout.shapes))
    heights, slopes = _gradients(model, points)
    evaluated = Gradients(points, slopes, np.zeros(model.dim))
    precision = next((each.precision for each in cells.values()), "float64")
    coarse = f"the draws are rounded to {precision}, which is too coarse for the model's gradient"
    outside = {name: np.isnan(points[..., at]).any(axis=-1) for name, at in model.slices.items()}
    if not any(each.any() for each in outside.values()):
        outside = {next(iter(outside)): (heights == -np.inf) & np.isfinite(points).all(axis=-1)}
        shown = dict.fromkeys(outside, "the parameters together")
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
    if lost := int(np.sum(~(np.isfinite(heights) & np.isfinite(slopes).all(axis=-1)))):
        rounded = f" (they are rounded to {precision})" if cells else ""
        return evaluated, [], [f"the model has no density or gradient at {lost:,} draws{rounded}"]
    if not cells:
        return evaluated, [], []
    rng, some = generator_for(points.tobytes()), np.s_[:1, :BLUR_POINTS]
    dithered = {name: each[some] for name, each in draws.items()}
    dithered |= {name: rng.uniform(each.low[some], each.high[some]) for name, each in cells.items()}
    _, moved = _gradients(model, model.unconstrain(align.stacked(dithered, layout.shapes)))
    blur = np.mean((moved - slopes[some]) ** 2, axis=(0, 1)) / (slopes.var(axis=(0, 1)) + 1e-300)
    return Gradients(points, slopes, blur), [], [] if blur.max() <= MOST_BLUR else [coarse]


def _gradients(model: LogDensity, points: Floats) -> tuple[Floats, Floats]:
    heights, slopes = np.full(points.shape[:2], np.nan), np.full(points.shape, np.nan)
    with np.errstate(all="ignore"):
        for at in zip(*np.nonzero(np.isfinite(points).all(axis=-1)), strict=True):
            heights[at], slopes[at] = model.logp_and_grad(points[at])
    return heights, slopes
