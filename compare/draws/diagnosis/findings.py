"""What is off, in plain words. The tests have decided by now; this only describes."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import IQR_IN_SDS
from bayestwin.compare.draws.references.base import Reference
from bayestwin.compare.draws.statistics.marginal import Quantity
from bayestwin.compare.draws.statistics.mixing import Probe
from bayestwin.report import Finding

# One fault trips several tests. A second aspect is named only if it is this many errors out.
CLEARLY = 4
CLOSELY = 0.5  # a correlation beyond which either of two quantities may be the one at fault


def of_support(name: str, shown: str, impossible: int) -> list[Finding]:
    text = f"{impossible:,} of the draws are impossible values"
    return [Finding((name,), "support", text, (shown,))] if impossible else []


def of_quantity(quantity: Quantity) -> list[Finding]:
    if not quantity.failed:
        return []
    found, texts = of_support(quantity.name, quantity.shown, quantity.scored.impossible), {}
    if quantity.profile.constant:
        value = quantity.draws.flat[np.abs(quantity.draws - quantity.profile.mean).argmax()]
        text = f"should always be {quantity.profile.mean:.12g}, and has the value {value:.12g}"
        return found or [Finding((quantity.name,), "location", text, (quantity.shown,))]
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
    if "outliers" in quantity.failed or (quantity.outliers and not texts and not found):
        texts = {"outliers": f"{quantity.outliers:,} of the draws lie too far out for chance"}
    if not texts and not found:
        texts["tails" if quantity.failed == {"tails"} else "shape"] = _shape(quantity)
    return found + [Finding((quantity.name,), *item, (quantity.shown,)) for item in texts.items()]


def of_dependence(
    rejected: Sequence[Probe], quantities: Sequence[Quantity], reference: Reference
) -> list[Finding]:
    """Wrong marginals spoil the joint scores too, so they leave only a clear fault worth naming."""
    if not rejected:
        return []
    names = tuple(quantity.name for quantity in quantities)

    def finding(places: Sequence[int], text: str) -> list[Finding]:
        subject, shown = ([getattr(quantities[at], f) for at in places] for f in ("name", "shown"))
        return [Finding(tuple(subject), "dependence", text, tuple(shown))]

    with np.errstate(invalid="ignore", divide="ignore"):
        seen = np.asarray(np.corrcoef([_untainted(quantity).ravel() for quantity in quantities]))
        known = reference.correlations(names)
        gaps = np.nan_to_num(np.triu(np.abs(np.arctanh(seen * 0.99) - np.arctanh(known * 0.99)), 1))
    i, j = divmod(int(np.argmax(gaps)), len(names))
    ess = min(min(quantities[at].ess, quantities[at].location.probe.reference_ess) for at in (i, j))
    # The largest of many gaps is large by chance alone.
    if gaps[i, j] * np.sqrt(ess / 2) > CLEARLY + np.log10(len(names)):
        text = f"dependence is wrong: correlation {seen[i, j]:.3f}, should be {known[i, j]:.3f}"
        return finding((i, j), text)
    if any(quantity.failed for quantity in quantities):
        return []
    # A conditional score that is shifted spoils its products with every other.
    shifted = [probe for probe in rejected if len(probe.subject) == 1 and probe.mean == 0]
    if shifted:
        probe = max(shifted, key=lambda probe: abs(probe.series.mean()))
    else:
        probe = max(rejected, key=lambda probe: len(probe.subject))
    places = [names.index(name) for name in probe.subject]
    likeness = np.nan_to_num(np.abs(known[places[0]])) * (np.arange(len(names)) != places[0])
    if len(places) == 1 and likeness.max() > CLOSELY:
        places = sorted([*places, int(likeness.argmax())])
        text = "one is off given the other"
    else:
        text = "dependence is wrong" if len(places) > 1 else "dependence on the others is wrong"
    return finding(places, f"{text}, though no marginal is seen to be")


def _untainted(quantity: Quantity) -> Floats:
    """Scores for correlations. Ranks do not show a fault of the marginal, and ties blur them."""
    if not quantity.failed:
        return quantity.scored.scores
    return quantity.draws * np.nan if quantity.profile.discrete else quantity.sampled.ranks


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
    aspect = "tails are" if quantity.failed == {"tails"} else "shape is"
    if quantity.location.probe.reference_ess < np.inf:  # a snapshot's scores are too rough for more
        return f"{aspect} not as recorded"
    edges = np.array([0, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 1])
    seen = np.histogram(special.ndtr(quantity.scored.scores), edges)[0] / quantity.draws.size
    due = np.diff(edges)
    worst = int(np.argmax(np.abs(seen - due) / np.sqrt(due * (1 - due))))
    place = f"between the {100 * edges[worst]:g}% and {100 * edges[worst + 1]:g}% points"
    return f"{aspect} wrong: {seen[worst]:.1%} of draws lie {place}, not {due[worst]:.1%}"
