"""Where a sampler holds: the result of `survey`."""

from dataclasses import dataclass
from typing import Any

from bayestwin.compare.draws.report import Report
from bayestwin.compare.render.data import strict
from bayestwin.compare.render.document import MISSING, Block, Bullets, Line, Table, fixed
from bayestwin.compare.render.printed import PrintedVerdict
from bayestwin.compare.targets.target import Target
from bayestwin.verdict import Verdict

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
        causes = [*self.report.findings[:2]] or self.report.problems[:1]
        return "; ".join(map(str, causes)) or "it mixes too slowly to reach the resolution"


@dataclass(frozen=True, eq=False, repr=False)
class TargetSurvey(PrintedVerdict):
    """A sampler's verdict on each target. It is true only if all agree, and prints as a table."""

    verdict: Verdict
    results: tuple[TargetResult, ...]
    skipped: tuple[str, ...]
    seed: int

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON."""
        results = [
            {"target": each.target.name, "verdict": each.verdict, "cause": each.cause}
            | {"runs": each.runs, "report": None if each.report is None else each.report.to_dict()}
            for each in self.results
        ]
        return strict(vars(self) | {"results": results})

    def blocks(self) -> list[Block]:
        held = sum(each.verdict is Verdict.AGREE for each in self.results)
        sentence = f"The sampler holds on {held} of {len(self.results)} targets (seed {self.seed})."
        remarks = [
            f"{each.target.name}{f' ({each.target.strains})' * bool(each.target.strains)}: {cause}"
            for each in self.results
            if (cause := each.cause)
        ]
        remarks += [f"Skipped: {', '.join(self.skipped)}."] if self.skipped else []
        return [
            Table(HEADER, tuple(map(_cells, self.results))),
            Line(sentence, self.verdict),
            *([Bullets(tuple(remarks))] if remarks else []),
        ]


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
