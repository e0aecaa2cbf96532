"""A table's header and its separator, judged from its first rows.

What lies above the header is left out as a title. So in doubt the earlier row is the header: a
title taken for a header ends in a message, but data taken for a title would be lost in silence.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from bayestwin.compare.io.tables.cells import FLIP_PAIRS, MISSING, Row, filled, fold, is_numeric
from bayestwin.compare.io.tables.delimited import split, squeezed
from bayestwin.errors import InputError, Remedy

SAMPLE_ROWS = 200
YEARS = range(1800, 2200)
# Any other whole number may be a header if it is this many ranges away from enough values under it.
FAR, ENOUGH = 10, 4

_SPOILT_VALUE = re.compile(
    r"[-+−<>~≈$€£¥(]*\s?[.,]?\d"  # 12 cm, <5
    r"|[#=][A-Z/]+[\d!?(]"  # a spreadsheet's error or formula
    r"|(?i:unknown|none|[HT ]{4,})$"  # the last is flips typed on one line
)
# The comma is also a decimal mark and punctuation, and the space is in any text, so ties go first.
_SEPARATORS = (";", "\t", "|", ",", " ")
_SPELLED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_DECLARATION = re.compile(r'"?sep=(.)"?[^\w\n]*$', re.IGNORECASE | re.MULTILINE)


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> int | None:
    """The header's index among rows that are not empty, or None if the data start at once."""
    if not rows:
        return None
    if not rows[0].cells[0] and may_be_header(rows) and rows[1].cells[0]:
        return 0  # an unnamed index beside it settles the matter
    width = Counter(len(filled(row)) for row in reversed(rows)).most_common(1)[0][0]
    guess = _above_one_column(rows) if width == 1 else _above_columns(rows)
    if guess is None and not may_be_header(rows):
        # Here 2 means the second column, not a cell that happens to hold a 2.
        wanted = [name for name in wanted if not 0 < place_of(name) <= width]
    counts = matches(rows, wanted)
    best = max(counts)
    if not best and wanted and all(place_of(name) and not name.isdecimal() for name in wanted):
        return guess if guess is not None and _is_plainly_header(rows[guess:]) else None
    if not best or (guess is not None and counts[guess] == best):
        return guess
    named = (index for index, count in enumerate(counts) if count == best)
    return next((index for index in named if not _is_data(rows, index, guess, wanted)), guess)


def place_of(name: str) -> int:
    """The 2 in "column 2" or in "2", and 0 for any other name."""
    found = re.fullmatch(r"(?:column ?)?([0-9]{1,6})", fold(name))
    return int(found[1]) if found else 0


def may_be_header(rows: Sequence[Row]) -> bool:
    """Whether a first row of whole numbers, such as years, may name the columns under it."""
    top = filled(rows[0])
    if len(rows) < 2 or not all(re.fullmatch("[0-9]{1,18}", cell) for cell in top):
        return False
    are_years = all(int(cell) in YEARS for cell in top)
    for own, *cells in zip(*(row.cells for row in rows), strict=False):
        if not own.strip() or not any(cells):
            continue
        plain = (
            cell for cell in cells if re.fullmatch(r" *-?\d+([.,]\d+)?([eE][-+]?\d+)? *", cell)
        )
        numbers = [float(cell.replace(",", ".")) for cell in plain]
        low, high = min(numbers, default=0), max(numbers, default=0)
        distance = max(low - int(own), int(own) - high)
        if are_years and distance > max(high - low, len(YEARS)):
            return True
        if len(numbers) >= ENOUGH and distance > FAR * max(high - low, 1):
            return True
    return _may_be_pandas_header(rows)


def _may_be_pandas_header(rows: Sequence[Row]) -> bool:
    """pandas heads unnamed columns 0, 1, 2, ... Those are data only among numbers like them."""
    top = rows[0]
    if filled(top) != [str(place) for place in range(len(filled(top)))]:
        return False
    for own, *cells in zip(*(row.cells for row in rows), strict=False):
        wholes = [int(cell) for cell in cells if re.fullmatch(r" *-?[0-9]{1,18} *", cell)]
        reach = 3 * max(max(wholes, default=0) - min(wholes, default=0), 1)
        if any(cells) and not any(own.strip() and abs(n - int(own)) <= reach for n in wholes):
            return True
    return False


def matches(rows: Sequence[Row], wanted: Sequence[str]) -> list[int]:
    """How many of the wanted names each row has."""
    folded = set(map(fold, wanted))

    def count(row: Row) -> int:
        whole = fold(" ".join(row.cells))  # most rows are settled by this, and not cell by cell
        names = {name for name in folded if name in whole}
        return len(names and names.intersection(map(fold, filter(str.strip, row.cells))))

    return list(map(count, rows))


def has_number(row: Row) -> bool:
    return any(is_numeric(cell) for cell in row.cells)


def _is_plainly_header(rows: Sequence[Row]) -> bool:
    top, below = rows[0], rows[1:2]
    return not has_number(top) and all(
        has_number(row) and len(filled(row)) <= len(top.cells) for row in below
    )


def _is_data(rows: Sequence[Row], index: int, guess: int | None, wanted: Sequence[str]) -> bool:
    """Whether a row holds a wanted name only by chance, as the answer y does in a column of y/n."""
    if index <= (guess or 0) or (index == (guess or 0) + 1 and may_be_header(rows[index:])):
        return False
    if has_number(rows[index]) and len(filled(rows[index - 1])) >= len(filled(rows[index])):
        return True
    names = set(map(fold, wanted))
    position = next(i for i, cell in enumerate(rows[index].cells) if fold(cell) in names)
    above, own, *below = (fold("".join(r.cells[position:][:1])) for r in rows[index - 1 :])
    return matches([rows[index]], wanted) == [1] and bool({above, own} & set(below) - {""})


def _above_columns(rows: Sequence[Row]) -> int | None:
    """The first row of words that is as wide as the row under it, or else the first wide row."""
    wide = [index for index, row in enumerate(rows) if len(filled(row)) > 1]
    for index in wide:
        below = rows[index + 1 : index + 2]
        if not has_number(rows[index]) and all(
            len(filled(row)) <= len(rows[index].cells) for row in below
        ):
            return index
        if has_number(rows[index]) and any(map(has_number, below)):
            break
    if not all(is_numeric(cell) for cell in filled(rows[wide[0]])):
        return wide[0]
    return wide[0] - 1 if wide[0] else None


def _above_one_column(rows: Sequence[Row]) -> int | None:
    texts = [" ".join(filled(row)) for row in rows]
    labels = [fold(text) for text in texts]
    start = next((i for i in range(len(rows)) if _is_value(texts[i], labels[i:])), len(rows))
    if not start:
        return None
    gaps = [index for index in range(1, start) if rows[index].line > rows[index - 1].line + 1]
    index = max(gaps, default=0)
    while index < start - 1 and (len(texts[index].split()) > 2 or texts[index].startswith("#")):
        index += 1
    return index


def _is_value(text: str, labels: Sequence[str]) -> bool:
    """Whether a cell of a single column is data, given its label and those under it."""
    label, below = labels[0], labels[1:]
    if is_numeric(text) or text in MISSING or _SPOILT_VALUE.match(text):
        return True
    if below and is_numeric(below[0]):
        return False
    is_flip = any(label in pair and set(below[:1]) <= {*pair, *MISSING} for pair in FLIP_PAIRS)
    return is_flip or label in below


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
    named = 0 if index is None else matches([top], wanted)[0]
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
