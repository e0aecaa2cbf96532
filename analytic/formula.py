"""Linear regression as analysts state it: `log(income) ~ age * hours + region`, on a DataFrame.

A formula only builds the design matrix. The posterior is that of `regression`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from bayestwin import priors
from bayestwin.analytic import regression
from bayestwin.analytic.law import Estimate
from bayestwin.analytic.numerics import formula_columns, formula_matrix, formula_text
from bayestwin.analytic.numerics.formula_matrix import FormulaSide
from bayestwin.analytic.numerics.gaussian import LinearPredictive, LinearPrior
from bayestwin.errors import InputError, NoAnswerError

_JEFFREYS, _ZELLNER = priors.Jeffreys(), priors.Zellner()


@dataclass(frozen=True, eq=False)
class Design:
    """A formula's numbers, as `regression` and its PyMC twin take them.

    Attributes:
        X: the predictors, named by their terms, with no column of ones.
        y: the response, named as in the formula.
        sigma: the noise's sd as it was given, or the column of error bars that was named.
        dropped: the incomplete rows left out.
        response, predictors: each makes its matrix for new rows.
    """

    X: pd.DataFrame
    y: pd.Series
    sigma: Any
    dropped: int
    response: FormulaSide
    predictors: FormulaSide

    @property
    def intercept(self) -> bool:
        return self.predictors.intercept


@dataclass(frozen=True, eq=False, repr=False)
class FormulaPosterior(regression.RegressionPosterior):
    """A regression's posterior whose new rows are tables, with the formula's own columns."""

    response: FormulaSide
    predictors: FormulaSide
    error_bars: str | None
    dropped: int

    def __repr__(self) -> str:
        dropped = f" ({self.dropped:,} incomplete dropped)" if self.dropped else ""
        rows = f"{self.data.rows:,} rows{dropped}"
        return f"<posterior of {self.response.formula}: {rows}, {self.prior}>"

    @property
    def baselines(self) -> dict[str, str]:
        """For each factor, the category that its others are measured against."""
        return self.predictors.baselines

    def predictive(self, X_new: Any, sigma: Any = None) -> LinearPredictive:
        """New responses, on the scale of the formula's left side. `predict` gives them as a table.

        Args:
            X_new: a table of the predictors' columns. Transforms keep their fitted state.
            sigma: the new rows' error bars, if the data had them and `X_new` lacks that column.

        Returns:
            The joint law of `y`, with one entry for each row.

        Example:
            >>> exact = posterior("y ~ g", {"y": [1, 3, 6, 8], "g": list("aabb")}, sigma=1)
            >>> float(exact.predictive({"g": ["b"]}).marginal("y[0]").mean().round(6))
            7.0
        """
        return super().predictive(self.predictors.matrix(X_new), self._bars(X_new, sigma))

    def update(self, data: Any, sigma: Any = None) -> Self:  # type: ignore[override]
        """Take in more rows. Categories, centres and knots stay those of the first fit.

        Args:
            data: a table with the formula's columns.
            sigma: as for `predictive`.

        Returns:
            The posterior given the old rows and the new.

        Example:
            >>> exact = posterior("y ~ g", {"y": [1, 3, 6, 8], "g": list("aabb")})
            >>> exact.update({"y": [10], "g": ["b"]})
            <posterior of y ~ g: 5 rows, Jeffreys()>
        """
        X, y = self.predictors.matrix(data), self.response.matrix(data)
        return super().update(X, y, self._bars(data, sigma))

    def _bars(self, data: Any, sigma: Any) -> Any:
        return formula_columns.as_table(data).get(self.error_bars) if sigma is None else sigma


def design(formula: str, data: Any, *, sigma: Any = None, drop_incomplete: bool = False) -> Design:
    """The matrices that a formula stands for, to give to the PyMC twin, say.

    Args:
        formula, data, sigma, drop_incomplete: as for `posterior`.

    Returns:
        A `Design`, with `X`, `y` and `intercept`.

    Example:
        >>> design("y ~ x * g", {"y": [1, 3, 6], "x": [1, 2, 4], "g": list("aab")}).X
             x  g[b]  x:g[b]
        0  1.0   0.0     0.0
        1  2.0   0.0     0.0
        2  4.0   1.0     4.0
    """
    return designs([formula], data, sigma=sigma, drop_incomplete=drop_incomplete)[0]


def designs(
    formulas: Sequence[str], data: Any, *, sigma: Any = None, drop_incomplete: bool = False
) -> list[Design]:
    """Several formulas' matrices, on the same rows and with the same response.

    Args:
        formulas: each as for `posterior`.
        data, sigma, drop_incomplete: as for `posterior`. A row is incomplete if any formula has
            a gap in it.

    Returns:
        A `Design` for each.

    Example:
        >>> data = {"y": [1, 3, 6], "x": [1, None, 4]}
        >>> [len(each.y) for each in designs(["y ~ 1", "y ~ x"], data, drop_incomplete=True)]
        [2, 2]
    """
    if isinstance(formulas, str) or not len(formulas):
        raise InputError("Give a list of one or more formulas.")
    if np.ndim(sigma):
        raise InputError("Put the error bars in the data, and give their column's name as sigma=.")
    whole, bars = formula_columns.as_table(data), [sigma] if isinstance(sigma, str) else []
    others = [name for name in whole.columns if name not in bars]
    parsed = [formula_text.parse(formula, others) for formula in formulas]
    names = [name for each in parsed for name in each.columns] + bars
    table = formula_columns.complete(whole, names, bool(drop_incomplete))
    found: list[Design] = []
    for each in parsed:
        (response, y), (predictors, X) = formula_matrix.fit(each, table)
        if found and not np.array_equal(y[:, 0], found[0].y):
            raise InputError(
                f"Formulas can be compared only if they have one response, but these have "
                f"{found[0].y.name} and {response.names[0]}."
            )
        found.append(
            Design(
                pd.DataFrame(X, table.index, list(predictors.names), copy=False),
                pd.Series(y[:, 0], table.index, name=response.names[0]),
                table[sigma] if bars else sigma,
                len(whole) - len(table),
                response,
                predictors,
            )
        )
    return found


def posterior(
    formula: str,
    data: Any,
    *,
    prior: LinearPrior = _JEFFREYS,
    sigma: float | str | None = None,
    drop_incomplete: bool = False,
) -> FormulaPosterior:
    """The exact posterior of a regression that is given as a formula.

    Args:
        formula: such as `"log(income) ~ age * hours + region"`. Backticks quote a column's name.
        data: a DataFrame, or columns by name. Text columns become indicators.
        prior: as for `regression.posterior`. The default reproduces least squares.
        sigma: the noise's sd if it is known, or the name of a column of error bars.
        drop_incomplete: leave out rows with missing values, which are otherwise an error.

    Returns:
        A posterior of `beta`, labelled by the terms, and of `sigma2` unless `sigma` is given.

    Example:
        >>> data = {"y": [4.1, 4.5, 3.7, 6.2, 5.8, 6.6], "group": list("aaabbb")}
        >>> posterior("y ~ group", data).summary()["median"].round(2)
        beta[intercept]    4.10
        beta[group[b]]     2.10
        sigma              0.44
        sigma2             0.19
        Name: median, dtype: float64
    """
    return _fitted(design(formula, data, sigma=sigma, drop_incomplete=drop_incomplete), prior)


def mle(
    formula: str, data: Any, *, sigma: float | str | None = None, drop_incomplete: bool = False
) -> Estimate:
    """Least squares for a formula.

    Args:
        formula, data, sigma, drop_incomplete: as for `posterior`.

    Returns:
        An estimate of `beta`, and of `sigma` with divisor n unless it is known.

    Example:
        >>> mle("y ~ g", {"y": [1, 3, 6, 8], "g": list("aabb")}).summary()["estimate"].round(6)
        beta[intercept]    2.0
        beta[g[b]]         5.0
        sigma              1.0
        Name: estimate, dtype: float64
    """
    found = design(formula, data, sigma=sigma, drop_incomplete=drop_incomplete)
    return regression.mle(found.X, found.y, sigma=found.sigma, intercept=found.intercept)


def compare(
    formulas: Sequence[str],
    data: Any,
    *,
    prior: LinearPrior = _ZELLNER,
    sigma: float | str | None = None,
    drop_incomplete: bool = False,
) -> pd.DataFrame:
    """Weigh formulas by their evidence, on the same rows and the same response.

    Args:
        formulas: each as for `posterior`.
        data, sigma, drop_incomplete: as for `designs`.
        prior: `Zellner`, under which units do not matter, or any proper prior.

    Returns:
        For each formula: the rows used, the Bayes factor against the first and its log, and the
        formula's probability if all were equally likely beforehand.

    Example:
        >>> data = {"y": [4.1, 4.5, 3.7, 6.2, 5.8, 6.6], "group": list("aaabbb")}
        >>> compare(["y ~ 1", "y ~ group"], data).round(2)
                   rows  log_bayes_factor  bayes_factor  probability
        y ~ 1         6              0.00          1.00         0.06
        y ~ group     6              2.83         16.94         0.94
    """
    found = designs(formulas, data, sigma=sigma, drop_incomplete=drop_incomplete)
    exacts = [_fitted(each, prior) for each in found]
    logs = np.array(
        [e.log_evidence if e.log_bayes_factor is None else e.log_bayes_factor for e in exacts]
    )
    if logs[0] is None:
        raise NoAnswerError(f"{prior} is improper, so it gives no evidence. Zellner() does.")
    with np.errstate(over="ignore"):
        columns = {
            "rows": len(found[0].y),
            "log_bayes_factor": logs - logs[0],
            "bayes_factor": np.exp(logs - logs[0]),
            "probability": special.softmax(logs),
        }
    return pd.DataFrame(columns, index=list(formulas))


def _fitted(found: Design, prior: LinearPrior) -> FormulaPosterior:
    plain = regression.posterior(
        found.X, found.y, prior=prior, sigma=found.sigma, intercept=found.intercept
    )
    return FormulaPosterior(
        **vars(plain),
        response=found.response,
        predictors=found.predictors,
        error_bars=getattr(found.sigma, "name", None),
        dropped=found.dropped,
    )
