"""The result of `calibrate`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from bayestwin.arrays import Floats
from bayestwin.compare.calibration import uniformity
from bayestwin.render.document import Block, Table, fixed
from bayestwin.report import MOST_ROWS, MonteCarloReport, Resolution, Wording, more_rows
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CalibrationReport(MonteCarloReport):
    """Whether fits of simulated data are calibrated.

    Attributes:
        quantities: one row for each parameter and each term of the log density.
        simulations: how many were run, the failed and the unconverged among them.
        simulations_needed: about how many would reach the resolution, if more would help.
        failed: how many gave no ranks. With any, the verdict is not "agree".
        unconverged: how many have too low an ESS. Their ranks count like any others.
    """

    quantities: tuple[RankedQuantity, ...]
    simulations: int
    simulations_needed: int | None
    failed: int
    unconverged: int
    sampler: str
    seed: int

    def plot(self, *, most: int = 12, figure: Any = None) -> Any:
        """A histogram of ranks for each quantity, or for the `most` that are furthest from flat.

        It draws on `figure`, or on a new one from pyplot, and returns that figure.
        """
        from bayestwin.compare.plots.ranks import plot_ranks

        # One band serves all, and a resumed file of format 1 leaves the priors with fewer ranks.
        count = self.simulations - self.failed
        whole = [row for row in self.quantities if len(row.pit) == count]
        counts = {row.title: uniformity.histogram(row.pit) for row in whole}
        band = uniformity.bin_limits(count, self.alpha / len(self.quantities))
        faults: dict[str, list[str]] = {}
        for finding in self.findings:
            short = finding.text.partition(":")[0] if ":" in finding.text else "uneven"
            faults.setdefault(finding.subject[0], []).append(short)
        return plot_ranks(counts, band, faults, most=most, figure=figure)

    def details(self) -> list[Block]:
        most = 2 * MOST_ROWS  # each takes one line
        if len(self.quantities) <= most:
            return self._all_details()
        rows = sorted(self.quantities, key=_severity, reverse=True)
        return [Table(HEADER, tuple(map(_cells, rows[:most]))), more_rows(len(rows) - most)]

    def _all_details(self) -> list[Block]:
        return [Table(HEADER, tuple(map(_cells, self.quantities)))]

    def _resolutions(self) -> Iterable[Resolution]:
        return (row.resolution for row in self.quantities if row.resolution is not None)

    def _wording(self) -> Wording:
        run = f"{self.simulations:,} simulations fitted by {self.sampler} (seed {self.seed})"
        needed = self.simulations_needed
        limit = max(self.quantities, key=_severity).title if needed else ""
        reference = "those of calibrated fits"
        return Wording(f"the ranks in {run}", reference, needed, "simulations", limit)

    def _data(self) -> dict[str, Any]:
        rows = [
            {key: value for key, value in asdict(row).items() if key != "pit"}
            | {"histogram": uniformity.histogram(row.pit).astype(int)}
            for row in self.quantities
        ]
        return vars(self) | {"quantities": rows}


def _severity(row: RankedQuantity) -> tuple[int, float]:
    """By verdict, and then by what decided it."""
    rank = list(Verdict).index(row.verdict)
    if row.verdict is Verdict.INCONCLUSIVE:
        return rank, row.resolution.coarsest if row.resolution else 0.0
    counts = uniformity.histogram(row.pit)
    return rank, float(counts.max() - counts.min())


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
