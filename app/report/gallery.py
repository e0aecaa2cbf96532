"""Every figure for a comparison: saved as PNG sheets, or one by one as SVG for the page."""

import io
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayestwin.analytic.law import Posterior
from bayestwin.app.report.statement import Section
from bayestwin.atomic import replacing
from bayestwin.compare import plots
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.draws.report import Report
from bayestwin.compare.plots import style, unreferenced
from bayestwin.compare.twins import Case
from bayestwin.compare.twins.normal import new_error_bar
from bayestwin.compare.twins.twin import Terms
from bayestwin.errors import InputError
from bayestwin.verdict import Verdict

MOST_QUANTITIES = 4
MOST_PAIRS = 2
MOST_CELLS = 6  # combinations of several factors, for each to be drawn as a group
PANEL, WIDE_PANEL = (3.5, 2.8), (5.4, 3.8)  # inches
COLUMNS = 4
LOOK = {"font.size": 10, "svg.fonttype": "none", "svg.hashsalt": "bayestwin"}


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[..., object]  # takes ax=
    inches: tuple[float, float] = PANEL


@dataclass(frozen=True)
class Sheet:
    """`key` is safe in a file name. `title` and `note` may hold the user's words."""

    key: str
    title: str
    panels: tuple[Panel, ...]
    note: str = ""


def sheets(section: Section) -> list[Sheet]:
    """One sheet for each quantity that is shown, then the pairs, the update and the predictive.

    Before them come a regression's data, and what is wrong if anything is.
    """
    asked, comparison = section
    run, exact = comparison.run, comparison.exact
    if exact is None:
        return [*_overview(run.posterior), *_without_reference(run.posterior)]
    reference = ExactReference(exact, words=asked.labels)
    shown, note = _chosen(run.posterior)
    views = {
        "Density": plots.plot_density,
        "CDF difference": plots.plot_ecdf,
        "Trace": plots.plot_trace,
        "Error as draws grow": plots.plot_error,
    }
    found = [
        Sheet(
            f"quantity-{exact.names.index(name) + 1}",
            exact.layout.title(name, reference.labels.get(name)),
            tuple(Panel(t, partial(plot, run.draws, reference, name)) for t, plot in views.items()),
            note if name == shown[0] else "",
        )
        for name in shown
    ]
    joint = [
        Panel("Joint", partial(plots.plot_joint, run.draws, reference, pair))
        for pair in _pairs(run.posterior, shown)
    ]
    prior = _before_data(asked.case) if asked.case else None
    updates = [
        Panel("Prior to posterior", partial(plots.plot_update, prior, reference, name))
        for name in shown
        if prior is not None and name in prior.names
    ]
    forecasts, words = [], ""
    if run.predictive is not None:
        future, future_note = _chosen(run.predictive)
        forecast = partial(plots.plot_predictive, run.predictive_draws, comparison.exact_predictive)
        forecasts = [Panel("Predictive", partial(forecast, name)) for name in future]
        words = f"{future_note} Predictive: {asked.predicted}.".strip()
    panels = (*updates, *joint, *forecasts)
    whole = [Sheet("model", "The model as a whole", panels, words)] if panels else []
    return [*_data(section, reference), *_overview(run.posterior), *found, *whole]


def save_figures(sections: Sequence[Section], folder: str | os.PathLike[str]) -> list[Path]:
    """Write files such as `1-coin-quantity-1.png`, numbered because a model may come twice."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    paths = []
    for number, section in enumerate(sections, start=1):
        name = section.statement.name
        for sheet in sheets(section):
            paths.append(
                Path(folder, f"{number}-{re.sub(r'[^\w-]+', '-', name).strip('-')}-{sheet.key}.png")
            )
            with house_style(), replacing(paths[-1]) as draft:
                figure_of(sheet, name).savefig(draft, dpi=130)
    return paths


def figure_of(sheet: Sheet, model: str) -> Figure:
    columns = min(len(sheet.panels), COLUMNS)
    rows = -(-len(sheet.panels) // columns)
    width, height = sheet.panels[0].inches
    figure = Figure((width * columns, (height + 0.3) * rows + 0.5), layout="constrained")
    for place, panel in enumerate(sheet.panels, start=1):
        ax = figure.add_subplot(rows, columns, place)
        ax.set_title(panel.title, fontsize="medium", color=style.NEUTRAL)
        panel.draw(ax=ax)
    lines = filter(None, [f"{model}: {sheet.title}", sheet.note])
    ems = 5.5 * width * columns
    title = "\n".join(style.wrapped(style.one_line(line, int(3 * ems)), ems) for line in lines)
    style.as_text(figure.suptitle(title))
    return figure


def svg_of(panel: Panel) -> bytes:
    """Its words stay text, so a browser shows any script that it has a font for."""
    with house_style():
        figure, output = Figure(panel.inches, layout="constrained"), io.BytesIO()
        panel.draw(ax=figure.subplots())
        unsigned = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(output, format="svg", dpi=150, metadata=unsigned)
    return output.getvalue()


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _overview(report: Report) -> list[Sheet]:
    """The first picture of `report.plot()`. For a lone scalar it would repeat the density."""
    if report or len(report.parameters) == 1:
        return []

    def draw(ax: Axes) -> None:
        figure: Any = ax.figure
        inches = figure.get_size_inches()
        ax.remove()  # the report brings axes and a size of its own
        report.plot(most=1, figure=figure).set_size_inches(inches)

    title = "What is wrong" if report.findings else "What is in doubt"
    return [Sheet("overview", title, (Panel("Overview", draw, WIDE_PANEL),))]


def _without_reference(report: Report) -> list[Sheet]:
    """For a model that is out of reach: the chains alone."""
    shown, note = _chosen(report)
    views = {"Each chain": unreferenced.plot_histograms, "Trace": unreferenced.plot_trace}
    titles = [row.title for row in report.parameters]
    panels: list[Panel] = []
    for row in (row for row in report.parameters if row.name in shown):
        label = style.one_line(row.title, style.LONGEST_NAME, titles)
        panels += [Panel(title, partial(plot, row.draws, label)) for title, plot in views.items()]
    return [Sheet("chains", "The chains", tuple(panels), note)]


def _data(section: Section, reference: ExactReference) -> list[Sheet]:
    """A regression's data and fit. No other model has such a sheet."""
    case = section.statement.case
    if case is None or "beta" not in reference.shapes or not case.data.rows:
        return []
    model, (label, *_) = case.model(), case.data.names.get("y", ("y",))
    design, response = (model[name].get_value() for name in ("design", "response"))
    sigma = new_error_bar(case) or case.options.get("sigma")
    draws = section.comparison.run.draws
    draw = partial(plots.plot_fit, draws, reference, design, response, sigma=sigma, label=label)
    if case.data.terms:
        draw = partial(draw, **_axes_of(case.data.terms))
    return [Sheet("data", "The data", (Panel("Data and fit", draw, WIDE_PANEL),))]


def _axes_of(terms: Terms) -> dict[str, pd.Series]:
    """The `x` and the `groups` that the user's columns make, if one plot can show them all."""
    frame, found = pd.DataFrame(terms.columns), {}
    labels = {name: terms.levels[name] for name in frame if terms.levels[name]}
    numeric = [name for name in frame if name not in labels]
    for name in [name for name in numeric if frame[name].isin([0, 1]).all()]:
        numeric.remove(name)
        labels[name] = (f"{name} = 0", f"{name} = 1")
    if len(numeric) > 1:
        return {}
    if numeric:
        found["x"] = frame[numeric[0]]
    if labels:
        cells = frame.groupby(list(labels))
        if len(labels) > 1 and cells.ngroups > MOST_CELLS:
            return {}
        codes = cells.size().index.to_frame().astype(int)
        names = [", ".join(labels[n][row[n]] for n in labels) for row in codes.to_dict("records")]
        groups = pd.Categorical(np.array(names, object)[cells.ngroup()], list(dict.fromkeys(names)))
        found["groups"] = pd.Series(groups, name=", ".join(labels))
    return found


def _before_data(case: Case[Any]) -> Posterior | None:
    """The posterior given no rows. None if the prior is improper, or the model needs data."""
    nothing = replace(case.data, columns={k: v[:0] for k, v in case.data.columns.items()})
    try:
        return replace(case, data=nothing).exact()
    except InputError:
        return None


def _pairs(report: Report, shown: Sequence[str]) -> list[tuple[str, str]]:
    """The pair that is blamed, if any. Else the first two, and the last, often with the noise."""
    smooth = {each.name for each in report.parameters if not each.exact.discrete}
    smooth -= {each.name for each in report.parameters if each.exact.constant}
    neighbours = list(pairwise(name for name in shown if name in smooth))
    blamed = [(f.subject[0], f.subject[1]) for f in report.findings if len(f.subject) == 2]
    pairs = dict.fromkeys([*blamed, *neighbours[:1], *neighbours[-1:]])
    return [pair for pair in pairs if smooth.issuperset(pair)][:MOST_PAIRS]


def _chosen(report: Report) -> tuple[list[str], str]:
    """The quantities to draw, in their own order, and a note if any are left out."""
    every = report.parameters
    blamed = {name for finding in report.findings for name in finding.subject}
    severity = {
        each.name: (-list(Verdict).index(each.verdict), each.name not in blamed) for each in every
    }
    # Among equals the last is kept too, since it is often the noise, and unlike the others.
    ranked = sorted(dict.fromkeys([every[-1].name, *severity]), key=severity.__getitem__)
    shown = [name for name in severity if name in ranked[:MOST_QUANTITIES]]
    alike = len(set(severity.values())) == 1
    which = f"the first {len(shown) - 1} and the last" if alike else "those with the worst verdicts"
    note = f"{len(shown)} of {len(every)} quantities are drawn: {which}."
    return shown, note if len(shown) < len(every) else ""
