"""The result of `check`."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws import blocks, figures
from bayestwin.compare.draws.findings import Finding
from bayestwin.compare.draws.profile import Profile, profile_fields
from bayestwin.compare.draws.resolution import Resolution
from bayestwin.compare.draws.summary import Summary
from bayestwin.compare.render.data import strict
from bayestwin.compare.render.document import Block
from bayestwin.compare.render.printed import PrintedVerdict
from bayestwin.verdict import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Parameter:
    """One row of a report: a scalar's reference values beside its draws.

    `name` is by position, as `a[0]`, and `title` is what a table shows, as `a[Aitkin]`.
    `aspects` says in what it disagrees, such as location or spread.
    """

    name: str
    label: str | None
    title: str
    exact: Profile
    sampled: Summary
    verdict: Verdict
    resolution: Resolution
    aspects: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<{self.title}: {self.verdict}>"

    @property
    def draws(self) -> Floats:
        return self.sampled.draws

    @property
    def difference(self) -> float:
        """The sampled mean minus the exact one, in Monte Carlo standard errors."""
        return figures.difference(self.sampled, self.exact)

    @property
    def error(self) -> float:
        """The larger of the errors of the mean and of the sd, in posterior sds."""
        if not np.isfinite(self.draws).all() or not self.exact.unit > 0:
            return np.nan
        if not np.isfinite(self.exact.sd):
            return abs(float(np.median(self.draws)) - self.exact.median) / self.exact.unit
        gaps = self.draws.mean() - self.exact.mean, self.draws.std() - self.exact.sd
        return float(np.abs(gaps).max() / self.exact.sd)

    def to_dict(self) -> dict[str, Any]:
        return strict(
            profile_fields(self.name, self.label, self.exact)
            | self.sampled.to_dict()
            | {"difference_in_mcse": self.difference, "error_in_sds": self.error}
            | {"verdict": self.verdict, "aspects": self.aspects}
            | {"resolution": asdict(self.resolution)}
        )


@dataclass(frozen=True, eq=False, repr=False)
class Report(PrintedVerdict):
    """Whether draws follow a reference. It is true only if they agree, and prints as a table.

    Attributes:
        verdict: "agree", "disagree" or "inconclusive".
        alpha: the most that the chance of "disagree" can be for correct draws.
        parameters: one row for each scalar.
        findings: what is off, if they disagree.
        problems: what kept the run from being judged.
        required: the resolution that "agree" needs.
        draws_needed: about how many draws per chain would reach it, if more would help.
        ess: the least effective sample size that the tests met.
        divergences: the sampler's count of them, if it keeps one.
        notes: how the draws were read, and what was not tested.
        against: "exact", "derived" or "snapshot", or "model" where there was no reference.
        final: whether no further run could change the outcome, as after an impossible draw.
        withdrawn: why a derived reference was given up, if the draws proved it wrong.
    """

    verdict: Verdict
    alpha: float
    parameters: tuple[Parameter, ...]
    findings: tuple[Finding, ...]
    problems: tuple[str, ...]
    required: float
    draws_needed: int | None
    ess: float
    divergences: int | None
    notes: tuple[str, ...]
    against: str
    final: bool = False
    withdrawn: str | None = None

    @property
    def resolution(self) -> Resolution:
        """That of the quantity for which it is coarsest."""
        each = [parameter.resolution for parameter in self.parameters]
        return Resolution(max(one.shift for one in each), max(one.spread for one in each))

    @property
    def size(self) -> tuple[int, ...]:
        """(chain, draw)."""
        return self.parameters[0].draws.shape

    def blocks(self) -> list[Block]:
        return blocks.of_report(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: what does not exist is None."""
        return strict(
            {
                "verdict": self.verdict,
                "against": self.against,
                "alpha": self.alpha,
                "chains": self.size[0],
                "draws": self.size[1],
                "resolution": asdict(self.resolution),
                "draws_needed": self.draws_needed,
                "divergences": self.divergences,
                "findings": [str(finding) for finding in self.findings],
                "problems": self.problems,
                "notes": self.notes,
                "parameters": [parameter.to_dict() for parameter in self.parameters],
            }
        )
