"""A sweep's summary, as blocks."""

from collections.abc import Sequence

from bayestwin.app.sweep.records import OUTCOMES
from bayestwin.app.sweep.summary import Cell
from bayestwin.render.document import Block, Bullets, Line, Table, fixed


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
