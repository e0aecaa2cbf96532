"""A sampler as a function of length and seed, on whatever data the model holds at the time."""

from collections.abc import Callable
from typing import Any

from bayestwin.draws import Draws
from bayestwin.models import samplers
from bayestwin.models.backends.pymc.model import PyMCModel
from bayestwin.models.samplers.catalogue import ADAPTATIONS
from bayestwin.models.samplers.prepared import Request
from bayestwin.sources import as_draws

type FitModel = Callable[..., Any]  # (model, draws=, chains=, seed=) to draws
type Refit = Callable[[int, int], Draws]


def refitter(sampler: str | FitModel, density: PyMCModel, chains: int) -> Refit:
    model = density.pymc
    if callable(sampler):

        def own(draws: int, seed: int) -> Draws:
            with model:
                return as_draws(sampler(model, draws=draws, chains=chains, seed=seed))

        return own
    found = samplers.find(sampler)
    if found.name in ADAPTATIONS:
        from bayestwin.models.samplers.nutpie_nuts import free_variables

        fit = free_variables(ADAPTATIONS[found.name], density)
        return lambda draws, seed: fit(Request(draws, chains, seed, cores=1))
    # What a sampler prepares may depend on the data. The density's own compilation is kept.
    return lambda draws, seed: as_draws(
        found.prepare(density).sample(draws=draws, chains=chains, seed=seed, cores=1)
    )
