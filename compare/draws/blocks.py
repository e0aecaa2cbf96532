"""A report on draws, as blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bayestwin.compare.render.document import Block, Bullets, Line, Table, fixed, number
from bayestwin.verdict import Verdict

if TYPE_CHECKING:
    from bayestwin.compare.draws.report import Parameter, Report

MOST_BULLETS = 12
MOST_UNREFERENCED = 20
HEADER = ("quantity", "", "mean", "sd", "2.5%", "97.5%", "MCSE", "ESS", "R-hat", "off/MCSE")
KEY = Line(
    "ESS: effective sample size. MCSE: the mean's Monte Carlo error. off/MCSE: its gap, in MCSEs."
)
REFERENCES = {
    "exact": "the exact answer",
    "derived": "the model's posterior",
    "snapshot": "the snapshot",
    "model": "the model",
}


def of_report(report: "Report") -> list[Block]:
    if report.against != "model":
        return [*conclusion(report), table([report]), KEY]
    # With no reference values to show, a model of any size gets a short table.
    first = sorted(report.parameters, key=lambda row: not row.aspects)[:MOST_UNREFERENCED]
    more = len(report.parameters) - len(first)
    shown = table([replace(report, parameters=tuple(first))])
    return [*conclusion(report), shown, *[Line(f"and {more:,} more")] * bool(more), KEY]


def table(reports: Iterable["Report"]) -> Table:
    rows = (row for each in reports for one in each.parameters for row in _rows(one, each.against))
    return Table((*HEADER, "verdict"), tuple(rows), words=2)


def conclusion(report: "Report", subject: str = "the draws") -> list[Block]:
    """Whether the draws match, in one sentence, and then what is off."""
    remarks = [*few(report.findings), *few(report.problems), *few(report.notes)]
    if report.divergences:
        remarks.append(f"The sampler reported {report.divergences:,} divergences.")
    line = Line(_sentence(report, subject), report.verdict)
    return [line, *([Bullets(tuple(remarks))] if remarks else [])]


def _sentence(report: "Report", subject: str) -> str:
    chains, length = report.size
    run, reference = f"{subject} ({chains} × {length:,})", REFERENCES[report.against]
    if report.verdict is Verdict.AGREE:
        return f"{run} match {reference}. A run like this would catch {report.resolution}."
    if report.verdict is Verdict.DISAGREE:
        chance = f"Correct draws get this verdict with a chance under {report.alpha:.2g}."
        return f"{run} do not match {reference}. {chance}"
    if report.problems:
        sentence = f"{run} cannot be judged."
    elif report.resolution.coarsest >= 1:
        sentence = f"{run} are too few, or mix too slowly, to be judged."
    elif report.against == "model":
        sentence = f"no fault found in {run}, which would have shown {report.resolution}."
    elif report.resolution.coarsest <= report.required:
        sentence = f"no fault was found in {run}, but the chains are short, and R-hat is high."
    else:
        needs = f"agreement needs {report.required:g} sd and {report.required:.0%}"
        sentence = f"no fault was found in {run}, but they would show only {report.resolution}; "
        sentence += f"{needs}."
    if report.draws_needed:
        sentence += f" About {report.draws_needed:,} draws per chain would do."
    return sentence


def named(name: str, label: str | None) -> str:
    return name if label is None else f"{name} {label}"


def few(items: Sequence[object]) -> list[str]:
    more = [f"and {len(items) - MOST_BULLETS} more"] if len(items) > MOST_BULLETS else []
    return [str(item) for item in items[:MOST_BULLETS]] + more


def _rows(parameter: "Parameter", against: str) -> list[tuple[str, ...]]:
    exact, sampled = parameter.exact, parameter.sampled
    unit = sampled.sd if against == "model" else exact.unit
    known, drawn = (
        [number(value, unit, 3) for value in (side.mean, side.sd, side.low, side.high)]
        for side in (exact, sampled)
    )
    diagnostics = (
        number(sampled.mcse_mean, unit, 4),
        fixed(sampled.ess_bulk, ".0f"),
        fixed(sampled.r_hat, ".3f"),
        fixed(parameter.difference, "+z.1f"),
    )
    fault = f"in {', '.join(dict.fromkeys(parameter.aspects))}" if parameter.aspects else ""
    if against == "model":
        return [
            (
                parameter.title,
                "sampled",
                *drawn,
                *diagnostics,
                f"disagree {fault}" if fault else parameter.verdict,
            )
        ]
    return [
        (parameter.title, against, *known, *[""] * 4, parameter.verdict),
        ("", "sampled", *drawn, *diagnostics, fault),
    ]
