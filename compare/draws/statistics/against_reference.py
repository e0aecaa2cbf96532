"""All the tests of a run that has a reference: each scalar alone, and then all together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayestwin.compare.draws.align import Aligned
from bayestwin.compare.draws.diagnosis import findings, health
from bayestwin.compare.draws.diagnosis.advice import advise
from bayestwin.compare.draws.references.base import Family, Reference
from bayestwin.compare.draws.report import Outcome
from bayestwin.compare.draws.statistics.marginal import SHARES, Quantity, examine
from bayestwin.compare.draws.statistics.mixing import Mixing, Probe
from bayestwin.layout import listed
from bayestwin.progress import Watch
from bayestwin.report import Finding
from bayestwin.verdict import ALPHA, Verdict

NOTABLE_ROUNDING = 1e-4  # an allowance, in sds


def judge(
    run: Aligned,
    reference: Reference,
    unusable: Sequence[str],
    alpha: float,
    required: float,
    watch: Watch,
) -> Outcome:
    """`unusable` says why the run cannot be tested, if so. An impossible value is still proof."""
    if unusable:
        return Outcome(_impossible_values(run, reference), unusable)
    quantities, notes = [], list[str]()
    level, health_level = alpha / len(run.sampled), min(alpha, ALPHA) / len(run.sampled)
    for name, sampled in run.sampled.items():
        watch.report(f"testing {reference.layout.shown(name)}", 0)
        cells = run.cells.get(name)
        quantity = examine(name, sampled, cells, reference, run.mixing, level, health_level)
        quantities.append(_borne_out(quantity, required, health_level, notes))
    problems = [problem for quantity in quantities for problem in quantity.problems]
    found = [finding for quantity in quantities for finding in findings.of_quantity(quantity)]
    notes += _on_rounding(quantities)
    if not any(finding.aspect == "support" for finding in found):
        # One unhealthy scalar must not hide a fault that a check without it would find.
        healthy = [each for each in quantities if not each.problems]
        joint, doubts, remarks = _test_dependence(healthy, reference, run.mixing, alpha, watch)
        found, problems, notes = found + joint, problems + doubts, notes + remarks

    unsettled, needed = [each for each in quantities if not _settled(each, required)], None
    if unsettled and not found and not problems:
        needed, problems = advise(unsettled, run.mixing, required)
        if all(each.resolution.coarsest <= required for each in unsettled):
            notes.append("The chains are short, and R-hat is high.")
    resolutions = {each.name: each.resolution for each in quantities}
    agreeing = resolutions.keys() - {each.name for each in unsettled}
    ess = min(each.ess for each in quantities)
    regions = {each.name: each.regions[0] for each in quantities if each.regions}
    return Outcome(found, problems, notes, resolutions, agreeing, ess, needed, regions=regions)


def _impossible_values(run: Aligned, reference: Reference) -> list[Finding]:
    found = []
    for name, draws in run.columns.items():
        if np.isfinite(draws).all():
            count = reference.score(name, draws, run.cells.get(name)).impossible
            found += findings.of_support(name, reference.layout.shown(name), count)
    return found


def _settled(quantity: Quantity, required: float) -> bool:
    if not quantity.resolution.coarsest <= required:
        return False
    return quantity.profile.constant or not health.too_high_r_hat(quantity.sampled)


def _borne_out(quantity: Quantity, required: float, alpha: float, notes: list[str]) -> Quantity:
    """The same, unless it was about to agree beside a mean or an sd that is plainly off."""
    if quantity.failed or not quantity.resolution.coarsest <= required:
        return quantity
    if not (text := health.contradiction(quantity.sampled, quantity.profile, required, alpha)):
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
    quantities: Sequence[Quantity], reference: Reference, mixing: Mixing, alpha: float, watch: Watch
) -> tuple[list[Finding], list[str], list[str]]:
    """Its findings, problems and notes."""
    varying = [quantity for quantity in quantities if not quantity.profile.constant]
    if len(varying) < 2:
        return [], [], []
    dependence = reference.dependence(
        {quantity.name: quantity.draws for quantity in quantities},
        {quantity.name: quantity.scored for quantity in varying},
        watch,
    )
    sizes = {quantity.name: quantity.ess for quantity in varying}
    rejected, doubtful = dict[str, list[Probe]](), False
    for family in dependence.families:
        level = alpha * SHARES["dependence"] / len(dependence.families) / family.count
        for probe, outcome in _outcomes(family, sizes, mixing, level):
            doubtful |= outcome is Verdict.INCONCLUSIVE
            if outcome is Verdict.DISAGREE:
                rejected.setdefault(family.kind, []).append(probe)
    found = findings.of_dependence(rejected, varying, dependence)
    problems = list(dependence.problems)
    if doubtful and not found and not any(quantity.failed for quantity in quantities):
        problems.append("dependence looks wrong, but mixes too slowly to be sure")
    return found, problems, list(dependence.notes)


def _outcomes(
    family: Family, sizes: Mapping[str, float], mixing: Mixing, level: float
) -> Iterator[tuple[Probe, Verdict]]:
    """A pair gets its own ESS, as in a check of those two. Any other probe gets the least."""
    least = min(sizes.values())
    if family.kind == "density":
        # The log density often mixes more slowly than any one scalar, and that is no fault.
        within = family.probes[0].series - family.probes[0].series.mean(axis=1, keepdims=True)
        least = min(least, mixing.ess(within), mixing.ess(within**2))
    for probe in family.probes:
        of_pair = family.kind in ("correlation", "size")
        ceiling = min(sizes[name] for name in probe.subject) if of_pair else least
        outcome = mixing.test(probe, level, ceiling)
        if outcome is Verdict.INCONCLUSIVE and ceiling > least:  # a slower scalar may drive both
            outcome = mixing.test(probe, level, least)
        yield probe, outcome
