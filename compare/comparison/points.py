"""The MLE, the MAP and the evidence: the closed form beside what PyMC finds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayestwin import validate
from bayestwin.analytic.law import Estimate, Posterior
from bayestwin.arrays import Floats, pick, scalar_names, split_name
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends import as_model
from bayestwin.models.maximise import Optimum, maximise
from bayestwin.render.data import strict
from bayestwin.verdict import ALPHA, POWER, Verdict

if TYPE_CHECKING:
    import pymc as pm

    from bayestwin.model import Model

EPSILON = np.finfo(float).eps
# A factor of e in a Bayes factor is the least that the usual scales count as evidence.
EVIDENCE_RESOLUTION = 1.0
STARTS = 8  # tries at the highest of several peaks


class PointRow(NamedTuple):
    """`tolerance` is the largest difference that error explains: infinite if that is unknown."""

    name: str
    exact: float
    found: float
    tolerance: float


@dataclass(frozen=True)
class PointComparison:
    """`verdict` is None when there is nothing to compare, and `note` then says why."""

    title: str
    rows: tuple[PointRow, ...] = ()
    verdict: Verdict | None = None
    note: str = ""

    def to_dict(self) -> dict[str, Any]:
        return strict(vars(self) | {"rows": [row._asdict() for row in self.rows]})


def compare_mle(estimate: Estimate, flat_model: "pm.Model") -> PointComparison:
    """`flat_model` has a flat prior, under which its mode is the MLE."""
    density = as_model(flat_model).interpreted()
    if mismatch := _mismatch({split_name(name)[0] for name in estimate.values}, density):
        return PointComparison("MLE", note=mismatch)
    comparison = _side_by_side("MLE", estimate.values, maximise(density))
    return replace(comparison, note=f"{estimate.note} {comparison.note}".strip())


def compare_map(exact: Posterior, model: "pm.Model | Model") -> PointComparison:
    """A mode depends on the variable it is taken in, so this one follows the model's.

    Where that is one of the law's aliases, `exact.mode(alias)` gives the mode in it.
    """
    density, aliases = as_model(model).interpreted(), exact.aliases
    spelling = {alias.of: alias.of for alias in aliases.values()}
    spelling |= {alias.of: name for name, alias in aliases.items() if name in density.slices}
    title = f"MAP (mode in {', '.join(spelling.values())})" if spelling else "MAP"
    try:
        mode = exact.mode(*(name for name in spelling.values() if name in aliases))
    except NoAnswerError as reason:
        return PointComparison(title, note=str(reason))
    if mismatch := _mismatch(set(mode), density):
        return PointComparison(title, note=mismatch)
    if np.isposinf(_exact_logp(exact, mode)):
        note = "The density rises without bound at its mode, so an optimiser has no peak to find."
        return PointComparison(title, note=note)

    peak = {name: float(pick(mode, name)) for name in (spelling.get(n, n) for n in exact.names)}
    for start in range(STARTS):
        optimum = maximise(density, start)
        found = _side_by_side(title, peak, optimum)
        if found.verdict != Verdict.DISAGREE or not _valley_between(exact, mode, optimum.values):
            return found
    note = "The posterior has more than one peak, and the optimiser climbed another."
    return replace(found, verdict=Verdict.INCONCLUSIVE, note=note)


def compare_evidence(
    exact: Posterior, per_chain_log_evidence: ArrayLike, alpha: float = ALPHA
) -> PointComparison:
    """A t-test on independent estimates of the log evidence, such as those of SMC's chains.

    An unbiased estimate of the evidence has a logarithm that is too low by about half its
    variance, and skewed. The tolerance adds that variance, and the test runs at half of `alpha`.
    """
    title, alpha = "Log evidence", validate.probability(alpha, "alpha")
    if exact.log_evidence is None:
        return PointComparison(title, note="An improper prior has no evidence.")
    truth = float(exact.log_evidence)
    estimates = np.ravel(np.asarray(per_chain_log_evidence, dtype=float))
    chains, usable = len(estimates), estimates.size and np.isfinite(estimates).all()
    found = float(estimates.mean()) if usable else math.nan

    def result(verdict: Verdict, tolerance: float, note: str = "") -> PointComparison:
        row = PointRow("log evidence", truth, found, float(tolerance))
        return PointComparison(title, (row,), verdict, note)

    if chains < 2 or not usable:
        return result(Verdict.INCONCLUSIVE, math.inf, "It takes finite estimates from two chains.")
    # Each estimate is a sum over many weights, so half of its digits are all that is asked of it.
    rounding = np.sqrt(EPSILON) * max(1.0, abs(truth))
    sd = estimates.std(ddof=1)
    if np.ptp(estimates) == 0 and abs(found - truth) > rounding:
        return result(Verdict.INCONCLUSIVE, math.inf, "The chains are copies of one another.")
    error = sd / np.sqrt(chains)
    tolerance = -special.stdtrit(chains - 1, alpha / 4) * error + sd**2 + rounding
    tolerance += exact.log_mass_error
    if abs(found - truth) > tolerance:
        return result(Verdict.DISAGREE, tolerance, f"The estimate is off by {found - truth:+.3g}.")
    visible = tolerance + special.ndtri(POWER) * error + exact.log_mass_error
    if visible > EVIDENCE_RESOLUTION:
        note = f"An error below {visible:.2g} nats could go unseen: run more chains or particles."
        return result(Verdict.INCONCLUSIVE, tolerance, note)
    return result(Verdict.AGREE, tolerance)


def _mismatch(variables: set[str], density: "Model") -> str:
    free = set(density.slices)
    if free == variables:
        return ""
    return (
        f"The model's mode is one in {', '.join(sorted(free))}, which cannot be compared with "
        f"one in {', '.join(sorted(variables))}."
    )


def _side_by_side(title: str, exact: Mapping[str, float], optimum: Optimum) -> PointComparison:
    offered = {n for name, v in optimum.values.items() for n in scalar_names(name, v.shape)}
    if missing := [name for name in exact if name not in offered]:
        return PointComparison(title, note=f"The model has no {missing[0]}.")
    rows = tuple(
        PointRow(
            name, float(value), float(pick(optimum.values, name)), float(pick(optimum.errors, name))
        )
        for name, value in exact.items()
    )
    if not optimum.converged:
        return PointComparison(title, rows, Verdict.INCONCLUSIVE, optimum.message)
    if off := [row.name for row in rows if not abs(row.found - row.exact) <= row.tolerance]:
        note = f"The optimiser's error does not explain the difference in {', '.join(off)}."
        return PointComparison(title, rows, Verdict.DISAGREE, note)
    return PointComparison(title, rows, Verdict.AGREE)


def _valley_between(
    exact: Posterior, mode: Mapping[str, Floats], found: Mapping[str, Floats]
) -> bool:
    """Whether `found` is a lower peak: the exact density dips on the straight way up to `mode`."""
    shares = np.linspace(0, 1, 257)
    path = {
        name: np.multiply.outer(1 - shares, found[name]) + np.multiply.outer(shares, value)
        for name, value in mode.items()
    }
    logp = _exact_logp(exact, path)
    rounding = np.sqrt(EPSILON) * max(1.0, abs(logp[0]))
    return bool(logp.min() + rounding < logp[0] <= logp[-1] + rounding)


def _exact_logp(exact: Posterior, values: Mapping[str, Floats]) -> Floats:
    """The exact log density, up to a constant, in whichever variables `values` holds."""
    own, log_jacobian = dict(values), 0.0
    with np.errstate(all="ignore"):
        for name, alias in exact.aliases.items():
            if name in values:
                own[alias.of], step = alias.convert(values[name]), 1e-6 * values[name]
                rise = alias.convert(values[name] + step) - alias.convert(values[name] - step)
                log_jacobian += np.log(np.abs(rise / step))
        return np.asarray(exact.logpdf(own) + log_jacobian)
