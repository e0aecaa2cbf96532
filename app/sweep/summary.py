"""The results of each model and sampler, summed up over the replicates, and their table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from bayestwin.app.sweep.records import OUTCOMES, VERSION, Fit
from bayestwin.render.document import Block, Bullets, Line, Table, fixed

MOST_REASONS = 3


@dataclass(frozen=True)
class Cell:
    """One model under one sampler. A figure is None if no fit gave it.

    Attributes:
        shares: of all the replicates, by outcome.
        worst_error: in posterior sds, over every parameter and replicate.
        ess_per_second: the median over the replicates.
        divergences: their total.
        worst_evidence_error: the error of the log evidence that is furthest from zero.
        reasons: for each outcome that has any, what was found in its first replicate.
        version: of the fits. Those of different versions are never pooled.
    """

    model: str
    sampler: str
    replicates: int
    shares: Mapping[str, float]
    worst_error: float | None
    ess_per_second: float | None
    divergences: int | None
    worst_evidence_error: float | None
    reasons: Mapping[str, str]
    version: int

    @property
    def title(self) -> str:
        return self.sampler if self.version == VERSION else f"{self.sampler} (0.1.0)"


def summarise(results: Iterable[Fit]) -> list[Cell]:
    groups: dict[tuple[str, str, int], list[Fit]] = {}
    for result in results:
        groups.setdefault((result.model, result.sampler, result.version), []).append(result)
    return [_cell(group) for group in groups.values()]


def _cell(fits: Sequence[Fit]) -> Cell:
    counts = Counter(fit.outcome for fit in fits)
    rates = [fit.ess / fit.seconds for fit in fits if fit.ess is not None and fit.seconds]
    divergences = _known(fit.divergences for fit in fits)
    reasons: dict[str, str] = {}
    for fit in fits:
        if texts := [*fit.findings, *fit.problems]:
            reasons.setdefault(fit.outcome, "; ".join(texts[:MOST_REASONS]))
    return Cell(
        model=fits[0].model,
        sampler=fits[0].sampler,
        replicates=len(fits),
        shares={outcome: counts[outcome] / len(fits) for outcome in OUTCOMES},
        worst_error=max(_known(fit.error for fit in fits), default=None),
        ess_per_second=median(rates) if rates else None,
        divergences=sum(divergences) if divergences else None,
        worst_evidence_error=max(_known(fit.evidence_error for fit in fits), key=abs, default=None),
        reasons=reasons,
        version=fits[0].version,
    )


def _known[Figure](figures: Iterable[Figure | None]) -> list[Figure]:
    return [figure for figure in figures if figure is not None]


def blocks(cells: Sequence[Cell]) -> list[Block]:
    header = ("model", "sampler", "fits", *OUTCOMES, "worst error", "ESS/s")
    legend = (
        "The worst error is that of any mean or sd, in posterior sds. ESS/s is the median of "
        "effective draws per second."
    )
    if any(cell.title != cell.sampler for cell in cells):
        legend += (
            " Rows marked 0.1.0 were fitted by that release, whose models were whitened and whose "
            "samplers were tuned, so they cannot be compared with the others."
        )
    remarks = tuple(
        f"{cell.model}, {cell.title}: {remark}" for cell in cells for remark in _remarks(cell)
    )
    table = Table(header, tuple(map(_row, cells)), words=2)
    return [table, Line(legend), *([Bullets(remarks)] if remarks else [])]


def percent(share: float) -> str:
    """0% means none and 100% means all, so that a rare failure is not rounded away."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def error(cell: Cell) -> str:
    return fixed(cell.worst_error, ".2f" if (cell.worst_error or 0) < 1000 else ".1e")


def rate(cell: Cell) -> str:
    return fixed(cell.ess_per_second, ",.0f" if (cell.ess_per_second or 0) >= 10 else ".2g")


def _row(cell: Cell) -> tuple[str, ...]:
    shares = map(percent, cell.shares.values())
    return (cell.model, cell.title, f"{cell.replicates:,}", *shares, error(cell), rate(cell))


def _remarks(cell: Cell) -> list[str]:
    remarks = [f"{outcome}, first with: {reason}" for outcome, reason in cell.reasons.items()]
    if cell.divergences:
        remarks.append(f"divergences in all: {cell.divergences:,}")
    if cell.worst_evidence_error is not None:
        remarks.append(f"worst error of the log evidence: {cell.worst_evidence_error:+.3f}")
    return remarks
