"""A user's file, and the columns that they named, as a twin's data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin.app.data import predictors
from bayestwin.app.data.selection import (
    ColumnRequest,
    DataFile,
    Selection,
    require_usable,
)
from bayestwin.compare.twins import Twin
from bayestwin.compare.twins.twin import ColumnOption, Data
from bayestwin.errors import InputError


def read(
    file: DataFile, twin: Twin[Any], asked: Mapping[str, list[str]], success: str | None
) -> Data:
    """`asked` holds the names given for each of the twin's columns."""
    columns = [each for each in twin.columns if each.name in asked or not each.statement]
    if "out-of" in asked and success is not None:
        raise InputError("With --out-of, --y holds counts, so --success does not apply.")
    roles, requests = [], []
    for column in columns:
        names: Sequence[str | None] = asked.get(column.name) or [None]
        if names == [None] and (column.many or len(columns) > 1):
            formula = ", or --formula" if "formula" in twin.flags else ""
            raise InputError(f"The {twin.name} model needs --{column.name} COLUMN{formula}.")
        if len(names) > 1 and not column.many:
            raise InputError(f"The {twin.name} model takes one --{column.name}, not {len(names)}.")
        kind = "number" if column.kind == "flip" and "out-of" in asked else column.kind
        roles += [column.name] * len(names)
        requests += [ColumnRequest(name, kind, success) for name in names]
    table = file.opened([each.column for each in requests if each.column is not None])
    found = file.select(table, requests)
    if twice := [name for name in found.names if found.names.count(name) > 1]:
        raise InputError(f"The column {twice[0]!r} is named twice. Use each column once.")
    parts = {role: found.only([i for i, r in enumerate(roles) if r == role]) for role in roles}
    require_usable(table, parts)
    data = Data(
        columns={c.name: _array(c, parts[c.name]) for c in columns if c.kind != "either"},
        source=table.description,
        names={role: part.names for role, part in parts.items()},
        levels=found.levels[0],
        groups=parts["group"].levels[0] if "group" in parts else (),
        dropped=found.dropped,
    )
    if "x" not in parts:
        return data
    terms = predictors.as_given(parts["x"])
    matrix = terms.matrix(parts["x"].arrays)
    return replace(
        data,
        columns={**data.columns, "x": matrix},
        names={**data.names, "x": terms.names},
        terms=terms,
    )


def _array(column: ColumnOption, part: Selection) -> Any:
    return np.array(part.arrays).T if column.many else part.arrays[0]
