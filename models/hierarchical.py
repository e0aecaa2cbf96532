"""Groups in PyMC: μ ~ Normal, τ ~ HalfCauchy, each θ ~ N(μ, τ²), and each y ~ N(θ, se²)."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.logprob.transforms import Transform

from bayestwin import priors, validate
from bayestwin.arrays import Floats
from bayestwin.models import scaling


class NonCentred(Transform):
    """θ = μ + τ·z, where μ and τ are the normal variable's own parameters.

    The sampler moves in z, as in the usual non-centred model, while the density stays one in θ.
    """

    name = "noncentred"
    ndim_supp = 0

    def forward(self, value: Any, *inputs: Any) -> Any:
        *_, mu, tau = inputs
        return (value - mu) / tau

    def backward(self, value: Any, *inputs: Any) -> Any:
        *_, mu, tau = inputs
        return mu + tau * value

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        *_, tau = inputs
        return pt.zeros_like(value) + pt.log(tau)


def model(
    y: ArrayLike, se: ArrayLike, *, prior: priors.NormalHalfCauchy, centred: bool = False
) -> pm.Model:
    """With `centred`, the sampler moves in θ itself, and meets a funnel where τ is small."""
    priors.require_kind(prior, (priors.NormalHalfCauchy,), "hierarchical")
    effects, errors = validate.groups(y, se)
    middle, width = _rough_place(effects, errors, prior)
    with pm.Model() as twin:
        for_mu = scaling.Standardised("mu", middle, min(width, prior.sd))
        mu = pm.Normal("mu", prior.mean, prior.sd, transform=for_mu, initval=for_mu.centre)
        # This follows PyMC's own log transform, so its centre and spread are those of a logarithm.
        for_tau = scaling.Standardised("tau", np.log(width), 1.0)
        tau = pm.HalfCauchy("tau", prior.scale, transform=for_tau, initval=pt.exp(for_tau.centre))
        for_theta = scaling.Standardised("theta", middle, width) if centred else NonCentred()
        theta = pm.Normal("theta", mu, tau, shape=len(effects), transform=for_theta)
        noise = scaling.anchored(pm.Data("se", errors))
        pm.Normal("y", mu=theta, sigma=noise, observed=pm.Data("effects", effects))
    return twin


def predictive(model: pm.Model, se: float) -> Any:
    """The observed effect of a new group, measured with standard error `se`."""
    effect = pm.Normal.dist(mu=model["mu"], sigma=model["tau"])
    return pm.Normal.dist(mu=effect, sigma=validate.spread(se, "se"))


def _rough_place(y: Floats, se: Floats, prior: priors.NormalHalfCauchy) -> tuple[float, float]:
    """A centre and a unit for the sampler's coordinates. They have no effect on the density."""
    if not len(y):
        return prior.mean, prior.scale
    middle, width = float(np.median(y)), float(max(np.std(y), np.median(se)))
    # Effects far outside the prior on μ are explained by a large τ, and μ stays where it was.
    if abs(middle - prior.mean) > 10 * max(prior.sd, width):
        return prior.mean, abs(middle - prior.mean)
    return middle, width
