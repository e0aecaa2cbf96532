"""The figure of a report from `check`: what is wrong, the worst first."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from bayestwin import validate
from bayestwin.arrays import pick
from bayestwin.compare.plots import densities, elements, joint, style
from bayestwin.verdict import Verdict, worst

if TYPE_CHECKING:
    from bayestwin.compare.draws.report import Parameter, Report

PANEL = 3.6, 3.0  # inches
LOG_SHARE = 0.002  # of the exact draws, that may lie beyond each end of a funnel's axis


def plot_report(report: "Report", most: int, figure: Any) -> Any:
    most = validate.whole(most, "most", least=1, most=style.MOST_PANELS)
    variables: dict[str, list[Parameter]] = {_variable(row): [] for row in report.worst_first}
    for row in report.parameters:
        variables[_variable(row)].append(row)
    is_funnel = report.cause is not None and report.cause.kind == "funnel"
    pair = [] if is_funnel else _dependent_pair(report)
    shown = list(variables.items())[: most - (is_funnel or bool(pair))]
    figure, panels = style.panels(figure, len(shown) + (is_funnel or bool(pair)), PANEL)
    if is_funnel:
        plot_funnel(report, panels.pop(0))
    elif pair:
        draws = {f"x{at}": row.draws for at, row in enumerate(pair)}
        names = {row.name: f"x{at}" for at, row in enumerate(pair)}
        ax = panels.pop(0)
        joint.plot_joint(draws, report.law, (pair[0].name, pair[1].name), names=names, ax=ax)
        ax.set_title("dependence: disagree", fontsize="medium")
    for (variable, rows), ax in zip(shown, panels, strict=True):
        if len(rows) == 1 and report.law is not None:
            names = {rows[0].name: "x"}
            densities.plot_density(
                {"x": rows[0].draws}, report.law, rows[0].name, names=names, ax=ax
            )
        else:
            wrong = [at for at, row in enumerate(rows) if row.verdict is Verdict.DISAGREE]
            titles, profiles = [row.title for row in rows], [row.exact for row in rows]
            elements.draw(ax, variable, titles, profiles, [row.draws for row in rows], wrong)
        ax.set_title(worst(row.verdict for row in rows), fontsize="medium")
    return figure


def plot_funnel(report: "Report", ax: Axes) -> Axes:
    """The scale against an element that it narrows, with the divergences and what was not reached.

    The report's cause must be a funnel.
    """
    assert report.cause is not None
    name, variable = report.cause.subject
    scale = next(row for row in report.parameters if row.name == name)
    rows = [row for row in report.parameters if _variable(row) == variable][:2]
    # Their common mean may wander far more than they differ, which would hide the neck.
    label = " − ".join(style.one_line(row.title) for row in rows)
    x, y = scale.draws.ravel(), _contrast([row.draws.ravel() for row in rows])
    every = slice(None, None, -(-x.size // style.MOST_DOTS))
    dots = partial(ax.scatter, s=5, alpha=0.6, lw=0, rasterized=True)
    low, high = x.min(), x.max()
    if report.law is not None:
        exact = report.law.sample(style.MOST_DOTS // 2, 0)
        across, up = pick(exact, name), _contrast([pick(exact, row.name) for row in rows])
        dots(across, up, color=style.EXACT, label="exact")
        ends = np.quantile(across, [LOG_SHARE, 1 - LOG_SHARE])
        low, high = min(low, ends[0]), max(high, ends[1])
    dots(x[every], y[every], color=style.SAMPLED, label="sampled")
    if report.diverging is not None and report.diverging.shape == report.size:
        marked = report.diverging.ravel()
        ax.plot(x[marked], y[marked], "x", color="black", ms=4, mew=0.8, label="divergent")
    if "reach" in scale.aspects:
        is_low = x.min() - scale.exact.low > scale.exact.high - x.max()
        span = (low, x.min()) if is_low else (x.max(), high)
        ax.axvspan(*span, ymax=0.76, color=style.NEUTRAL, alpha=0.12, lw=0, label="not reached")
    ax.set(xscale="log" if low > 0 else "linear", xlim=(low, high))
    ax.set_ylim(1.5 * np.quantile(y - np.median(y), [0.005, 0.995]) + np.median(y))
    ax.set_title("the funnel", fontsize="medium")
    return style.finish(ax, style.one_line(scale.title), label, [], columns=2)


def _contrast(columns: Sequence[Any]) -> Any:
    return columns[0] - columns[1] if len(columns) > 1 else columns[0]


def _variable(row: "Parameter") -> str:
    return row.name.partition("[")[0]


def _dependent_pair(report: "Report") -> "list[Parameter]":
    """The first two scalars whose dependence is wrong, if they have contours."""
    rows = {row.name: row for row in report.parameters if not row.exact.round_by_nature}
    for finding in report.findings if report.law is not None else ():
        pair = [rows[name] for name in dict.fromkeys(finding.subject) if name in rows]
        if finding.aspect == "dependence" and len(pair) == 2:
            return pair
    return []
