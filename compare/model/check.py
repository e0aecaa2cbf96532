"""Is a model the same model as an exact posterior? Decided from densities, with no sampling.

By Bayes' rule, log p(θ, data) − log p(θ | data) is the log evidence, whatever θ is.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.model import diagnosis, gaps
from bayestwin.compare.model.alignment import Pair, line_up
from bayestwin.compare.model.closed_form import ClosedForm
from bayestwin.compare.model.gaps import COARSEST, LEAST_POINTS, Gaps
from bayestwin.compare.model.report import ModelReport
from bayestwin.errors import InputError
from bayestwin.layout import MismatchError
from bayestwin.models.backends import as_model
from bayestwin.names import NameMap
from bayestwin.verdict import Verdict

NEGLIGIBLE = 30.0  # nats below the bulk
LEAST_OFFSET = 1e-7  # the constants of a density are rounded too, and no nudge shows by how much


def check_model(model: Any, reference: Any, *, names: NameMap | None = None) -> ModelReport:
    """Compare the density that a sampler sees with the exact one, in its bulk and far from it.

    Args:
        model: its parameters may be free variables or Deterministics.
        reference: a closed-form posterior, or SciPy distributions by name.
        names: our name to the model's, or to a function of the model's, where they differ:
            `{"beta[0]": "a", "beta[1]": "b", "sigma2": "1/tau"}`.

    Returns:
        The verdict, with a message that says where the two differ, and the model's log evidence.

    Example:
        >>> import pymc as pm
        >>> from scipy import stats
        >>> with pm.Model() as model:
        ...     _ = pm.Binomial("heads", 8, pm.Beta("theta", 2, 3), observed=7)
        >>> check_model(model, {"theta": stats.beta(9, 4)}).verdict
        'agree'
    """
    new = as_model(model).without_imputed()
    with np.errstate(all="ignore"):
        old = _closed_form(reference)
        try:
            bulk = old.usable_draws()
            if len(bulk) < LEAST_POINTS:
                raise MismatchError(
                    "Nearly all of the exact posterior lies too close to a bound, or too far out, "
                    "for its density to be compared."
                )
            pair = line_up(new, old, bulk, names)
            return _judge(pair, gaps.measure(pair, bulk), old.exact)
        except MismatchError as reason:
            return ModelReport(Verdict.INCONCLUSIVE, str(reason))
        except NotImplementedError as error:
            return ModelReport(Verdict.INCONCLUSIVE, f"The model has no density: {error}")


def _closed_form(reference: Any) -> ClosedForm:
    if isinstance(reference, Mapping):
        reference = Distributions(reference)
        if counts := [n for n in reference.names if hasattr(reference.marginal(n), "pmf")]:
            raise InputError(f"check_model compares densities, and {counts[0]} is discrete.")
    elif getattr(reference, "kind", None) != "posterior" or getattr(reference, "error", 1) > 0:
        raise InputError(
            "check_model needs an exact posterior in closed form, or SciPy distributions by name, "
            f"not {type(reference).__name__}."
        )
    return ClosedForm(reference)


def _judge(pair: Pair, found: Gaps, exact: Any) -> ModelReport:
    count = int(np.sum(~np.isnan(found.values)))
    if found.one_sided.any():
        message = diagnosis.wrong_inverse(pair.new) or diagnosis.supports(pair, found)
        return ModelReport(Verdict.DISAGREE, message, points=count)
    if not found.in_bulk.any():
        return ModelReport(Verdict.INCONCLUSIVE, "The model could not be evaluated in the bulk.")
    excess = found.strays / found.tolerances
    near = bool(np.nanmax(excess[: found.near]) > 1)
    worst = np.nanargmax(excess[: found.near] if near else excess)
    sizes = float(found.strays[worst]), float(found.tolerances[worst])
    report = ModelReport(Verdict.DISAGREE, "", *sizes, points=count)
    if near:
        if isinstance(exact, Distributions) and diagnosis.dependent(pair, found, exact):
            return replace(report, verdict=Verdict.INCONCLUSIVE, message=diagnosis.MARGINALS)
        message = diagnosis.wrong_jacobian(pair.new) or diagnosis.differences(pair, found)
        return replace(report, message=message)
    if excess[worst] > 1:
        return replace(report, message=diagnosis.elsewhere(pair, found, found.old.rows[worst]))
    if doubt := _doubt(pair, found):
        return replace(report, verdict=Verdict.INCONCLUSIVE, message=doubt)
    return _agreement(replace(report, verdict=Verdict.AGREE), found, exact.log_evidence)


def _doubt(pair: Pair, found: Gaps) -> str:
    """Why finding no difference does not show that there is none, if it does not."""
    if found.usual > COARSEST:
        single = pair.new.model.epsilon > np.finfo(float).eps
        cure = "Build the model in float64, not float32" if single else "Centre and scale the data"
        return (
            f"Rounding alone can move the log densities by {found.usual:.2g}, which could hide a "
            f"real difference. {cure}."
        )
    # A search can fail at the very edge of a support, where a narrower one would change nothing.
    telling = (found.depth < NEGLIGIBLE) & (found.rounding < COARSEST) & np.isfinite(found.old.logp)
    if missed := int(np.sum((telling & ~found.new.located)[: found.near])):
        return (
            f"The model's free variables could not be made to reach {missed} of {found.near} "
            "points, so its support may be narrower than the reference's."
        )
    return ""


def _agreement(report: ModelReport, found: Gaps, log_evidence: float | None) -> ModelReport:
    same, constant = "The model has the exact posterior's density", found.constant
    if log_evidence is None:
        message = f"{same}. The reference gives no evidence to compare."
        return replace(report, message=message, log_evidence=constant)
    offset = constant - float(log_evidence)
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
