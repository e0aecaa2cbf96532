"""The prior on a rate, which counts and waiting times share."""

from typing import Any

import numpy as np
import pymc as pm

from bayestwin import priors
from bayestwin.models import scaling


def declare_rate(prior: priors.Prior, *, events: float, exposure: float) -> Any:
    """Add `rate` to the open model.

    `events` and `exposure` choose the sampler's coordinates, and have no effect on the density.
    """
    events = max(events, 1.0)
    if isinstance(prior, priors.Gamma):
        # Only the order of magnitude matters, and the larger of data and prior sets it.
        events, exposure = max(events, prior.shape), max(exposure, prior.rate)
    # This follows PyMC's own log transform, so its centre and spread are those of a logarithm.
    transform = scaling.Standardised("rate", np.log(events / exposure), events**-0.5)
    options = {"transform": transform, "initval": pm.math.exp(transform.centre)}
    if isinstance(prior, priors.Gamma):
        return pm.Gamma("rate", alpha=prior.shape, beta=prior.rate, **options)
    return pm.HalfFlat("rate", **options)
