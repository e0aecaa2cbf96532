"""What `compare` found: each run of the sampler, every check, and the culprit."""

from dataclasses import dataclass, field

from bayestwin.analytic.law import Law, Posterior
from bayestwin.compare.comparison.points import PointComparison
from bayestwin.compare.draws.report import Report
from bayestwin.compare.model.report import ModelReport
from bayestwin.draws import Draws
from bayestwin.models import samplers
from bayestwin.verdict import Verdict, worst


@dataclass(frozen=True, eq=False)
class Run:
    """One run of the sampler, judged. The last two are None if nothing was predicted."""

    draws: Draws
    posterior: Report
    predictive_draws: Draws | None = None
    predictive: Report | None = None

    @property
    def reports(self) -> list[Report]:
        return [report for report in (self.posterior, self.predictive) if report is not None]

    @property
    def verdict(self) -> Verdict:
        return worst(report.verdict for report in self.reports)


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes:
        exact: None if the model is out of the reach of `derive`.
        sampler_choice: why this sampler ran in place of PyMC's default, if it was not asked for.
        model: the check of the densities; None if the exact answer was derived from this model.
        run: the last of the runs.
        lengths: the draws per chain of each run that was made.
        notes: what was not checked, and why.
    """

    exact: Posterior | None
    exact_predictive: Law | None
    sampler: samplers.Sampler
    sampler_choice: str
    model: ModelReport | None
    run: Run
    lengths: tuple[int, ...]
    map: PointComparison
    mle: PointComparison = field(default_factory=lambda: PointComparison("MLE"))
    evidence: PointComparison | None = None
    notes: tuple[str, ...] = ()

    @property
    def _suspects(self) -> list[tuple[str, Verdict]]:
        """In order of cause: a fault in one would spoil those after it."""
        model, predictive = self.model, self.run.predictive
        # The twins claim the same evidence, so between them even a constant offset is a mistake.
        offset = model is not None and model.evidence_matches is False
        found = [
            ("models", None if model is None else model.verdict),
            ("sampler", self.run.posterior.verdict),
            ("predictive", None if predictive is None else predictive.verdict),
            ("evidence", Verdict.DISAGREE if offset else None),
            ("optimiser", self.mle.verdict),
            ("optimiser", self.map.verdict),
            ("evidence", self.evidence.verdict if self.evidence else None),
        ]
        return [(name, verdict) for name, verdict in found if verdict is not None]

    @property
    def verdict(self) -> Verdict:
        return worst(verdict for _, verdict in self._suspects)

    @property
    def culprit(self) -> str | None:
        """Where it first falls short: models, sampler, predictive, optimiser or evidence."""
        if self.verdict is Verdict.AGREE:
            return None
        return next(name for name, verdict in self._suspects if verdict == self.verdict)

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREE
