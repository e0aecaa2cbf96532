"""A die in PyMC: θ ~ Dirichlet, and each y ~ Categorical(θ)."""

from typing import Any

import pymc as pm
from numpy.typing import ArrayLike

from bayestwin import priors, validate


def model(y: ArrayLike, *, prior: priors.Dirichlet, categories: int) -> pm.Model:
    priors.require_kind(prior, (priors.Dirichlet,), "categorical")
    codes, size = validate.codes(y, categories)
    with pm.Model() as twin:
        theta = pm.Dirichlet("theta", a=prior.sized(size))
        pm.Categorical("y", p=theta, observed=pm.Data("codes", codes))
    return twin


def predictive(model: pm.Model, trials: int = 1) -> Any:
    """The count of each category in the next `trials` observations."""
    return pm.Multinomial.dist(n=validate.whole(trials, "trials", least=1), p=model["theta"])
