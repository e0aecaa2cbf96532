"""What was asked, in the user's own terms. Reports say this first, whatever the model is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from bayestwin.analytic.law import Posterior
from bayestwin.arrays import Floats, Values
from bayestwin.compare.comparison.solution import Figures, consequences
from bayestwin.compare.twins import Case
from bayestwin.compare.twins.normal import new_error_bar
from bayestwin.errors import InputError
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Heading, Line, Table, number

if TYPE_CHECKING:
    from bayestwin.compare.comparison.outcomes import Comparison

DATA_FILE = "data.npz"


class Observed(NamedTuple):
    """A regression's data. `sigma` is the noise's sd if that is known."""

    design: Floats
    response: Floats
    label: str
    sigma: float | None


@dataclass(frozen=True, eq=False)
class Statement:
    """A model, its prior and its data, in words.

    Attributes:
        lines: one for each of the three.
        fields: the same, for JSON.
        predicted: what the predictive predicts.
        labels: words for scalars that have no label of their own.
        before_data: gives the prior as a law, or None if there is no such thing.
        code: gives the model as PyMC code, or "" if there is none to show.
        observed: gives a regression's data, or None for any other model.
        consequences: given draws, what follows from the parameters, as blocks and as plain data.
    """

    name: str
    prior: str
    lines: tuple[Line, ...]
    fields: dict[str, Any]
    predicted: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    before_data: Callable[[], Posterior | None] = lambda: None
    code: Callable[[], str] = lambda: ""
    observed: Callable[[], Observed | None] = lambda: None
    consequences: Callable[[Values], tuple[list[Block], dict[str, Any]]] = lambda draws: ([], {})

    @property
    def blocks(self) -> list[Block]:
        return [Heading(self.name), *self.lines]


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
        labels=twin.labels(data),
        before_data=lambda: _before_data(case),
        code=lambda: _code(case, list_data),
        observed=lambda: _observed(case),
        consequences=lambda draws: consequences_of(case, draws),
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


def _observed(case: Case[Any]) -> Observed | None:
    if "beta" not in case.exact().shapes or not case.data.rows:
        return None
    model, (label, *_) = case.model(), case.data.names.get("y", ("y",))
    design, response = (model[name].get_value() for name in ("design", "response"))
    sigma = new_error_bar(case) or case.options.get("sigma")
    return Observed(design, response, label, sigma)


def _before_data(case: Case[Any]) -> Posterior | None:
    """The posterior given no rows. None if the prior is improper, or the model needs data."""
    nothing = replace(case.data, columns={k: v[:0] for k, v in case.data.columns.items()})
    try:
        return replace(case, data=nothing).exact()
    except InputError:
        return None


def consequences_of(
    case: Case[Any], draws: Values | None = None
) -> tuple[list[Block], dict[str, Any]]:
    """What follows from the parameters, such as which coin is best, as blocks and as plain data."""
    if not (found := consequences(case, draws)):
        return [], {}
    sides = ["exact"] if draws is None else ["exact", "sampled"]
    header = ("comparison", *(word for side in sides for word in (side, "2.5%", "97.5%")))
    rows = tuple(
        (title, *(cell for each in figures for cell in _cells(each, figures[0])))
        for title, figures in found.items()
    )
    fields = [
        {"name": title} | {side: each._asdict() for side, each in zip(sides, figures, strict=True)}
        for title, figures in found.items()
    ]
    return [Table(header, rows)], strict({"comparisons": fields})


def _cells(figures: Figures, exact: Figures) -> list[str]:
    unit = 0.1 if exact.low is None or exact.high is None else (exact.high - exact.low) / 4
    return ["" if value is None else number(value, unit) for value in figures]
