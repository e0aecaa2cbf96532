"""Draws in a CSV file or a workbook, from any tool."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.io.readers import tabular
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.readers.tabular import Labels, Roles
from bayestwin.compare.io.tables.cells import listed
from bayestwin.compare.io.tables.columns import Column, read_columns
from bayestwin.compare.io.tables.labels import to_categories, to_flips
from bayestwin.compare.io.tables.numbers import holds_numbers, to_numbers
from bayestwin.compare.io.tables.source import TableFile
from bayestwin.errors import InputError


def read(table: TableFile, sought: Sought) -> SavedRun:
    if not table.header_line:
        raise InputError(
            f"{table.name} has no header. Add a first row that names the variables, or, if it is a "
            "chain in the coda format, give the index file too."
        )
    roles = Roles.of(table.name, table.columns, sought)
    cells = FileCells(table, roles)
    run = tabular.read(table.name, roles, cells, sought)
    if not roles.chain:
        cells.notes.append("A table with no column 'chain' was read as one chain.")
    return replace(run, notes=tuple(cells.notes))


class FileCells:
    """See `tabular.Cells`. `lines` has each row's line, and `notes` tell of missing values."""

    def __init__(self, table: TableFile, roles: Roles) -> None:
        places = {name: position for position, name in enumerate(table.header)}
        numeric = [*filter(None, [roles.chain]), *roles.steps, *roles.others, *roles.long[1:]]
        # A flag may be written True, which is no reason to read all else as text.
        names = [*numeric, *roles.long[:1], *filter(None, [roles.divergence])] or table.columns[:1]
        columns = read_columns(table, [places[n] for n in names], [places[n] for n in numeric])
        self._table, self._roles = table, roles
        self._columns = {column.name: column for column in columns}
        self.lines = columns[0].lines
        self.notes: list[str] = []

    def numbers(self, names: Sequence[str], needed: Callable[[str], bool]) -> dict[str, Floats]:
        """Notes are passed over. A typo among numbers is not."""
        chosen = [self._columns[name] for name in names]
        if all(column.is_plain for column in chosen):
            return dict(zip(names, to_numbers(chosen, finite=False), strict=True))
        chosen = [c for c in chosen if needed(c.name) or (holds_numbers(c) and not _is_empty(c))]
        gaps = {c.name: _gaps(c) & (not needed(c.name)) for c in chosen}
        given = to_numbers([c.only(~gaps[c.name]) for c in chosen], finite=False)
        if gappy := [name for name in gaps if gaps[name].any()]:
            first = self.place(int(gaps[gappy[0]].argmax()))
            self.notes.append(f"Missing values of {listed(gappy, 3)} were read as NaN ({first}).")
        return {n: _with_gaps(v, gaps[n], np.nan) for n, v in zip(gaps, given, strict=True)}

    def labels(self, name: str) -> Labels:
        gaps = self._columns[name].missing()
        given = self._columns[name].only(~gaps)
        if name == self._roles.chain or holds_numbers(given):
            codes, labels = to_categories(given)
            texts = [label.removesuffix(".0") for label in labels]
            return _with_gaps(codes.astype(int), gaps, -1), texts
        texts, exact = given.distinct()  # `a` and `A` are two variables
        return _with_gaps(exact, gaps, -1), texts

    def flags(self, name: str) -> Floats:
        gaps = self._columns[name].missing()
        flips, _ = to_flips(self._columns[name].only(~gaps), None)
        return _with_gaps(flips, gaps, np.nan)

    def place(self, row: int) -> str:
        return self._table.place(int(self.lines[row]))


def _gaps(column: Column) -> Booleans:
    """The missing cells, but for NaN, which is a value that a sampler may draw."""
    missing = column.missing()
    return missing & ~column.matching("(?i:nan)") if missing.any() else missing


def _is_empty(column: Column) -> bool:
    return len(column.lines) > 0 and bool(_gaps(column).all())


def _with_gaps(values: NDArray[Any], gaps: Booleans, filler: float) -> NDArray[Any]:
    if not gaps.any():
        return values
    whole = np.full(len(gaps), filler, values.dtype)
    whole[~gaps] = values
    return whole
