"""A user's file and their formulas, as the regression's data."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from bayestwin.analytic import formula
from bayestwin.analytic.numerics.formula_text import parse, token, without_dot
from bayestwin.app.data.predictors import plotted
from bayestwin.app.data.selection import (
    ColumnRequest,
    DataFile,
    Selection,
    TableFile,
    require_usable,
)
from bayestwin.arrays import Floats
from bayestwin.compare.twins.twin import Data, Terms
from bayestwin.errors import InputError


def read(file: DataFile, formulas: Sequence[str], se: Sequence[str]) -> list[Data]:
    """One for each formula, all on the same rows. `se` names the column of error bars, if any."""
    if len(se) > 1:
        raise InputError(f"The regression model takes one --se, not {len(se)}.")
    table = file.opened([*(name for text in formulas for name in parse(text).columns), *se])
    written = [without_dot(text, partial(_others, table, text, se)) for text in formulas]
    requests = _requests(written, se)
    try:
        found = file.select(table, requests)
    except InputError as error:
        raise error.renamed({"y": "formula"}) from None
    typed = [str(request.column) for request in requests]
    bars = found.only([typed.index(name) for name in se])
    require_usable(table, {"se": bars} if se else {})
    frame = _frame(typed, found.levels, found.arrays, found.lines)
    designs = formula.designs(written, frame)
    return [
        _data(table, text, design, typed, found, bars)
        for text, design in zip(formulas, designs, strict=True)
    ]


def _others(table: TableFile, text: str, se: Sequence[str]) -> list[str]:
    """The columns that a dot stands for, however the response and the error bars were spelled."""
    parsed = parse(text)
    taken = [*(parsed.uses[own] for own in parsed.response), *se]
    places = {table.position(name) for name in taken}
    return [name for name in table.columns if table.position(name) not in places]


def _requests(formulas: Sequence[str], se: Sequence[str]) -> list[ColumnRequest]:
    parsed = [parse(text) for text in formulas]
    tokens = {own for each in parsed for own in each.uses}
    names = dict.fromkeys(name for each in parsed for name in each.columns if name not in se)
    return [
        *(
            ColumnRequest(n, "either" if token("column", n) in tokens else "category")
            for n in names
        ),
        *(ColumnRequest(name, "number") for name in se),
    ]


def _data(
    table: TableFile,
    text: str,
    design: formula.Design,
    typed: list[str],
    found: Selection,
    bars: Selection,
) -> Data:
    side = design.predictors
    own = list(dict.fromkeys(side.uses.values()))
    used = found.only([typed.index(name) for name in own])
    terms = Terms(
        levels=dict(zip(own, used.levels, strict=True)),
        names=side.names,
        baselines=side.baselines,
        matrix=partial(_matrix, side, own, used.levels),
        columns=plotted(own, used.arrays),
        formula=text,
        intercept=design.intercept,
    )
    columns = {"y": design.y.to_numpy(), "x": design.X.to_numpy()}
    names: dict[str, tuple[str, ...]] = {"y": (str(design.y.name),), "x": side.names}
    if bars.names:
        columns["se"], names["se"] = bars.arrays[0], bars.names
    return Data(columns, table.description, names, dropped=found.dropped, terms=terms)


def _matrix(side: Any, names: list[str], levels: Any, arrays: Any, lines: Any = None) -> Floats:
    matrix: Floats = side.matrix(_frame(names, levels, arrays, lines))
    return matrix


def _frame(names: Sequence[str], levels: Any, arrays: Sequence[Floats], lines: Any) -> pd.DataFrame:
    columns = {
        name: pd.Categorical.from_codes(values.astype(int), labels) if labels else values
        for name, labels, values in zip(names, levels, arrays, strict=True)
    }
    return pd.DataFrame(columns, index=pd.Index(lines, name="line"))
