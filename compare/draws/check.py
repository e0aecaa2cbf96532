"""`check`: draws and a reference in, a report out."""

from typing import Any

from bayestwin import limits, validate
from bayestwin.compare.draws import align, bambi_draws
from bayestwin.compare.draws.align import Aligned
from bayestwin.compare.draws.diagnosis import health
from bayestwin.compare.draws.references.derived import DerivedReference, NoReference
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.draws.references.prepare import PreparedReference, prepare
from bayestwin.compare.draws.report import Outcome, Parameter, Report
from bayestwin.compare.draws.statistics import against_model, against_reference
from bayestwin.draws import Draws
from bayestwin.model import Model
from bayestwin.models.backends import as_model, is_model
from bayestwin.names import NameMap, Subset
from bayestwin.report import Resolution
from bayestwin.verdict import ALPHA, RESOLUTION, Verdict, worst

USUAL_DRAWS = 1000  # per chain: the advice where a run is too short to show how it mixes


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
    """Judge whether `draws` follow `exact`.

    Args:
        draws: what `pm.sample` or `read_draws` returns, a mapping from names to arrays shaped
            `(chain, draw, ...)`, a DataFrame, or a fit from NumPyro, emcee or CmdStanPy. With
            `from_density`, also an array of points shaped `(chain, draw, dim)`.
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
    only, exclude = reusable(only), reusable(exclude)
    if is_model(exact):
        model = as_model(exact)
        run = align.read(draws, model.layout, names, model=model)
        run = bambi_draws.as_declared(run, model, names)
        _refuse_early(run, model, names, only, exclude)
        reference = prepare(model)
    else:
        reference = prepare(exact)
        its_model = getattr(reference, "model", None)
        run = align.read(draws, reference.layout, names, reference.kind, its_model)
        run = bambi_draws.as_declared(run, its_model, names)
    if isinstance(reference, DerivedReference):
        reference = reference.for_run(run, names)
    return _report(run, reference, alpha, required, names, only, exclude)


def reusable(subset: Subset) -> Subset:
    """A generator would be empty the second time."""
    return subset if subset is None or isinstance(subset, str) else tuple(subset)


def _refuse_early(
    run: Draws, model: Model, names: NameMap | None, only: Subset, exclude: Subset
) -> None:
    """Draws that do not fit the model's free variables should not wait for its posterior."""
    layout = model.layout
    wanted, _ = align.chosen(layout, align.scalars_of(layout, layout.shapes), run, only, exclude)
    free = set(align.scalars_of(layout, model.free))
    if needed := [name for name in wanted if name in free]:
        align.columns(run, layout, needed, names)


def _report(
    run: Draws,
    reference: PreparedReference,
    alpha: float,
    required: float,
    names: NameMap | None,
    only: Subset,
    exclude: Subset,
) -> Report:
    layout = reference.layout
    wanted, excluded = align.chosen(layout, reference.names, run, only, exclude)
    if isinstance(reference, DerivedReference) and only is None:
        wanted = reference.present(wanted, run, names)
    if isinstance(reference, NoReference):
        scalars = reference.names  # a gradient needs them all
    else:
        limits.require_at_most(len(wanted), limits.MAX_QUANTITIES, "quantities in one check")
        scalars = wanted
    aligned = Aligned.of(
        run, layout, {name: reference.profile(name).round_by_nature for name in scalars}, names
    )
    non_finite = health.non_finite({layout.shown(n): x for n, x in aligned.columns.items()})
    unusable = [*non_finite, *health.too_short(*aligned.size)]
    if isinstance(reference, NoReference):
        outcome = against_model.judge(aligned, reference, wanted, unusable, alpha, required)
    else:
        outcome = against_reference.judge(aligned, reference, unusable, alpha, required)

    used = {name for each in aligned.matching.stand_ins.values() for name, _ in each.inputs}
    others = [name for name in run.values if name not in used | excluded and only is None]
    unguarded, notes = reference.on_others(others)
    if isinstance(reference, DerivedReference | NoReference):
        notes += reference.notes
    if run.divergences:
        notes.append(f"The sampler reported {run.divergences:,} divergences.")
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
        findings=tuple(outcome.findings),
        problems=problems,
        notes=tuple(notes),
        alpha=alpha,
        required=required,
        parameters=rows,
        draws_needed=None if unguarded else needed,
        ess=outcome.ess,
        divergences=run.divergences,
        against=reference.title,
        final=final,
        law=reference.law if isinstance(reference, ExactReference) else None,
    )


def _rows(
    wanted: tuple[str, ...], aligned: Aligned, reference: PreparedReference, outcome: Outcome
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
