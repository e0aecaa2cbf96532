"""Are these the same model? Decided from their densities, with no sampling.

Two posteriors are the same if, and only if, their log densities differ by a constant. Against an
exact posterior that constant is the log evidence, by Bayes' rule.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.model import bulk, effect, gaps, inputs
from bayestwin.compare.model.alignment import Matcher, Pair, latent_variables, line_up
from bayestwin.compare.model.closed_form import ClosedForm
from bayestwin.compare.model.diagnosis import dependent
from bayestwin.compare.model.judge import LEAST_OFFSET, Judge, disagreement
from bayestwin.compare.model.report import ModelReport, inconclusive
from bayestwin.compare.model.view import View
from bayestwin.errors import InputError, NoAnswerError, Remedy
from bayestwin.layout import MismatchError, listed
from bayestwin.model import Model
from bayestwin.models.backends import as_model, is_model
from bayestwin.names import NameMap
from bayestwin.report import Finding
from bayestwin.verdict import Verdict

MARGINALS = (
    "The model's parameters depend on each other, and separate distributions give only their "
    "marginals, so the densities cannot be compared. Give a joint distribution, or check draws."
)
NOT_ARRIVED = (
    "The two match wherever they were compared, but the search for the posterior's bulk was still "
    "climbing when it ended, so they were not compared there. The posterior may be improper."
)


def check_model(model: Any, reference: Any, *, names: NameMap | None = None) -> ModelReport:
    """Is `model` the same model as `reference`? Their densities say, with no sampling.

    They are compared in the posterior's bulk and tails, at prior draws, and at and past each bound.
    One's free variable may be the other's Deterministic, and their transforms may differ. Latent
    variables that only one has are summed or integrated out, where that can be done.

    Args:
        model: a model in any language, such as a rewrite or a port.
        reference: another model, a closed-form posterior, or SciPy distributions by name.
        names: the reference's name to the model's, or to a function of the model's, where they
            differ: `{"beta[0]": "a", "beta[1]": "b", "sigma2": "1/tau"}`.

    Returns:
        The verdict. If they differ, it says in which `terms` and `parameters`, and by what `shift`.

    Example:
        >>> import pymc as pm
        >>> from scipy import stats
        >>> def coin(beta):
        ...     with pm.Model() as model:
        ...         pm.Binomial("heads", 8, pm.Beta("theta", 2, beta), observed=7)
        ...     return model
        >>> check_model(coin(3), {"theta": stats.beta(9, 4)}).verdict
        'agree'
        >>> check_model(coin(3.03), coin(3)).terms
        ('theta',)
    """
    return compare_models(model, reference, names)


def compare_models(
    model: Any, reference: Any, names: NameMap | None, spell: Callable[[Remedy], str] = str
) -> ModelReport:
    """`check_model`, for a caller who spells its options in another way."""
    with np.errstate(all="ignore"):
        new, old = as_model(model).interpreted(), _as_reference(reference)
        try:
            return _compare(_lean(new, old), _lean(old, new), names)
        except (MismatchError, NoAnswerError) as reason:
            data = map(str, inputs.data_findings(new, old))
            return inconclusive(reason.spelled(spell), notes=tuple(data))
        except NotImplementedError as error:
            return inconclusive(f"One of the two has no density to compare: {error}")


def _as_reference(reference: Any) -> Model:
    if isinstance(reference, Mapping):
        reference = Distributions(reference)
        if counts := [n for n in reference.names if hasattr(reference.marginal(n), "pmf")]:
            raise InputError(f"check_model compares densities, and {counts[0]} is discrete.")
        return ClosedForm(reference)
    if is_model(reference):
        return as_model(reference).interpreted()
    if getattr(reference, "kind", None) == "posterior":
        if is_model(source := getattr(reference, "model", None)):  # what `derive` made it from
            return as_model(source).interpreted()
        if getattr(reference, "error", 1) == 0:
            return ClosedForm(reference)
    raise InputError(
        "check_model needs another model, an exact posterior, or SciPy distributions by name, "
        f"not {type(reference).__name__}."
    )


def _lean(model: Model, other: Model) -> Model:
    """Imputed values cost nothing to integrate out, unless the other has them to compare."""
    lean = model.without_imputed()
    return model if set(model.free) - set(lean.free) <= set(other.layout.shapes) else lean


def obstacle(model: Model) -> str | None:
    """What its density cannot show, such as a point mass. The want of a gradient is no obstacle."""
    if model.obstacle:
        try:
            model.logp_and_grad(model.start)
        except NoAnswerError as reason:
            if str(reason) == model.obstacle:
                return None
    return model.obstacle


def _compare(new: Model, old: Model, names: NameMap | None) -> ModelReport:
    if reason := obstacle(new) or obstacle(old):
        return inconclusive(reason)
    matcher = Matcher(old.layout, new, names)
    if isinstance(old, ClosedForm):  # nothing is integrated out of it, so all must be there
        matcher.stand_ins(old.free)
    pair = line_up(matcher, old)
    lead = pair.new if pair.old.latent.any() else pair.old
    typical = old.bulk() if isinstance(old, ClosedForm) else bulk.of(lead.model)
    found = gaps.measure(pair, lead, typical.points)

    def how_much() -> effect.Effect:
        rows, gap = found.old.rows[: found.bulk], found.values[: found.bulk]
        sign = 1 if lead is pair.old else -1
        return effect.estimate(pair.shared, rows, gap, typical.log_weights(found.bulk), sign)

    report = Judge(pair, found, lambda: inputs.data_findings(new, old), how_much).report()
    wrong, notes = inputs.deterministics(pair, matcher, found)
    report = replace(report, notes=(*report.notes, *notes, *_integrated(pair)))
    if report.verdict is Verdict.DISAGREE:
        exact = old.exact if isinstance(old, ClosedForm) else None
        one_support = found.in_bulk.any() and not found.one_sided.any()
        if isinstance(exact, Distributions) and one_support and dependent(pair, found, exact):
            return inconclusive(MARGINALS, points=report.points)
    if wrong or report.verdict is Verdict.DISAGREE:
        return with_findings(report, wrong)
    if report.verdict is Verdict.INCONCLUSIVE:
        return report
    if not typical.arrived:
        return inconclusive(NOT_ARRIVED, points=report.points)
    if isinstance(old, ClosedForm):
        return _same_as_exact(report, found, old.exact.log_evidence)
    return _same_as_model(report, pair)


def with_findings(report: ModelReport, more: list[Finding]) -> ModelReport:
    """The report, with findings that lie outside the densities."""
    if report.verdict is Verdict.DISAGREE:
        findings = (*report.findings, *more)
        return replace(report, findings=findings, message=" ".join(map(str, findings)))
    effect = "Their densities match, but not all that they compute." if report else ""
    return disagreement(more, points=report.points, notes=report.notes, effect=effect)


def _integrated(pair: Pair[View]) -> list[str]:
    return [
        f"Only the {which} has {listed(names)}. That was summed or integrated out, and the two "
        f"were compared in {listed(pair.shared.variables)} alone."
        for which, view in (("model", pair.new), ("reference", pair.old))
        if (names := latent_variables(view))
    ]


def _same_as_model(report: ModelReport, pair: Pair[View]) -> ModelReport:
    message = f"The two have the same posterior of {listed(pair.shared.variables)}{report.message}."
    if report.offset:
        message += (
            f" Their log densities differ by a constant, {report.offset:+.6g}, which changes only "
            "the evidence."
        )
    have_evidence = pair.new.model.normalised and pair.old.model.normalised
    matches = not report.offset if have_evidence else None
    return replace(report, message=message, evidence_matches=matches)


def _same_as_exact(report: ModelReport, found: gaps.Gaps, evidence: float | None) -> ModelReport:
    same, constant = f"The model has the exact posterior's density{report.message}", found.constant
    if evidence is None:
        message = f"{same}. The reference gives no evidence to compare."
        return replace(report, message=message, log_evidence=constant, offset=None)
    offset = constant - float(evidence)
    if abs(offset) <= 2 * found.usual + LEAST_OFFSET:
        offset, message = 0.0, f"{same}, and its log evidence, {constant:.6g}."
    else:
        message = (
            f"{same}, but its log evidence is off by a constant, {offset:+.6g}, as when a Binomial "
            "stands for Bernoulli flips. That changes Bayes factors, and not the posterior."
        )
    return replace(
        report, message=message, log_evidence=constant, offset=offset, evidence_matches=not offset
    )
