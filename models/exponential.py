"""Waiting times in PyMC: rate ~ prior, and each y ~ Exponential(rate)."""

from typing import Any

import pymc as pm
from numpy.typing import ArrayLike

from bayestwin import priors, validate
from bayestwin.errors import NoAnswerError
from bayestwin.models import gamma, scaling


def model(y: ArrayLike, *, prior: priors.Prior) -> pm.Model:
    priors.require_kind(prior, (priors.Gamma, priors.Flat), "exponential")
    waits = validate.waits(y)
    if isinstance(prior, priors.Flat) and not waits.any():
        raise NoAnswerError("With no wait above 0 and a flat prior, the posterior is improper.")
    with pm.Model() as twin:
        rate = gamma.declare_rate(prior, events=len(waits), exposure=float(waits.sum()))
        pm.Exponential("y", lam=scaling.anchored(rate), observed=pm.Data("waits", waits))
    return twin


def predictive(model: pm.Model) -> Any:
    """One new waiting time."""
    return pm.Exponential.dist(lam=model["rate"])
