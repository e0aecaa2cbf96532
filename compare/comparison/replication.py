"""The predictive of any model: its data, drawn again by `pm.sample_posterior_predictive`.

There is no formula for it. The reference is a long run of it on independent exact draws, whose own
Monte Carlo error enters the verdict as a snapshot's does.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from scipy import stats

from bayestwin.analytic.law import Marginal, Posterior
from bayestwin.arrays import Floats
from bayestwin.compare.comparison.outcomes import Prediction
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.testing.snapshot.record import Snapshot
from bayestwin.draws import Draws
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.layout import Layout
from bayestwin.models.samplers.prepared import quietly
from bayestwin.models.samplers.pymc_calls import labelled

REFERENCE_RUN = (4, 10_000)
MOST_OBSERVATIONS = 5_000
MOST_VARIABLES = 4
AT_ONCE = 20_000_000  # replicated values
BINS = 60


@dataclass(frozen=True)
class _Simulated(Snapshot):
    title: ClassVar[str] = "exact"


@dataclass(frozen=True, eq=False)
class _Histograms(Distributions):
    kind: ClassVar[str] = "predictive"


def of(model: pm.Model, exact: Posterior, generator: np.random.Generator) -> Prediction:
    """Of each observed variable, its total and the one observation that varies most.

    Raises NoAnswerError, with the reason, if the model's data cannot be drawn again.
    """
    observed = [rv.name for rv in model.observed_RVs[:MOST_VARIABLES]]
    if not observed:
        raise NoAnswerError("the model has no observed variable")
    if _size(model, observed) > MOST_OBSERVATIONS:
        raise NoAnswerError(f"the model has over {MOST_OBSERVATIONS:,} observations")
    try:
        parts = _replicated(model, exact.sample(REFERENCE_RUN, generator), observed, generator)
        first = next(parts)
        layout = Layout(
            {n: v.shape[2:] for n, v in first.items()}, model.named_vars_to_dims, model.coords
        )
        places = {name: _most_varied(name, values, layout) for name, values in first.items()}
        values = _quantities(chain([first], parts), places)
        reference = _Simulated.from_draws(values)
    except (NotImplementedError, ValueError, InputError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise NoAnswerError(f"PyMC could not draw its data again ({cause})") from None
    law = _Histograms({name: _histogram(each.ravel()) for name, each in values.items()})

    def draw(draws: Draws, generator: np.random.Generator) -> Draws:
        parts = _replicated(model, draws.values, observed, generator)
        return Draws(_quantities(parts, places), particles=draws.particles)

    return Prediction(law, draw, reference)


def _size(model: pm.Model, observed: list[str]) -> int:
    return sum(model.rvs_to_values[model[name]].eval(mode="FAST_COMPILE").size for name in observed)


def _replicated(
    model: pm.Model, values: Mapping[str, Any], observed: list[str], generator: np.random.Generator
) -> Iterator[dict[str, Floats]]:
    """In parts along the axis of draws, so that much data need not be held at once."""
    free = {rv.name: np.asarray(values[rv.name]).astype(rv.dtype) for rv in model.free_RVs}
    chains, length = next(iter(free.values())).shape[:2]
    count = min(math.ceil(chains * length * _size(model, observed) / AT_ONCE), length)
    for at in np.array_split(np.arange(length), count):
        with quietly():
            drawn = pm.sample_posterior_predictive(
                labelled(model, {name: each[:, at] for name, each in free.items()}),
                model=model,
                var_names=observed,
                random_seed=generator,
                progressbar=False,
            )["posterior_predictive"]
        yield {name: np.asarray(drawn[name], float) for name in observed}


def _most_varied(name: str, values: Floats, layout: Layout) -> tuple[str, int]:
    """Its title and its flat index. A value that hardly ever varies would show nothing."""
    place = int(np.argmax(values[:, :250].std(axis=(0, 1))))
    index = np.unravel_index(place, values.shape[2:])
    title = layout.shown(f"{name}[{','.join(map(str, index))}]") if index else name
    return f"new {title}".replace("[", " at ").removesuffix("]").replace(",", ", "), place


def _quantities(
    parts: Iterator[dict[str, Floats]], places: Mapping[str, tuple[str, int]]
) -> dict[str, Floats]:
    found: dict[str, list[Floats]] = {}
    for part in parts:
        for name, (title, place) in places.items():
            rows = part[name].reshape(*part[name].shape[:2], -1)
            found.setdefault(title, []).append(rows[..., place].copy())
            if rows.shape[-1] > 1:
                found.setdefault(f"total of new {name}", []).append(rows.sum(axis=-1))
    return {title: np.hstack(pieces) for title, pieces in found.items()}


def _histogram(values: Floats) -> Marginal:
    if np.all(values == np.round(values)):
        levels, counts = np.unique(values, return_counts=True)
        return stats.rv_discrete(values=(levels, counts / len(values)))()
    edges = np.unique(np.quantile(values, stats.norm.cdf(np.linspace(-4.5, 4.5, BINS))))
    return stats.rv_histogram(np.histogram(values, edges), density=False)()
