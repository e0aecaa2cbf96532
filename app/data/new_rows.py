"""The rows that a user wants predictions for."""

import numpy as np

from bayestwin import limits
from bayestwin.app.data.reading import DataFile, require_usable
from bayestwin.app.data.selection import ColumnRequest, Selection, TableFile
from bayestwin.arrays import Floats
from bayestwin.compare.io.tables.cells import fold, listed, quoted
from bayestwin.compare.twins.twin import Data
from bayestwin.errors import InputError


def read(file: DataFile, table: TableFile, data: Data) -> tuple[Selection, Floats, Floats | None]:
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
