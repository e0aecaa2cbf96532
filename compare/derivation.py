"""`derive`: the posterior of a user's own model."""

from typing import Any

from bayestwin.analytic.derived import solve
from bayestwin.analytic.derived.posterior import DerivedPosterior
from bayestwin.analytic.derived.settings import Settings
from bayestwin.arrays import Seed
from bayestwin.models.backends import as_model
from bayestwin.progress import OnProgress, reporting


def derive(
    model: Any,
    *,
    error: float | None = None,
    seed: Seed = 0,
    seconds: float = Settings.seconds,
    progress: OnProgress | None = None,
) -> DerivedPosterior:
    """Find a model's posterior from its log density alone, with a measured error.

    Args:
        model: with its data: a PyMC or Bambi model, or what `from_stan`, `from_numpyro` or
            `from_density` returns.
        error: the one to aim for, in posterior sds. The default is 0.003 where a quadrature can do
            it, and 0.03 where it takes annealing.
        seed: of the search for modes and of the rule's nodes.
        seconds: a safety stop, in processor time. The budget itself counts evaluations.
        progress: called often with the stage's name and the count of evaluations so far. Whatever
            it raises stops the work, as Ctrl-C does. By default, a terminal or a notebook shows
            the progress of long work.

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
    with reporting(progress) as report:
        return solve.posterior(
            as_model(model), error=error, seed=seed, seconds=seconds, progress=report
        )
