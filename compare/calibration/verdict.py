"""From every simulation's outcome to the report."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.calibration import causes, faults, uniformity
from bayestwin.compare.calibration.experiment import LEAST_ESS, Experiment, Simulation
from bayestwin.compare.calibration.report import CalibrationReport, RankedQuantity
from bayestwin.compare.pool.worker import Failure
from bayestwin.layout import listed
from bayestwin.report import Finding
from bayestwin.verdict import Verdict, worst

type Outcomes = Sequence[Simulation | Failure]

MOST_UNCONVERGED = 0.05  # the share of fits that may be, beside "agree"
USUAL_SLOPES = (0.94, 0.8)  # a little below those of a well-mixed fit, to plan a run by
MARGIN = 1.1


def judge(
    experiment: Experiment, outcomes: Outcomes, alpha: float, required: float
) -> CalibrationReport:
    subjects = experiment.quantities.subjects
    done = [each for each in outcomes if isinstance(each, Simulation)]
    pits, errors = (_column(done, field, len(subjects)) for field in ("pit", "error"))
    ranked = _ranked(experiment, done)
    slopes, level = _slopes(experiment, done), alpha / ranked.sum()
    rows, findings = [], list[Finding]()
    for at, subject in compress(enumerate(subjects), ranked):
        pit, resolution, sizes = pits[at][~np.isnan(pits[at])], None, (math.nan, math.nan)
        verdict = Verdict.AGREE if len(done) > 1 else Verdict.INCONCLUSIVE
        if subject.kind == "parameter":
            resolution = uniformity.resolution(len(done), level, *slopes[at])
            sizes = faults.bias_and_width(pit, errors[at])
            verdict = Verdict.AGREE if resolution.coarsest <= required else Verdict.INCONCLUSIVE
        if failed := uniformity.rejected(pit, level):
            verdict = Verdict.DISAGREE
            findings += faults.describe(subject, pit, errors[at], failed)
        rows.append(RankedQuantity(subject.name, subject.title, pit, *sizes, resolution, verdict))

    failures = Counter(each.problem for each in outcomes if isinstance(each, Failure))
    unconverged = sum(each.ess < LEAST_ESS for each in done)
    problems = [
        f"{count:,} of {len(outcomes):,} simulations failed: {cause.partition('\n')[0]}"
        for cause, count in failures.most_common()
    ]
    notes = _notes(experiment, done)
    if unconverged:
        (problems if unconverged > MOST_UNCONVERGED * len(done) else notes).append(
            f"{unconverged:,} of {len(outcomes):,} fits did not converge: their ESS stayed under "
            f"{LEAST_ESS} in longer runs too. Their ranks are counted."
        )
    verdict = worst(row.verdict for row in rows)
    needed = simulations_needed(experiment, outcomes, alpha, required)
    if problems or (_cannot_vouch(experiment, done) and needed != len(outcomes)):
        verdict = worst([verdict, Verdict.INCONCLUSIVE])
    if verdict is not Verdict.INCONCLUSIVE or problems:
        needed = None
    elif needed is None:
        blunt = subjects[int(slopes.min(axis=1).argmin())].title
        problems.append(f"{blunt}: no number of simulations allowed would reach the resolution")
    pairs = [*zip(compress(subjects, ranked), rows, strict=True)]
    return CalibrationReport(
        verdict=verdict,
        cause=causes.likeliest(experiment, pairs, findings) if findings else None,
        alpha=alpha,
        quantities=tuple(rows),
        findings=tuple(findings),
        problems=tuple(problems),
        notes=tuple(notes),
        required=required,
        simulations=len(outcomes),
        simulations_needed=needed,
        failed=failures.total(),
        unconverged=unconverged,
        sampler=experiment.sampler_name,
        seed=experiment.seed,
    )


def simulations_needed(
    experiment: Experiment, outcomes: Outcomes, alpha: float, required: float
) -> int | None:
    """How many reach the resolution, going by the fits so far. No rank is looked at."""
    done = [each for each in outcomes if isinstance(each, Simulation)]
    slopes = _slopes(experiment, done).min(axis=0) if outcomes else USUAL_SLOPES
    level, extra = alpha / _ranked(experiment, done).sum(), _cannot_vouch(experiment, done)

    def suffices(count: float) -> bool:
        return uniformity.resolution(int(count), level, *slopes).coarsest <= required

    if suffices(len(outcomes) - extra):
        return len(outcomes)
    least = next(filter(suffices, np.geomspace(10, limits.MAX_SIMULATIONS, 1000)), None)
    if least is None:
        return None
    planned = 10 * math.ceil(least * (MARGIN if outcomes else 1) / 10)
    return min(extra + planned, limits.MAX_SIMULATIONS)


def _without_priors(done: Sequence[Simulation]) -> int:
    """How many come from a results file of format 1, which has no ranks of the priors' terms."""
    return sum(bool(np.isnan(each.ranks.pit).any()) for each in done)


def _cannot_vouch(experiment: Experiment, done: Sequence[Simulation]) -> int:
    """How many do not count towards "agree": in a hierarchy, the priors' ranks are needed."""
    return _without_priors(done) if experiment.generative.is_hierarchical else 0


def _ranked(experiment: Experiment, done: Sequence[Simulation]) -> Booleans:
    """Marks the quantities that share alpha."""
    priors = experiment.quantities.of_kind("prior")
    return ~priors if done and _without_priors(done) == len(done) else np.ones(len(priors), bool)


def _slopes(experiment: Experiment, done: Sequence[Simulation]) -> Floats:
    """Shaped `(parameter, 2)`: each one's mean slopes, for shift and for spread."""
    quantities = experiment.quantities
    sums = [
        _column(done, field, len(quantities.subjects))[: quantities.parameters].sum(axis=1)
        for field in ("shift_slope", "spread_slope")
    ]
    return np.transpose(sums) / max(len(done), 1)


def _column(done: Sequence[Simulation], field: str, width: int) -> Floats:
    """Shaped `(quantity, simulation)`."""
    return np.reshape([getattr(each.ranks, field) for each in done], (len(done), width)).T


def _notes(experiment: Experiment, done: Sequence[Simulation]) -> list[str]:
    notes = [] if experiment.only is None else ["Only a subset of the parameters was ranked."]
    if constants := experiment.quantities.constants:
        notes.append(f"These are constant, and were not ranked: {listed(constants, 6)}.")
    if experiment.simulator is None:
        notes.append("The data came from the model itself. To test the model, give a simulator.")
    if count := _without_priors(done):
        notes.append(
            f"{count:,} stored simulations are of format 1, which ranked no prior's term. They "
            "count for every other quantity."
        )
    if diverged := sum(each.divergences > 0 for each in done):
        notes.append(f"The sampler reported divergences in {diverged:,} of the fits.")
    return notes
