"""The result of `calibrate`."""

from dataclasses import asdict, dataclass
from typing import Any

from bayestwin.arrays import Floats
from bayestwin.compare.calibration import uniformity
from bayestwin.compare.draws.blocks import few
from bayestwin.compare.draws.findings import Finding
from bayestwin.compare.draws.resolution import Resolution
from bayestwin.compare.render.data import strict
from bayestwin.compare.render.document import Block, Bullets, Line, Table, fixed
from bayestwin.compare.render.printed import PrintedVerdict
from bayestwin.verdict import Verdict

HEADER = ("quantity", "mean rank", "bias in sds", "width", "least shift", "least spread", "verdict")


@dataclass(frozen=True, eq=False, repr=False)
class RankedQuantity:
    """One row of a calibration.

    Attributes:
        name, title: by position, as `a[0]`, and as a table shows it, as `a[Aitkin]`.
        pit: the truth's rank among the draws in each simulation, from 0 to 1. It should be uniform.
        bias: how far the posteriors lie above the truth, in their own sds. It should be 0.
        width: their sd, as a share of what their errors call for. It should be 1.
        resolution: None for what is no parameter, whose bias and width are NaN.
    """

    name: str
    title: str
    pit: Floats
    bias: float
    width: float
    resolution: Resolution | None
    verdict: Verdict

    def __repr__(self) -> str:
        return f"<{self.title}: {self.verdict}>"


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationReport(PrintedVerdict):
    """Whether fits of simulated data are calibrated. It is true only if they agree.

    Attributes:
        verdict: "agree", "disagree" or "inconclusive".
        alpha: the most that the chance of "disagree" can be for a correct model and sampler.
        quantities: one row for each parameter and each log likelihood.
        findings: what is off, if they disagree.
        problems: what kept the run from being judged.
        notes: what else a reader should know.
        required: the resolution that "agree" needs.
        simulations: how many were run, the failed and the unconverged among them.
        simulations_needed: about how many would reach the resolution, if more would help.
        failed: how many gave no ranks. With any, the verdict is not "agree".
        unconverged: how many have too low an ESS. Their ranks count like any others.
    """

    verdict: Verdict
    alpha: float
    quantities: tuple[RankedQuantity, ...]
    findings: tuple[Finding, ...]
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    required: float
    simulations: int
    simulations_needed: int | None
    failed: int
    unconverged: int
    sampler: str
    seed: int

    @property
    def resolution(self) -> Resolution:
        """That of the parameter for which it is coarsest."""
        each = [row.resolution for row in self.quantities if row.resolution is not None]
        return Resolution(max(one.shift for one in each), max(one.spread for one in each))

    def plot(self, *, most: int = 12, figure: Any = None) -> Any:
        """A histogram of ranks for each quantity, or for the `most` that are furthest from flat.

        It draws on `figure`, or on a new one from pyplot, and returns that figure.
        """
        from bayestwin.compare.plots.ranks import plot_ranks

        counts = {row.title: uniformity.histogram(row.pit) for row in self.quantities}
        band = uniformity.bin_limits(
            self.simulations - self.failed, self.alpha / len(self.quantities)
        )
        faults: dict[str, list[str]] = {}
        for finding in self.findings:
            short = finding.text.partition(":")[0] if ":" in finding.text else "uneven"
            faults.setdefault(finding.subject[0], []).append(short)
        return plot_ranks(counts, band, faults, most=most, figure=figure)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: what does not exist is None."""
        rows = [
            {key: value for key, value in asdict(row).items() if key != "pit"}
            | {"histogram": uniformity.histogram(row.pit).astype(int)}
            for row in self.quantities
        ]
        findings = [str(finding) for finding in self.findings]
        changed = {"resolution": asdict(self.resolution), "findings": findings, "quantities": rows}
        return strict(vars(self) | changed)

    def blocks(self) -> list[Block]:
        remarks = (*few(self.findings), *few(self.problems), *self.notes)
        return [
            Table(HEADER, tuple(map(_cells, self.quantities))),
            Line(self._sentence(), self.verdict),
            *([Bullets(remarks)] if remarks else []),
        ]

    def _sentence(self) -> str:
        run = f"{self.simulations:,} simulations fitted by {self.sampler} (seed {self.seed})"
        if self.verdict is Verdict.AGREE:
            return f"{run} would catch {self.resolution}."
        if self.verdict is Verdict.DISAGREE:
            return f"{run} are off. Correct fits get this with chance under {self.alpha:.2g}."
        if self.problems:
            return f"{run} cannot be judged."
        advice = f"About {self.simulations_needed:,} simulations would do."
        if self.resolution.coarsest >= 1:
            return f"{run} are too few to be judged. {advice}"
        needs = f"agreement needs {self.required:g} sd and {self.required:.0%}"
        return f"{run} would catch only {self.resolution}; {needs}. {advice}"


def _cells(row: RankedQuantity) -> tuple[str, ...]:
    resolution = row.resolution or Resolution()
    return (
        row.title,
        fixed(float(row.pit.mean()) if len(row.pit) else None, ".2f"),
        fixed(row.bias, "+z.2f"),
        fixed(row.width, ".2f"),
        fixed(resolution.shift, ".2f"),
        fixed(resolution.spread if resolution.spread < 10 else None, ".0%"),
        row.verdict,
    )
