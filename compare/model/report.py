"""What `check_model` found."""

from dataclasses import asdict, dataclass
from typing import Any

from bayestwin.verdict import Verdict


@dataclass(frozen=True)
class ModelReport:
    """The gap is the model's joint log density minus the exact log posterior, in nats.

    A number is None when the check did not get far enough to measure it.

    Attributes:
        message: the finding, in plain words.
        variation: how far the gap strays from its constant, where that is worst for its tolerance.
        tolerance: the measured bound on rounding error at that point.
        log_evidence: the constant, if the gap is one.
        offset: the constant minus the exact log evidence: 0.0 within rounding, None if improper.
        evidence_matches: whether the offset is zero.
        points: how many points were compared.
    """

    verdict: Verdict
    message: str
    variation: float | None = None
    tolerance: float | None = None
    log_evidence: float | None = None
    offset: float | None = None
    evidence_matches: bool | None = None
    points: int = 0

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREE

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict.value}

    def __str__(self) -> str:
        lines = [f"Model check: {self.verdict}. {self.message}"]
        if self.variation is not None:
            lines.append(
                f"Over {self.points:,} points the gap between the log densities varies by "
                f"{self.variation:.2g}; rounding allows {self.tolerance:.2g}."
            )
        return "\n".join(lines)
