"""A calibration's results file, from which it can be resumed.

Format 1 has no ranks of the priors' terms, and is otherwise as format 2.
"""

import hashlib
import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, fields, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from bayestwin.arrays import Booleans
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


class _Line(NamedTuple):
    version: int
    model: str
    outcome: Simulation | Failure

    def widened(self, priors: Booleans) -> Simulation | Failure:
        """With a place for every quantity, which is NaN where the line's format has no rank."""
        if isinstance(self.outcome, Failure):
            return self.outcome
        stored = ~priors if self.version == 1 else np.ones(len(priors), bool)
        journal.require(len(self.outcome.ranks.pit) == stored.sum())
        table = np.full((len(fields(Ranks)), len(priors)), np.nan)
        table[:, stored] = astuple(self.outcome.ranks)
        return replace(self.outcome, ranks=Ranks(*table))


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
        if any(line.model != model for line in file.results.values()):
            raise InputError(
                f"{path} was made with another model, simulator, sampler or choice of quantities. "
                "Name another ",
                *(Remedy("output"), "."),
            )
        priors = experiment.quantities.of_kind("prior")
        try:
            outcomes = {number: line.widened(priors) for number, line in file.results.items()}
        except ValueError:
            raise InputError(f"{path} is damaged: a line has too few or too many ranks.") from None
        if file.settings.seed != experiment.seed:
            experiment = replace(experiment, seed=file.settings.seed)
        yield Store(experiment, outcomes, file, model)


def fingerprint(experiment: Experiment) -> str:
    """It changes with the prior, the likelihood, the simulator, and a sampler function's text."""
    quantities, generative, digest = experiment.quantities, experiment.generative, hashlib.sha256()
    # The priors enter through the whole density, so that a model's fingerprint is that of format 1.
    kept, density = ~quantities.of_kind("prior"), generative.density
    numbers: list[float] = []
    for truth in experiment.examples[:3]:
        generative.observe(truth)
        numbers += compress(quantities.of_truth(truth)[:, 0], kept)
        numbers.append(float(density.logp(density.unconstrain(truth))))
    # Six digits, so that another machine's rounding makes no other model of it.
    parts = [each.name for each in compress(quantities.subjects, kept)]
    parts += [f"{each:.6g}" for each in numbers]
    # Format 1 drew such a variable outside its bounds, so its ranks are of no use.
    parts += generative.own_intervals
    digest.update(repr([parts, _text(experiment.sampler)]).encode())
    return digest.hexdigest()[:12]


def _read(values: Any, version: int) -> tuple[int, _Line]:
    number, model = values["simulation"], values["model"]
    require(type(number) is int and number >= 0)
    if "outcome" in values:
        require(isinstance(values["problem"], str))
        return number, _Line(version, model, record(Failure, values))
    table = np.array([values[field.name] for field in fields(Ranks)], dtype=float)
    require(table.ndim == 2 and bool(np.all((table[0] >= 0) & (table[0] <= 1))))
    simulation = Simulation(Ranks(*table), float(values["ess"]), int(values["divergences"]))
    return number, _Line(version, model, simulation)


def _text(sampler: Any) -> str:
    try:
        return inspect.getsource(sampler)
    except (TypeError, OSError):  # a name, or a function whose text is not kept
        return ""


FORMAT = JournalFormat("calibration", 2, CalibrationSettings, _read, "simulation")
