"""One pass over a table's rows, which keeps the chosen columns and refuses a row of totals."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayestwin import limits
from bayestwin.arrays import Booleans
from bayestwin.compare.io.tables import arrow, body
from bayestwin.compare.io.tables.cells import MISSING, quoted
from bayestwin.compare.io.tables.source import TableFile
from bayestwin.errors import InputError, Remedy

# A row that sums up the others looks like data, and only its label gives it away.
_TOTAL = (
    r"(?:grand |sub[- ]?)?totals?|totale|totaal|total général|gesamt|gesamtsumme|gesamtergebnis"
    r"|insgesamt|summe|итого|всего|合計|合计|总计|합계"
)
_STATISTIC = r"sum|suma|somme|mean|average|avg|median|overall|mittelwert|moyenne|promedio|平均"
_LABEL = (
    rf"(?i)^(?:(?P<total>{_TOTAL})[ :.*]*|(?P<statistic>{_STATISTIC})[ :.*]*"
    r"|(?P<phrase>(?:total|sum of|mean of|average of)\b.*|.* total)|(?P<margin>(?-i:All)))$"
)
_SUMMARY_ROWS = 5  # room for a block such as mean, sd, minimum, maximum and count


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells, and the line that each is on. They are text, or floats if all are plain."""

    table: TableFile
    name: str
    cells: pa.ChunkedArray
    lines: NDArray[np.int64]
    stored: Booleans  # the cells that a workbook holds as numbers

    @property
    def is_plain(self) -> bool:
        return bool(self.cells.type != pa.string())

    def missing(self) -> Booleans:
        if self.is_plain:
            return np.zeros(len(self.lines), bool)
        return arrow.to_numpy(pc.is_in(self.cells, arrow.of_texts(list(MISSING))), bool)

    def matching(self, pattern: str) -> Booleans:
        """The cells that a regular expression matches whole."""
        found = pc.match_substring_regex(self.cells.cast(pa.string()), f"^(?:{pattern})$")
        return arrow.to_numpy(found, bool)

    def distinct(self) -> tuple[list[str], NDArray[np.int32]]:
        """The different cells, in order of appearance, and which of them each row has."""
        texts = pc.unique(self.cells)
        codes = arrow.to_numpy(pc.index_in(self.cells, texts), np.int32)
        return texts.cast(pa.string()).to_pylist(), codes

    def only(self, keep: Booleans) -> "Column":
        if keep.all():
            return self
        cells = self.cells.filter(arrow.of_mask(keep))
        return replace(self, cells=cells, lines=self.lines[keep], stored=self.stored[keep])

    def cell(self, index: int | np.integer) -> str:
        return str(self.cells[int(index)].cast(pa.string()))

    def error(self, index: int | np.integer, cause: str, *more: str | Remedy) -> InputError:
        cell, place = self.cell(index), self.table.place(int(self.lines[index]), self.name)
        return InputError(f"{place}: {quoted(cell) if cell else 'the empty cell'} {cause}", *more)


def read_columns(
    table: TableFile, positions: Sequence[int], numbers: Collection[int] = ()
) -> list[Column]:
    """The columns at these positions. Empty rows are skipped and a row of totals is refused.

    Those at `numbers` are expected to hold numbers, which are quicker to read if that is known.
    """
    if numbers and table.separator and table.expects_points:
        with suppress(body.NotPlainError):
            return _read(table, positions, set(numbers))
    return _read(table, positions, ())


def _read(table: TableFile, positions: Sequence[int], numbers: Collection[int]) -> list[Column]:
    chunks: dict[int, list[pa.Array]] = {position: [] for position in positions}
    lines, stored, count = [np.empty(0, np.int64)], [], 0
    labels: list[_Label] = []
    for block in body.blocks(table, numbers):
        for position in block.wordy:
            labels += _find_labels(block.columns[position], position, count)
        for position, kept in chunks.items():
            kept += block.columns[position].chunks
        lines.append(block.lines)
        stored += [] if block.stored is None else [block.stored[:, positions]]
        count += len(block.lines)
        limits.require_at_most(count, limits.MAX_ROWS, f"rows in {table.name}")
    all_lines = np.concatenate(lines)
    _refuse_totals(table, labels, all_lines)
    masks = np.concatenate(stored).T if stored else [np.zeros(count, bool)] * len(positions)
    return [
        Column(
            table,
            table.header[p],
            pa.chunked_array(chunks[p] or arrow.of_texts([]).chunks),
            all_lines,
            mask,
        )
        for p, mask in zip(positions, masks, strict=True)
    ]


class _Label(NamedTuple):
    row: int
    position: int
    text: str
    kind: str | None


def _find_labels(cells: pa.ChunkedArray, position: int, first_row: int) -> list[_Label]:
    """The labels of summaries in a stretch of one column."""
    found = pc.match_substring_regex(cells, _LABEL)
    rows = np.flatnonzero(arrow.to_numpy(found, bool)).tolist()
    return [
        _Label(first_row + row, position, text, match.lastgroup)
        for row, text in zip(rows, cells.filter(found).to_pylist(), strict=True)
        if (match := re.match(_LABEL, text))
    ]


def _refuse_totals(table: TableFile, labels: Sequence[_Label], lines: NDArray[np.int64]) -> None:
    """Refuse a summary row, but not a column in which "average" is an ordinary value."""
    counts = Counter((label.position, label.text) for label in labels)
    for label in labels:
        count, rows_below = counts[label.position, label.text], len(lines) - 1 - label.row
        is_summary = {
            "total": count < len(lines),
            "statistic": count == 1 and (rows_below < _SUMMARY_ROWS or label.row == 0),
            "phrase": count == 1 and rows_below == 0,
            "margin": count == 1 and rows_below == 0 < label.row and len(table.header) > 1,
        }
        if is_summary[str(label.kind)]:
            raise InputError(
                f"{table.place(lines[label.row], table.header[label.position] or None)}: "
                f"{quoted(label.text)} marks a total or a summary, not an observation. "
                "Delete the row, or change that label if the row is data."
            )
