"""The result of `check`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.analytic.law import Law
from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.draws.diagnosis import health
from bayestwin.compare.draws.profile import Profile, profile_fields
from bayestwin.compare.draws.statistics.reach import Region
from bayestwin.compare.draws.summary import Summary
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Line, Table, fixed, number
from bayestwin.report import (
    MOST_ROWS,
    Cause,
    Finding,
    MonteCarloReport,
    Resolution,
    Wording,
    more_rows,
)
from bayestwin.verdict import Verdict

HEADER = ("quantity", "", "mean", "sd", "2.5%", "97.5%", "MCSE", "ESS", "R-hat", "off/MCSE")
KEY = Line(
    "ESS: effective sample size. MCSE: the mean's Monte Carlo error. off/MCSE: its gap, in MCSEs."
)
REFERENCES = {
    "exact": "the exact answer",
    "derived": "the model's posterior",
    "snapshot": "the snapshot",
    "model": "the model",
}


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the tests of a run came to.

    Attributes:
        resolutions: of each scalar that was tested.
        agreeing: the scalars that agree, unless a finding names them.
        ess: the least effective sample size that the tests met.
        needed: about how many draws per chain would reach the resolution, if more would help.
        final: no further run could change it.
        regions: for each scalar that has one, the end of its reference that no draw reached.
    """

    findings: Sequence[Finding] = ()
    problems: Sequence[str] = ()
    notes: Sequence[str] = ()
    resolutions: Mapping[str, Resolution] = field(default_factory=dict)
    agreeing: Collection[str] = ()
    ess: float = np.nan
    needed: int | None = None
    final: bool = False
    regions: Mapping[str, Region] = field(default_factory=dict)
    cause: Cause | None = None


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
        return health.difference(self.sampled, self.exact)

    @property
    def error(self) -> float:
        """The larger of the errors of the mean and of the sd, in posterior sds."""
        if not np.isfinite(self.draws).all() or not self.exact.unit > 0:
            return np.nan
        if not np.isfinite(self.exact.sd):
            return abs(float(np.median(self.draws)) - self.exact.median) / self.exact.unit
        gaps = self.draws.mean() - self.exact.mean, self.draws.std() - self.exact.sd
        return float(np.abs(gaps).max() / self.exact.sd)

    @property
    def severity(self) -> tuple[float, ...]:
        """Sorts rows from the best to the worst: by verdict, and then by what decided it."""
        rank = list(Verdict).index(self.verdict)
        if self.verdict is Verdict.INCONCLUSIVE:
            return rank, self.resolution.coarsest, -np.nan_to_num(self.sampled.ess_bulk)
        return rank, "reach" in self.aspects, np.nan_to_num(self.error)

    def to_dict(self) -> dict[str, Any]:
        return strict(
            profile_fields(self.name, self.label, self.exact)
            | self.sampled.to_dict()
            | {"difference_in_mcse": self.difference, "error_in_sds": self.error}
            | {"verdict": self.verdict, "aspects": self.aspects}
            | {"resolution": asdict(self.resolution)}
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(MonteCarloReport):
    """Whether draws follow a reference.

    Attributes:
        parameters: one row for each scalar.
        draws_needed: about how many draws per chain would reach the resolution, if more would help.
        ess: the least effective sample size that the tests met.
        divergences: the sampler's count of them, if it keeps one.
        against: "exact", "derived" or "snapshot", or "model" where there was no reference.
        final: whether no further run could change the outcome, as after an impossible draw.
        subject: what the first line calls the draws.
        law: the exact or derived answer, if there is one.
        diverging: marks the divergent draws, by (chain, draw), if any are known.
    """

    parameters: tuple[Parameter, ...]
    draws_needed: int | None
    ess: float
    divergences: int | None
    against: str
    final: bool = False
    subject: str = "the draws"
    law: Law | None = None
    diverging: Booleans | None = None

    @property
    def size(self) -> tuple[int, ...]:
        """(chain, draw)."""
        return self.parameters[0].draws.shape

    @cached_property
    def worst_first(self) -> tuple[Parameter, ...]:
        """The rows from the worst to the best, but for a funnel's scale, which leads."""
        named = self.cause.subject[:1] if self.cause and self.cause.kind == "funnel" else ()
        return tuple(
            sorted(self.parameters, key=lambda row: (row.name in named, row.severity), reverse=True)
        )

    @cached_property
    def limited_by(self) -> Parameter | None:
        """The row that most needs a longer run, if nothing else keeps this one from agreeing."""
        if self.verdict is not Verdict.INCONCLUSIVE or self.problems:
            return None
        unsettled = (row for row in self.worst_first if row.verdict is Verdict.INCONCLUSIVE)
        return next(unsettled, None)

    def plot(self, *, most: int = 12, figure: Any = None) -> Any:
        """What is wrong: a funnel if there is one, and then each variable, the worst first.

        A scalar gets its exact density over its draws, and an array one picture of all its
        elements. It draws at most `most` panels on `figure`, or on a new one from pyplot, and
        returns that figure.
        """
        from bayestwin.compare.plots.overview import plot_report

        return plot_report(self, most, figure)

    def details(self) -> list[Block]:
        return tables([self])

    def _all_details(self) -> list[Block]:
        return tables([self], None)

    def _resolutions(self) -> Iterable[Resolution]:
        return (parameter.resolution for parameter in self.parameters)

    def _wording(self) -> Wording:
        run = "{} ({} × {:,})".format(self.subject, *self.size)
        needed = None if self.against == "model" else self.draws_needed  # which cannot agree
        limit = self.limited_by.title if self.limited_by else ""
        return Wording(run, REFERENCES[self.against], needed, "draws per chain", limit)

    def _data(self) -> dict[str, Any]:
        return {
            "against": self.against,
            "chains": self.size[0],
            "draws": self.size[1],
            "draws_needed": self.draws_needed,
            "limited_by": self.limited_by and self.limited_by.name,
            "divergences": self.divergences,
            "parameters": [parameter.to_dict() for parameter in self.parameters],
        }


def tables(reports: Sequence[Report], most: int | None = MOST_ROWS) -> list[Block]:
    """One table with its key. If the first report has over `most` rows, it keeps the worst."""
    first, *others = reports
    if most is None or len(first.parameters) <= most:
        return [table(reports), KEY]
    short = replace(first, parameters=first.worst_first[:most])
    return [table([short, *others]), more_rows(len(first.parameters) - most), KEY]


def table(reports: Iterable[Report]) -> Table:
    rows = (row for each in reports for one in each.parameters for row in _rows(one, each.against))
    return Table((*HEADER, "verdict"), tuple(rows), words=2)


def _rows(parameter: Parameter, against: str) -> list[tuple[str, ...]]:
    exact, sampled = parameter.exact, parameter.sampled
    unit = sampled.sd if against == "model" else exact.unit
    known, drawn = (
        [number(value, unit, 3) for value in (side.mean, side.sd, side.low, side.high)]
        for side in (exact, sampled)
    )
    diagnostics = (
        number(sampled.mcse_mean, unit, 4),
        fixed(sampled.ess_bulk, ".0f"),
        fixed(sampled.r_hat, ".3f"),
        fixed(parameter.difference, "+z.1f"),
    )
    aspects = ", ".join(dict.fromkeys(parameter.aspects)).replace("reach", "coverage")
    fault = f"in {aspects}" if parameter.aspects else ""
    if against == "model":
        outcome = f"disagree {fault}" if fault else parameter.verdict
        return [(parameter.title, "sampled", *drawn, *diagnostics, outcome)]
    return [
        (parameter.title, against, *known, *[""] * 4, parameter.verdict),
        ("", "sampled", *drawn, *diagnostics, fault),
    ]
