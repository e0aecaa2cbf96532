"""The entry for a coin that is thought to be biased, one way or the other."""

from dataclasses import replace

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins import coin
from bayestwin.compare.twins.entry import Example

# Peaks at 0.35 and 0.65, eleven of their own standard deviations apart.
PRIOR = priors.BetaMixture(weights=[0.55, 0.45], alphas=[105, 195], betas=[195, 105])


def _simulate(generator: np.random.Generator) -> Example:
    """Nearly even flips, which leave each mode a fifth of the mass or more."""
    heads = int(generator.integers(4, 7))
    return Example(coin.counted(heads, 10 - heads), PRIOR)


ENTRIES = (
    replace(
        coin.ENTRIES[0],
        name="mixture-coin",
        module="mixture_coin",
        summary="The coin under a mixture of Betas, which gives two modes",
        priors=(priors.BetaMixture,),
        default_prior=lambda data: PRIOR,
        uniform_prior=priors.BetaMixture([1], [1], [1]),
        example=lambda: Example(coin.counted(6, 4), PRIOR),
        simulate=_simulate,
    ),
)
