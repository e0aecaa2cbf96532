"""The normal model in PyMC: (μ, σ) ~ prior, and each y ~ N(μ, σ²)."""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayestwin import priors, validate
from bayestwin.models import gaussian


def model(y: ArrayLike, *, prior: priors.Prior, sigma: float | None = None) -> pm.Model:
    """Unknown noise is the variable `sigma` under `Flat()`, and `sigma2` otherwise."""
    sigma = priors.require_location_prior(prior, sigma, "normal")
    response = validate.vector(y, "y")
    ones = np.ones((len(response), 1))
    with pm.Model() as twin:
        mu, sd = gaussian.declare(
            "mu", (), prior=prior, sigma=sigma, design=ones, response=response
        )
        pm.Normal("y", mu=mu, sigma=sd, observed=pm.Data("response", response))
    return twin


def predictive(model: pm.Model) -> Any:
    """One new observation."""
    return pm.Normal.dist(mu=model["mu"], sigma=gaussian.noise_sd(model))
