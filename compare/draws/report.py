"""The result of `check`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from bayestwin import validate
from bayestwin.analytic.law import Law
from bayestwin.arrays import Floats
from bayestwin.compare.draws.diagnosis import health
from bayestwin.compare.draws.profile import Profile, profile_fields
from bayestwin.compare.draws.summary import Summary
from bayestwin.errors import NoAnswerError
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Line, Table, fixed, number
from bayestwin.report import Finding, MonteCarloReport, Resolution, Wording
from bayestwin.verdict import Verdict

MOST_UNREFERENCED = 20
PANEL = 3.2, 2.4  # inches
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
    """

    findings: Sequence[Finding] = ()
    problems: Sequence[str] = ()
    notes: Sequence[str] = ()
    resolutions: Mapping[str, Resolution] = field(default_factory=dict)
    agreeing: Collection[str] = ()
    ess: float = np.nan
    needed: int | None = None
    final: bool = False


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
    """

    parameters: tuple[Parameter, ...]
    draws_needed: int | None
    ess: float
    divergences: int | None
    against: str
    final: bool = False
    subject: str = "the draws"
    law: Law | None = None

    @property
    def size(self) -> tuple[int, ...]:
        """(chain, draw)."""
        return self.parameters[0].draws.shape

    def plot(self, *, most: int = 12, figure: Any = None) -> Any:
        """The exact density over the draws, for each scalar or the `most` with the worst verdicts.

        It draws on `figure`, or on a new one from pyplot, and returns that figure.
        """
        from bayestwin.compare.plots import densities, style

        if self.law is None:
            raise NoAnswerError(f"A plot needs an exact distribution, not a {self.against}.")
        rows = sorted(self.parameters, key=lambda row: -list(Verdict).index(row.verdict))
        rows = rows[: validate.whole(most, "most", least=1, most=style.MOST_PANELS)]
        figure, panels = style.panels(figure, len(rows), PANEL)
        for row, ax in zip(rows, panels, strict=True):
            densities.plot_density(
                {"x": row.draws}, self.law, row.name, names={row.name: "x"}, ax=ax
            )
            ax.set_title(row.verdict, fontsize="medium")
        return figure

    def details(self) -> list[Block]:
        if self.against != "model" or len(self.parameters) <= MOST_UNREFERENCED:
            return [table([self]), KEY]
        # With no reference values to show, a model of any size gets a short table.
        first = sorted(self.parameters, key=lambda row: not row.aspects)[:MOST_UNREFERENCED]
        more = Line(f"and {len(self.parameters) - len(first):,} more")
        return [table([replace(self, parameters=tuple(first))]), more, KEY]

    def _resolutions(self) -> Iterable[Resolution]:
        return (parameter.resolution for parameter in self.parameters)

    def _wording(self) -> Wording:
        run = "{} ({} × {:,})".format(self.subject, *self.size)
        return Wording(run, REFERENCES[self.against], self.draws_needed, "draws per chain")

    def _data(self) -> dict[str, Any]:
        return {
            "against": self.against,
            "chains": self.size[0],
            "draws": self.size[1],
            "draws_needed": self.draws_needed,
            "divergences": self.divergences,
            "parameters": [parameter.to_dict() for parameter in self.parameters],
        }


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
    fault = f"in {', '.join(dict.fromkeys(parameter.aspects))}" if parameter.aspects else ""
    if against == "model":
        outcome = f"disagree {fault}" if fault else parameter.verdict
        return [(parameter.title, "sampled", *drawn, *diagnostics, outcome)]
    return [
        (parameter.title, against, *known, *[""] * 4, parameter.verdict),
        ("", "sampled", *drawn, *diagnostics, fault),
    ]
