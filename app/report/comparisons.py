"""A comparison, as blocks and as plain data."""

from collections.abc import Sequence
from typing import Any

from bayestwin.app.report.statement import Section
from bayestwin.compare.draws.report import KEY, table
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Line
from bayestwin.verdict import Verdict, worst


def of_section(section: Section) -> list[Block]:
    return [*section.statement.blocks, *section.comparison.checks(), *tables(section)]


def tables(section: Section) -> list[Block]:
    run = section.comparison.run
    blocks: list[Block] = [table(run.reports)]
    if run.predictive is not None:
        blocks.append(Line(f"Predictive: {section.statement.predicted}"))
    follows, _ = section.statement.consequences(run.draws.values)
    return [*blocks, KEY, *follows, *section.comparison.optima()]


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
    return lines


def section_fields(section: Section) -> dict[str, Any]:
    asked, comparison = section
    _, consequences = asked.consequences(comparison.run.draws.values)
    return asked.fields | comparison.to_dict() | strict(consequences)
