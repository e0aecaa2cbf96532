"""A user's data file to checked arrays: `read_table`, then `select`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayestwin import limits
from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.io.tables.cells import FLIP_PAIRS, fold, quoted
from bayestwin.compare.io.tables.columns import Column, read_columns
from bayestwin.compare.io.tables.labels import Coded, to_categories, to_flips
from bayestwin.compare.io.tables.numbers import holds_numbers, to_numbers
from bayestwin.compare.io.tables.source import TableFile, read_table
from bayestwin.errors import InputError, Remedy


@dataclass(frozen=True)
class ColumnRequest:
    """A column to read, or None for the only one. `success` is the label of a flip of 1.

    A column of the kind "either" is read as numbers if at least half of it looks like numbers, so
    that a stray word among them is refused. Otherwise it is read as categories.
    """

    column: str | None
    kind: Literal["number", "flip", "category", "either"]
    success: str | None = None


@dataclass(frozen=True, eq=False)
class Selection:
    """The requested columns, in the order asked.

    Attributes:
        arrays: numbers, flips as 0 and 1, or categories as codes from 0.
        names: the columns' names in the file.
        levels: the label of each code; (failure, success) for flips; empty for numbers.
        lines: where in the file each row that is used stands.
        dropped: the incomplete rows left out.
    """

    arrays: tuple[Floats, ...]
    names: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    lines: NDArray[np.int64]
    dropped: int

    @property
    def rows(self) -> int:
        return len(self.lines)

    def only(self, places: Sequence[int]) -> "Selection":
        """Some of the columns."""
        fields = ("arrays", "names", "levels")
        kept: dict[str, Any] = {f: tuple(getattr(self, f)[at] for at in places) for f in fields}
        return replace(self, **kept)

    def cells(self, row: int) -> dict[str, str | float]:
        """One row by name, with labels in place of their codes."""
        return {
            name: labels[int(values[row])] if labels else float(values[row])
            for name, labels, values in zip(self.names, self.levels, self.arrays, strict=True)
        }


@dataclass(frozen=True)
class DataFile:
    """A path, with the options that say how to read it."""

    path: str
    reading: Mapping[str, Any]
    drop_incomplete: bool

    def opened(self, wanted: Sequence[str]) -> TableFile:
        return read_table(self.path, wanted=wanted, **self.reading)

    def select(self, table: TableFile, requests: Sequence[ColumnRequest]) -> Selection:
        return select(table, requests, drop_incomplete=self.drop_incomplete)


def select(
    table: TableFile, requests: Sequence[ColumnRequest], *, drop_incomplete: bool = False
) -> Selection:
    """Read the requested columns. Any cell that cannot be used is an error that names its place."""
    limits.require_at_most(len(requests) - 1, limits.MAX_PREDICTORS, "predictors")
    positions = [table.position(request.column) for request in requests]
    numeric = [
        p for p, r in zip(positions, requests, strict=True) if r.kind in ("number", "either")
    ]
    columns = read_columns(table, positions, numeric)
    complete = _complete_rows(columns, drop_incomplete)
    pairs = [(_settled(r, c), c.only(complete)) for r, c in zip(requests, columns, strict=True)]
    numbers = iter(to_numbers([column for request, column in pairs if request.kind == "number"]))
    coded = [
        (next(numbers), ()) if request.kind == "number" else _coded(request, column)
        for request, column in pairs
    ]
    return Selection(
        arrays=tuple(values for values, _ in coded),
        names=tuple(column.name for column in columns),
        levels=tuple(levels for _, levels in coded),
        lines=pairs[0][1].lines,
        dropped=int((~complete).sum()),
    )


def _settled(request: ColumnRequest, column: Column) -> ColumnRequest:
    if request.kind != "either":
        return request
    return ColumnRequest(request.column, "number" if holds_numbers(column) else "category")


def _complete_rows(columns: Sequence[Column], drop_incomplete: bool) -> Booleans:
    missing = np.array([column.missing() for column in columns])
    incomplete = missing.any(axis=0)
    if incomplete.any() and not drop_incomplete:
        row, count = np.argmax(incomplete), int(incomplete.sum())
        note = ", or delete it if it is a note under the table" if incomplete[row:].all() else ""
        raise columns[int(np.argmax(missing[:, row]))].error(
            row,
            f"is a missing value. Fill in the row{note}. ",
            Remedy("drop_incomplete", True),
            f" leaves out the {count:,} incomplete {'row' if count == 1 else 'rows'}.",
        )
    return np.asarray(~incomplete)


def _coded(request: ColumnRequest, column: Column) -> Coded:
    if request.kind == "category":
        return to_categories(column)
    if request.column is None and request.success is not None and column.table.header_line:
        labels = {fold(cell) for cell in column.distinct()[0]}
        # Above a run of one unknown label, the top cell may as well be the other label.
        if len(labels) == 1 and not any(labels <= set(pair) for pair in FLIP_PAIRS):
            raise InputError(
                f"{column.table.place(column.table.header_line)}: {quoted(column.name)} may be the "
                "header or a flip. If it is the header, name it with ",
                Remedy("y"),
                "; if not, add a header.",
            )
    return to_flips(column, request.success)


def require_usable(table: TableFile, parts: Mapping[str, Selection]) -> None:
    """The models refuse these values too, but only here is the line known."""
    values = {role: part.arrays[0] for role, part in parts.items()}
    faults: list[tuple[str, Any, str]]
    faults = [(r, values[r] <= 0, "must be above 0") for r in ("se", "exposure") if r in values]
    if "out-of" in values or "exposure" in values:
        counts = [r for r in ("y", "out-of") if r in values]
        faults += [(r, (values[r] < 0) | (values[r] % 1 != 0), "is not a count") for r in counts]
    if "out-of" in values:
        faults.append(("y", values["y"] > values["out-of"], "is more than the row's trials"))
    for role, bad, cause in faults:
        if bad.any():
            part, row = parts[role], np.argmax(bad)
            where = f"{table.place(part.lines[row])}, column {part.names[0]!r}"
            raise InputError(f"{where}: {values[role][row]:.15g} {cause}.")
