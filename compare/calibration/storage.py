"""A calibration's results file, from which it can be resumed."""

import hashlib
import inspect
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from bayestwin.compare.calibration.experiment import Experiment, Simulation
from bayestwin.compare.calibration.ranks import Ranks
from bayestwin.compare.pool.journal import JournalFormat, record, require
from bayestwin.compare.pool.worker import Failure
from bayestwin.render.data import strict


@dataclass(frozen=True)
class CalibrationSettings:
    """The options that can change a result."""

    seed: int
    sampler: str
    draws: int
    chains: int
    timeout: float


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


def line(number: int, model: str, outcome: Simulation | Failure) -> dict[str, Any]:
    values = vars(outcome) | (vars(outcome.ranks) if isinstance(outcome, Simulation) else {})
    values.pop("ranks", None)
    return strict({"simulation": number, "model": model} | values)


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
