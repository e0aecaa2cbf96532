"""What follows from a model's parameters, such as which coin is best: exact, and from draws."""

from typing import Any

from bayestwin.arrays import Values
from bayestwin.compare.comparison.solution import Figures, consequences
from bayestwin.compare.twins import Case
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Table, number

SIDES = ("exact", "sampled")


def of_case(case: Case[Any], draws: Values | None = None) -> tuple[list[Block], dict[str, Any]]:
    """As blocks and as plain data. Both are empty for most models."""
    if not (found := consequences(case, draws)):
        return [], {}
    sides = SIDES[: 1 if draws is None else 2]
    header = ("comparison", *(word for side in sides for word in (side, "2.5%", "97.5%")))
    rows = tuple(
        (title, *(cell for each in figures for cell in _cells(each, figures[0])))
        for title, figures in found.items()
    )
    fields = [
        {"name": title} | {side: each._asdict() for side, each in zip(sides, figures, strict=True)}
        for title, figures in found.items()
    ]
    return [Table(header, rows)], strict({"comparisons": fields})


def _cells(figures: Figures, exact: Figures) -> list[str]:
    unit = 0.1 if exact.low is None or exact.high is None else (exact.high - exact.low) / 4
    return ["" if value is None else number(value, unit) for value in figures]
