"""`check`: draws and a reference in, a report out."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayestwin import limits, validate
from bayestwin.analytic.derived.settings import Settings
from bayestwin.compare.draws import align, bambi_draws
from bayestwin.compare.draws.align import Aligned
from bayestwin.compare.draws.diagnosis import data, health
from bayestwin.compare.draws.diagnosis.causes import Diagnosis
from bayestwin.compare.draws.references.derived import DerivedReference, NoReference, Untestable
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.draws.references.prepare import PreparedReference, prepare
from bayestwin.compare.draws.report import Outcome, Parameter, Report
from bayestwin.compare.draws.statistics import against_model, against_reference, deterministics
from bayestwin.draws import Draws
from bayestwin.errors import NoAnswerError
from bayestwin.model import Model
from bayestwin.models.backends import as_model, is_model
from bayestwin.names import NameMap, Subset
from bayestwin.progress import Watch, reporting
from bayestwin.report import Finding, Resolution
from bayestwin.sources import as_draws, carried_data
from bayestwin.verdict import ALPHA, RESOLUTION, Verdict, worst

USUAL_DRAWS = 1000  # per chain: the advice where a run is too short to show how it mixes
UNMIXED = (
    "The chains have not mixed: R-hat is %.2f for %s, so these draws will not agree. "
    "Finding the cause may take a while."
)


@dataclass(frozen=True)
class _Options:
    """Those of `check`, once they are known to be valid."""

    alpha: float
    required: float
    watch: Watch
    names: NameMap | None = None
    only: Subset = None
    exclude: Subset = None


def check(
    draws: Any,
    exact: Any,
    *,
    alpha: float = ALPHA,
    resolution: float = RESOLUTION,
    names: NameMap | None = None,
    only: Subset = None,
    exclude: Subset = None,
    seconds: float = Settings.seconds,
) -> Report:
    """Judge whether `draws` follow `exact`.

    Args:
        draws: what `pm.sample` or `read_draws` returns, a mapping from names to arrays shaped
            `(chain, draw, ...)`, a DataFrame, or a fit from NumPyro, emcee, CmdStanPy or stanli.
            With `from_density`, also an array of points shaped `(chain, draw, dim)`.
        exact: a model, a posterior, a predictive, a Snapshot, or SciPy distributions by name.
            A model's posterior is derived from its density. If it is out of reach, the score
            identities are tested, which can give "disagree" and never give "agree".
        alpha: the most that the chance of "disagree" may be for correct draws.
        resolution: "agree" needs a run that would have caught a shift of this many sds, and a
            change of spread by this fraction, 90% of the time.
        names: our name to yours, where they differ, or to a function of yours:
            `{"beta[0]": "intercept", "sigma2": "1/tau"}`.
        only: check just these variables or scalars, such as `["mu", "a[Aitkin]"]`.
        exclude: check all but these.
        seconds: about the most processor time for deriving a model's posterior and for drawing
            from the reference. A terminal or a notebook shows the progress of long work.

    Returns:
        A Report, which prints as a table and is true only if its verdict is "agree".

    Example:
        >>> from scipy import stats
        >>> law = stats.beta(9, 4)
        >>> check({"theta": law.rvs((4, 1000), random_state=1)}, {"theta": law}).verdict
        'agree'
    """
    alpha = validate.probability(alpha, "alpha")
    required = validate.positive(resolution, "resolution")
    seconds = validate.positive(seconds, "seconds")
    with reporting() as progress:
        watch = Watch(progress, seconds)
        options = _Options(alpha, required, watch, names, reusable(only), reusable(exclude))
        if is_model(exact):
            model = as_model(exact)
            return _against_model(draws, model, model, options)
        reference = prepare(exact)
        if isinstance(reference, DerivedReference | NoReference):
            return _against_model(draws, reference.model, reference, options)
        run = align.read(draws, reference.layout, names, reference.kind)
        return _report(run, reference, options)


def reusable(subset: Subset) -> Subset:
    """A generator would be empty the second time."""
    return subset if subset is None or isinstance(subset, str) else tuple(subset)


def _against_model(draws: Any, model: Model, exact: Any, options: _Options) -> Report:
    """`exact` is the model itself, or what was prepared from it."""
    names = options.names
    if carried_data(draws):  # first, since a model whose data were changed may not even evaluate
        draws = as_draws(draws)
        if problem := data.difference(draws, model, names):
            return _untestable(draws, model, problem, options)
    layout = model.layout
    run = bambi_draws.as_declared(align.read(draws, layout, names, model=model), model, names)
    scalars = align.scalars_of(layout, layout.shapes)
    wanted, _ = align.chosen(layout, scalars, run, options.only, options.exclude)
    free = set(align.scalars_of(layout, model.free))
    if needed := [name for name in wanted if name in free]:
        columns, _ = align.columns(run, layout, needed, names)  # refused before the long work
        if exact is model and (unmixed := health.plainly_unmixed(columns)):
            logging.getLogger("bayestwin").warning(UNMIXED, unmixed[1], layout.shown(unmixed[0]))
    if model.obstacle:
        return _untestable(run, model, model.obstacle, options)
    try:
        count = max(math.prod(np.shape(each)[:2]) for each in run.values.values())
        reference = prepare(exact, options.watch.seconds, options.watch.report, count)
        if isinstance(reference, DerivedReference):
            reference = reference.for_run(run, names)
        options.watch.report("testing the draws", 0)
        proven = deterministics.mismatches(run, model, wanted, names)
        report = _report(run, reference, options, proven)
    except NoAnswerError as failure:
        return _untestable(run, model, str(failure), options)
    if report.findings and (problem := data.overwritten(run, model, names)):
        return _untestable(run, model, problem, options)
    return report


def _untestable(run: Draws, model: Model, problem: str, options: _Options) -> Report:
    whole = replace(options, names=None, only=None, exclude=None)
    return _report(run, Untestable(run, model.free, problem), whole)


def _report(
    run: Draws,
    reference: PreparedReference | Untestable,
    options: _Options,
    proven: Sequence[Finding] = (),
) -> Report:
    """`proven` are faults that were found already, and that chance cannot explain."""
    layout, names, alpha, required = (
        reference.layout,
        options.names,
        options.alpha,
        options.required,
    )
    wanted, excluded = align.chosen(layout, reference.names, run, options.only, options.exclude)
    if isinstance(reference, DerivedReference) and options.only is None:
        wanted = align.present(layout, wanted, run, names)  # draws may lack a Deterministic
    if isinstance(reference, NoReference | Untestable):
        scalars = reference.names  # a gradient needs them all
    else:
        limits.require_at_most(len(wanted), limits.MAX_QUANTITIES, "quantities in one check")
        scalars = wanted
    aligned = Aligned.of(
        run, layout, {name: reference.profile(name).round_by_nature for name in scalars}, names
    )
    non_finite = health.non_finite({layout.shown(n): x for n, x in aligned.columns.items()})
    unusable = [*non_finite, *health.too_short(*aligned.size)]
    if isinstance(reference, Untestable):
        outcome = Outcome(problems=[reference.problem], final=True)
    elif isinstance(reference, NoReference):
        outcome = against_model.judge(aligned, reference, wanted, unusable, alpha, required)
    else:
        outcome = against_reference.judge(
            aligned, reference, unusable, alpha, required, options.watch
        )
    if proven:
        outcome = replace(outcome, findings=[*outcome.findings, *proven], needed=None, final=True)
    diagnosis = Diagnosis(run, aligned, reference, outcome, names, options.watch)
    agrees = not (outcome.findings or outcome.problems) and set(wanted) <= set(outcome.agreeing)
    if not (agrees or unusable or isinstance(reference, Untestable)):
        outcome = diagnosis.explained()

    accounted = excluded.union(aligned.matching.used)
    others = [name for name in run.values if name not in accounted and options.only is None]
    unguarded, notes = reference.on_others(others)
    if isinstance(reference, DerivedReference | NoReference):
        notes += reference.notes
    notes += diagnosis.on_divergences(agrees=agrees)
    notes += [*outcome.notes, *run.notes, *aligned.matching.notes]
    if len(wanted) < len(reference.names):
        notes.append("Only a subset was checked.")

    rows = _rows(wanted, aligned, reference, outcome)
    problems, needed = (*outcome.problems, *unguarded), outcome.needed
    verdicts = [row.verdict for row in rows]
    if problems:
        verdicts.append(Verdict.INCONCLUSIVE)
    if outcome.findings:
        verdicts.append(Verdict.DISAGREE)
    final = outcome.final or bool(non_finite or unguarded)
    final |= any(finding.aspect == "support" for finding in outcome.findings)
    if unusable and not final and not health.looks_transposed(*aligned.size):
        needed = USUAL_DRAWS
    return Report(
        verdict=worst(verdicts),
        cause=outcome.cause,
        findings=_worst_first(outcome.findings, rows),
        problems=problems,
        notes=tuple(notes),
        alpha=alpha,
        required=required,
        parameters=rows,
        draws_needed=None if unguarded else needed,
        ess=outcome.ess,
        divergences=run.divergences,
        diverging=run.diverging,
        against=reference.title,
        final=final,
        law=reference.law if isinstance(reference, ExactReference) else None,
    )


def _worst_first(findings: Sequence[Finding], rows: Sequence[Parameter]) -> tuple[Finding, ...]:
    """Those about one scalar, by its error, and then the rest."""
    errors: dict[tuple[str, ...], tuple[float, ...]]
    errors = {(row.name,): row.severity for row in rows if row.aspects}
    return tuple(sorted(findings, key=lambda each: errors.get(each.subject, ()), reverse=True))


def _rows(
    wanted: tuple[str, ...],
    aligned: Aligned,
    reference: PreparedReference | Untestable,
    outcome: Outcome,
) -> tuple[Parameter, ...]:
    aspects: dict[str, list[str]] = {name: [] for name in wanted}
    for finding in outcome.findings:
        for name in aspects.keys() & finding.subject:
            aspects[name].append(finding.aspect)
    rows = []
    for name in wanted:
        verdict = Verdict.AGREE if name in outcome.agreeing else Verdict.INCONCLUSIVE
        label = reference.labels.get(name)
        rows.append(
            Parameter(
                name=name,
                label=label,
                title=reference.layout.title(name, label),
                exact=reference.profile(name),
                sampled=aligned.sampled[name],
                verdict=Verdict.DISAGREE if aspects[name] else verdict,
                resolution=outcome.resolutions.get(name, Resolution()),
                aspects=tuple(aspects[name]),
            )
        )
    return tuple(rows)
