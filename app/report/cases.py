"""A closed-form solution, as blocks and as plain data."""

import math
from collections.abc import Sequence
from typing import Any

from bayestwin import priors
from bayestwin.analytic.law import shown_names
from bayestwin.app.report import statement
from bayestwin.compare.comparison.solution import Solution, log_bayes_factors
from bayestwin.compare.draws.profile import profile_fields
from bayestwin.compare.twins import Case
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Heading, Line, Table, fixed, number

ZELLNER = (
    "Zellner's g-prior makes the slopes N(0, g σ² (XᵀX)⁻¹), with g the number of rows unless it is "
    "given. Its Bayes factors do not depend on any column's units."
)


def of_solution(solution: Solution) -> list[Block]:
    every = {**solution.parameters, **solution.aliases}
    profiles = {name: every[name] for name in shown_names(solution.case.exact())}
    profiles |= solution.predictive
    rows = tuple(
        (
            solution.titles.get(name, name),
            *(number(x, p.unit) for x in (p.mean, p.sd, p.low, p.median, p.high)),
        )
        for name, p in profiles.items()
    )
    blocks = [
        *statement.of_case(solution.case).blocks,
        Line(f"Predictive: {solution.case.predicted}"),
        Table(("quantity", "mean", "sd", "2.5%", "median", "97.5%"), rows),
    ]
    if not all(math.isfinite(profile.sd) for profile in profiles.values()):
        blocks.append(
            Line("A dash marks a mean or an sd that does not exist: the tails are too heavy.")
        )
    blocks += statement.consequences_of(solution.case)[0]
    return [*blocks, *_mle(solution), *_mode(solution), _evidence(solution)]


def solution_fields(solution: Solution) -> dict[str, Any]:
    mle, mode = solution.mle, solution.mode
    parameters, aliases, predictive = (
        [profile_fields(name, solution.labels.get(name), each) for name, each in side.items()]
        for side in (solution.parameters, solution.aliases, solution.predictive)
    )
    return statement.of_case(solution.case).fields | strict(
        {
            "parameters": parameters,
            "aliases": aliases,
            **statement.consequences_of(solution.case)[1],
            "predictive": {"parameters": predictive},
            "mle": {"values": None, "note": mle}
            if isinstance(mle, str)
            else {key: getattr(mle, key) for key in ("values", "standard_errors", "note")},
            "map": {"values": None, "note": mode} if isinstance(mode, str) else {"values": mode},
            "log_evidence": solution.log_evidence,
        }
    )


def bayes_factors(cases: Sequence[Case[Any]]) -> tuple[list[Block], dict[str, Any]]:
    """Several priors or formulas on the same data, each against the first, as blocks and data."""
    if any(case.twin is not cases[0].twin for case in cases) or len(cases) < 2:
        return [], {}
    logs = log_bayes_factors(cases)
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


def _evidence(solution: Solution) -> Line:
    if (log := getattr(solution.case.exact(), "log_bayes_factor", None)) is not None:
        return Line(f"Log Bayes factor against the intercept alone: {log:z.6f}")
    if solution.log_evidence is None:
        return Line("Log evidence: none, because the prior is improper.")
    return Line(f"Log evidence: {solution.log_evidence:z.6f}")


def _times(log: float | None) -> str:
    if log is None or abs(log) < 700:
        return fixed(None if log is None else math.exp(log), ".4g")
    return f"1e{log / math.log(10):+.0f}"


def _mle(solution: Solution) -> list[Block]:
    mle = solution.mle
    if isinstance(mle, str):
        return [Line(f"MLE: {mle}")]
    rows = tuple(
        (
            solution.titles.get(name, name),
            *(number(x, error) for x in (mle.values[name], error, *mle.interval(name))),
        )
        for name, error in mle.standard_errors.items()
    )
    table = Table(("MLE", "estimate", "se", "Wald 2.5%", "97.5%"), rows)
    return [table, *([Line(mle.note)] if mle.note else [])]


def _mode(solution: Solution) -> list[Block]:
    if isinstance(solution.mode, str):
        return [Line(f"MAP: {solution.mode}")]
    values = (
        f"{solution.titles[n]} = {number(x, solution.parameters[n].unit)}"
        for n, x in solution.mode.items()
    )
    return [Line(f"MAP, as the joint mode in these variables: {', '.join(values)}")]
