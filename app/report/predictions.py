"""Predictions for a user's new rows: as blocks, as plain data, and as a file."""

import csv
from dataclasses import dataclass
from typing import Any

from bayestwin.app.data.selection import Selection
from bayestwin.arrays import Floats
from bayestwin.atomic import replacing
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Heading, Line, Table, number

MOST_SHOWN = 50


@dataclass(frozen=True, eq=False)
class Predictions:
    """`values` has a row for each of `given`. `error_bar` is assumed for rows that have none."""

    response: str
    source: str
    given: Selection
    headings: list[str]
    values: Floats
    error_bar: float | None

    @property
    def blocks(self) -> list[Block]:
        given, shown = self.given, self.values[:MOST_SHOWN]
        rows = tuple(
            (
                *map(_text, given.cells(at).values()),
                *(number(x, (row[4] - row[2]) / 4) for x in row),
            )
            for at, row in enumerate(shown)
        )
        notes = ['"line" is the interval of the regression line itself, without the noise.']
        if self.error_bar:
            notes.append(f"Each new row is taken to have an error bar of {self.error_bar:g}.")
        if given.dropped:
            notes.append(f"{given.dropped:,} incomplete rows were dropped.")
        if given.rows > len(shown):
            notes.append(
                f"These are {len(shown)} of {given.rows:,} rows: --save-predictions keeps all."
            )
        return [
            Heading(f"Predictions of {self.response}, for {self.source}"),
            Table((*given.names, *self.headings), rows, words=len(given.names)),
            Line(" ".join(notes)),
        ]

    @property
    def fields(self) -> dict[str, Any]:
        rows = [
            {"line": line, "at": self.given.cells(at), **dict(zip(self.headings, row, strict=True))}
            for at, (line, row) in enumerate(
                zip(self.given.lines, self.values.tolist(), strict=True)
            )
        ]
        about = {"of": self.response, "source": self.source, "dropped": self.given.dropped}
        return strict(about | {"error_bar": self.error_bar, "rows": rows})


def save(path: str, found: Predictions) -> None:
    """Every digit is kept. The mark at the start tells a spreadsheet that this is UTF-8."""
    headings = [f"{heading} of {found.response}" for heading in found.headings]
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        # Quoted, a label stays in one cell even where a spreadsheet splits at semicolons too.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_inert, [*found.given.names, *headings, "line in the file"]))
        for at, row in enumerate(found.values.tolist()):
            cells = map(_inert, found.given.cells(at).values())
            writer.writerow([*cells, *row, int(found.given.lines[at])])


def _inert(cell: str | float) -> str | float:
    """A spreadsheet would run text that starts as a formula does, unless an apostrophe leads."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith((*"=+-@",)) else cell


def _text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:z.10g}"
