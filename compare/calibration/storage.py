"""A calibration's results file, from which it can be resumed."""

import hashlib
import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from bayestwin.compare.calibration.experiment import Experiment, Simulation
from bayestwin.compare.calibration.ranks import Ranks
from bayestwin.compare.pool import journal
from bayestwin.compare.pool.journal import JournalFormat, record, require
from bayestwin.compare.pool.worker import Failure
from bayestwin.errors import InputError, Remedy
from bayestwin.render.data import strict


@dataclass(frozen=True)
class CalibrationSettings:
    """The options that can change a result."""

    seed: int
    sampler: str
    draws: int
    chains: int
    timeout: float


@dataclass(frozen=True)
class Store:
    """The outcomes so far, by number. `experiment` has the file's seed, if one was resumed."""

    experiment: Experiment
    outcomes: dict[int, Simulation | Failure]
    file: journal.Journal[Any, Any, Any]
    model: str

    def add(self, number: int, outcome: Simulation | Failure) -> None:
        self.outcomes[number] = outcome
        values = dict(vars(outcome))
        if isinstance(outcome, Simulation):
            values |= vars(values.pop("ranks"))
        self.file.append(strict({"simulation": number, "model": self.model} | values))


@contextmanager
def opened(
    path: str | os.PathLike[str] | None, experiment: Experiment, timeout: float, *, any_seed: bool
) -> Iterator[Store]:
    settings = CalibrationSettings(
        experiment.seed, experiment.sampler_name, experiment.draws, experiment.chains, timeout
    )
    model = "" if path is None else fingerprint(experiment)
    with journal.opened(path, FORMAT, settings, any_seed=any_seed) as file:
        if any(theirs != model for theirs, _ in file.results.values()):
            raise InputError(
                f"{path} was made with another model, simulator, sampler or choice of quantities. "
                "Name another ",
                *(Remedy("output"), "."),
            )
        if file.settings.seed != experiment.seed:
            experiment = replace(experiment, seed=file.settings.seed)
        outcomes = {number: outcome for number, (_, outcome) in file.results.items()}
        yield Store(experiment, outcomes, file, model)


def fingerprint(experiment: Experiment) -> str:
    """It changes with the prior, the likelihood, the simulator, and a sampler function's text."""
    quantities, digest = experiment.quantities, hashlib.sha256()
    density = experiment.generative.density
    logp = experiment.generative.evaluator({"logp": density.logp_graph})
    numbers: list[float] = []
    for truth in experiment.examples[:3]:
        experiment.generative.observe(truth)
        numbers += [*quantities.of_truth(truth)[:, 0]]
        numbers += [*logp({name: truth[name][None] for name in density.slices})["logp"]]
    # Six digits, so that another machine's rounding makes no other model of it.
    parts = [*(each.name for each in quantities.subjects), *(f"{each:.6g}" for each in numbers)]
    digest.update(repr([parts, _text(experiment.sampler)]).encode())
    return digest.hexdigest()[:12]


def _read(values: Any, version: int) -> tuple[int, tuple[str, Simulation | Failure]]:
    number, model = values["simulation"], values["model"]
    require(type(number) is int and number >= 0)
    if "outcome" in values:
        require(isinstance(values["problem"], str))
        return number, (model, record(Failure, values))
    table = np.array([values[field.name] for field in fields(Ranks)], dtype=float)
    require(table.ndim == 2 and bool(np.all((table[0] >= 0) & (table[0] <= 1))))
    simulation = Simulation(Ranks(*table), float(values["ess"]), int(values["divergences"]))
    return number, (model, simulation)


def _text(sampler: Any) -> str:
    try:
        return inspect.getsource(sampler)
    except (TypeError, OSError):  # a name, or a function whose text is not kept
        return ""


FORMAT = JournalFormat("calibration", 1, CalibrationSettings, _read, "simulation")
