"""A sweep's summary as three grids: outcomes, worst error and speed."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayestwin.app.sweep import summary
from bayestwin.app.sweep.summary import Cell
from bayestwin.atomic import replacing
from bayestwin.compare.plots.style import as_text, one_line

# Cividis keeps its order under every kind of colour blindness, and in grey.
COLOURS, NO_FIGURE = "cividis", "0.9"
# The layout counts lines of text, so a user's own matplotlibrc is set aside.
STYLE: list[Any] = ["default", {"font.size": 9}]
CELL_WIDTH, LINE_HEIGHT = 1.3, 0.16  # inches


@dataclass(frozen=True)
class _Panel:
    title: str
    value: Callable[[Cell], float | None]
    words: Callable[[Cell], str]
    scale: Normalize
    colours: str
    ticks: Any


def save(cells: Sequence[Cell], seed: int, path: str) -> None:
    with style.context(STYLE), replacing(path) as draft:
        draw(cells, seed).savefig(draft, dpi=130)


def draw(cells: Sequence[Cell], seed: int) -> Figure:
    models = list(dict.fromkeys(cell.model for cell in cells))
    samplers = list(dict.fromkeys(cell.title for cell in cells))
    panels = _panels()
    lines = [max(panel.words(cell).count("\n") + 2 for cell in cells) for panel in panels]
    heights = [max(1.0, len(models) * count * LINE_HEIGHT) for count in lines]
    label_lines = max(_label(name).count("\n") + 1 for name in samplers)
    margins = len(panels) * (0.65 + label_lines * LINE_HEIGHT) + 0.4
    size = max(6.0, 3 + CELL_WIDTH * len(samplers)), sum(heights) + margins
    figure = Figure(figsize=size, layout="constrained")
    for axes, panel in zip(figure.subplots(3, height_ratios=heights), panels, strict=True):
        _grid(axes, panel, cells, models, samplers)
    counts = " or ".join(f"{count:,}" for count in sorted({cell.replicates for cell in cells}))
    figure.suptitle(f"Replicates in each cell: {counts}. Seed {seed}.")
    return figure


def _panels() -> list[_Panel]:
    """The scales are fixed, so that a colour means the same in every sweep. Yellow is better."""
    return [
        _Panel(
            "Outcomes, coloured by the share that agree",
            lambda cell: cell.shares["agree"],
            _outcomes,
            Normalize(0, 1),
            COLOURS,
            PercentFormatter(1),
        ),
        _Panel(
            "Worst error, in posterior sds",
            lambda cell: cell.worst_error,
            summary.error,
            LogNorm(0.03, 3),
            f"{COLOURS}_r",
            "{x:g}",
        ),
        _Panel(
            "Effective draws per second (median)",
            lambda cell: cell.ess_per_second,
            summary.rate,
            LogNorm(10, 100_000),
            COLOURS,
            "{x:,.0f}",
        ),
    ]


def _grid(
    axes: Any, panel: _Panel, cells: Sequence[Cell], models: list[str], samplers: list[str]
) -> None:
    values = np.full((len(models), len(samplers)), np.nan)
    colours = colormaps[panel.colours].with_extremes(bad=NO_FIGURE)
    for cell in cells:
        row, column = models.index(cell.model), samplers.index(cell.title)
        if (value := panel.value(cell)) is not None:
            values[row, column] = np.clip(value, panel.scale.vmin, panel.scale.vmax)
        is_dark = np.mean(colours(panel.scale(values[row, column]))[:3]) < 0.46
        ink = "white" if is_dark else "black"
        axes.text(column + 0.5, row + 0.5, panel.words(cell), color=ink, ha="center", va="center")
    mesh = axes.pcolormesh(values, cmap=colours, norm=panel.scale, edgecolors="white")
    axes.figure.colorbar(mesh, format=panel.ticks, aspect=12, pad=0.02).minorticks_off()
    axes.set_xticks(np.arange(len(samplers)) + 0.5, map(_label, samplers))
    for label in axes.get_xticklabels():
        as_text(label)
    axes.set_yticks(np.arange(len(models)) + 0.5, models)
    axes.set(title=panel.title, xlabel="sampler", ylabel="model", frame_on=False)
    axes.tick_params(length=0)
    axes.invert_yaxis()


def _outcomes(cell: Cell) -> str:
    shares = cell.shares.items()
    return "\n".join(f"{summary.percent(share)} {outcome}" for outcome, share in shares if share)


def _label(sampler: str) -> str:
    return textwrap.fill(one_line(sampler, longest=96), 16)
