"""Rows that sum up the others. Their numbers look like data, and only a label gives them away."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayestwin.compare.io.tables import arrow
from bayestwin.compare.io.tables.cells import quoted
from bayestwin.compare.io.tables.source import TableFile
from bayestwin.errors import InputError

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


class Label(NamedTuple):
    row: int
    position: int
    text: str
    kind: str | None


def find_labels(cells: pa.ChunkedArray, position: int, first_row: int) -> list[Label]:
    """The labels of summaries in a stretch of one column."""
    found = pc.match_substring_regex(cells, _LABEL)
    rows = np.flatnonzero(arrow.to_numpy(found, bool)).tolist()
    return [
        Label(first_row + row, position, text, match.lastgroup)
        for row, text in zip(rows, cells.filter(found).to_pylist(), strict=True)
        if (match := re.match(_LABEL, text))
    ]


def refuse_totals(table: TableFile, labels: Sequence[Label], lines: NDArray[np.int64]) -> None:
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
