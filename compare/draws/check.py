"""Draws and a reference in, a report out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin import limits, validate
from bayestwin.compare.draws import align, figures, findings, health, rounding
from bayestwin.compare.draws.advice import advise
from bayestwin.compare.draws.derived import DerivedReference
from bayestwin.compare.draws.distributions import Distributions
from bayestwin.compare.draws.exact import ExactReference
from bayestwin.compare.draws.mixing import Mixing
from bayestwin.compare.draws.quantity import SHARES, Quantity, examine
from bayestwin.compare.draws.reference import Reference
from bayestwin.compare.draws.report import Parameter, Report
from bayestwin.compare.draws.summary import Summary
from bayestwin.compare.io.readers.fits import recognised
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import listed
from bayestwin.names import NameMap, Subset
from bayestwin.report import Finding, Resolution
from bayestwin.sources import as_draws
from bayestwin.verdict import ALPHA, RESOLUTION, Verdict, worst

NOTABLE_ROUNDING = 1e-4  # an allowance, in sds


def check(
    draws: Any,
    exact: Any,
    *,
    alpha: float = ALPHA,
    resolution: float = RESOLUTION,
    names: NameMap | None = None,
    only: Subset = None,
    exclude: Subset = None,
) -> Report:
    """`bayestwin.compare.check`, for a reference that is already known."""
    alpha = validate.probability(alpha, "alpha")
    required = validate.positive(resolution, "resolution")
    reference = as_reference(exact)
    run = as_draws(recognised(draws, reference.layout, names), reference.kind)
    options: dict[str, Any] = {"names": names, "only": only, "exclude": exclude}
    if not isinstance(reference, DerivedReference):
        return _judged(run, reference, alpha, required, **options)
    reference = reference.for_run(run, names)
    if only is None and (absent := reference.absent(run, names)):
        options["exclude"] = [*absent, *([exclude] if isinstance(exclude, str) else exclude or ())]
    report = _judged(run, reference, alpha, required, **options)
    report = replace(report, notes=(*reference.notes, *report.notes))
    return _withdrawn(report, reason) if (reason := reference.withdrawal()) else report


def _withdrawn(report: Report, reason: str) -> Report:
    rows = (replace(row, verdict=Verdict.INCONCLUSIVE, aspects=()) for row in report.parameters)
    return replace(
        report,
        verdict=Verdict.INCONCLUSIVE,
        parameters=tuple(rows),
        findings=(),
        problems=(f"the derived posterior is withdrawn. {reason}",),
        draws_needed=None,
        final=True,
        withdrawn=reason,
    )


def _judged(
    run: Draws,
    reference: Reference,
    alpha: float,
    required: float,
    names: NameMap | None,
    only: Subset,
    exclude: Subset,
) -> Report:
    wanted, left_out = align.chosen(reference.layout, reference.names, run, only, exclude)
    limits.require_at_most(len(wanted), limits.MAX_QUANTITIES, "quantities in one check")
    columns, matching = align.columns(run, reference.layout, wanted, names)
    align.require_one_size(columns)
    sampled = {name: Summary(np.ascontiguousarray(x, float)) for name, x in columns.items()}
    chains, length = columns[wanted[0]].shape
    mixing, shown = Mixing(chains, run.particles, run.walkers), reference.layout.shown
    natural = {name: reference.profile(name).round_by_nature for name in wanted}
    cells = rounding.cells(matching, run.values, run.digits, natural)

    used = {variable for each in matching.stand_ins.values() for variable, _ in each.inputs}
    others = [name for name in run.values if name not in used | left_out and only is None]
    unguarded, notes = reference.on_others(others)
    notes += [*run.notes, *matching.notes]
    notes += [] if len(wanted) == len(reference.names) else ["Only a subset was checked."]
    non_finite = health.non_finite({shown(name): each.draws for name, each in sampled.items()})
    problems = [*non_finite, *health.too_short(chains, length)]
    quantities, found = [], []
    if problems:
        for name in (name for name in wanted if np.isfinite(sampled[name].draws).all()):
            count = reference.score(name, sampled[name].draws, cells.get(name)).impossible
            found += findings.of_support(name, shown(name), count)
    else:
        levels = alpha / len(wanted), min(alpha, ALPHA) / len(wanted)
        for name in wanted:
            quantity = examine(name, sampled[name], cells.get(name), reference, mixing, *levels)
            quantities.append(_borne_out(quantity, required, levels[1], notes))
        problems = [problem for quantity in quantities for problem in quantity.problems]
        found = [finding for quantity in quantities for finding in findings.of_quantity(quantity)]
        notes += _on_rounding(quantities)
    impossible = any(finding.aspect == "support" for finding in found)
    if len(quantities) > 1 and not problems and not impossible:
        joint, problems, remarks = _test_dependence(quantities, reference, mixing, alpha)
        found, notes = found + joint, notes + remarks
    problems += unguarded

    examined = {quantity.name: quantity for quantity in quantities}
    aspects: dict[str, list[str]] = {}
    for finding in found:
        for name in finding.subject:
            aspects.setdefault(name, []).append(finding.aspect)
    parameters = tuple(
        _row(name, sampled[name], reference, examined.get(name), aspects.get(name, []), required)
        for name in wanted
    )
    verdicts = [parameter.verdict for parameter in parameters]
    verdict, needed = worst([*verdicts, *[Verdict.INCONCLUSIVE] * bool(problems)]), None
    if verdict is Verdict.INCONCLUSIVE and not problems:
        unsettled = [examined[row.name] for row in parameters if row.verdict is verdict]
        needed, problems = advise(unsettled, mixing, required)
        if needed and all(each.resolution.coarsest <= required for each in unsettled):
            notes.append("The chains are short, and R-hat is high.")
    elif verdict is Verdict.INCONCLUSIVE and problems == health.too_short(chains, length):
        needed = None if health.looks_transposed(chains, length) else 1000
    if run.divergences:
        notes.insert(0, f"The sampler reported {run.divergences:,} divergences.")
    return Report(
        verdict=verdict,
        alpha=alpha,
        parameters=parameters,
        findings=tuple(found),
        problems=tuple(problems),
        required=required,
        draws_needed=needed,
        ess=min((quantity.ess for quantity in quantities), default=np.nan),
        divergences=run.divergences,
        notes=tuple(notes),
        against=reference.title,
        final=bool(impossible or non_finite or unguarded),
    )


def as_reference(exact: Any) -> Reference:
    if isinstance(exact, Mapping):
        return ExactReference(Distributions(exact))
    if hasattr(exact, "withdrawal") and hasattr(exact, "joint_scores"):
        return DerivedReference(exact)
    if hasattr(exact, "joint_scores"):
        return ExactReference(exact)
    if isinstance(exact, Reference):
        return exact
    raise InputError(
        "The reference must be a PyMC model, a posterior, a predictive, a Snapshot, or SciPy "
        f'distributions by name, as in {{"theta": stats.beta(2, 3)}}; not {type(exact).__name__}.'
    )


def _borne_out(quantity: Quantity, required: float, alpha: float, notes: list[str]) -> Quantity:
    """The same, unless it was about to agree beside a mean or an sd that is plainly off."""
    if quantity.failed or not quantity.resolution.coarsest <= required:
        return quantity
    if not (text := figures.contradiction(quantity.sampled, quantity.profile, required, alpha)):
        return quantity
    if quantity.profile.heavy_tailed:
        erratic = "but with tails so heavy, correct draws give such figures too"
        notes.append(f"{quantity.shown}: {text}, {erratic}. Its quantiles were judged.")
        return quantity
    problem = f"{quantity.shown}: {text}, though no test failed: look for a few far draws"
    return replace(quantity, problems=(problem,))


def _on_rounding(quantities: Sequence[Quantity]) -> list[str]:
    rounded = [
        each
        for each in quantities
        if each.scored.allowance > each.profile.error + NOTABLE_ROUNDING
        and not each.scored.too_coarse
    ]
    precisions = listed(dict.fromkeys(each.scored.precision for each in rounded))
    names = listed(each.shown for each in rounded)
    return [f"The rounding of {names} to {precisions} was allowed for."] if rounded else []


def _test_dependence(
    quantities: Sequence[Quantity], reference: Reference, mixing: Mixing, alpha: float
) -> tuple[list[Finding], list[str], list[str]]:
    """Its findings, problems and notes."""
    varying = [quantity for quantity in quantities if not quantity.profile.constant]
    if len(varying) < 2:
        return [], [], []
    dependence = reference.dependence(
        {quantity.name: quantity.draws for quantity in varying},
        {quantity.name: quantity.scored for quantity in varying},
    )
    ceiling = min(quantity.ess for quantity in varying)
    level = alpha * SHARES["dependence"] / max(dependence.count, 1)
    outcomes = [(probe, mixing.test(probe, level, ceiling)) for probe in dependence.probes]
    rejected = [probe for probe, outcome in outcomes if outcome is Verdict.DISAGREE]
    found = findings.of_dependence(rejected, varying, reference)
    problems = list(dependence.problems)
    blamed = found or any(quantity.failed for quantity in quantities)
    if not blamed and any(outcome is Verdict.INCONCLUSIVE for _, outcome in outcomes):
        problems.append("dependence looks wrong, but mixes too slowly to be sure")
    return found, problems, list(dependence.notes)


def _row(
    name: str,
    sampled: Summary,
    reference: Reference,
    examined: Quantity | None,
    aspects: Sequence[str],
    required: float,
) -> Parameter:
    resolution = Resolution() if examined is None else examined.resolution
    verdict = Verdict.DISAGREE if aspects else Verdict.INCONCLUSIVE
    profile, label = reference.profile(name), reference.labels.get(name)
    sharp = resolution.coarsest <= required
    if not aspects and sharp and (profile.constant or not figures.too_high_r_hat(sampled)):
        verdict = Verdict.AGREE
    title = reference.layout.title(name, label)
    return Parameter(name, label, title, profile, sampled, verdict, resolution, tuple(aspects))
