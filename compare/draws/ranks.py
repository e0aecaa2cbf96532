"""Draws by their ranks, which no change of scale or of shape disturbs."""

import zlib
from functools import lru_cache

import numpy as np
from scipy import special

from bayestwin.arrays import Floats


def generator_for(content: bytes) -> np.random.Generator:
    """Repeatable, yet unrelated to whatever seed the user's sampler had."""
    return np.random.default_rng([zlib.crc32(content), len(content)])


def normal_ranks(draws: Floats, *, tied: bool) -> Floats:
    """Normal scores by rank (Vehtari and others, 2021). If `tied`, ties are broken at random."""
    flat = draws.ravel()
    if tied:
        shuffle = generator_for(flat.tobytes()).permutation(flat.size)
        order = shuffle[np.argsort(flat[shuffle])]
    else:
        order = np.argsort(flat)
    scores = np.empty(flat.size)
    scores[order] = _blom(flat.size)
    return scores.reshape(draws.shape)


@lru_cache(maxsize=2)
def _blom(count: int) -> Floats:
    return np.asarray(special.ndtri((np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4)))
