"""From a formula and a table to a design matrix, through formulaic, and the same for new rows."""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from bayestwin import limits
from bayestwin.analytic.numerics import formula_columns as columns
from bayestwin.analytic.numerics.formula_text import (
    AGAIN,
    AS_NUMBER,
    ELEMENTWISE,
    STATEFUL,
    ParsedFormula,
    decoded,
)
from bayestwin.arrays import Floats
from bayestwin.errors import InputError
from bayestwin.layout import listed


@dataclass(frozen=True, eq=False)
class FormulaSide:
    """The response or the predictors, with all that fitting fixed: levels, centres and knots."""

    formula: str
    uses: dict[str, str]
    levels: columns.Levels
    spec: Any

    @property
    def intercept(self) -> bool:
        return "Intercept" in self.spec.column_names[:1]

    @property
    def names(self) -> tuple[str, ...]:
        """Of the columns, without the intercept: `age`, `region[south]`, `age:hours`."""
        own = self.spec.column_names[self.intercept :]
        return tuple(decoded(name.replace("[T.", "[")) for name in own)

    @property
    def baselines(self) -> dict[str, str]:
        """For each factor, the category that its others are measured against."""
        names, found = " ".join(self.spec.column_names), {}
        for factor, (_, state) in self.spec.encoder_state.items():
            left = [c for c in state.get("categories", ()) if f"{factor}[T.{c}]" not in names]
            if len(left) == 1:
                found[decoded(factor)] = decoded(str(left[0]))
        return found

    def matrix(self, data: Any) -> Floats:
        """For new rows."""
        table = columns.complete(columns.as_table(data), self.uses.values(), None)
        limits.require_room_for_design(len(table), len(self.names))
        coded = columns.encoded(table, self.uses, self.levels)
        return self.checked(
            _evaluated(self.spec.get_model_matrix, coded, table, self.formula), table
        )

    def checked(self, matrix: Any, table: pd.DataFrame) -> Floats:
        try:
            values = np.asarray(matrix, dtype=float)[:, self.intercept :]
        except (TypeError, ValueError):
            raise InputError(f"In the formula {self.formula!r}: a term is not a number.") from None
        if (bad := ~(np.abs(values) <= limits.MAX_MAGNITUDE)).any():
            row, column = np.argwhere(bad)[0]
            raise InputError(
                f"In the formula {self.formula!r}: {self.names[column]} is "
                f"{values[row, column]:g} in {columns.place(table, row)}."
            )
        return values


def fit(parsed: ParsedFormula, table: pd.DataFrame) -> list[tuple[FormulaSide, Floats]]:
    """The response's side and the predictors', each with its matrix. `table` has no gaps."""
    levels = columns.levels_of(table, parsed.uses)
    known = [label for labels in levels.values() for label in labels]
    for label in (label for label in parsed.labels if label not in known):
        raise InputError(
            f"In the formula {parsed.text!r}: its columns have no category {label!r}. "
            f"They have: {listed(known)}."
        )

    def materialise(coded: pd.DataFrame, **settings: Any) -> Any:
        formula: Any = formulaic.Formula(parsed.code)
        limits.require_room_for_design(
            len(coded), sum(_width(str(term), levels) for term in formula.rhs) - 1
        )
        return formula.get_model_matrix(coded, output="numpy", na_action="ignore", **settings)

    coded = columns.encoded(table, parsed.uses, levels)
    both, found = _evaluated(materialise, coded, table, parsed.text), []
    for matrix, tokens in ((both.lhs, parsed.response), (both.rhs, parsed.predictors)):
        uses = {own: parsed.uses[own] for own in tokens}
        side = FormulaSide(parsed.text, uses, levels, matrix.model_spec)
        found.append((side, side.checked(matrix, table)))
    limits.require_room_for_design(len(table), len(found[1][0].names))
    if len(names := found[0][0].names) != 1:
        raise InputError(
            f"In the formula {parsed.text!r}: the response must be one column of numbers, not "
            f"{listed(names, 4)}. Arithmetic goes inside I()."
        )
    return found


def _width(term: str, levels: columns.Levels) -> int:
    """The columns of one term, as far as they can be told before it is evaluated."""
    factors = (re.fullmatch(r"(?:C\()?(_\w+_)(?:[,)].*)?", factor) for factor in term.split(":"))
    return math.prod(max(len(levels.get(each[1], ())) - 1, 1) for each in factors if each)


def _evaluated(
    materialise: Callable[..., Any], coded: pd.DataFrame, table: pd.DataFrame, formula: str
) -> Any:
    functions: dict[str, Any] = {name: partial(_finite, name, table) for name in ELEMENTWISE}
    functions[AS_NUMBER] = lambda truth: truth * 1.0
    for name in STATEFUL:
        functions |= {f"{name}{AGAIN}{use}": TRANSFORMS[name] for use in range(formula.count(name))}
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            # formulaic would code a category that it has not seen as the baseline.
            warnings.simplefilter("error", formulaic.errors.DataMismatchWarning)
            return materialise(coded, context=functions)
    except MemoryError:
        raise
    except formulaic.errors.DataMismatchWarning as warning:
        unseen = decoded(str(warning).partition("{")[2].partition("}")[0])
        reason = f"a factor has categories beyond those that it was set up with: {unseen}."
    except Exception as error:  # whatever the formula's own arithmetic may raise
        cause = next((e for e in (error, error.__cause__) if isinstance(e, InputError)), None)
        reason = str(cause) if cause else decoded(str(error).partition("\n")[0])
    raise InputError(f"In the formula {formula!r}: {reason}")


def _finite(name: str, table: pd.DataFrame, *arguments: Any) -> Any:
    """NumPy's function of that name. A NaN is refused here, before a comparison can hide it."""
    function = getattr(np, name)
    if len(arguments) != function.nin:  # NumPy would write the result into one more
        raise InputError(f"{name}() takes {function.nin} value{'s' * (function.nin > 1)}.")
    result = function(*(each * 1.0 for each in arguments))  # of truth values it would be float16
    if (bad := ~np.isfinite(np.asarray(result, dtype=float))).any():
        at = np.unravel_index(np.argmax(bad), bad.shape)
        given = ", ".join(f"{np.broadcast_to(each, bad.shape)[at]:g}" for each in arguments)
        where = f", in {columns.place(table, at[0])}" if at else ""
        raise InputError(f"{name}({given}) is not a finite number{where}.")
    return result
