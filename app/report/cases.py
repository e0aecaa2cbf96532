"""A closed-form solution, as blocks and as plain data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from bayestwin import priors
from bayestwin.analytic.law import Posterior, shown_names
from bayestwin.app.report import statement
from bayestwin.arrays import pick
from bayestwin.compare.draws.profile import Profile, profile_fields
from bayestwin.compare.twins import Case
from bayestwin.errors import NoAnswerError
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Heading, Line, Table, fixed, number

HEADER = ("quantity", "mean", "sd", "2.5%", "median", "97.5%")
ZELLNER = (
    "Zellner's g-prior makes the slopes N(0, g σ² (XᵀX)⁻¹), with g the number of rows unless it is "
    "given. Its Bayes factors do not depend on any column's units."
)


def solved(case: Case[Any]) -> tuple[list[Block], dict[str, Any]]:
    """What `bayestwin exact` shows of a twin. Nothing here imports PyMC or ArviZ."""
    asked, exact, predictive = statement.of_case(case), case.exact(), case.predictive()
    labels = {**exact.labels, **predictive.labels, **asked.labels}
    titles = {
        n: law.layout.title(n, labels.get(n)) for law in (exact, predictive) for n in law.names
    }
    own = {name: Profile.of(exact.marginal(name)) for name in (*exact.names, *exact.aliases)}
    future = {name: Profile.of(predictive.marginal(name)) for name in predictive.names}
    shown = {name: own[name] for name in shown_names(exact)} | future
    rows = tuple((titles.get(name, name), *cells(profile)) for name, profile in shown.items())
    blocks = [*asked.blocks, Line(f"Predictive: {case.predicted}"), Table(HEADER, rows)]
    if not all(math.isfinite(profile.sd) for profile in shown.values()):
        blocks.append(
            Line("A dash marks a mean or an sd that does not exist: the tails are too heavy.")
        )
    follows, comparisons = asked.consequences()
    mle, mle_fields = _mle(case, titles)
    mode = mode_of(exact)
    blocks += [*follows, *mle, _mode(mode, titles, own), _evidence(exact)]
    fields = {
        "parameters": [profile_fields(n, labels.get(n), own[n]) for n in exact.names],
        "aliases": [profile_fields(n, labels.get(n), own[n]) for n in exact.aliases],
        **comparisons,
        "predictive": {"parameters": [profile_fields(n, labels.get(n), future[n]) for n in future]},
        "mle": mle_fields,
        "map": mode,
        "log_evidence": exact.log_evidence,
    }
    return blocks, asked.fields | strict(fields)


def cells(profile: Profile) -> list[str]:
    """The figures under `HEADER`."""
    figures = profile.mean, profile.sd, profile.low, profile.median, profile.high
    return [number(figure, profile.unit) for figure in figures]


def mode_of(exact: Posterior) -> dict[str, Any]:
    """The MAP's `values` by scalar. If it does not exist they are None, and a `note` says why."""
    try:
        peak = exact.mode()
    except NoAnswerError as reason:
        return {"values": None, "note": str(reason)}
    return {"values": {name: float(pick(peak, name)) for name in exact.names}}


def bayes_factors(cases: Sequence[Case[Any]]) -> tuple[list[Block], dict[str, Any]]:
    """Several priors or formulas on the same data, each against the first, as blocks and data."""
    if any(case.twin is not cases[0].twin for case in cases) or len(cases) < 2:
        return [], {}
    logs = _log_bayes_factors(cases)
    formulas = [case.data.terms.formula if case.data.terms else "" for case in cases]
    columns = {"formula": formulas} if len(set(formulas)) > 1 else {}
    columns["prior"] = [str(case.prior) for case in cases]
    rows = tuple(
        (*words, fixed(log, "z.4f"), _times(log))
        for *words, log in zip(*columns.values(), logs, strict=True)
    )
    blocks: list[Block] = [
        Heading(f"{next(iter(columns)).title()}s, against the first"),
        Table((*columns, "log", "Bayes factor"), rows, words=len(columns)),
    ]
    if "formula" in columns:
        blocks.append(Line(f"All are fitted to the same {cases[0].data.rows:,} rows."))
    if any(isinstance(case.prior, priors.Zellner) for case in cases):
        blocks.append(Line(ZELLNER))
    if None in logs:
        blocks.append(Line("A dash: an improper prior has no evidence to compare."))
    return blocks, {"log_bayes_factors": logs}


def _log_bayes_factors(cases: Sequence[Case[Any]]) -> list[float | None]:
    """Each against the first. Improper priors have none, except Zellner's among themselves."""
    exacts = [case.exact() for case in cases]
    logs = [getattr(each, "log_bayes_factor", None) for each in exacts]
    if logs[0] is None:
        logs = [each.log_evidence for each in exacts]
    return [None if logs[0] is None or each is None else each - logs[0] for each in logs]


def _evidence(exact: Posterior) -> Line:
    if (log := getattr(exact, "log_bayes_factor", None)) is not None:
        return Line(f"Log Bayes factor against the intercept alone: {log:z.6f}")
    if exact.log_evidence is None:
        return Line("Log evidence: none, because the prior is improper.")
    return Line(f"Log evidence: {exact.log_evidence:z.6f}")


def _times(log: float | None) -> str:
    if log is None or abs(log) < 700:
        return fixed(None if log is None else math.exp(log), ".4g")
    return f"1e{log / math.log(10):+.0f}"


def _mle(case: Case[Any], titles: Mapping[str, str]) -> tuple[list[Block], dict[str, Any]]:
    try:
        mle = case.mle()
    except NoAnswerError as reason:
        return [Line(f"MLE: {reason}")], {"values": None, "note": str(reason)}
    rows = []
    for name, error in mle.standard_errors.items():
        figures = mle.values[name], error, *mle.interval(name)
        rows.append((titles.get(name, name), *(number(figure, error) for figure in figures)))
    table = Table(("MLE", "estimate", "se", "Wald 2.5%", "97.5%"), tuple(rows))
    fields = {"values": mle.values, "standard_errors": mle.standard_errors, "note": mle.note}
    return [table, Line(mle.note)] if mle.note else [table], fields


def _mode(mode: dict[str, Any], titles: Mapping[str, str], profiles: dict[str, Profile]) -> Line:
    if mode["values"] is None:
        return Line(f"MAP: {mode['note']}")
    values = (f"{titles[n]} = {number(x, profiles[n].unit)}" for n, x in mode["values"].items())
    return Line(f"MAP, as the joint mode in these variables: {', '.join(values)}")
