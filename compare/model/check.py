"""Is a PyMC model the same model as an exact posterior? Decided from densities, with no sampling.

By Bayes' rule, log p(θ, data) − log p(θ | data) is the log evidence, whatever θ is.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin.analytic.law import Posterior
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.model import diagnosis
from bayestwin.compare.model.report import ModelReport
from bayestwin.compare.model.space import DEEPEST, LEAST_BULK, Space
from bayestwin.errors import InputError
from bayestwin.layout import MismatchError
from bayestwin.names import NameMap
from bayestwin.verdict import RESOLUTION, Verdict

if TYPE_CHECKING:
    import pymc as pm

    from bayestwin.compare.model.gaps import Meter
    from bayestwin.models.backends.pymc.model import PyMCModel

# A gap that varies by x nats across the bulk can move the posterior by about x sds. To be worth
# anything, the check must see well below what draws can.
COARSEST = RESOLUTION / 10
NEGLIGIBLE = 30.0  # nats below the lowest point of the bulk


def check_model(
    pymc_model: "pm.Model | PyMCModel", exact: Any, *, names: NameMap | None = None
) -> ModelReport:
    """Compare the density that a sampler sees with the exact one, in its bulk and far from it.

    Args:
        pymc_model: its parameters may be free variables or Deterministics.
        exact: a closed-form posterior, or SciPy distributions by name.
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
    import pymc as pm  # it takes a second to import, and the rest of `compare` does without it

    from bayestwin.models.backends.pymc.model import PyMCModel

    if not isinstance(pymc_model, pm.Model | PyMCModel):
        raise InputError(f"check_model needs a pm.Model first, not {type(pymc_model).__name__}.")
    if isinstance(exact, Mapping):
        exact = Distributions(exact)
        if counts := [name for name in exact.names if hasattr(exact.marginal(name), "pmf")]:
            raise InputError(f"check_model compares densities, and {counts[0]} is discrete.")
    elif getattr(exact, "kind", None) != "posterior" or getattr(exact, "error", 1) > 0:
        raise InputError(
            "check_model needs an exact posterior in closed form, or SciPy distributions by name, "
            f"not {type(exact).__name__}."
        )
    with np.errstate(all="ignore"):
        try:
            return _judge(_line_up(pymc_model, exact, names), exact)
        except MismatchError as reason:
            return ModelReport(Verdict.INCONCLUSIVE, str(reason))
        except NotImplementedError as error:
            return ModelReport(Verdict.INCONCLUSIVE, f"PyMC cannot give this density: {error}")


def _line_up(model: "pm.Model | PyMCModel", exact: Posterior, names: NameMap | None) -> "Meter":
    from bayestwin.compare.model import gaps
    from bayestwin.compare.model.alignment import Alignment
    from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel, imputed

    if not getattr(model, "free_RVs", True):
        raise MismatchError("The model has no free variables.")
    density = (
        model
        if isinstance(model, PyMCModel)
        else PyMCModel(model, mode=PYTHON, leaving_out=imputed(model))
    )
    if discrete := [name for name, at in density.slices.items() if density.discrete[at].any()]:
        raise MismatchError(f"The model has discrete free variables: {', '.join(discrete)}.")
    space = Space(exact, gaps.BULK)
    if len(space.bulk) < LEAST_BULK:
        raise MismatchError(
            "Nearly all of the exact posterior lies too close to a bound, or too far out, for "
            "its density to be compared."
        )
    return gaps.Meter(density, space, Alignment(density, exact.layout, space, names))


def _judge(meter: "Meter", exact: Posterior) -> ModelReport:
    space, rows = meter.space, np.vstack([meter.space.bulk, meter.space.tails()])
    bulk = np.arange(len(rows)) < len(space.bulk)
    if fault := diagnosis.wrong_inverse(meter.density):
        return ModelReport(Verdict.DISAGREE, fault)
    near = meter.at_rows(rows)
    if (ruled_out := np.isneginf(near.values)).any():
        message = diagnosis.narrower(space, rows, ruled_out)
        return ModelReport(Verdict.DISAGREE, message, points=len(rows))
    if not (sound := bulk & np.isfinite(near.values)).any():
        return ModelReport(Verdict.INCONCLUSIVE, "The model could not be evaluated in the bulk.")

    # Noise that happens to measure low at one point is no reason to expect less of it there.
    usual = float(np.median(near.tolerances[sound]))
    constant = float(np.median(near.values[sound & (near.tolerances <= usual)]))
    variation, tolerance, row = near.worst(constant, usual, space)
    far = meter.at_points(meter.far_points(near.points[sound]))
    count = int(np.isfinite(near.values).sum()) + int((~np.isnan(far.values)).sum())
    report = ModelReport(Verdict.DISAGREE, "", variation, tolerance, points=count)

    if np.isinf(variation):
        return ModelReport(Verdict.DISAGREE, diagnosis.elsewhere(space, row), points=count)
    if variation > tolerance:
        if isinstance(exact, Distributions) and diagnosis.dependent(meter, exact, usual):
            return replace(report, verdict=Verdict.INCONCLUSIVE, message=diagnosis.MARGINALS)
        fault = diagnosis.wrong_jacobian(meter.density, near.points[sound])
        return replace(report, message=fault or diagnosis.differences(meter, usual))
    excess, allowed, row = far.worst(constant, usual, space)
    if excess > allowed:
        return replace(report, message=diagnosis.elsewhere(space, row))
    if usual > COARSEST:
        single = meter.density.epsilon > np.finfo(float).eps
        message = (
            f"Rounding alone can move the log densities by {usual:.2g}, which could hide a real "
            "difference. "
            + (
                "The model is in float32: build it in float64."
                if single
                else "Centring and scaling the data would help."
            )
        )
        return replace(report, verdict=Verdict.INCONCLUSIVE, message=message)
    # A search can fail at the very edge of a support, where a narrower one would change nothing.
    telling = space.logpdf(rows) > space.floor + DEEPEST - NEGLIGIBLE
    if missed := int((telling & ~np.isfinite(near.points).all(axis=1)).sum()):
        message = (
            f"The model's free variables could not be made to reach {missed} of "
            f"{len(rows)} points, so its support may be narrower than the exact posterior's."
        )
        return replace(report, verdict=Verdict.INCONCLUSIVE, message=message)
    return _agreement(
        replace(report, verdict=Verdict.AGREE), constant, exact.log_evidence, 2 * usual
    )


def _agreement(
    report: ModelReport, constant: float, log_evidence: float | None, rounding: float
) -> ModelReport:
    same = "The model has the exact posterior's density"
    if log_evidence is None:
        message = f"{same}. The reference gives no evidence to compare."
        return replace(report, message=message, log_evidence=constant)
    offset = constant - float(log_evidence)
    if abs(offset) <= rounding:
        offset, message = 0.0, f"{same}, and its log evidence, {constant:.6g}."
    else:
        message = (
            f"{same}, but its log evidence is off by a constant, {offset:+.6g}, as when a Binomial "
            "stands for Bernoulli flips. That changes Bayes factors, and not the posterior."
        )
    return replace(
        report, message=message, log_evidence=constant, offset=offset, evidence_matches=not offset
    )
