"""`calibrate`: simulation-based calibration of a PyMC model, with a verdict."""

import os
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from bayestwin import limits, validate
from bayestwin.compare.calibration import CHAINS, DRAWS, TIMEOUT, source, storage, verdict
from bayestwin.compare.calibration.experiment import Experiment, Simulation
from bayestwin.compare.calibration.fitting import FitModel
from bayestwin.compare.calibration.report import CalibrationReport
from bayestwin.compare.calibration.source import Simulator
from bayestwin.compare.pool import running
from bayestwin.compare.pool.worker import Failure
from bayestwin.compare.testing.retest import FALSE_ALARM
from bayestwin.errors import InputError, Remedy
from bayestwin.progress import progress_bar
from bayestwin.verdict import ALPHA, RESOLUTION

MOST_GROWTH = 4  # of a run whose length was left to us, beyond its plan
HOPELESS = 10  # a run whose first simulations all fail is stopped after this many


def calibrate(
    model: Any,
    *,
    simulations: int | None = None,
    seed: int | None = None,
    sampler: str | FitModel | None = None,
    simulator: Simulator | None = None,
    alpha: float = ALPHA,
    resolution: float = RESOLUTION,
    only: str | Iterable[str] | None = None,
    draws: int = DRAWS,
    chains: int = CHAINS,
    workers: int | None = None,
    scheduler: str | None = None,
    output: str | os.PathLike[str] | None = None,
    timeout: float = TIMEOUT,
    progress: bool = True,
) -> CalibrationReport:
    """Fit `model` to many simulated data sets, and test that each truth looks like one more draw.

    Args:
        model: a PyMC model with proper priors. Its own observations give only their shape, and it
            is left as it was.
        simulations: how many. By default, as many as `resolution` needs.
        seed: the same one gives the same report, on any number of workers.
        sampler: a name, or `function(model, draws=, chains=, seed=)`, which is given the model with
            the simulated data in it. By default nutpie, or PyMC's own for discrete variables.
        simulator: `function(rng)`, which returns values by name for the free and the observed
            variables, and may for any `pm.Data`. By default, the model's own prior.
        alpha: the most that the chance of "disagree" may be for a correct model and sampler.
        resolution: "agree" needs a run that would have caught a bias of this many posterior sds,
            and a change of spread by this fraction, 90% of the time.
        only: rank just these variables or scalars, which may be Deterministics.
        draws: per chain. A fit that mixes too slowly is repeated with 4 and then 16 times as many.
        chains: in each fit.
        workers: processes, by default one for each core up to 8. With 0 it all runs in this one.
        scheduler: the address of a Dask cluster to run on.
        output: a file in which to keep each simulation, and from which to resume.
        timeout: seconds for one simulation's sampling on a worker, after which it has failed.
        progress: whether to show a bar in a terminal or a notebook.

    Returns:
        A report with the `verdict`, its `resolution`, `findings` that name each quantity and its
        fault, and `plot()` for the ranks.

    Raises:
        NoAnswerError: if the model cannot be simulated, as with an improper prior.

    Example:
        >>> import pymc as pm
        >>> with pm.Model() as model:
        ...     y = pm.Poisson("y", pm.Gamma("rate", 3, 1), observed=[2, 5, 3])
        >>> calibrate(model, resolution=0.5, seed=1, workers=0).verdict
        'agree'
    """
    source.require_usable(model, simulator)
    alpha, required = (
        validate.probability(alpha, "alpha"),
        validate.positive(resolution, "resolution"),
    )
    if simulations is not None:
        simulations = validate.whole(
            simulations, "simulations", least=2, most=limits.MAX_SIMULATIONS
        )
    if seed is not None and (not isinstance(seed, int | np.integer) or seed < 0):
        raise InputError(f"seed must be a whole number, zero or more, not {seed!r}.")
    if workers is not None:
        workers = validate.whole(workers, "workers", most=limits.MAX_WORKERS)
    timeout = validate.positive(timeout, "timeout")
    run_jobs = partial(running.run, timeout=timeout, workers=workers, scheduler=scheduler)
    experiment = Experiment(
        model,
        sampler,
        simulator,
        only=None if only is None else (only,) if isinstance(only, str) else tuple(only),
        draws=validate.whole(draws, "draws", least=8, most=limits.MAX_DRAWS),
        chains=validate.whole(chains, "chains", least=1, most=limits.MAX_CHAINS),
        seed=secrets.randbelow(2**31) if seed is None else int(seed),
    )
    count = simulations or verdict.simulations_needed(experiment, [], alpha, required)
    _require_room(experiment, count)
    assert count is not None
    with storage.opened(output, experiment, timeout, any_seed=seed is None) as store:
        experiment = store.experiment
        outcomes = _complete(store, count, run_jobs, progress)
        if simulations is None and len(outcomes) == count:
            needed = verdict.simulations_needed(experiment, outcomes, alpha, required)
            if needed and count < needed <= min(MOST_GROWTH * count, _room(experiment)):
                outcomes = _complete(store, needed, run_jobs, progress)
    return verdict.judge(experiment, outcomes, alpha, required)


def assert_calibrated(
    model: Any, *, alpha: float = FALSE_ALARM, **options: Any
) -> CalibrationReport:
    """Fail unless `calibrate(model, ...)` agrees.

    Simulations are independent and their tests exact, so one run can be held to a tiny `alpha`,
    and needs no retesting. It makes as many simulations as the resolution needs, about 800.

    Args:
        model, options: as for `calibrate`.
        alpha: the most that the chance of calling a correct model and sampler wrong may be.

    Returns:
        The report, if it agrees.

    Example:
        >>> import pymc as pm
        >>> with pm.Model() as model:
        ...     y = pm.Poisson("y", pm.Gamma("rate", 3, 1), observed=[2, 5, 3])
        >>> report = assert_calibrated(model, resolution=0.5, workers=0)
    """
    __tracebackhide__ = True
    report = calibrate(model, alpha=alpha, **options)
    if not report:
        repeat = f"To repeat this, pass seed={report.seed}."
        raise AssertionError(f"{report.headline()}\n\n{report}\n{repeat}")
    return report


class _HopelessError(Exception):
    pass


def _complete(
    store: storage.Store, count: int, run_jobs: Callable[..., None], progress: bool
) -> list[Simulation | Failure]:
    """The outcomes of the first `count` simulations, in order. Those stored are not run again."""
    done = {number: outcome for number, outcome in store.outcomes.items() if number < count}
    with progress_bar(progress, countdown=True) as show, suppress(_HopelessError):

        def keep(number: int, outcome: Simulation | Failure) -> None:
            store.add(number, outcome)
            done[number] = outcome
            show(f"{len(done):,} of {count:,} simulations", len(done) / count)
            if len(done) >= HOPELESS and all(type(each) is Failure for each in done.values()):
                raise _HopelessError

        run_jobs(store.experiment, [number for number in range(count) if number not in done], keep)
    return [done[number] for number in sorted(done)]


def _room(experiment: Experiment) -> int:
    return min(limits.MAX_RANKS // len(experiment.quantities.subjects), limits.MAX_SIMULATIONS)


def _require_room(experiment: Experiment, count: int | None) -> None:
    if count is None or count > _room(experiment):
        raise InputError(
            f"This needs more than {_room(experiment):,} simulations, which is the limit for "
            f"{len(experiment.quantities.subjects):,} quantities. Ask for less with ",
            *(Remedy("simulations"), ", ", Remedy("resolution"), " or ", Remedy("only"), "."),
        )
    size = experiment.draws * experiment.chains * experiment.generative.density.dim
    limits.require_at_most(size, limits.MAX_DRAWN_VALUES, "drawn values in one fit")
