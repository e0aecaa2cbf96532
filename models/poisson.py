"""Counts in PyMC: rate ~ prior, and each y ~ Poisson(rate)."""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayestwin import priors, validate
from bayestwin.errors import NoAnswerError
from bayestwin.models import gamma, scaling


def model(y: ArrayLike, *, prior: priors.Prior) -> pm.Model:
    priors.require_kind(prior, (priors.Gamma, priors.Flat), "Poisson")
    counts = validate.counts(y)
    if isinstance(prior, priors.Flat) and not len(counts):
        raise NoAnswerError("With no counts and a flat prior, the posterior is improper.")
    with pm.Model() as twin:
        rate = gamma.declare_rate(prior, events=float(np.sum(counts)), exposure=len(counts))
        pm.Poisson("y", mu=scaling.anchored(rate), observed=pm.Data("counts", counts))
    return twin


def predictive(model: pm.Model) -> Any:
    """One new count."""
    return pm.Poisson.dist(mu=model["rate"])
