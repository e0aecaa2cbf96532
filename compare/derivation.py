"""`derive`: the exact posterior of a user's own model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayestwin.analytic.derived import solve
from bayestwin.analytic.derived.posterior import DerivedPosterior
from bayestwin.analytic.derived.problem import Integrand, OnProgress
from bayestwin.arrays import Seed
from bayestwin.model import Model
from bayestwin.models.backends import as_model

PRIOR_STARTS = 256


def derive(
    model: Any,
    *,
    seed: Seed = 0,
    seconds: float = solve.SECONDS,
    progress: OnProgress | None = None,
) -> DerivedPosterior:
    """Find a model's posterior from its log density alone, with no Markov chain.

    Args:
        model: a PyMC model with its data, or any other that `check` takes.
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
        >>> import pymc as pm
        >>> with pm.Model() as model:
        ...     mu, sigma = pm.Normal("mu", 0, 10), pm.Uniform("sigma", 0, 5)
        ...     _ = pm.Normal("y", mu, sigma, observed=[4.1, 5.2, 6.3, 4.8, 5.5])
        >>> round(derive(model).marginal("sigma").mean(), 4)
        1.2455
    """
    flattened, rng = as_model(model), np.random.default_rng(seed)
    solve.require_small(flattened.dim)
    if progress is not None:
        progress("compiling", 0)
    exact = solve.solve(_integrand(flattened, rng), seed=rng, seconds=seconds, progress=progress)
    return replace(exact, left_out={**exact.left_out, **flattened.left_out}, model=flattened)


def _integrand(model: Model, rng: np.random.Generator) -> Integrand:
    model.logp_and_grad(model.start)  # compiling is no part of the time allowed
    return Integrand(
        density=model.logp_and_grad,
        declared=partial(model.logp_and_grad, jacobian=False),
        starts=np.concatenate([model.start[None], model.prior_points(PRIOR_STARTS, rng)]),
        coordinates=model.coordinates,
        discrete=model.discrete,
        layout=model.layout,
        free=model.free,
        constrain=model.constrain,
        unconstrain=model.unconstrain,
        normalised=model.normalised,
    )
