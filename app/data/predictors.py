"""A regression's predictors in a file, of data or of rows to predict, and their design matrix."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayestwin import limits, validate
from bayestwin.app.data.selection import (
    ColumnRequest,
    DataFile,
    Selection,
    TableFile,
    require_usable,
)
from bayestwin.arrays import Floats
from bayestwin.compare.io.tables.cells import fold, listed, quoted
from bayestwin.compare.twins.twin import Data, Terms
from bayestwin.errors import InputError

MOST_PLOTTED = 3  # columns


def as_given(found: Selection) -> Terms:
    """Numbers as they are, and text as an indicator for each label but the first."""
    names: list[str] = []
    for name, labels in zip(found.names, found.levels, strict=True):
        if labels:
            validate.factor(labels, name)
        names += [f"{name}[{label}]" for label in labels[1:]] if labels else [name]
    limits.require_room_for_design(found.rows, len(names))
    levels = dict(zip(found.names, found.levels, strict=True))
    baselines = {name: labels[0] for name, labels in levels.items() if labels}
    matrix = partial(_indicators, found.levels)
    return Terms(levels, tuple(names), baselines, matrix, plotted(found.names, found.arrays))


def plotted(names: Sequence[str], arrays: Sequence[Floats]) -> dict[str, Floats]:
    """The columns to keep for a plot of the fit: all of them, or none if they are too many."""
    return dict(zip(names, arrays, strict=True)) if len(names) <= MOST_PLOTTED else {}


def _indicators(
    levels: Sequence[Sequence[str]], arrays: Sequence[Floats], lines: object = None
) -> Floats:
    columns: list[object] = []
    for values, labels in zip(arrays, levels, strict=True):
        columns += [values == code for code in range(1, len(labels))] if labels else [values]
    return np.array(columns, dtype=float).T  # column-major, which copies fastest


def new_rows(
    file: DataFile, table: TableFile, data: Data
) -> tuple[Selection, Floats, Floats | None]:
    """The file's own columns, its rows of the design matrix, and its error bars if it has them."""
    assert data.terms is not None
    levels, known = data.terms.levels, set(map(fold, table.columns))
    bars = [name for name in data.names.get("se", ()) if fold(name) in known]
    requests = [ColumnRequest(name, "category" if levels[name] else "number") for name in levels]
    requests += [ColumnRequest(name, "number") for name in bars]
    # With no predictor, any column tells how many rows there are.
    found = file.select(table, requests or [ColumnRequest(table.columns[0], "category")])
    limits.require_at_most(found.rows, limits.MAX_PREDICTED_ROWS, "rows to predict")
    if not found.rows:
        raise InputError(f"{table.name} has no rows to predict.")
    require_usable(table, {"se": found.only([-1])} if bars else {})
    arrays = [_recoded(table, found.only([at]), seen) for at, seen in enumerate(levels.values())]
    matrix = data.terms.matrix(arrays, found.lines)
    return found, matrix, found.arrays[-1] if bars else None


def _recoded(table: TableFile, column: Selection, seen: tuple[str, ...]) -> Floats:
    """With the codes that the fitted data gave these labels."""
    (values,), (labels,) = column.arrays, column.levels
    if not seen:
        return values
    places = {fold(label): place for place, label in enumerate(seen)}
    codes = np.array([places.get(fold(label), -1) for label in labels], float)[values.astype(int)]
    if (codes < 0).any():
        row = np.argmin(codes)
        raise InputError(
            f"{table.place(column.lines[row])}, column {quoted(column.names[0])}: "
            f"{quoted(labels[int(values[row])])} is a category that the fitted data lacks, so "
            f"there is no coefficient for it. That has {listed(seen)}."
        )
    return np.asarray(codes)
