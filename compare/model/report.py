"""What `check_model` found."""

from dataclasses import dataclass, fields
from typing import Any

from bayestwin.render.document import Block, Line
from bayestwin.report import BaseReport
from bayestwin.verdict import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class ModelReport(BaseReport):
    """The gap is the model's log density minus the reference's, in nats.

    A number is None when the check did not get far enough to measure it.

    Attributes:
        message: the outcome, in plain words. Short of agreement, it is the findings or the problem.
        variation: how far the gap strays from its constant, where that is worst for its tolerance.
        tolerance: the measured bound on rounding error at that point.
        log_evidence: the model's, if it agrees with a closed form.
        offset: by how much the two differ everywhere: 0.0 within rounding. Against a closed form
            that is the error in the log evidence, and None if it has none.
        evidence_matches: whether the offset is zero, if both have an evidence.
        points: how many points were compared.
        terms: the priors, likelihoods and other factors that differ, as far as that can be told.
        parameters: the variables that the gap depends on.
        shift: the most that the difference moves a posterior mean, in posterior sds. It is an
            estimate, or a bound where no one mean stands out.
        spread: the most that it changes a posterior sd, as a fraction, if one stands out.
        effect: those two in words, or why they cannot be estimated.
    """

    message: str
    variation: float | None = None
    tolerance: float | None = None
    log_evidence: float | None = None
    offset: float | None = None
    evidence_matches: bool | None = None
    points: int = 0
    terms: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    shift: float | None = None
    spread: float | None = None
    effect: str = ""

    def sentence(self) -> str:
        if self.verdict is Verdict.AGREE:
            return self.message
        if self.verdict is Verdict.INCONCLUSIVE:
            return "the two densities cannot be judged."
        return f"the two are not the same model. {self.effect}".strip()

    def details(self) -> list[Block]:
        if self.variation is None:
            return []
        gap = f"the gap between the log densities varies by {self.variation:.2g}"
        return [Line(f"Over {self.points:,} points {gap}; rounding allows {self.tolerance:.2g}.")]

    def _data(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def inconclusive(problem: str, **known: Any) -> ModelReport:
    return ModelReport(Verdict.INCONCLUSIVE, problem, problems=(problem,), **known)
