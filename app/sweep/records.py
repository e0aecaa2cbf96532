"""What a sweep is asked to do, what comes of each fit, and the format of its results file.

Versions 1 and 2 have the same fields. In version 1 the twins were whitened, and most samplers
were tuned loops of our own, so a name meant something else there, and its fits are kept apart.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import product
from typing import Any, NamedTuple

from bayestwin import limits
from bayestwin.compare.pool import journal
from bayestwin.compare.pool.worker import CRASHED, TIMED_OUT, Failure
from bayestwin.verdict import ALPHA, RESOLUTION

MAX_REPLICATES = 10_000
MAX_FITS = 1_000_000
TIMEOUT = 300.0
VERSION = 2  # of the results file

OUTCOMES = ("agree", "disagree", "inconclusive", CRASHED, TIMED_OUT)


@dataclass(frozen=True)
class SweepSettings:
    """All that can change the outcome of a job. `draws` and `chains` default to the sampler's."""

    seed: int
    draws: int | None = None
    chains: int | None = None
    alpha: float = ALPHA
    resolution: float = RESOLUTION
    timeout: float = TIMEOUT


class Job(NamedTuple):
    model: str
    sampler: str
    replicate: int

    def data_seed(self, seed: int) -> int:
        """The sampler has no part in it, so that all samplers meet the same data."""
        return _digest(seed, self.model, self.replicate)

    def sampler_seed(self, seed: int) -> int:
        return _digest(seed, *self) % 2**31  # a size that every library takes


@dataclass(frozen=True)
class Fit:
    """One fit. A figure is None where it does not exist or is not finite.

    Attributes:
        outcome: the verdict, or "crashed" or "timed out".
        findings: what is off, if the draws disagree.
        problems: what kept the fit from being judged.
        error: the worst error of any parameter's mean or sd, in posterior sds.
        ess: the least effective sample size of any parameter.
        seconds: warm-up and sampling, without compilation.
        evidence_error: the estimated log evidence minus the exact one.
        version: of the file format under which it was made, which fixes what the names meant.
    """

    model: str
    sampler: str
    replicate: int
    outcome: str
    findings: Sequence[str] = ()
    problems: Sequence[str] = ()
    divergences: int | None = None
    error: float | None = None
    ess: float | None = None
    seconds: float | None = None
    evidence_error: float | None = None
    version: int = VERSION

    @classmethod
    def of(cls, job: Job, result: "Fit | Failure") -> "Fit":
        if isinstance(result, Failure):
            return cls(*job, result.outcome, problems=[result.problem])
        return result

    @property
    def job(self) -> Job:
        return Job(self.model, self.sampler, self.replicate)


def jobs(models: Sequence[str], samplers: Sequence[str], replicates: int) -> list[Job]:
    limits.require_at_most(replicates, MAX_REPLICATES, "replicates")
    limits.require_at_most(len(models) * len(samplers) * replicates, MAX_FITS, "fits in one sweep")
    return [Job(*each) for each in product(models, samplers, range(replicates))]


def _digest(*parts: int | str) -> int:
    """Results files rest on this: another rule would need another version of their format."""
    return int.from_bytes(sha256(json.dumps(parts).encode()).digest())


def _read(values: Any, version: int) -> tuple[Job, Fit]:
    fit = journal.record(Fit, {**values, "version": version})
    figures = fit.divergences, fit.error, fit.ess, fit.seconds, fit.evidence_error
    journal.require(
        [type(part) for part in fit.job] == [str, str, int]
        and fit.outcome in OUTCOMES
        and type(fit.findings) is type(fit.problems) is list
        and all(isinstance(text, str) for text in (*fit.findings, *fit.problems))
        and all(figure is None or math.isfinite(figure) for figure in figures)
    )
    return fit.job, fit


FORMAT = journal.JournalFormat("sweep", VERSION, SweepSettings, _read, first_field="model")
