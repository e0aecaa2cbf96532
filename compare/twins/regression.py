"""Linear regression's twin."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin import priors
from bayestwin.arrays import Floats
from bayestwin.compare.twins import normal
from bayestwin.compare.twins.normal import NoisePrior
from bayestwin.compare.twins.twin import Case, ColumnOption, Data, Option, Twin
from bayestwin.errors import InputError


def _arguments(case: Case[NoisePrior]) -> dict[str, Any]:
    data = case.data
    intercept = "no-intercept" not in case.options and (not data.terms or data.terms.intercept)
    sigma = normal.known_noise(case)
    return {"X": data.table("x"), "y": data.columns["y"], "sigma": sigma, "intercept": intercept}


def _points(case: Case[NoisePrior]) -> Floats:
    """The rows of predictors to predict at."""
    data, names = case.data, case.data.names["x"]
    if "at" not in case.options:
        return _middle_and_side(data.columns["x"])
    if data.terms and (data.terms.formula or data.terms.baselines):
        raise InputError("With a formula or a text column, use `exact --predict FILE`, not --at.")
    if any(len(row) != len(names) for row in case.options["at"]):
        raise InputError(f"--at needs one value for each predictor: {', '.join(names)}.")
    return np.array(case.options["at"])


def _middle_and_side(X: Floats) -> Floats:
    """The predictors' means, and one sd above them, where the coefficients matter more.

    A report prints these and is passed on, so they must not be rows of the data. An indicator
    stays at its mean, since the shares of a column's categories cannot all rise.
    """
    if X.size == 0:
        return np.ones((1, X.shape[1]))
    columns = []
    for values in X.T:
        mean, sd = float(values.mean()), float(values.std())
        step = 0.0 if np.all((values == 0) | (values == 1)) else sd
        decimals = 1 - math.floor(math.log10(sd or abs(mean) or 1))
        columns.append([round(mean, decimals), round(mean + step, decimals)])
    return np.unique(np.transpose(columns), axis=0)


def _new_rows(case: Case[NoisePrior]) -> tuple[Floats, float | None]:
    return _points(case), normal.new_error_bar(case)


def _predicted(case: Case[NoisePrior]) -> str:
    def place(row: Floats) -> str:
        pairs = zip(case.data.names["x"], row, strict=True)
        return ", ".join(f"{name} = {x:z.10g}" for name, x in pairs) or "any row"

    points = (f"y[{index}] at {place(row)}" for index, row in enumerate(_points(case)))
    return "; ".join(points) + normal.with_error_bar(case)


def _example() -> Case[NoisePrior]:
    x = np.linspace(-3, 3, 100)
    y = 1 + 2.5 * x + np.random.RandomState(42).normal(0, 1.5, 100)
    data = Data({"y": y, "x": x[:, None]}, "simulated from y = 1 + 2.5x + noise", {"x": ("x",)})
    return Case(TWIN, data, priors.Normal(mean=0, cov=2), {"sigma": 1.5, "at": [[2.0]]})


def _simulate(
    twin: Twin[NoisePrior], correlation: float, generator: np.random.Generator
) -> Case[NoisePrior]:
    """Two predictors. If they move together, so do their coefficients."""
    centre = [2, 3] if correlation else [0, 0]
    X = generator.multivariate_normal(centre, [[2, 2 * correlation], [2 * correlation, 2]], 50)
    y = generator.normal(X @ generator.normal(0, 2, 2) + generator.normal(0, 2), 1.5)
    data = Data({"y": y, "x": X}, "simulated", {"x": ("x1", "x2")})
    return Case(twin, data, priors.NormalInverseGamma(mean=0, cov=4, shape=3, scale=4))


TWIN: Twin[NoisePrior] = Twin(
    name="regression",
    summary="Linear regression on any number of predictors",
    statement="y ~ Normal(X beta, variance sigma2)",
    columns=(
        ColumnOption("y"),
        ColumnOption(
            "x", "either", many=True, help="a predictor; may be repeated. Text becomes indicators"
        ),
        normal.error_bars("y ~ Normal(X beta, sd se)"),
    ),
    options=(
        Option(
            "formula",
            'such as "log(y) ~ a * b + c", in place of --y and --x. Repeat it to compare',
            "texts",
        ),
        normal.SIGMA,
        normal.NEW_SE,
        Option("no-intercept", "fit no intercept", "switch", of_model=True),
        Option("at", "predict at these values of the predictors; may be repeated", "rows"),
    ),
    priors=(*normal.PRIORS, priors.Zellner),
    default_prior=lambda data: priors.Jeffreys(),
    uniform_prior=priors.Flat(),
    family="regression",
    arguments=_arguments,
    query=_new_rows,
    predicted=_predicted,
    example=_example,
    simulate=lambda generator: _simulate(TWIN, 0, generator),
)
CORRELATED: Twin[NoisePrior] = replace(
    TWIN,
    name="regression-correlated",
    summary="The same, with an example whose two predictors are strongly correlated",
    example=lambda: _simulate(CORRELATED, 0.9, np.random.default_rng(42)),
    simulate=lambda generator: _simulate(CORRELATED, 0.9, generator),
)
