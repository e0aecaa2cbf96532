"""A sampler as a function of length and seed, on whatever data the model holds at the time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow

from bayestwin.draws import Draws
from bayestwin.models import samplers
from bayestwin.models.backends.pymc.cache import compiling
from bayestwin.models.backends.pymc.model import PyMCModel
from bayestwin.sources import as_draws

type FitModel = Callable[..., Any]  # (model, draws=, chains=, seed=) to draws
type Refit = Callable[[int, int], Draws]

ADAPTATIONS = {"nutpie": "diag", "nutpie-low-rank": "low_rank"}


def refitter(sampler: str | FitModel, density: PyMCModel, chains: int) -> Refit:
    model = density.pymc
    if callable(sampler):

        def own(draws: int, seed: int) -> Draws:
            with model:
                return as_draws(sampler(model, draws=draws, chains=chains, seed=seed))

        return own
    found = samplers.find(sampler)
    if found.name in ADAPTATIONS:
        return _nutpie(ADAPTATIONS[found.name], density, chains)
    # What a sampler prepares may depend on the data. The density's own compilation is kept.
    return lambda draws, seed: as_draws(
        found.prepare(density).sample(draws=draws, chains=chains, seed=seed, cores=1)
    )


def _nutpie(adaptation: Any, density: PyMCModel, chains: int) -> Refit:
    """It takes the raw trace: on a small model, ArviZ data takes four times as long as sampling."""
    import nutpie

    from bayestwin.models.samplers.pymc_calls import require_continuous

    require_continuous(density, "nutpie")
    model, names = density.pymc, list(density.slices)
    compiled = compiling(lambda: nutpie.compile_pymc_model(model, var_names=names))

    def fit(draws: int, seed: int) -> Draws:
        target = compiled
        for data in model.data_vars:
            with suppress(KeyError):  # nutpie keeps only the data that it reads
                target = target.with_data(**{data.name: data.get_value(borrow=True)})
        # A blocking call would take Ctrl-C itself, and return part of a run.
        running: Any = nutpie.sample(
            target,
            draws=draws,
            chains=chains,
            cores=1,
            seed=seed,
            adaptation=adaptation,
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,
        )
        points, statistics = running.wait().get_arrow_trace()

        def kept(batches: Any, name: str) -> Any:
            columns = (pyarrow.array(batch.column(name))[-draws:] for batch in batches)
            flat = (each.flatten() if hasattr(each, "flatten") else each for each in columns)
            return np.array([each.to_numpy(zero_copy_only=False) for each in flat])

        values = {
            n: kept(points, n).reshape(chains, draws, *density.layout.shapes[n]) for n in names
        }
        return Draws(values, divergences=int(kept(statistics, "diverging").sum()))

    return fit
