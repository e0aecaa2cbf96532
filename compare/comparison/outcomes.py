"""What `compare` found: each run of the sampler, every check, and the culprit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayestwin.analytic.law import Law, Posterior
from bayestwin.compare.comparison.points import PointComparison
from bayestwin.compare.draws.report import Report, tables
from bayestwin.compare.model.report import ModelReport
from bayestwin.draws import Draws
from bayestwin.layout import Layout
from bayestwin.models import samplers
from bayestwin.render.document import Block, Line, Table, fixed
from bayestwin.report import BaseReport, Cause, Finding
from bayestwin.verdict import Verdict, worst

BLAME = {
    "models": "the two models differ, so no sampler could make them agree",
    "sampler": "the sampler is off",
    "predictive": "only the predictive is off",
    "optimiser": "the MLE or the MAP is off",
    "evidence": "only the evidence is off",
}
DOUBT = {
    "models": "the two densities could not be compared",
    "sampler": "the sampler's draws say too little",
    "predictive": "the predictive draws say too little",
    "optimiser": "the optimiser did not reach the mode",
    "evidence": "the estimate of the evidence is too rough",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """The exact predictive, and how PyMC draws the same thing, given the parameters' draws.

    Those draws are judged against `reference`, if `exact` is good for plots only.
    """

    exact: Law
    draw: Callable[[Draws, np.random.Generator], Draws]
    reference: Any = None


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


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(BaseReport):
    """What `compare` found. Its verdict, findings and problems are those of all its checks.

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
    verdict: Verdict = field(init=False)
    cause: Cause | None = field(init=False)
    findings: tuple[Finding, ...] = field(init=False)
    problems: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        reports = self.run.reports if self.model is None else [self.model, *self.run.reports]
        findings = [finding for report in reports for finding in report.findings]
        problems = [problem for report in reports for problem in report.problems]
        if self.model is not None and self.model.evidence_matches is False:
            findings.append(Finding((), "evidence", self.model.message))
        for point in self._points:
            if point.verdict is Verdict.DISAGREE:
                findings.append(Finding((point.title,), "value", point.note))
            elif point.verdict is Verdict.INCONCLUSIVE:
                problems.append(f"{point.title}: {point.note}")
        object.__setattr__(self, "verdict", worst(verdict for _, verdict in self._suspects))
        cause = self.run.posterior.cause if self.culprit == "sampler" else None
        object.__setattr__(self, "cause", cause)
        object.__setattr__(self, "findings", tuple(findings))
        object.__setattr__(self, "problems", tuple(problems))

    @property
    def _points(self) -> list[PointComparison]:
        return [point for point in (self.mle, self.map, self.evidence) if point is not None]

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
    def culprit(self) -> str | None:
        """Where it first falls short: models, sampler, predictive, optimiser or evidence."""
        if self.verdict is Verdict.AGREE:
            return None
        return next(name for name, verdict in self._suspects if verdict == self.verdict)

    def sentence(self) -> str:
        if self.culprit is None:
            return "the sampled answers match the exact ones."
        if self.exact is None and self.verdict is Verdict.INCONCLUSIVE:
            return "the model has no exact answer within reach, and the draws alone prove no fault."
        return f"{(BLAME if self.verdict is Verdict.DISAGREE else DOUBT)[self.culprit]}."

    def conclusion(self) -> list[Block]:
        return [Line(self.sentence(), self.verdict), *self.checks()]

    def details(self) -> list[Block]:
        return [*tables(self.run.reports), *self.optima()]

    def _all_details(self) -> list[Block]:
        return [*tables(self.run.reports, None), *self.optima()]

    def checks(self) -> list[Block]:
        """Which sampler ran, and the conclusion of each check."""
        run, sampler, choice = self.run, self.sampler, self.sampler_choice
        why = f". It was chosen because {choice}; --sampler names another." if choice else ""
        shown: list[Block] = [Line(f"Sampler: {sampler.name}, as {sampler.call}{why}")]
        shown += replace(run.posterior, subject=f"{sampler.name}'s draws").conclusion()
        if run.predictive is not None:
            shown += replace(run.predictive, subject="the predictive draws").conclusion()
        if self.model is not None:
            shown += self.model.conclusion()
        shown += map(Line, self.notes)
        if len(self.lengths) > 1:
            earlier = " and ".join(f"{length:,}" for length in self.lengths[:-1])
            shown.append(Line(f"Earlier runs of {earlier} draws per chain were inconclusive."))
        if sampler.approximate and self.exact is not None:
            furthest = max(run.posterior.parameters, key=lambda parameter: parameter.error)
            size = f"off by {furthest.error:.2f} posterior sds, in {furthest.title}"
            shown.append(Line(f"This method is approximate. Its worst mean or sd is {size}."))
        return shown

    def optima(self) -> list[Block]:
        """The table of the MLE, the MAP and the evidence."""
        if self.exact is None:
            return []
        model, exact, layout = self.model, self.exact.log_evidence, self.exact.layout
        rows = [row for each in (self.mle, self.map) for row in _rows(each, each.title, layout)]
        if exact is not None and model is not None and model.evidence_matches is not None:
            verdict = Verdict.AGREE if model.evidence_matches else Verdict.DISAGREE
            numbers = _figures(exact, model.log_evidence, model.tolerance)
            rows.append(("log evidence", "by density", *numbers, verdict))
        if self.evidence:
            rows += _rows(self.evidence, "by SMC", layout)
        header = ("quantity", "estimate", "exact", "from the model", "tolerance", "verdict")
        shown: list[Block] = [Table(header, tuple(rows), words=2)] if rows else []
        return shown + [Line(f"{each.title}: {each.note}") for each in self._points if each.note]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"notes": [*self.run.posterior.notes, *self.notes]}

    def _data(self) -> dict[str, Any]:
        posterior, predictive = self.run.posterior, self.run.predictive
        return posterior.to_dict() | {
            "culprit": self.culprit,
            "posterior_verdict": posterior.verdict,
            "sampler": self.sampler.name,
            "sampler_call": self.sampler.call,
            "sampler_choice": self.sampler_choice or None,
            "runs": self.lengths,
            "predictive": None if predictive is None else predictive.to_dict(),
            "model_check": None if self.model is None else self.model.to_dict(),
            "mle": self.mle.to_dict(),
            "map": self.map.to_dict(),
            "log_evidence": self.exact and self.exact.log_evidence,
            "smc_evidence": self.evidence and self.evidence.to_dict(),
        }


def _rows(point: PointComparison, title: str, layout: Layout) -> list[tuple[str, ...]]:
    return [
        (
            layout.shown(row.name) if layout.locate(row.name) else row.name,
            title,
            *_figures(row.exact, row.found, row.tolerance),
            point.verdict or "",
        )
        for row in point.rows
    ]


def _figures(exact: float, found: float | None, tolerance: float | None) -> tuple[str, ...]:
    return fixed(exact, "z.10g"), fixed(found, "z.10g"), fixed(tolerance, ".0e")
