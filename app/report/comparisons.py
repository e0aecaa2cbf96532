"""A comparison, as blocks and as plain data."""

from collections.abc import Sequence
from typing import Any

from bayestwin.app.report.statement import Section
from bayestwin.compare.comparison.outcomes import Comparison
from bayestwin.compare.comparison.points import PointComparison
from bayestwin.compare.draws import blocks
from bayestwin.compare.render.data import strict
from bayestwin.compare.render.document import Block, Line, Table, fixed
from bayestwin.layout import Layout
from bayestwin.verdict import Verdict, worst

BLAME = {
    "models": "the two models differ, so no sampler could make them agree",
    "sampler": "the sampler is off",
    "predictive": "only the predictive is off",
    "optimiser": "the MLE or the MAP is off",
    "evidence": "only the evidence is off",
}
DOUBT = {
    "models": "the two densities could not be compared",
    "sampler": "the sampler's draws say too little",
    "predictive": "the predictive draws say too little",
    "optimiser": "the optimiser did not reach the mode",
    "evidence": "the estimate of the evidence is too rough",
}


def of_section(section: Section) -> list[Block]:
    return [*section.statement.blocks, *findings(section.comparison), *tables(section)]


def tables(section: Section) -> list[Block]:
    run = section.comparison.run
    predicted = [Line(f"Predictive: {section.statement.predicted}")] * (run.predictive is not None)
    follows, _ = section.statement.consequences(run.draws.values)
    return [
        blocks.table(run.reports),
        *predicted,
        blocks.KEY,
        *follows,
        *_points(section.comparison),
    ]


def findings(comparison: Comparison) -> list[Block]:
    """Which sampler ran, whether its draws match, and what is off."""
    run, model = comparison.run, comparison.model
    shown: list[Block] = [Line(f"Sampler: {_sampler(comparison)}")]
    shown += blocks.conclusion(run.posterior, f"{comparison.sampler.name}'s draws")
    if run.predictive is not None:
        shown += blocks.conclusion(run.predictive, "the predictive draws")
    if model is not None:
        shown.append(Line(model.message, model.verdict))
    shown += map(Line, comparison.notes)
    if len(comparison.lengths) > 1:
        earlier = " and ".join(f"{length:,}" for length in comparison.lengths[:-1])
        shown.append(Line(f"Earlier runs of {earlier} draws per chain were inconclusive."))
    if comparison.sampler.approximate and comparison.exact is not None:
        furthest = max(run.posterior.parameters, key=lambda parameter: parameter.error)
        size = f"{furthest.error:.2f} posterior sds, in {furthest.title}"
        shown.append(Line(f"This method is approximate. Its worst mean or sd is off by {size}."))
    return shown


def overview(sections: Sequence[Section], alpha: float) -> list[Block]:
    """The verdict on a whole command."""
    verdict = worst(comparison.verdict for _, comparison in sections)
    if verdict is Verdict.AGREE:
        names = ", ".join(dict.fromkeys(asked.name for asked, _ in sections))
        text = f"{names}. The sampled answers match the exact ones (false-alarm rate {alpha:g})."
        return [Line(text, verdict)]
    twice = len({asked.name for asked, _ in sections}) < len(sections)
    return [
        Line(f"{asked.name}{f' under {asked.prior}' * twice}: {reason(found)}.", found.verdict)
        for asked, found in sections
    ]


def reason(comparison: Comparison) -> str:
    if comparison.culprit is None:
        return "the sampled answers match the exact ones"
    if comparison.exact is None and comparison.verdict is Verdict.INCONCLUSIVE:
        return "the model has no exact answer within reach, and the draws alone prove no fault"
    return (BLAME if comparison.verdict is Verdict.DISAGREE else DOUBT)[comparison.culprit]


def section_fields(section: Section) -> dict[str, Any]:
    asked, comparison = section
    posterior, predictive, model = (
        comparison.run.posterior,
        comparison.run.predictive,
        comparison.model,
    )
    found = {
        "verdict": comparison.verdict,
        "culprit": comparison.culprit,
        "posterior_verdict": posterior.verdict,
        "sampler": comparison.sampler.name,
        "sampler_call": comparison.sampler.call,
        "sampler_choice": comparison.sampler_choice or None,
        "notes": (*posterior.notes, *comparison.notes),
        "runs": comparison.lengths,
        "predictive": None if predictive is None else predictive.to_dict(),
        "model_check": None if model is None else model.to_dict(),
        "mle": comparison.mle.to_dict(),
        "map": comparison.map.to_dict(),
        "log_evidence": comparison.exact and comparison.exact.log_evidence,
        "smc_evidence": comparison.evidence and comparison.evidence.to_dict(),
    }
    found |= asked.consequences(comparison.run.draws.values)[1]
    return asked.fields | posterior.to_dict() | strict(found)


def _sampler(comparison: Comparison) -> str:
    sampler, choice = comparison.sampler, comparison.sampler_choice
    why = f". It was chosen because {choice}; --sampler names another." if choice else ""
    return f"{sampler.name}, as {sampler.call}{why}"


def _points(comparison: Comparison) -> list[Block]:
    if comparison.exact is None:
        return []
    model, exact, layout = comparison.model, comparison.exact.log_evidence, comparison.exact.layout
    optima = comparison.mle, comparison.map
    rows = [row for point in optima for row in _point_rows(point, point.title, layout)]
    if exact is not None and model is not None and model.evidence_matches is not None:
        verdict = Verdict.AGREE if model.evidence_matches else Verdict.DISAGREE
        numbers = _figures(exact, model.log_evidence, model.tolerance)
        rows.append(("log evidence", "by density", *numbers, verdict))
    if comparison.evidence:
        rows += _point_rows(comparison.evidence, "by SMC", layout)
    compared = [*optima, *filter(None, [comparison.evidence])]
    notes = [Line(f"{point.title}: {point.note}") for point in compared if point.note]
    table = Table(("", "", "exact", "from the model", "tolerance", "verdict"), tuple(rows), words=2)
    return [*([table] if rows else []), *notes]


def _point_rows(point: PointComparison, title: str, layout: Layout) -> list[tuple[str, ...]]:
    return [
        (
            layout.shown(row.name) if layout.locate(row.name) else row.name,
            title,
            *_figures(row.exact, row.found, row.tolerance),
            point.verdict or "",
        )
        for row in point.rows
    ]


def _figures(exact: float, found: float | None, tolerance: float | None) -> tuple[str, ...]:
    return fixed(exact, "z.10g"), fixed(found, "z.10g"), fixed(tolerance, ".0e")
