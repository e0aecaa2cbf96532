"""A user's own model, and its derived posterior, as blocks and as plain data."""

from typing import Any

from bayestwin.analytic.derived.posterior import DerivedPosterior
from bayestwin.app.report import cases
from bayestwin.app.report.statement import Statement
from bayestwin.compare.draws.profile import Profile, profile_fields
from bayestwin.layout import listed
from bayestwin.model import Model
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Line, Table, number


def statement(name: str, model: Any) -> Statement:
    """`model` is PyMC's own, or else a `Model`, which may not tell observations from other data."""
    if isinstance(model, Model):
        free, observed = list(model.free), list(model.data)
    else:
        free, observed = ([rv.name for rv in rvs] for rvs in (model.free_RVs, model.observed_RVs))
    kind = "Data" if isinstance(model, Model) else "Observed"
    return Statement(
        name=name,
        prior="as the model states it",
        lines=(Line(f"Free variables: {listed(free)}"), Line(f"{kind}: {listed(observed)}")),
        fields={"model": name, "free": free, "observed": observed},
        predicted="each observed variable's total, and its most uncertain observation, drawn again",
        code=lambda: _as_notation(model),
    )


def _as_notation(model: Any) -> str:
    """The user's file is not shown, since a report is passed on and the file may hold anything."""
    if isinstance(model, Model):
        shapes = (f"{name}: {model.layout.shapes[name]}" for name in model.free)
        return "\n".join(["# The model's free variables, with their shapes", *shapes])
    return "# The model as PyMC prints it\n" + str(model.str_repr())


def solved(asked: Statement, exact: DerivedPosterior) -> tuple[list[Block], dict[str, Any]]:
    """What `bayestwin exact` shows."""
    profiles = {name: Profile.of(exact.marginal(name)) for name in exact.names}
    mode = cases.mode_of(exact)
    peak = mode["values"] or {}
    rows = tuple(
        (exact.layout.shown(name), *cases.cells(profile), number(peak.get(name), profile.unit))
        for name, profile in profiles.items()
    )
    blocks = [
        *asked.blocks,
        Table((*cases.HEADER, "MAP"), rows),
        Line(f"{exact.method} The error of any mean or sd is at most {exact.error:.1e} sd."),
        *map(Line, exact.notes),
        *([] if peak else [Line(f"MAP: {mode['note']}")]),
        Line("Log evidence: none, because the density is not known to be normalised.")
        if exact.log_evidence is None
        else Line(f"Log evidence: {exact.log_evidence:z.6f}, to within {exact.log_mass_error:.1g}"),
    ]
    labels = exact.labels
    fields = {
        "parameters": [profile_fields(name, labels.get(name), p) for name, p in profiles.items()],
        "map": mode,
        "log_evidence": exact.log_evidence,
        "log_evidence_error": exact.log_mass_error,
        "method": exact.method,
        "error": exact.error,
        "notes": exact.notes,
    }
    return blocks, asked.fields | strict(fields)
