"""A sweep's task: fresh data, one fit, one verdict."""

from importlib import import_module
from typing import Any

import numpy as np

from bayestwin.app.sweep.records import Fit, Job, SweepSettings
from bayestwin.compare import twins
from bayestwin.compare.draws.check import check
from bayestwin.compare.draws.report import Report
from bayestwin.compare.pool.worker import TIMED_STAGE, Announce, Failure
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.models import samplers
from bayestwin.render.data import strict
from bayestwin.sources import as_draws


class Fitter:
    """Keeps the last compiled sampler, since jobs come grouped by model and sampler."""

    def __init__(self, settings: SweepSettings) -> None:
        self._settings = settings
        self._compiled: dict[tuple[str, str], samplers.Prepared] = {}

    def __call__(self, job: Job, announce: Announce) -> Fit | Failure:
        """Whatever the sampler raises is a finding. One that cannot be found is an InputError."""
        twin, sampler, settings = twins.find(job.model), samplers.find(job.sampler), self._settings
        try:
            announce("compiling")
            case = twin.simulate(np.random.default_rng(job.data_seed(settings.seed)))
            prepared = self._prepare(case, sampler)
            announce(TIMED_STAGE)
            trace = prepared.sample(
                draws=settings.draws or sampler.draws,
                chains=settings.chains or sampler.chains,
                seed=job.sampler_seed(settings.seed),
                cores=1,
            )
            announce("judging")
            draws, exact = as_draws(trace), case.exact()
            report = check(draws, exact, alpha=settings.alpha, resolution=settings.resolution)
        except InputError as error:
            return Failure.of(error)
        return _fit(job, report, draws, exact)

    def _prepare(self, case: twins.Case[Any], sampler: samplers.Sampler) -> samplers.Prepared:
        pair = case.twin.name, sampler.name
        if pair in self._compiled:
            return self._compiled[pair].with_data(case.model())
        if sampler.extra:
            import_module("pymc.sampling.jax")  # this process is ours, so JAX may be set up in it
        self._compiled = {pair: sampler.prepare(case.model(), refits=True)}
        return self._compiled[pair]


def _fit(job: Job, report: Report, draws: Draws, exact: Any) -> Fit:
    figures = {
        "outcome": report.verdict,
        "findings": [str(finding) for finding in report.findings],
        "problems": report.problems,
        "divergences": report.divergences,
        "error": np.max([parameter.error for parameter in report.parameters]),
        "ess": report.ess,
        "seconds": draws.seconds,
    }
    if draws.log_evidence is not None and exact.log_evidence is not None:
        figures["evidence_error"] = np.mean(draws.log_evidence) - exact.log_evidence
    return Fit(*job, **strict(figures))
