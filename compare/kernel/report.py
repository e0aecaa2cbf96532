"""The result of `check_kernel`, and the words for its findings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.draws.diagnosis.findings import CLEARLY
from bayestwin.compare.kernel.tally import Tally
from bayestwin.render.document import Block, Table, fixed
from bayestwin.report import Finding, MonteCarloReport, Resolution, Wording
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


def changes(tally: Tally) -> tuple[Floats, Floats]:
    """Each coordinate's shift in sds, and the ratio of its spread to the right one."""
    moved, fresh = np.diagonal(tally.covariances, axis1=1, axis2=2).clip(1e-12)
    shift = tally.each.total[0] / tally.count / tally.slopes[0]
    return shift, (moved / fresh) ** (0.5 / tally.slopes[1])


def describe(tally: Tally, rejected: Mapping[str, Booleans], names: Sequence[str]) -> list[Finding]:
    """What the kernel did, in plain words. The tests have decided; this only describes."""
    found = []
    if tally.impossible:
        text = f"{tally.impossible:,} of {tally.count:,} points came out not finite"
        found.append(Finding(("x",), "support", text))
    noise = np.sqrt(2 / tally.count)
    for at, (name, shift, ratio) in enumerate(zip(names, *changes(tally), strict=True)):
        failed = {a for a in ("location", "spread", "shape", "tails") if rejected[a][:, at].any()}
        texts = {}
        if failed and tally.each.t[0, at] > CLEARLY:
            side = "high" if shift > 0 else "low"
            texts["location"] = f"location {abs(shift):.2g} sd too {side}"
        if failed and (abs(ratio - 1) > CLEARLY * noise or ("spread" in failed and not texts)):
            side = "large" if ratio > 1 else "small"
            texts["spread"] = f"spread {100 * abs(ratio - 1):.3g}% too {side}"
        if failed == {"tails"} and not texts:
            texts["tails"] = "tails are wrong"
        if failed and not texts:
            texts["shape"] = "shape is wrong"
        found += [Finding((name,), *each) for each in texts.items()]
    if "dependence" in rejected and rejected["dependence"].any():
        found += _of_dependence(tally, names, alone=not found)
    if not found and rejected["density"].any():
        drift = tally.density.total[0, 0] if tally.density.t[0, 0] > CLEARLY else 0
        how = "spread wrongly" if not drift else "too high" if drift > 0 else "too low"
        found.append(Finding(("the log density",), "shape", f"its values are {how}"))
    return found


def _of_dependence(tally: Tally, names: Sequence[str], *, alone: bool) -> list[Finding]:
    """Wrong marginals spoil the products too, so they leave only a clear fault worth naming."""
    sds = np.sqrt(np.diagonal(tally.covariances, axis1=1, axis2=2).clip(1e-12))
    seen, known = tally.covariances / sds[:, :, None] / sds[:, None, :]
    gaps = np.triu(np.abs(np.arctanh(seen * 0.9999) - np.arctanh(known * 0.9999)), 1)
    i, j = divmod(int(np.argmax(gaps)), len(names))
    if gaps[i, j] * np.sqrt(tally.count / 2) > CLEARLY + 1:
        text = f"dependence is wrong: correlation {seen[i, j]:.3f}, should be {known[i, j]:.3f}"
        return [Finding((names[i], names[j]), "dependence", text)]
    if not alone:
        return []
    pair = np.unravel_index(np.argmax(tally.products.t), tally.products.t.shape)
    subject = tuple(dict.fromkeys(names[int(at) % len(names)] for at in pair))
    text = "dependence is wrong" if len(subject) > 1 else "dependence on the others is wrong"
    return [Finding(subject, "dependence", f"{text}, though no marginal is seen to be")]
