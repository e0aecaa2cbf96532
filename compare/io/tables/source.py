"""From a path or standard input to a table whose header is known and whose rows can be read."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from bayestwin.compare.io.tables.cells import Row, filled, fold, listed, quoted, tidy
from bayestwin.compare.io.tables.delimited import Text
from bayestwin.compare.io.tables.header import (
    SAMPLE_ROWS,
    YEARS,
    choose_separator,
    find_header,
    first_rows,
    has_number,
    may_be_header,
    place_of,
)
from bayestwin.compare.io.tables.workbook import Workbook
from bayestwin.errors import InputError, Remedy
from bayestwin.limits import MAX_UNPACKED_BYTES

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MARKS = {None: None, ".": ".", "point": ".", ",": ",", "comma": ","}


@dataclass(frozen=True)
class TableFile:
    """A table's layout. Its cells stay in the file until columns are selected.

    Attributes:
        name: the file, and the sheet, as messages call it.
        header: a name for each position in a row, empty where the file gives none.
        header_line: the header's line, or 0 if there is none.
        first_line: where the rows of data start.
        separator: None for a workbook.
        decimal: the decimal mark, if the user gave it.
        source: the text, or a function that reads a sheet's rows.
        lone: it was taken for one column of text, with no separator given.
    """

    name: str
    header: tuple[str, ...]
    header_line: int
    first_line: int
    separator: str | None
    decimal: str | None
    source: Text | Callable[[], Iterator[Row]]
    lone: bool

    @property
    def expects_points(self) -> bool:
        """Semicolons come from places where the point groups thousands, so there it needs proof."""
        has_semicolons = self.separator == ";" and len(self.header) > 1
        return self.decimal == "." if self.decimal else not has_semicolons

    @property
    def description(self) -> str:
        """The name, and what a report must say of how the file was read."""
        return self.name if self.header_line else f"{self.place(self.first_line)} read as data"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.header if name)

    def place(self, line: int, column: str | None = None) -> str:
        where = f"{self.name}, {'line' if self.separator else 'row'} {line}"
        return where if column is None else f"{where}, column {quoted(column)}"

    def position(self, column: str | None) -> int:
        """Where a column is in a row. Letter case matters only if it tells two columns apart."""
        if column is None:
            if len(self.columns) > 1:
                raise InputError(
                    f"{self.name} has the columns {listed(self.columns)}. Choose one with ",
                    Remedy("y"),
                    ".",
                    *self._if_one_column(),
                )
            column = self.columns[0]
        for form in (tidy, fold):
            found = [i for i, name in enumerate(self.header) if name and form(name) == form(column)]
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(
                    f"{self.place(self.header_line)}: the name {quoted(column)} is duplicated, in "
                    f"columns {found[0] + 1} and {found[1] + 1}. Rename one of them."
                )
        is_place = not (self.header_line and column.isdecimal())
        if is_place and 0 < place_of(column) <= len(self.header):
            return place_of(column) - 1
        raise InputError(f"{self.name} has no column {quoted(column)}. ", *self._instead(column))

    def _instead(self, column: str) -> tuple[str | Remedy, ...]:
        if not self.header_line:
            return (
                f"It has no header: add one, or name columns by place: {listed(self.columns)}.",
            )
        names = {fold(name): name for name in self.columns}
        close = get_close_matches(fold(column), names, n=1)
        advice = f"Did you mean {quoted(names[close[0]])}? " if close else ""
        advice += f"Its columns are {listed(self.columns)}."
        if place_of(column):
            advice += f" To choose by place, write 'column {place_of(column)}'."
        if self.separator and len(self.columns) == 1:
            return advice + " If that is several columns, give ", Remedy("separator"), "."
        return (advice,)

    def _if_one_column(self) -> tuple[str | Remedy, ...]:
        if self.separator == " " or (self.separator == "," and not self.header_line):
            marks = "spaces" if self.separator == " " else "decimal commas"
            return f" If it is one column with {marks}, give ", Remedy("separator", ";"), "."
        return ()


def read_table(
    source: str | os.PathLike[str],
    *,
    wanted: Sequence[str] = (),
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    comments_if: str | None = None,
) -> TableFile:
    """Open a CSV, TSV or xlsx file, or standard input for "-".

    `wanted` are the columns that will be selected. They single out the header under a title, and
    the sheet in a workbook. If the pattern `comments_if` is found at the top of a text file, its
    lines that start with # are skipped.
    """
    if decimal not in _MARKS:
        raise InputError(Remedy("decimal"), f" takes '.' or ',', not {decimal!r}.")
    name = "standard input" if source == "-" else str(source)
    try:
        opener = _opener(source, name)
        with opener() as stream:
            signature = stream.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    if signature == _OLD_EXCEL:
        raise InputError(f"{name} is an old .xls or an encrypted workbook. Save it as xlsx or CSV.")
    origin: Text | Callable[[], Iterator[Row]]
    if signature == _ZIP:
        workbook = Workbook(name, opener)
        title = workbook.choose_sheet(wanted, sheet)
        name, mark = f"{name}, sheet {quoted(title)}", None
        origin = partial(workbook.rows, title)
        head = list(islice(filter(filled, origin()), SAMPLE_ROWS))
    else:
        if sheet is not None:
            raise InputError(Remedy("sheet"), f" is for xlsx workbooks, and {name} is not one.")
        origin = Text(name, opener, encoding)
        text = origin.head(SAMPLE_ROWS)
        if comments_if and re.search(comments_if, text):
            origin = Text(name, opener, encoding, comments=True)
            text = origin.head(SAMPLE_ROWS)
        mark = choose_separator(text, wanted, separator)
        head = first_rows(text, mark)
    header, line, first_line = _layout(name, head, wanted, is_text=mark is not None)
    lone = bool(mark) and separator is None and len(header) == 1
    return TableFile(name, header, line, first_line, mark, _MARKS[decimal], origin, lone)


def _opener(source: str | os.PathLike[str], name: str) -> Callable[[], BinaryIO]:
    """A way to read the source more than once. What comes down a pipe has to be kept."""
    path = Path(source)
    if source == "-":
        content = sys.stdin.buffer.read(MAX_UNPACKED_BYTES + 1)
    elif path.is_file():
        return lambda: path.open("rb")
    elif path.is_dir():
        raise InputError(f"{name} is a folder, not a file.")
    else:
        with path.open("rb") as stream:
            content = stream.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} is past the limit of 1 GiB for a pipe. Give a file instead.")
    return lambda: io.BytesIO(content)


def _layout(
    name: str, head: list[Row], wanted: Sequence[str], *, is_text: bool
) -> tuple[tuple[str, ...], int, int]:
    """The header, its line or 0, and the first line under it."""
    if not head:
        raise InputError(f"{name} is empty.")
    if (index := find_header(head, wanted)) is not None:
        line, cells = head[index]
        below = head[index + 1 :]
        # With no column named, what was taken for the header may be a title above a year.
        if not wanted and below and filled(below[0])[0] in map(str, YEARS) and len(cells) == 1:
            _refuse_doubt(name, below, "name the column by the line above it")
        return tuple(map(tidy, cells)), line, line + 1 + "".join(cells).count("\n") * is_text
    # Only words alone on a line are a title: a lone number is a row that lacks its other cells.
    rows = (row for row in head if len(filled(row)) > 1 or has_number(row))
    top = next(rows) if any(len(filled(row)) > 1 for row in head[-1:]) else head[0]
    _refuse_doubt(name, head[head.index(top) :], "add a header above it")
    used = {place for row in head for place, cell in enumerate(row.cells) if cell.strip()}
    names = (f"column {place + 1}" if place in used else "" for place in range(len(top.cells)))
    return tuple(names), 0, top.line


def _refuse_doubt(name: str, rows: Sequence[Row], if_data: str) -> None:
    if may_be_header(rows):
        raise InputError(
            f"{name}: line {rows[0].line} is unlike the lines under it, and may be a header of "
            "numbers, such as years or pandas' 0, 1, 2. If it is, use its names, as in ",
            Remedy("y", filled(rows[0])[0]),
            f". If it is data, {if_data}.",
        )
