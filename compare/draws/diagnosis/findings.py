"""What is off, in plain words. The tests have decided by now; this only describes."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import IQR_IN_SDS
from bayestwin.compare.draws.references.base import Dependence
from bayestwin.compare.draws.statistics.marginal import Quantity
from bayestwin.compare.draws.statistics.mixing import Probe
from bayestwin.report import Finding

# One fault trips several tests. A second aspect is named only if it is this many errors out.
CLEARLY = 4
CLOSELY = 0.5  # a correlation beyond which either of two quantities may be the one at fault
TOGETHER = "the parameters together"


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
    if "reach" in quantity.failed and not found and (not texts or _is_cut_off(quantity)):
        texts = {"reach": f"no draw is {quantity.regions[0]}"} | texts
    if not texts and not found:
        texts["tails" if quantity.failed == {"tails"} else "shape"] = _shape(quantity)
    return found + [Finding((quantity.name,), *item, (quantity.shown,)) for item in texts.items()]


def of_dependence(
    rejected: Mapping[str, Sequence[Probe]], quantities: Sequence[Quantity], dependence: Dependence
) -> list[Finding]:
    """The plainest account of the `rejected` probes, which are by the kind of their family.

    Wrong marginals spoil the joint scores too, so they leave only a clear fault worth naming.
    """
    if dependence.impossible:
        text = "of the draws are impossible, though no one value is"
        return [
            Finding(n, "support", f"{k:,} {text}", (TOGETHER,)) for n, k in dependence.impossible
        ]
    if not rejected:
        return []
    names = [quantity.name for quantity in quantities]
    place = {name: at for at, name in enumerate(names)}
    known = np.full((len(names),) * 2, np.nan)
    for group, correlations in dependence.correlations:
        at = [place[name] for name in group]
        known[np.ix_(at, at)] = correlations

    def finding(places: Sequence[int], text: str) -> list[Finding]:
        subject = tuple(names[at] for at in sorted(places))
        shown = tuple(quantities[at].shown for at in sorted(places))
        return [Finding(subject, "dependence", text, shown if 0 < len(shown) < 3 else (TOGETHER,))]

    if wrong := _wrong_correlation(quantities, known):
        return finding(*wrong)
    if any(quantity.failed for quantity in quantities):
        return []
    kind = next(
        each for each in ("conditional", "correlation", "size", "density") if each in rejected
    )
    probe = rejected[kind][0]
    if kind == "conditional":
        # A conditional score that is shifted spoils its products with every other.
        shifted = [each for each in rejected[kind] if len(each.subject) == 1 and each.mean == 0]
        probe = max(rejected[kind], key=lambda each: len(each.subject))
        probe = max(shifted, key=lambda each: abs(each.series.mean()), default=probe)
    places = [place[name] for name in probe.subject if name in place]
    text = "dependence in size is wrong" if kind == "size" else "dependence is wrong"
    if kind == "density":
        text = "the joint log density of the draws is not that of correct ones"
    elif len(places) == 1:
        likeness = np.nan_to_num(np.abs(known[places[0]])) * (np.arange(len(names)) != places[0])
        text = "dependence on the others is wrong"
        if likeness.max() > CLOSELY:
            places, text = [*places, int(likeness.argmax())], "one is off given the other"
    return finding(places, f"{text}, though no marginal is seen to be off")


def _wrong_correlation(
    quantities: Sequence[Quantity], known: Floats
) -> tuple[tuple[int, int], str] | None:
    """The pair whose correlation is furthest off, if clearly so, and words for it."""
    with np.errstate(invalid="ignore", divide="ignore"):
        seen = np.asarray(np.corrcoef([_untainted(quantity).ravel() for quantity in quantities]))
        gaps = np.nan_to_num(np.triu(np.abs(np.arctanh(seen * 0.99) - np.arctanh(known * 0.99)), 1))
    sizes = [min(each.ess, each.location.probe.reference_ess) for each in quantities]
    gaps *= np.sqrt(np.minimum.outer(sizes, sizes) / 2)
    i, j = divmod(int(np.argmax(gaps)), len(quantities))
    # The largest of many gaps is large by chance alone.
    if gaps[i, j] <= CLEARLY + np.log10(len(quantities)):
        return None
    return (i, j), f"dependence is wrong: correlation {seen[i, j]:.3f}, should be {known[i, j]:.3f}"


def _untainted(quantity: Quantity) -> Floats:
    """Scores for correlations. Ranks do not show a fault of the marginal, and ties blur them."""
    if not quantity.failed:
        return quantity.scored.scores
    return quantity.draws * np.nan if quantity.profile.discrete else quantity.sampled.ranks


def _is_cut_off(quantity: Quantity) -> bool:
    """Narrow draws miss the other end too, and shifted ones crowd it."""
    region, *others = quantity.regions
    scores = quantity.scored.scores if region.below else -quantity.scored.scores
    return not others and np.mean(scores > 2) * (1 - region.mass) < 2 * special.ndtr(-2)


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
    if quantity.is_against_snapshot:  # whose scores are too rough for more
        return f"{aspect} not as recorded"
    edges = np.array([0, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 1])
    seen = np.histogram(special.ndtr(quantity.scored.scores), edges)[0] / quantity.draws.size
    due = np.diff(edges)
    worst = int(np.argmax(np.abs(seen - due) / np.sqrt(due * (1 - due))))
    place = f"between the {100 * edges[worst]:g}% and {100 * edges[worst + 1]:g}% points"
    return f"{aspect} wrong: {seen[worst]:.1%} of draws lie {place}, not {due[worst]:.1%}"
