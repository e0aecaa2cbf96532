"""A user's own model, and its derived posterior, as blocks and as plain data."""

from typing import Any

import pymc as pm

from bayestwin.analytic.derived.posterior import DerivedPosterior
from bayestwin.app.report.statement import Statement
from bayestwin.arrays import pick
from bayestwin.compare.draws.profile import Profile, profile_fields
from bayestwin.errors import NoAnswerError
from bayestwin.layout import listed
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Line, Table, number


def statement(name: str, model: pm.Model) -> Statement:
    free, observed = ([rv.name for rv in rvs] for rvs in (model.free_RVs, model.observed_RVs))
    return Statement(
        name=name,
        prior="as the model states it",
        lines=(Line(f"Free variables: {listed(free)}"), Line(f"Observed: {listed(observed)}")),
        fields={"model": name, "free": free, "observed": observed},
        predicted="each observed variable's total, and its most uncertain observation, drawn again",
        code=lambda: _as_notation(model),
    )


def _as_notation(model: pm.Model) -> str:
    """The user's file is not shown, since a report is passed on and the file may hold anything."""
    return "# The model as PyMC prints it\n" + str(model.str_repr())


def solved(asked: Statement, exact: DerivedPosterior) -> tuple[list[Block], dict[str, Any]]:
    """What `bayestwin exact` shows."""
    profiles = {name: Profile.of(exact.marginal(name)) for name in exact.names}
    try:
        peak = exact.mode()
        mode, note = {name: float(pick(peak, name)) for name in exact.names}, ""
    except NoAnswerError as reason:
        mode, note = {}, str(reason)
    rows = tuple(
        (
            exact.layout.shown(name),
            *(number(x, p.unit) for x in (p.mean, p.sd, p.low, p.median, p.high, mode.get(name))),
        )
        for name, p in profiles.items()
    )
    blocks = [
        *asked.blocks,
        Table(("quantity", "mean", "sd", "2.5%", "median", "97.5%", "MAP"), rows),
        Line(f"{exact.method} The error of any mean or sd is at most {exact.error:.1e} sd."),
        *map(Line, exact.notes),
        *([Line(f"MAP: {note}")] if note else []),
        Line("Log evidence: none, because the density is not known to be normalised.")
        if exact.log_evidence is None
        else Line(f"Log evidence: {exact.log_evidence:z.6f}"),
    ]
    labels = exact.labels
    fields = {
        "parameters": [profile_fields(name, labels.get(name), p) for name, p in profiles.items()],
        "map": {"values": mode} if mode else {"values": None, "note": note},
        "log_evidence": exact.log_evidence,
        "method": exact.method,
        "error": exact.error,
        "notes": exact.notes,
    }
    return blocks, asked.fields | strict(fields)
