"""Linear regression in PyMC: (β, σ) ~ prior, and y ~ N(Xβ, σ²)."""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayestwin import priors, validate
from bayestwin.arrays import Floats
from bayestwin.errors import InputError
from bayestwin.models import gaussian


def model(
    X: ArrayLike,
    y: ArrayLike,
    *,
    prior: priors.Prior,
    sigma: float | None = None,
    intercept: bool = True,
    decorrelate: bool = True,
) -> pm.Model:
    """Unknown noise is the variable `sigma` under `Flat()`, and `sigma2` otherwise.

    Without `decorrelate`, the sampler meets the coefficients as correlated as they really are.
    """
    sigma = priors.require_location_prior(prior, sigma, "regression")
    predictors, response = validate.design(X, y)
    design = _design(predictors, intercept)
    if not design.shape[1]:
        raise InputError("A regression needs a predictor or an intercept.")
    names = validate.column_names(X) or range(predictors.shape[1])
    with pm.Model(coords={"predictor": names}) as twin:
        beta, sd = gaussian.declare(
            "beta",
            design.shape[1:],
            prior=prior,
            sigma=sigma,
            design=design,
            response=response,
            decorrelate=decorrelate,
        )
        mu = pm.Data("design", design) @ beta
        pm.Normal("y", mu=mu, sigma=sd, observed=pm.Data("response", response))
    return twin


def predictive(model: pm.Model, X_new: ArrayLike) -> Any:
    """One new response for each row of `X_new`."""
    beta, columns = model["beta"], tuple(model.coords["predictor"] or ())
    named = all(isinstance(column, str) for column in columns)
    rows = validate.new_rows(X_new, len(columns), columns if named else None)
    design = _design(rows, intercept=beta.type.shape[0] > len(columns))
    return pm.Normal.dist(mu=pm.math.dot(design, beta), sigma=gaussian.noise_sd(model))


def _design(predictors: Floats, intercept: bool) -> Floats:
    columns = [np.ones(len(predictors)), predictors] if intercept else [predictors]
    return np.ascontiguousarray(np.column_stack(columns))
