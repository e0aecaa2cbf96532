"""The separator between a text file's cells, judged from its first lines."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bayestwin.compare.io.tables.cells import Row, filled, is_numeric
from bayestwin.compare.io.tables.delimited import split, squeezed
from bayestwin.compare.io.tables.header import find_header, has_number, matches
from bayestwin.errors import InputError, Remedy

# The comma is also a decimal mark and punctuation, and the space is in any text, so ties go first.
_SEPARATORS = (";", "\t", "|", ",", " ")
_SPELLED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_DECLARATION = re.compile(r'"?sep=(.)"?[^\w\n]*$', re.IGNORECASE | re.MULTILINE)


def choose_separator(head: str, wanted: Sequence[str], given: str | None) -> str:
    if given is not None:
        separator = _SPELLED.get(given.lower(), given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise InputError(
                Remedy("separator"), f" takes one character, or tab or space, not {given!r}."
            )
        return separator
    if declared := _DECLARATION.match(head):
        return choose_separator(head, wanted, declared[1])
    present = [mark for mark in _SEPARATORS if mark == ";" or mark in head]
    return max(present, key=lambda mark: _fit(first_rows(head, mark), mark, wanted))


def first_rows(head: str, separator: str) -> list[Row]:
    """The rows that are not empty. A header that is one cell short gets an empty first cell."""
    declared = _DECLARATION.match(head)
    text = squeezed(head[declared.end() :] if declared else head, separator)
    rows, lines = list(filter(filled, split(text, separator))), text.split("\n")
    for index, (top, below) in enumerate(pairwise(rows.copy())):
        if has_number(top) or not has_number(below):
            continue
        if separator == " " and top.cells[0] == "#":  # as NumPy writes a header
            rows[index] = Row(top.line, top.cells[1:])
        elif _has_row_names(rows[index:], lines, separator):
            rows[index] = Row(top.line, ["", *top.cells])
    return rows


def _has_row_names(rows: Sequence[Row], lines: Sequence[str], separator: str) -> bool:
    """R writes a name before each row, and none above them. A split number must not pass for it."""
    top, *body = rows
    names = [row.cells[0] for row in body]
    if len(set(names)) < len(body) or any(len(row.cells) != len(top.cells) + 1 for row in body):
        return False
    are_quoted = all(lines[row.line - 1].startswith('"') for row in rows)
    could_be_split = separator == "," or len(top.cells) == 1 or len(body) == 1
    are_counted = names == [str(count) for count in range(1, len(body) + 1)] and not could_be_split
    last = max(place for place, cell in enumerate(top.cells) if cell.strip())
    return (are_quoted or are_counted) and any(row.cells[last + 1] for row in body)


def _fit(rows: Sequence[Row], separator: str, wanted: Sequence[str]) -> tuple[float, ...]:
    """How well a separator makes a table of the first lines. The weightiest sign comes first."""
    if not rows:
        return (len(wanted) + 1,)  # nothing but this separator
    index = find_header(rows, wanted)
    top = max(rows[:2], key=lambda row: len(row.cells)) if index is None else rows[index]
    body = rows[0 if index is None else index + 1 :]
    fitting = [row for row in body if not any(row.cells[len(top.cells) :])]
    named = 0 if index is None else matches(top, wanted)
    if index is None and len(top.cells) == 1 and rows[0].cells[0].startswith(",0"):
        return (-1,)  # pandas' header over a series, not the number 0,0
    if separator == " ":
        even = [row for row in body if len(row.cells) == len(top.cells) > 1]
        if 2 * len(even) <= len(body) or not (named or any(map(has_number, even))):
            return (-1,)
    split_rows = sum(len(row.cells) > 1 for row in body)
    cells = [cell for row in fitting for cell in filled(row)[:100]]
    return (
        named,
        sum(map(has_number, fitting)),
        len(top.cells) > 1 and split_rows >= (len(body) if index is None else len(body) / 2),
        sum(map(is_numeric, cells)) / max(len(cells), 1),
        -top.line,
    )
