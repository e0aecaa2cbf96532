"""Eight groups about one mean, and a model with no hierarchy, with samplers by algebra.

The results files beside this one were written by release 0.2.0. Their fingerprints hold these
samplers' text, which must therefore stay as it is.
"""

import numpy as np
import pymc as pm

GROUPS, NOISE = 8, 0.2

with pm.Model() as GROUPED:
    theta = pm.Normal("theta", pm.Normal("mu"), shape=GROUPS)
    pm.Normal("y", theta, NOISE, observed=np.zeros(GROUPS))

with pm.Model() as POOLED:
    pm.Normal("y", pm.Normal("mu"), observed=np.zeros(3))


def grouped(model, draws, chains, seed, *, forgetful=False):
    """A forgetful update of mu leaves out the groups, and so draws it from its prior."""
    rng, y = np.random.default_rng(seed), model.rvs_to_values[model["y"]].get_value()
    weight = 0 if forgetful else 1 / (1 + NOISE**2)
    precision = 1 + GROUPS * weight
    mu = rng.normal(weight * y.sum() / precision, precision**-0.5, (chains, draws))
    precision = 1 + NOISE**-2
    theta = rng.normal((mu[..., None] + y / NOISE**2) / precision, precision**-0.5)
    return {"mu": mu, "theta": theta}


def forgetful(model, draws, chains, seed):
    return grouped(model, draws, chains, seed, forgetful=True)


def pooled(model, draws, chains, seed):
    y = model.rvs_to_values[model["y"]].get_value()
    return {"mu": np.random.default_rng(seed).normal(y.sum() / 4, 0.5, (chains, draws))}


def simulate_pooled(rng):
    mu = rng.normal()
    return {"mu": mu, "y": rng.normal(mu, size=3)}
