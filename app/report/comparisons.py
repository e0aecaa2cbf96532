"""A comparison, as blocks and as plain data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bayestwin import limits
from bayestwin.app.report.statement import Section
from bayestwin.compare.draws.report import tables as of_draws
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Line
from bayestwin.report import MOST_ROWS
from bayestwin.verdict import Verdict, worst

if TYPE_CHECKING:
    from bayestwin.compare.comparison.outcomes import Comparison

OUR_FAULT = (
    "No option mends this, since the formula and its PyMC model should always match. "
    "Report it to bayestwin's maintainers, with the command and the seed."
)
RESCALE = "Centre the data and scale it to about 1, so that rounding hides less, and run again."
# For a culprit other than the sampler: what to do if it disagrees, and if it is inconclusive.
STEPS = {
    "models": (OUR_FAULT, RESCALE),
    "optimiser": (OUR_FAULT, "Use the exact MLE and MAP. The draws are not in doubt."),
    "predictive": (
        "Run again with another --sampler. If the predictive is still off, the fault is in how "
        "the model draws new data.",
        "Run again with more --draws.",
    ),
    "evidence": (
        "Use the exact evidence, and not the one from the model. The draws are not in doubt.",
        "Use the exact evidence, or run again with --sampler smc and more --chains.",
    ),
}


def of_section(section: Section) -> list[Block]:
    parts = (block for blocks in tables(section, MOST_ROWS).values() for block in blocks)
    return [*section.statement.blocks, *section.comparison.checks(), *parts]


def tables(section: Section, most: int | None = None) -> dict[str, list[Block]]:
    """Under the headings that the page gives them. A part may be empty."""
    run = section.comparison.run
    *summary, key = of_draws(run.reports, most)
    if run.predictive is not None:
        summary.append(Line(f"Predictive: {section.statement.predicted}"))
    follows, _ = section.statement.consequences(run.draws.values)
    return {
        "The draws, quantity by quantity": [*summary, key],
        "What follows from the parameters": follows,
        "The MLE, the MAP and the evidence": section.comparison.optima(),
    }


def overview(sections: Sequence[Section], alpha: float) -> list[Block]:
    """The verdict on a whole command."""
    verdict = worst(comparison.verdict for _, comparison in sections)
    if verdict is Verdict.AGREE:
        names = ", ".join(dict.fromkeys(asked.name for asked, _ in sections))
        text = f"{names}. The sampled answers match the exact ones (false-alarm rate {alpha:g})."
        return [Line(text, verdict)]
    twice = len({asked.name for asked, _ in sections}) < len(sections)
    lines: list[Block] = []
    for asked, found in sections:
        title = f"{asked.name} under {asked.prior}" if twice else asked.name
        lines.append(Line(f"{title}: {found.sentence()}", found.verdict))
        if found.cause:
            lines += found.cause.lines()
        elif found.culprit:
            lines.append(Line(f"What to do: {_next_step(found, found.culprit)}"))
    return lines


def _next_step(found: "Comparison", culprit: str) -> str:
    """Where no cause is known: the run that would tell the most."""
    proven = found.verdict is Verdict.DISAGREE
    needed = max(report.draws_needed or 0 for report in found.run.reports)
    if not proven and found.exact is None:
        return (
            "Compare a smaller version of the model, or test the sampler on simulated data with "
            "bayestwin calibrate."
        )
    if not proven and 0 < needed <= limits.MAX_DRAWS and culprit in ("sampler", "predictive"):
        return f"Run again with --draws {needed}."
    if culprit in STEPS:
        return STEPS[culprit][0 if proven else 1]
    if found.sampler.approximate:
        return "More draws cannot mend an approximate method. Run again without --sampler."
    other = "nutpie-low-rank" if found.sampler.name == "nutpie" else "nutpie"
    return (
        f"Run again with --sampler {other}. If that fails too, the model is hard to sample as it "
        "is written: rescale or reparameterise the quantities that do not agree."
    )


def section_fields(section: Section) -> dict[str, Any]:
    asked, comparison = section
    _, consequences = asked.consequences(comparison.run.draws.values)
    return asked.fields | comparison.to_dict() | strict(consequences)
