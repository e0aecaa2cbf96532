"""What `check_model` found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from bayestwin.render.document import Block, Line
from bayestwin.report import BaseReport, Finding
from bayestwin.verdict import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class ModelReport(BaseReport):
    """The gap is the model's joint log density minus the exact log posterior, in nats.

    A number is None when the check did not get far enough to measure it.

    Attributes:
        message: the outcome, in plain words. Short of agreement, it is the finding or the problem.
        variation: how far the gap strays from its constant, where that is worst for its tolerance.
        tolerance: the measured bound on rounding error at that point.
        log_evidence: the constant, if the gap is one.
        offset: the constant minus the exact log evidence: 0.0 within rounding, None if improper.
        evidence_matches: whether the offset is zero.
        points: how many points were compared.
    """

    message: str
    variation: float | None = None
    tolerance: float | None = None
    log_evidence: float | None = None
    offset: float | None = None
    evidence_matches: bool | None = None
    points: int = 0
    findings: tuple[Finding, ...] = field(init=False, default=())
    problems: tuple[str, ...] = field(init=False, default=())

    def __post_init__(self) -> None:
        if self.verdict is Verdict.DISAGREE:
            object.__setattr__(self, "findings", (Finding((), "density", self.message),))
        elif self.verdict is Verdict.INCONCLUSIVE:
            object.__setattr__(self, "problems", (self.message,))

    def sentence(self) -> str:
        if self.verdict is Verdict.AGREE:
            return self.message
        return "the two densities " + ("do not match." if self.findings else "cannot be judged.")

    def details(self) -> list[Block]:
        if self.variation is None:
            return []
        gap = f"the gap between the log densities varies by {self.variation:.2g}"
        return [Line(f"Over {self.points:,} points {gap}; rounding allows {self.tolerance:.2g}.")]

    def _data(self) -> dict[str, Any]:
        return asdict(self)
