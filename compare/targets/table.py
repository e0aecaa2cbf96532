"""Where a sampler holds: the result of `survey`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bayestwin.compare.draws.report import Report
from bayestwin.compare.targets.target import Target
from bayestwin.render.document import MISSING, Block, Table, fixed
from bayestwin.report import BaseReport, Finding
from bayestwin.verdict import Verdict, worst

HEADER = ("target", "dim", "runs", "draws", "ESS", "least shift", "least spread", "verdict")


@dataclass(frozen=True, eq=False)
class TargetResult:
    """`report` is that of the last of the `runs`, or None if the sampler raised `error`."""

    target: Target
    verdict: Verdict
    report: Report | None
    runs: int
    error: BaseException | None

    @property
    def cause(self) -> str | None:
        """Why it is not "agree"."""
        if self.report is None:
            return f"the sampler raised {type(self.error).__name__}: {self.error}"
        if self.verdict is Verdict.AGREE:
            return None
        if self.report.cause:
            return self.report.cause.text.removesuffix(".")
        causes = [*self.report.findings[:2]] or self.report.problems[:1]
        return "; ".join(map(str, causes)) or "it mixes too slowly to reach the resolution"


@dataclass(frozen=True, eq=False, repr=False)
class TargetSurvey(BaseReport):
    """A sampler's verdict on each target. It is true only if all agree."""

    results: tuple[TargetResult, ...]
    skipped: tuple[str, ...]
    seed: int

    @classmethod
    def of(
        cls, results: Sequence[TargetResult], skipped: Sequence[str], seed: int
    ) -> "TargetSurvey":
        findings, problems = [], []
        for each in results:
            name, strains = each.target.name, each.target.strains
            title = f"{name} ({strains})" if strains else name
            if each.verdict is Verdict.DISAGREE:
                findings.append(Finding((name,), "target", str(each.cause), (title,)))
            elif each.verdict is Verdict.INCONCLUSIVE:
                problems.append(f"{title}: {each.cause}")
        return cls(
            worst(each.verdict for each in results),
            tuple(results),
            tuple(skipped),
            seed,
            findings=tuple(findings),
            problems=tuple(problems),
            notes=(f"Skipped: {', '.join(skipped)}.",) if skipped else (),
        )

    def sentence(self) -> str:
        held = sum(each.verdict is Verdict.AGREE for each in self.results)
        return f"the sampler holds on {held} of {len(self.results)} targets (seed {self.seed})."

    def details(self) -> list[Block]:
        return [Table(HEADER, tuple(map(_cells, self.results)))]

    def _data(self) -> dict[str, Any]:
        results = [
            {"target": each.target.name, "verdict": each.verdict, "cause": each.cause}
            | {"runs": each.runs, "report": None if each.report is None else each.report.to_dict()}
            for each in self.results
        ]
        return vars(self) | {"results": results}


def _cells(result: TargetResult) -> tuple[str, ...]:
    figures = [MISSING] * 5
    if (report := result.report) is not None:
        figures = [
            str(result.runs),
            "{} × {:,}".format(*report.size),
            fixed(report.ess, ",.0f"),
            fixed(report.resolution.shift, ".2f"),
            fixed(report.resolution.spread, ".0%"),
        ]
    return result.target.name, str(result.target.dim), *figures, result.verdict
