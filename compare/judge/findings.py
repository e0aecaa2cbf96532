"""What is off, in plain words. The tests have decided by now; this only describes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.compare.judge.probes import Probe
from bayestwin.compare.judge.profile import IQR_IN_SDS
from bayestwin.compare.judge.quantity import Quantity
from bayestwin.compare.judge.reference import Reference

# One fault trips several tests. A second aspect is named only if it is this many errors out.
CLEARLY = 4


@dataclass(frozen=True)
class Finding:
    """`aspect` is location, spread, shape, tails, outliers, support or dependence."""

    subject: tuple[str, ...]
    aspect: str
    text: str

    def __str__(self) -> str:
        return f"{' and '.join(self.subject)}: {self.text}"


def of_quantity(quantity: Quantity) -> list[Finding]:
    if not quantity.failed:
        return []
    texts = {}
    if "support" in quantity.failed:
        texts["support"] = f"{quantity.impossible:,} of the draws are impossible values"
    (shift, shift_error), (ratio, ratio_error) = _shift(quantity), _ratio(quantity)
    if abs(shift) > (CLEARLY - 2 * ("location" in quantity.failed)) * shift_error:
        side = "high" if shift > 0 else "low"
        texts["location"] = (
            f"location {abs(shift):.2f} sd too {side} (± {max(shift_error, 0.01):.2f})"
        )
    if abs(ratio - 1) > (CLEARLY - 2 * (quantity.failed == {"spread"})) * ratio_error:
        side = "large" if ratio > 1 else "small"
        error = max(ratio_error, 0.01)
        texts["spread"] = f"spread {abs(ratio - 1):.0%} too {side} (± {error:.0%})"
    if "outliers" in quantity.failed:
        texts = {"outliers": f"{quantity.outliers:,} of the draws lie too far out for chance"}
    if not texts:
        texts["tails" if quantity.failed == {"tails"} else "shape"] = _shape(quantity)
    return [Finding((quantity.name,), aspect, text) for aspect, text in texts.items()]


def of_dependence(
    rejected: Sequence[Probe], quantities: Sequence[Quantity], reference: Reference
) -> list[Finding]:
    """Wrong marginals spoil the joint scores too, so they leave only a clear fault worth naming."""
    if not rejected:
        return []
    names = tuple(quantity.name for quantity in quantities)
    with np.errstate(invalid="ignore", divide="ignore"):
        seen = np.asarray(np.corrcoef([quantity.scores.ravel() for quantity in quantities]))
        known = reference.correlations(names)
        gaps = np.nan_to_num(np.triu(np.abs(np.arctanh(seen * 0.99) - np.arctanh(known * 0.99)), 1))
    i, j = divmod(int(np.argmax(gaps)), len(names))
    if gaps[i, j] * np.sqrt(min(quantities[i].ess, quantities[j].ess)) > CLEARLY + 1:
        text = f"dependence is wrong: correlation {seen[i, j]:.3f}, should be {known[i, j]:.3f}"
        return [Finding((names[i], names[j]), "dependence", text)]
    if any(quantity.failed for quantity in quantities):
        return []
    subject = max(rejected, key=lambda probe: len(probe.subject)).subject
    text = "dependence is wrong" if len(subject) > 1 else "dependence on the others is wrong"
    return [Finding(subject, "dependence", f"{text}, though no marginal is seen to be")]


def _sampled_unit(quantity: Quantity) -> float:
    if quantity.profile.heavy_tailed:
        return float(np.ptp(np.quantile(quantity.draws, [0.25, 0.75])) / IQR_IN_SDS)
    return float(quantity.draws.std())


def _shift(quantity: Quantity) -> tuple[float, float]:
    profile = quantity.profile
    error = _sampled_unit(quantity) / profile.unit * _noise(quantity, "location")
    if profile.heavy_tailed:  # a median is noisier than a mean by √(π/2)
        return float(np.median(quantity.draws) - profile.median) / profile.unit, 1.25 * error
    return float(quantity.draws.mean() - profile.mean) / profile.unit, error


def _ratio(quantity: Quantity) -> tuple[float, float]:
    ratio = _sampled_unit(quantity) / quantity.profile.unit
    if quantity.profile.heavy_tailed or ratio == 0:  # 1.17/√n is the error of a normal's log IQR
        return ratio, 1.17 * ratio * _noise(quantity, "spread")
    squares = ((quantity.draws - quantity.draws.mean()) / quantity.draws.std()) ** 2
    # No less than a normal's error, or a wrong shape could pass for a tiny fault of spread.
    return ratio, float(ratio * max(squares.std(), 2**0.5) / 2 * _noise(quantity, "spread"))


def _noise(quantity: Quantity, aspect: str) -> float:
    test = getattr(quantity, aspect)
    return float(np.sqrt(1 / test.ess + 1 / test.probe.reference_ess))


def _shape(quantity: Quantity) -> str:
    """Name the stretch of the distribution whose share of the draws is furthest out."""
    edges = np.array([0, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 1])
    seen = np.histogram(special.ndtr(quantity.scores), edges)[0] / quantity.scores.size
    due = np.diff(edges)
    worst = int(np.argmax(np.abs(seen - due) / np.sqrt(due * (1 - due))))
    place = f"between the {100 * edges[worst]:g}% and {100 * edges[worst + 1]:g}% points"
    aspect = "tails are" if quantity.failed == {"tails"} else "shape is"
    return f"{aspect} wrong: {seen[worst]:.1%} of draws lie {place}, not {due[worst]:.1%}"
