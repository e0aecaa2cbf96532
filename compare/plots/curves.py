"""The numbers behind the plots of one distribution: where to look, bins and curves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayestwin.analytic.law import Marginal
from bayestwin.arrays import Floats
from bayestwin.compare.plots.subject import Subject

type Window = tuple[float, float]

BINS = 40
POINTS = 300


@dataclass(frozen=True, eq=False)
class Curve:
    """`peak` is the height worth showing, which is finite even where a density is not."""

    x: Floats
    y: Floats
    peak: float


def window(quantile: Callable[[Floats], Floats]) -> Window:
    """The middle 99.8%, but for a heavy tail, which would squeeze the bulk into a spike."""
    probs = np.array([0.001, 0.02, 0.25, 0.5, 0.75, 0.98, 0.999])
    least, low, first, median, third, high, most = quantile(probs)

    def reach(far: float, near: float) -> float:
        if far <= 2.5 * near or first == third:
            return far
        return float(min(1.5 * near, 8 * (third - first)))

    below, above = reach(median - least, median - low), reach(most - median, high - median)
    return median - below, median + above


def sampled_window(values: Floats) -> Window:
    return window(lambda probs: np.quantile(values, probs))


def joint_window(subject: Subject) -> Window:
    """One that holds the exact answer and the draws, however far apart they are."""
    windows = [window(subject.marginal.ppf)]
    if subject.finite.size:
        windows.append(sampled_window(subject.finite))
    return opened((min(low for low, _ in windows), max(high for _, high in windows)))


def edges(subject: Subject) -> Floats:
    """Counts get whole-number bins. Other draws get bins over their own range, if they have one."""
    low, high = joint_window(subject)
    if subject.discrete:
        low, high = np.floor(low), np.ceil(high)
        width = np.ceil((high - low + 1) / BINS)
        return np.asarray(low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1))
    if subject.finite.size:
        first, last = sampled_window(subject.finite)
        if last - first > (high - low) / BINS:
            low, high = first, last
    return np.unique(np.linspace(low, high, BINS + 1))


def histogram(values: Floats, bins: Floats) -> Floats:
    """Draws beyond the bins still count, so the heights are comparable with the exact density."""
    return np.asarray(np.histogram(values, bins)[0] / len(values) / np.diff(bins))


def binned(marginal: Marginal, bins: Floats) -> Floats:
    """What `histogram` tends to."""
    return np.asarray(np.diff(marginal.cdf(bins)) / np.diff(bins))


def density(marginal: Marginal, view: Window) -> Curve:
    """Finely over its own bulk, which may be a sliver of the view."""
    own = opened(window(marginal.ppf))
    x = np.union1d(_inside(view), np.clip(_inside(own), *view))
    with np.errstate(all="ignore"):
        y = np.asarray(marginal.pdf(x))
    y = np.where(np.isfinite(y), y, np.nan)
    ceiling = 1.5 * binned(marginal, np.unique(np.linspace(*own, BINS + 1))).max()
    return Curve(x, y, float(np.fmin(np.fmax.reduce(y), ceiling)))


def update_window(prior: Marginal | None, posterior: Marginal) -> Window:
    """Around the posterior, and towards the prior as far as leaves the posterior readable."""
    low, high = opened(window(posterior.ppf))
    width = high - low
    first, last = (low, high) if prior is None else window(prior.ppf)
    least, most = posterior.support()
    return (
        max(np.clip(first, low - 1.5 * width, low - width / 3), least),
        min(np.clip(last, high + width / 3, high + 1.5 * width), most),
    )


def likelihood(prior: Marginal, posterior: Marginal, x: Floats) -> Floats:
    """By Bayes' rule it is posterior / prior, up to a constant. Here its largest value is 1.

    Any other parameters are thereby averaged over their prior.
    """
    with np.errstate(all="ignore"):
        logs = posterior.logpdf(x) - prior.logpdf(x)
        logs = np.where(logs < np.inf, logs, np.nan)
        return np.asarray(np.exp(logs - np.fmax.reduce(logs)))


def _inside(view: Window) -> Floats:
    """Short of the ends, where a density may be infinite."""
    return np.linspace(*view, 2 * POINTS + 1)[1::2]


def opened(view: Window) -> Window:
    """The same, but never of zero width."""
    low, high = view
    least = max(1e-12 * abs(low), 1e-200)
    return (low, high) if high - low > least else (low - least, high + least)
