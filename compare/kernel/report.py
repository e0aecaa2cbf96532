"""The result of `check_kernel`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from bayestwin.render.document import Block, Table, fixed
from bayestwin.report import MonteCarloReport, Resolution, Wording
from bayestwin.verdict import Verdict

HEADER = ("coordinate", "moved", "shift in sds", "spread", "least shift", "least spread", "verdict")


@dataclass(frozen=True)
class KernelCoordinate:
    """One entry of x, after the kernel's steps.

    Attributes:
        moved: 0 if the steps left it where it was, and 1 if they made it independent of that.
        shift: of its location, in the target's sds.
        spread: as a share of the target's.
        resolution: the errors of the kernel's own stationary law that the run would have caught.
    """

    name: str
    moved: float
    shift: float
    spread: float
    resolution: Resolution
    verdict: Verdict


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KernelReport(MonteCarloReport):
    """Whether a kernel keeps a target.

    Attributes:
        coordinates: one row for each entry of x.
        draws, steps: how many exact draws were each put through how many steps.
        draws_needed: about how many draws would reach the resolution, if more would help.
    """

    target: str
    coordinates: tuple[KernelCoordinate, ...]
    draws: int
    steps: int
    draws_needed: int | None
    seed: int

    def details(self) -> list[Block]:
        return [Table(HEADER, tuple(map(_cells, self.coordinates)))]

    def _resolutions(self) -> Iterable[Resolution]:
        return (row.resolution for row in self.coordinates)

    def _wording(self) -> Wording:
        steps = "1 step" if self.steps == 1 else f"{self.steps:,} steps"
        run = f"{self.draws:,} exact draws of {self.target} after {steps} each (seed {self.seed})"
        return Wording(run, "the target", self.draws_needed, "draws")

    def _data(self) -> dict[str, Any]:
        return asdict(self)


def _cells(row: KernelCoordinate) -> tuple[str, ...]:
    return (
        row.name,
        fixed(row.moved, ".0%"),
        fixed(row.shift, "+z.3f"),
        fixed(row.spread - 1, "+z.1%"),
        fixed(row.resolution.shift, ".3f"),
        fixed(row.resolution.spread, ".1%"),
        row.verdict,
    )
