"""What was asked, in the user's own terms. Reports say this first, whatever the model is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayestwin.arrays import Values
from bayestwin.compare.draws.profile import INTERVAL
from bayestwin.compare.twins import Case
from bayestwin.compare.twins.twin import Consequence
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Heading, Line, Table, number

if TYPE_CHECKING:
    from bayestwin.compare.comparison.outcomes import Comparison

DATA_FILE = "data.npz"


@dataclass(frozen=True, eq=False)
class Statement:
    """A model, its prior and its data, in words.

    Attributes:
        lines: one for each of the three.
        fields: the same, for JSON.
        predicted: what the predictive predicts.
        code: gives the model as PyMC code, or "" if there is none to show.
        case: None for a user's own model.
    """

    name: str
    prior: str
    lines: tuple[Line, ...]
    fields: dict[str, Any]
    predicted: str = ""
    code: Callable[[], str] = lambda: ""
    case: Case[Any] | None = None

    @property
    def blocks(self) -> list[Block]:
        return [Heading(self.name), *self.lines]

    @property
    def labels(self) -> Mapping[str, str]:
        """Words for scalars that have no label of their own."""
        return self.case.twin.labels(self.case.data) if self.case else {}

    def consequences(self, draws: Values | None = None) -> tuple[list[Block], dict[str, Any]]:
        """What follows from the parameters, such as which coin is best, as blocks and as data."""
        if self.case is None or not self.case.consequences:
            return [], {}
        rows, fields = [], []
        for each in self.case.consequences:
            sides = _figures(each, draws)
            _, low, high = sides["exact"]
            unit = 0.1 if low is None or high is None else (high - low) / 4
            figures = (figure for side in sides.values() for figure in side)
            rows.append((each.title, *("" if x is None else number(x, unit) for x in figures)))
            fields.append({"name": each.title} | {side: x._asdict() for side, x in sides.items()})
        header = ("comparison", *(word for side in sides for word in (side, "2.5%", "97.5%")))
        return [Table(header, tuple(rows))], strict({"comparisons": fields})


class Section(NamedTuple):
    """One model's part of a report."""

    statement: Statement
    comparison: "Comparison"


def of_case(case: Case[Any], *, list_data: bool = False) -> Statement:
    """The code lists the data only if `list_data`, since a report is passed on to others."""
    data, twin = case.data, case.twin
    known = [
        option.name + ("" if option.kind == "switch" else f" = {case.options[option.name]:.15g}")
        for option in twin.options
        if option.of_model and option.name in case.options
    ]
    columns = "".join(
        f"; {role}: {', '.join(names) or 'none'}" for role, names in data.names.items()
    )
    dropped = f", {data.dropped:,} incomplete rows dropped" if data.dropped else ""
    formula, baselines = (data.terms.formula, data.terms.baselines) if data.terms else ("", {})
    lines = (
        Line(f"Model: {', '.join([case.statement, *known])}"),
        *([Line(f"Formula: {formula}")] if formula else []),
        Line(f"Prior: {case.prior}"),
        Line(f"Data:  {data.rows:,} rows{dropped} ({data.source}){columns}"),
        *(Line(f"The baseline of {name} is {label}.") for name, label in baselines.items()),
    )
    fields = {
        "model": twin.name,
        "prior": str(case.prior),
        "options": case.options,
        "source": data.source,
        "rows": data.rows,
        "dropped": data.dropped,
        "columns": data.names,
        **({"formula": formula or None, "baselines": baselines} if data.terms else {}),
        "predicted": case.predicted,
    }
    return Statement(
        name=twin.name,
        prior=f"{case.prior}, with {formula}" if formula else str(case.prior),
        lines=lines,
        fields=strict(fields),
        predicted=case.predicted,
        code=lambda: _code(case, list_data),
        case=case,
    )


def _code(case: Case[Any], list_data: bool) -> str:
    from bayestwin.models.source import script

    if list_data:
        return script(case.in_pymc().call).text
    return (
        f"# To make {DATA_FILE}, run `bayestwin code {case.twin.name} --save-data {DATA_FILE}`\n"
        "# with the same options for the data and the model.\n"
        + script(case.in_pymc().call, data_file=DATA_FILE).text
    )


class Figures(NamedTuple):
    """A mean with its 95% interval, or a chance alone."""

    mean: float
    low: float | None = None
    high: float | None = None


def _figures(consequence: Consequence, draws: Values | None) -> dict[str, Figures]:
    """The exact figures, then those of any draws."""
    law: Any = consequence.exact
    chance = isinstance(law, float)
    found = {"exact": Figures(law) if chance else Figures(law.mean(), *law.ppf(INTERVAL))}
    if draws is not None:
        values = consequence.of(draws)
        ends = () if chance else np.quantile(values, INTERVAL)
        found["sampled"] = Figures(values.mean(), *ends)
    return found
