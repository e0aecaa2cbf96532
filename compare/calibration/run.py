"""`calibrate`: simulation-based calibration of a PyMC model, with a verdict."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin import limits, validate
from bayestwin.compare.calibration import schedule, source, storage, verdict
from bayestwin.compare.calibration.defaults import CHAINS, DRAWS, TIMEOUT
from bayestwin.compare.calibration.experiment import Experiment, Simulation
from bayestwin.compare.calibration.fitting import FitModel
from bayestwin.compare.calibration.report import CalibrationReport
from bayestwin.compare.calibration.schedule import Keep, Venue
from bayestwin.compare.calibration.source import Simulator
from bayestwin.compare.pool import journal
from bayestwin.compare.pool.worker import Failure
from bayestwin.errors import InputError, Remedy
from bayestwin.verdict import ALPHA, RESOLUTION

MOST_GROWTH = 4  # of a run whose length was left to us, beyond its plan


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
        workers = validate.whole(
            workers, "workers", least=int(bool(scheduler)), most=limits.MAX_WORKERS
        )
    venue = Venue(workers, scheduler, validate.positive(timeout, "timeout"), progress)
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
    with _stored(experiment, venue, output, any_seed=seed is None) as (experiment, known, save):
        outcomes = schedule.complete(experiment, known, count, venue, save)
        if simulations is None and len(outcomes) == count:
            needed = verdict.simulations_needed(experiment, [*outcomes.values()], alpha, required)
            if needed and count < needed <= min(MOST_GROWTH * count, _room(experiment)):
                outcomes = schedule.complete(experiment, known | outcomes, needed, venue, save)
    return verdict.judge(experiment, [*outcomes.values()], alpha, required)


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


@contextmanager
def _stored(
    experiment: Experiment, venue: Venue, path: str | os.PathLike[str] | None, *, any_seed: bool
) -> Iterator[tuple[Experiment, dict[int, Simulation | Failure], Keep]]:
    """The experiment under the file's seed, the outcomes in the file, and a way to add one."""
    settings = storage.CalibrationSettings(
        experiment.seed, experiment.sampler_name, experiment.draws, experiment.chains, venue.timeout
    )
    if path is None:
        yield experiment, {}, lambda number, outcome: None
        return
    model = storage.fingerprint(experiment)
    with journal.opened(os.fspath(path), storage.FORMAT, settings, any_seed=any_seed) as file:
        if any(theirs != model for theirs, _ in file.results.values()):
            raise InputError(
                f"{path} was made with another model, simulator, sampler or choice of quantities. "
                "Name another ",
                *(Remedy("output"), "."),
            )
        if file.settings.seed != experiment.seed:
            experiment = replace(experiment, seed=file.settings.seed)
        known = {number: outcome for number, (_, outcome) in file.results.items()}
        yield experiment, known, lambda at, outcome: file.append(storage.line(at, model, outcome))
