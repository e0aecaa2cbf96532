"""Columns of text to numbers, under either decimal mark."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayestwin import limits
from bayestwin.arrays import Floats
from bayestwin.compare.io.tables import arrow
from bayestwin.compare.io.tables.cells import MISSING, fold, is_numeric
from bayestwin.compare.io.tables.columns import Column
from bayestwin.errors import InputError, Remedy

_OTHER = {".": ",", ",": "."}
_LOOKALIKES = {"−": "-", "–": "-", "’": "'", "\u200b": "", "\u200e": ""}
_DATE = r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{1,2}:\d\d"
_AMOUNT = r"(?=.*\d)(?=.*[%$€£¥])[-+−\d.,'\s%$€£¥()]+$"


def _patterns(template: str) -> dict[str, str]:
    """A pattern for each decimal mark. In the template, D is that mark and G is the other one."""
    return {
        mark: "[-+]?(?:" + template.replace("D", f"[{mark}]").replace("G", f"[{other}]") + ")"
        for mark, other in _OTHER.items()
    }


_NUMBER = _patterns(
    r"((\d+|[1-9]\d{0,2}(G(\d{2,3}G)*| (\d{2,3} )*|'(\d{2,3}')*)\d{3})(D\d*)?|D\d+)([eE][-+]?\d+)?"
    r"|(?i:nan|inf|infinity)"
)
_TWO_WAYS = _patterns(r"[1-9]\d{0,2}D\d{3}")
_GROUPED = r"[1-9]\d{0,2}(G\d{2,3})*G\d{3}(D\d+|G\d{3})"
_ONLY_GROUPED = _patterns(_GROUPED)
_PROOF = _patterns(
    rf"[\d ']*D(\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)|(0\d*|[\d ']{{4,}})?D\d{{3}}|{_GROUPED}"
)


def holds_numbers(column: Column) -> bool:
    """Whether a column is meant as numbers, so that a word in it is a mistake and not a label."""
    if column.is_plain:
        return True
    every = np.arange(len(column.lines)) % (1 + len(column.lines) // 100) == 0
    sample = column.only(every).cells.to_pylist()
    given = [cell for cell in sample if cell not in MISSING]
    numbers = [c for c in given if is_numeric(c) or re.match(_DATE, c) or re.match(_AMOUNT, c)]
    return 2 * len(numbers) >= len(given)


def to_numbers(columns: Sequence[Column], *, finite: bool = True) -> list[Floats]:
    """Each column's numbers. One column can settle the decimal mark for another."""
    arrays = _all_plain(columns)
    if arrays is None:
        typed = [_normalised(column.only(~column.stored)) for column in columns]
        proofs = [_proofs(column) for column in typed]
        anywhere = {mark for proof in proofs for mark in proof}
        arrays = [np.empty(len(column.lines)) for column in columns]
        for values, column, own, proof in zip(arrays, columns, typed, proofs, strict=True):
            values[~column.stored] = _parse(own, _decimal_mark(own, proof, anywhere))
            values[column.stored] = _parse(column.only(column.stored), ".")
    for column, values in zip(columns, arrays, strict=True) if finite else ():
        _require_usable(column, values)
    return arrays


def _all_plain(columns: Sequence[Column]) -> list[Floats] | None:
    """Most files write numbers as programs do, and leave nothing to decide."""
    if all(column.table.expects_points for column in columns):
        with suppress(pa.ArrowInvalid):
            return [arrow.to_numpy(column.cells, np.float64) for column in columns]
    return None


def _normalised(column: Column) -> Column:
    cells = column.cells.cast(pa.string())
    characters = arrow.characters(cells)
    if b" " in characters and column.table.lone:
        _require_one_number_in_each(column)
    for odd in (
        set() if characters.isascii() else set(re.findall("[^\0-\x7f]", characters.decode()))
    ):
        # NFKC would turn 10² into 102, so only spaces and full-width forms go through it.
        plain = unicodedata.normalize("NFKC", odd) if re.match(r"[\s！-～]", odd) else odd
        plain = str(int(odd)) if odd.isdecimal() else _LOOKALIKES.get(odd, plain)
        cells = pc.replace_substring(cells, odd, plain)
    return replace(column, cells=cells)


def _require_one_number_in_each(column: Column) -> None:
    """A space groups thousands only under a header, and beside numbers that need no space."""
    spaced = column.matching(r"[-+\d.,]*\d( \d{3})+([.,]\d*)?")
    if spaced.any() and (spaced.all() or not column.table.header_line):
        raise column.error(
            np.argmax(spaced),
            *(
                "reads two ways. Give ",
                Remedy("separator", "space"),
                " if spaces part columns, or ",
            ),
            *(Remedy("separator", ";"), " if they group thousands."),
        )


def _proofs(column: Column) -> dict[str, int]:
    """The first cell that proves each decimal mark: 1,5 and 1.234.567 both prove the comma."""
    characters = arrow.characters(column.cells)
    present = [mark for mark in _OTHER if mark.encode() in characters]
    # With one mark in sight the first rows will do: a later cell at odds with them is no number.
    top = replace(column, cells=column.cells[:1000])
    for part in ([], [top, column], [column])[len(present)]:
        proving = {mark: part.matching(pattern) for mark, pattern in _PROOF.items()}
        if found := {mark: int(np.argmax(at)) for mark, at in proving.items() if at.any()}:
            return found
    return {}


def _decimal_mark(column: Column, own: dict[str, int], anywhere: set[str]) -> str:
    if column.table.decimal:
        return column.table.decimal
    if len(own) == 2:
        raise column.error(
            max(own.values()),
            "has another decimal mark than the numbers above it. Use one mark in a column.",
        )
    proved = set(own) or anywhere or ({"."} if column.table.expects_points else set())
    for mark, other in _OTHER.items():
        is_settled = proved == {mark} or (mark == "." and mark in proved)
        if not is_settled and mark.encode() in arrow.characters(column.cells):
            doubtful = column.matching(_TWO_WAYS[mark])
            if doubtful.any() and not column.matching(_ONLY_GROUPED[other]).any():
                cell = column.cell(index := np.argmax(doubtful))
                raise column.error(
                    index,
                    *("reads two ways. Give ", Remedy("decimal", mark)),
                    *(f" if it is {cell.replace(',', '.')}, or ", Remedy("decimal", other)),
                    f" if it is {cell.replace(mark, '')}.",
                )
    return "," if proved == {","} else "."


def _parse(column: Column, mark: str) -> Floats:
    cells, characters = column.cells, arrow.characters(column.cells)
    groupings = [sign for sign in (_OTHER[mark], " ", "'") if sign.encode() in characters]
    for sign in groupings:
        cells = pc.replace_substring(cells, sign, "")
    with suppress(pa.ArrowInvalid):
        if not groupings or column.matching(_NUMBER[mark]).all():
            return arrow.to_numpy(pc.replace_substring(cells, mark, "."), np.float64)
    raise _not_a_number(column, int(np.argmin(column.matching(_NUMBER[mark]))), mark)


def _not_a_number(column: Column, index: int, mark: str) -> InputError:
    cell = column.cell(index)
    if cell in MISSING:
        cause = "is a missing value."
    elif re.fullmatch(_NUMBER[_OTHER[mark]], cell):
        cause = f"is not a number when the decimal mark is '{mark}'. See "
        return column.error(index, cause, Remedy("decimal"), ".")
    elif cell.startswith("="):
        cause = "is a formula with no saved value. Open the file in a spreadsheet and save it."
    elif re.fullmatch(r"#[A-Z/0]+[!?]", cell):
        cause = "is a spreadsheet error, not a number."
    elif re.match(_DATE, cell):
        cause = "is a date or a time. Turn it into a number, such as days since the start."
    elif re.search(r"[%$€£¥]", cell) and re.search(r"\d", cell):
        cause = "is not a plain number. Remove the currency or percent sign."
    elif fold(cell) == fold(column.name):
        cause = "repeats the header. Delete that row."
    elif not holds_numbers(column):
        cause = "is not a number, and most of this column is text."
    elif index == 0 and len(column.lines) > 1:
        cause = "is not a number. If it is a unit, delete its row; if the header, name it with "
        return column.error(index, cause, Remedy("y"), ".")
    elif index == len(column.lines) - 1:
        cause = "is not a number. If it is a note under the table, delete it."
    else:
        cause = "is not a number."
    return column.error(index, cause)


def _require_usable(column: Column, values: Floats) -> None:
    if column.is_plain:
        return  # a column comes as floats only if none of this can be wrong
    sizes = np.abs(values)
    for bad, cause in (
        (np.isnan(values), "is a missing value."),
        (np.isinf(values), "is infinite, and only finite numbers can be used."),
        (sizes > limits.MAX_MAGNITUDE, f"is beyond ±{limits.MAX_MAGNITUDE:g}. Change its units."),
    ):
        if bad.any():
            raise column.error(np.argmax(bad), cause)
    zeros = column.only(sizes == 0)
    if (tiny := zeros.matching(r"[^eE]*[1-9].*")).any():
        cause = "is so small that it would be read as 0. Change its units."
        raise zeros.error(np.argmax(tiny), cause)
    large = column.only(sizes >= 2**53)
    for index in np.flatnonzero(large.matching(r"[-+]?\d+")):
        cell = large.cell(index)
        if Decimal(cell) not in (Decimal(float(cell)), Decimal(repr(float(cell)))):
            raise large.error(index, "has too many digits to be kept. Subtract an offset first.")
