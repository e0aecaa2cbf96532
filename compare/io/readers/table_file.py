"""Draws in a CSV file or a workbook, from any tool that writes a row for each."""

from dataclasses import replace

import numpy as np

from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.readers.tabular import Roles, Rows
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
    rows, _ = rows_of(table, sought)
    run = rows.run()
    note = "A table with no column 'chain' was read as one chain."
    return run if rows.roles.chain else replace(run, notes=(note,))


def rows_of(table: TableFile, sought: Sought) -> tuple[Rows, Column]:
    """The table's contents, and one of its columns, which has each row's line."""
    roles = Roles.of(table.name, table.columns, sought)
    places = {name: position for position, name in enumerate(table.header)}
    index = [name for name in (roles.chain, roles.step, roles.divergence) if name]
    positions = [places[name] for name in (*index, *roles.others)] or [places[table.columns[0]]]
    # A flag may be written True, which is no reason to read all else as text.
    numeric = [p for p in positions if table.header[p] != roles.divergence]
    columns = {column.name: column for column in read_columns(table, positions, numeric)}
    # Notes are passed over. A typo among numbers is not, nor is anything that will be looked for.
    drawn = [columns[n] for n in roles.others if holds_numbers(columns[n]) or sought.covers(n)]
    chain, step, flags = (columns.get(n or "") for n in (roles.chain, roles.step, roles.divergence))
    if chain and (unnamed := chain.missing()).any():
        raise chain.error(np.argmax(unnamed), "is a missing value: each row needs its chain.")
    chains, labels = to_categories(chain) if chain else (None, ())
    some = next(iter(columns.values()))
    rows = Rows(
        table.name,
        roles,
        dict(zip((c.name for c in drawn), to_numbers(drawn, finite=False), strict=True)),
        chains,
        labels,
        to_numbers([step])[0] if step else None,
        to_flips(flags, None)[0] if flags else None,
        lambda row: table.place(int(some.lines[row])),
    )
    return rows, some
