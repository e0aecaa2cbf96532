"""The coin in PyMC under a mixture of Betas, whose two modes a sampler may fail to cross."""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayestwin import priors, validate
from bayestwin.models import coin

predictive = coin.predictive


def model(flips: ArrayLike, *, prior: priors.BetaMixture) -> pm.Model:
    priors.require_kind(prior, (priors.BetaMixture,), "mixture coin")
    outcomes = validate.flips(flips)
    with pm.Model() as twin:
        parts = pm.Beta.dist(alpha=np.array(prior.alphas), beta=np.array(prior.betas))
        theta = pm.Mixture("theta", w=np.array(prior.weights), comp_dists=parts)
        pm.Bernoulli("y", p=theta, observed=pm.Data("flips", outcomes))
    return twin
