"""The result of `check_kernel`."""

from dataclasses import asdict, dataclass
from typing import Any

from bayestwin.compare.draws.blocks import few
from bayestwin.compare.draws.findings import Finding
from bayestwin.compare.draws.resolution import Resolution
from bayestwin.compare.render.data import strict
from bayestwin.compare.render.document import Block, Bullets, Line, Table, fixed
from bayestwin.compare.render.printed import PrintedVerdict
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


@dataclass(frozen=True, eq=False, repr=False)
class KernelReport(PrintedVerdict):
    """Whether a kernel keeps a target. It is true only if it agrees, and prints as a table.

    Attributes:
        verdict: "agree", "disagree" or "inconclusive".
        alpha: the most that the chance of "disagree" can be for a correct kernel.
        coordinates: one row for each entry of x.
        findings: what is off, if it disagrees.
        problems: what kept the kernel from being judged.
        required: the resolution that "agree" needs.
        draws, steps: how many exact draws were each put through how many steps.
        draws_needed: about how many draws would reach the resolution, if more would help.
    """

    verdict: Verdict
    alpha: float
    target: str
    coordinates: tuple[KernelCoordinate, ...]
    findings: tuple[Finding, ...]
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    required: float
    draws: int
    steps: int
    draws_needed: int | None
    seed: int

    @property
    def resolution(self) -> Resolution:
        """That of the coordinate for which it is coarsest."""
        each = [row.resolution for row in self.coordinates]
        return Resolution(max(one.shift for one in each), max(one.spread for one in each))

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: what does not exist is None."""
        findings = [str(finding) for finding in self.findings]
        return strict(asdict(self) | {"resolution": asdict(self.resolution), "findings": findings})

    def blocks(self) -> list[Block]:
        remarks = (*few(self.findings), *few(self.problems), *self.notes)
        return [
            Table(HEADER, tuple(map(_cells, self.coordinates))),
            Line(self._sentence(), self.verdict),
            *([Bullets(remarks)] if remarks else []),
        ]

    def _sentence(self) -> str:
        steps = f"{self.steps:,} step{'s' * (self.steps > 1)}"
        run = f"{self.draws:,} exact draws of {self.target}, after {steps} each (seed {self.seed}),"
        shift, spread = self.resolution.shift, 100 * self.resolution.spread
        reach = f"a shift of {shift:.2g} sd or a change of {spread:.2g}% in spread"
        if self.verdict is Verdict.AGREE:
            return f"{run} are still exact. That would catch {reach}."
        if self.verdict is Verdict.DISAGREE:
            return f"{run} are off. A correct kernel gets this with chance under {self.alpha:.2g}."
        if self.problems:
            return f"{run} cannot be judged."
        advice = f"About {self.draws_needed:,} draws would do."
        if self.resolution.coarsest >= 1:
            return f"{run} are too few to be judged. {advice}"
        needs = f"agreement needs {self.required:g} sd and {100 * self.required:g}%"
        return f"{run} would catch only {reach}; {needs}. {advice}"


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
