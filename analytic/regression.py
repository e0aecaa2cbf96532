"""Linear regression: y ~ N(β₀ + β₁x₁ + ... , σ²), with σ known or not.

    known σ,   β ~ N(m, V)          ⇒  β | y ~ N(β̂, Σ),  Σ⁻¹ = V⁻¹ + XᵀX/σ²,  β̂ = Σ (V⁻¹m + Xᵀy/σ²)
    unknown σ, β | σ ~ N(m, σ²V)    ⇒  σ² | y is inverse gamma, and β | y is Student t

`linear` has the form in which these are computed, and `scale_mixture` that for independent priors.
`X` has no column of ones: `beta[0]` is the intercept, unless `intercept=False`.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from bayestwin import priors, validate
from bayestwin.analytic.law import Estimate, frame
from bayestwin.analytic.numerics import gaussian, linear
from bayestwin.analytic.numerics.factor import Factor
from bayestwin.analytic.numerics.gaussian import LinearPosterior, LinearPredictive, LinearPrior
from bayestwin.arrays import Floats, scalar_names
from bayestwin.errors import InputError
from bayestwin.layout import Coords, Dims

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class RegressionPosterior(LinearPosterior):
    """The posterior of `beta`, and of `sigma2` if that is unknown."""

    strict_labels: ClassVar[bool] = False
    columns: tuple[str, ...] | None

    @property
    def dims(self) -> Dims:
        return {"beta": ("coefficient",)}

    @property
    def coords(self) -> Coords:
        return {} if self.columns is None else {"coefficient": _words(self.data, self.columns)}

    @property
    def log_bayes_factor(self) -> float | None:
        """Under `Zellner`, the log Bayes factor against the intercept alone; otherwise None."""
        return self.solution.log_bayes_factor

    def predictive(self, X_new: ArrayLike, sigma: ArrayLike | None = None) -> LinearPredictive:
        """New responses, noise included.

        Args:
            X_new: rows of predictors. Named columns are matched by name.
            sigma: the new rows' error bars, if the data had one for each row.

        Returns:
            The joint law of `y`, with one entry for each row.

        Example:
            >>> x, y = [1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8]
            >>> exact = posterior(x, y, prior=priors.Flat(), sigma=0.2)
            >>> float(exact.predictive([5]).marginal("y[0]").mean().round(6))
            9.85
        """
        rows = self._rows(X_new)
        design = np.hstack([np.ones((len(rows), int(self.data.intercept))), rows])
        return LinearPredictive(self.solution, design, self._new_noise(sigma, rows))

    def predict(
        self, X_new: ArrayLike, sigma: ArrayLike | None = None, *, prob: float = 0.95
    ) -> "pd.DataFrame":
        """A table of predictions with intervals, for up to 100,000 rows.

        Args:
            X_new, sigma: as for `predictive`.
            prob: the chance inside each interval.

        Returns:
            For each row, a new response's mean, sd, median and interval. The last two columns
            are the narrower interval of the regression line itself.

        Example:
            >>> x, y = [1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8]
            >>> exact = posterior(x, y, prior=priors.Flat(), sigma=0.2)
            >>> exact.predict([5]).round(2)
               mean    sd  2.5%  median  97.5%  line 2.5%  line 97.5%
            0  9.85  0.32  9.23    9.85  10.47       9.37       10.33
        """
        columns, table = self.predictive(X_new, sigma).predictions(prob)
        index = getattr(X_new, "index", ()) if hasattr(X_new, "iloc") else ()
        return frame(table, index if len(index) == len(table) else None, columns)

    def update(self, X: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None) -> Self:
        """Take in more rows.

        Args:
            X, y: the new predictors and responses.
            sigma: their error bars, if the data had one for each row.

        Returns:
            The posterior given the old rows and the new.

        Example:
            >>> x, y = [1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8]
            >>> exact = posterior(x, y, prior=priors.Flat(), sigma=0.2)
            >>> float(exact.update([5], [10.1]).marginal("beta[1]").mean().round(6))
            1.99
        """
        rows = self._rows(X)
        _, response = validate.design(X if hasattr(X, "iloc") else rows, y)
        noise, words = self._new_noise(sigma, y), _words(self.data, self.columns)
        return replace(self, **self._with_rows(rows, response, noise, words))

    def _rows(self, X: ArrayLike) -> Floats:
        return validate.new_rows(X, self.data.size - self.data.intercept, self.columns)


def posterior(
    X: ArrayLike,
    y: ArrayLike,
    *,
    prior: LinearPrior,
    sigma: ArrayLike | None = None,
    intercept: bool = True,
) -> RegressionPosterior:
    """The exact posterior of the coefficients and the noise.

    Args:
        X: the predictors, rows by columns. Named columns label `beta`.
        y: the response.
        prior: `Jeffreys`, `Flat`, `Zellner`, `NormalInverseGamma` or `Independently`. With `sigma`,
            the first three or `Normal`.
        sigma: the noise's sd if it is known: one number, or an error bar for each row.
        intercept: whether `beta[0]` is an intercept.

    Returns:
        A posterior of `beta`, and of `sigma2` unless `sigma` is given.

    Example:
        >>> exact = posterior([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], prior=priors.Jeffreys())
        >>> [round(end, 2) for end in exact.interval("beta[1]")]
        [1.55, 2.33]
    """
    priors.require_location_prior(prior, "regression", known_sigma=sigma is not None)
    (data, known), columns = _factorise(X, y, intercept, sigma), validate.column_names(X)
    solution = gaussian.solve(data, prior, known, _words(data, columns))
    return RegressionPosterior(prior, known, data, solution, "beta", (data.size,), columns)


def mle(
    X: ArrayLike, y: ArrayLike, *, sigma: ArrayLike | None = None, intercept: bool = True
) -> Estimate:
    """Least squares, weighted if the rows have error bars.

    Args:
        X, y, sigma, intercept: as for `posterior`.

    Returns:
        An estimate of `beta`, and of `sigma` with divisor n unless it is known.

    Example:
        >>> round(mle([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8]).values["beta[1]"], 6)
        1.94
    """
    (data, known), columns = _factorise(X, y, intercept, sigma), validate.column_names(X)
    names, words = scalar_names("beta", (data.size,)), _words(data, columns)
    return linear.maximum_likelihood(data, known, names, words, columns is not None)


def _factorise(
    X: ArrayLike, y: ArrayLike, intercept: bool, sigma: ArrayLike | None
) -> tuple[Factor, float | None]:
    predictors, response = validate.design(X, y)
    if not intercept and predictors.shape[1] == 0:
        raise InputError("With no intercept, X needs at least one column.")
    return gaussian.factorise(predictors, response, bool(intercept), validate.known_noise(sigma, y))


def _words(data: Factor, columns: tuple[str, ...] | None) -> list[str]:
    numbered = (f"X[:, {column}]" for column in range(data.size - data.intercept))
    return ["intercept"] * data.intercept + list(columns or numbered)
