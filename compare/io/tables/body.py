"""The rows under a table's header, as blocks of columns. Empty rows are left out."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayestwin.arrays import Booleans
from bayestwin.compare.io.tables import arrow
from bayestwin.compare.io.tables.cells import Row, Stored, filled, is_numeric, quoted
from bayestwin.compare.io.tables.delimited import BLOCK, Text, parse, split, squeezed
from bayestwin.compare.io.tables.source import TableFile
from bayestwin.errors import InputError, Remedy


class RowBlock(NamedTuple):
    lines: NDArray[np.int64]
    columns: list[pa.ChunkedArray]
    wordy: Sequence[int]  # the positions of the columns that hold more than numbers
    stored: Booleans | None = None  # by row and position, a workbook's numeric cells


class NotPlainError(Exception):
    """Columns that were asked for as numbers have to be read as text, for a closer look."""


def blocks(table: TableFile, numbers: Collection[int]) -> Iterator[RowBlock]:
    """The columns at the positions `numbers` come as floats, and the others as text."""
    if not isinstance(table.source, Text):
        yield from _of_rows(table, (row for row in table.source() if row.line >= table.first_line))
        return
    line, separator = table.first_line, str(table.separator)
    size = BLOCK * min(1 + len(table.header) // 500, 4)  # each column of a block has its cost
    for block in table.source.blocks(line, size):
        block = squeezed(block, separator)
        text = block.lstrip("\n")
        first = line + len(block) - len(text)
        if text and (columns := _regular(table, text, numbers)):
            yield _of_columns(columns, first)
            line = first + len(columns[0]) + len(text) - len(text.rstrip("\n")) - 1
        elif text and numbers:
            raise NotPlainError
        else:
            yield from _of_rows(table, split(text, separator, first, table.name))
            line += block.count("\n")


def _regular(table: TableFile, text: str, numbers: Collection[int]) -> list[pa.ChunkedArray] | None:
    """A block's columns, unless some row needs a closer look."""
    width, separator = len(table.header), str(table.separator)
    first = next(split(text[: text.index("\n") + 1], separator))
    positions = range(max(width, len(first.cells)))
    types = [pa.float64() if position in numbers else pa.string() for position in positions]
    cells = parse(text.rstrip("\n") + "\n" if text.endswith("\n\n") else text, separator, types)
    if cells is None or (width == 1 and '""' in text):
        return None
    columns: list[pa.ChunkedArray] = cells.columns
    if numbers:
        floats = [chunk for position in numbers for chunk in columns[position].chunks]
        values = np.from_dlpack(pa.concat_arrays(floats))
        tiny = (e in text and re.search(rf"{e}-\d{{3}}", text) for e in "eE")
        # Only the text tells if such a number was changed.
        if (not values.all() and any(tiny)) or not -(2**53) < values.min() <= values.max() < 2**53:
            return None
    return None if any(map(arrow.characters, columns[_named(table) :])) else columns[:width]


def _of_columns(columns: list[pa.ChunkedArray], line: int) -> RowBlock:
    lines = np.arange(line, line + len(columns[0]))
    texts = [position for position, column in enumerate(columns) if column.type == pa.string()]
    wordy = [position for position in texts if not _is_plain(arrow.characters(columns[position]))]
    for position in wordy:
        columns[position] = pc.utf8_trim_whitespace(columns[position])
    used = np.full(len(lines), len(texts) < len(columns))
    for position in texts:
        if not used.all():
            used |= arrow.to_numpy(pc.binary_length(columns[position]), np.int32) > 0
    if not used.all():
        columns = [column.filter(arrow.of_mask(used)) for column in columns]
    return RowBlock(lines[used], columns, wordy)


def _is_plain(text: bytes) -> bool:
    return not text.translate(None, b"0123456789eE+-.,")


def _of_rows(table: TableFile, rows: Iterable[Row]) -> Iterator[RowBlock]:
    for batch in batched(_evened(table, rows), 1 + 100_000 // len(table.header)):
        lines, cells = zip(*batch, strict=True)
        columns = [arrow.of_texts([c.strip() for c in each]) for each in zip(*cells, strict=True)]
        stored = None if table.separator else [[type(c) is Stored for c in row] for row in cells]
        yield RowBlock(
            np.array(lines), columns, range(len(columns)), np.array(stored) if stored else None
        )


def _evened(table: TableFile, rows: Iterable[Row]) -> Iterator[Row]:
    """Each row as wide as the header."""
    width, named, separator = len(table.header), _named(table), table.separator
    for line, cells in rows:
        # A line of just "" is how a missing value is written in a file of one column.
        if not (any(map(str.strip, cells)) or (width == 1 and cells == [""] and separator)):
            continue
        if separator and "\n" in "".join(cells) and _swallows_a_row(cells, separator):
            raise InputError(
                f"{table.place(line)}: a quote is not closed, and takes in the next row."
            )
        # Under a header with trailing commas, the decimals of 1,5 would slip into the spare column.
        if separator == "," and named < min(width, len(cells)) and cells[named].strip().isdecimal():
            raise InputError(
                f"{table.place(line)} has {quoted(cells[named])} past the last named column. Name "
                "that column, or put quotes round numbers with decimal commas."
            )
        if len(cells) > width and separator and filled(Row(line, cells[width:])):
            raise InputError(
                f"{table.place(line)} has {len(cells)} cells, but the table has {width}. Put "
                f"quotes round a cell that holds {separator!r}, or give ",
                Remedy("separator"),
                ". If each row starts with its name, name that column too.",
            )
        if len(cells) < width and separator == " ":
            raise InputError(
                f"{table.place(line)} has {len(cells)} of the table's {width} cells, and spaces do "
                "not show which are missing. Write NA for a missing value, or delete a note."
            )
        yield Row(line, cells if len(cells) == width else (cells + [""] * width)[:width])


def _named(table: TableFile) -> int:
    return max(position for position, name in enumerate(table.header, 1) if name)


def _swallows_a_row(cells: Sequence[str], separator: str) -> bool:
    """Two stray quotes, such as ditto marks, make valid CSV of the rows between them."""
    for position, cell in enumerate(cells):
        if "\n" in cell:
            parts = cell.split("\n")[1].split(separator)
            numbers = [index for index in range(position) if is_numeric(cells[index])]
            if numbers and len(parts) > position and all(is_numeric(parts[i]) for i in numbers):
                return True
    return False
