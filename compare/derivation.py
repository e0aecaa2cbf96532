"""`derive`: the exact posterior of a user's own PyMC model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pymc as pm

from bayestwin.analytic.derived import solve
from bayestwin.analytic.derived.posterior import DerivedPosterior
from bayestwin.analytic.derived.problem import Integrand, OnProgress
from bayestwin.arrays import Seed, scalar_names
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.models.backends.pymc import flat, prior
from bayestwin.models.backends.pymc.rows import RowFunctions

PRIOR_STARTS = 256


def derive(
    model: pm.Model | flat.FlatModel,
    *,
    seed: Seed = 0,
    seconds: float = solve.SECONDS,
    progress: OnProgress | None = None,
) -> DerivedPosterior:
    """Find a model's posterior from its log density alone, with no Markov chain.

    Args:
        model: a PyMC model, with its data.
        seed: of the search for modes and of the rule's nodes.
        seconds: about the most processor time to spend before refusing.
        progress: called often with the stage's name and the count of evaluations so far. Whatever
            it raises stops the work, as Ctrl-C does.

    Returns:
        A posterior like those of `bayestwin.analytic`, whose `error` bounds that of any mean or
        sd, in posterior sds.

    Raises:
        NoAnswerError: the posterior is improper or out of reach. The message says why.

    Example:
        >>> with pm.Model() as model:
        ...     mu, sigma = pm.Normal("mu", 0, 10), pm.Uniform("sigma", 0, 5)
        ...     _ = pm.Normal("y", mu, sigma, observed=[4.1, 5.2, 6.3, 4.8, 5.5])
        >>> round(derive(model).marginal("sigma").mean(), 4)
        1.2455
    """
    if not isinstance(model, pm.Model | flat.FlatModel):
        raise InputError(f"derive takes a PyMC model, not {type(model).__name__}.")
    whole, rng = flat.of(model), np.random.default_rng(seed)
    flattened = _without_imputed_counts(whole)
    solve.require_small(flattened.dim)
    if progress is not None:
        progress("compiling", 0)
    exact = solve.solve(_integrand(flattened, rng), seed=rng, seconds=seconds, progress=progress)
    summed = dict.fromkeys(whole.slices.keys() - flattened.slices.keys(), "it is imputed")
    return replace(exact, left_out={**exact.left_out, **summed})


def _without_imputed_counts(whole: flat.FlatModel) -> flat.FlatModel:
    """A missing count that nothing depends on sums to 1, and need not be enumerated."""
    if not whole.discrete.any() or not whole.model.observed_RVs:
        return whole
    kept = flat.without_imputed(whole).slices
    counts = [
        n for n, place in whole.slices.items() if n not in kept and whole.discrete[place].any()
    ]
    leaving_out = [whole.model[name] for name in counts]
    return flat.FlatModel(whole.model, leaving_out=leaving_out) if counts else whole


def _integrand(flattened: flat.FlatModel, rng: np.random.Generator) -> Integrand:
    model, functions = flattened.model, RowFunctions(flattened)
    shapes = flattened.shapes
    # A transform may drop an element, as of a simplex, and then the first ones lend their names.
    coordinates = tuple(
        name
        for variable, place in flattened.slices.items()
        for name in scalar_names(variable, shapes[variable])[: place.stop - place.start]
    )
    functions.density(flattened.start[None])  # compiling is no part of the time allowed
    return Integrand(
        density=functions.density,
        declared=partial(functions.density, jacobian=False),
        starts=np.concatenate([flattened.start[None], prior.points(flattened, PRIOR_STARTS, rng)]),
        coordinates=coordinates,
        discrete=flattened.discrete,
        layout=Layout(shapes, dict(model.named_vars_to_dims), dict(model.coords)),
        free=tuple(flattened.slices),
        constrain=functions.constrain,
        unconstrain=functions.unconstrain,
        normalised=prior.is_normalised(model),
    )
