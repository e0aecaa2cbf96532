"""Samplers with planted faults."""

import numpy as np

from bayestwin.models.backends import as_model


def blind(model, *, draws, chains, seed):
    """The model's starting point plus N(0, 1) noise. It never reads the density."""
    density = as_model(model)
    noise = np.random.default_rng(seed).standard_normal((chains, draws, density.dim))
    return density.constrain(density.start + noise)
