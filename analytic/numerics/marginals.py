"""Marginals that SciPy lacks, or has only in a form too slow to call on every draw."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats
from scipy.optimize import elementwise

from bayestwin.analytic.law import Marginal
from bayestwin.arrays import Floats


class Custom:
    """What our subclasses of SciPy's distributions share. Each is made inside a function.

    Attributes:
        moments: the mean and the variance.
        recipe: that function and its arguments, since pickle cannot find such a class by name.
    """

    moments: tuple[Any, Any]
    recipe: tuple[Any, ...]

    def _stats(self) -> tuple[Any, ...]:
        return *self.moments, None, None

    def __reduce__(self) -> tuple[Any, ...]:
        return _remade, self.recipe


class Continuous(Custom, stats.rv_continuous):
    """A subclass gives `_logpdf` or `_pdf`."""

    def _pdf(self, x: Floats) -> Any:
        return np.exp(self._logpdf(x))


def _remade(make: Callable[..., Marginal], *arguments: Any) -> Any:
    return make(*arguments).dist


def mixture(weights: Floats, parts: Marginal) -> Marginal:
    """A finite mixture of continuous laws. `parts` is frozen with one parameter set a weight."""
    mean = weights @ parts.mean()
    low, high = parts.support()

    class Mixture(Continuous):
        moments = mean, weights @ (parts.var() + (parts.mean() - mean) ** 2)
        recipe = mixture, weights, parts

        def _logpdf(self, x: Floats) -> Any:
            return special.logsumexp(parts.logpdf(x[..., None]), b=weights, axis=-1)

        def _cdf(self, x: Floats) -> Any:
            return np.minimum(parts.cdf(x[..., None]) @ weights, 1.0)

        def _sf(self, x: Floats) -> Any:
            return np.minimum(parts.sf(x[..., None]) @ weights, 1.0)

        def _ppf(self, prob: Floats) -> Floats:
            ends = parts.ppf(prob[..., None])
            return invert(self._cdf, prob, ends.min(axis=-1), ends.max(axis=-1))

    return Mixture(a=np.min(low), b=np.max(high), name="mixture")()


def counts(probs: Floats) -> Marginal:
    """The law on 0, 1, 2, ... with these probabilities. SciPy would sum them for each draw."""
    probs = probs / probs.sum()
    below = np.minimum(probs.cumsum(), 1.0)
    above = np.append(np.minimum(probs[::-1].cumsum()[-2::-1], 1.0), 0.0)
    values = np.arange(len(probs))
    mean = probs @ values

    class Counts(Custom, stats.rv_discrete):
        moments = mean, probs @ (values - mean) ** 2
        recipe = counts, probs

        def _pmf(self, k: Floats) -> Any:
            return probs[k.astype(int)]

        def _cdf(self, k: Floats) -> Any:
            return below[k.astype(int)]

        def _sf(self, k: Floats) -> Any:
            return above[k.astype(int)]

        def _ppf(self, prob: Floats) -> Any:
            return np.searchsorted(below[:-1], prob)

    return Counts(a=0, b=values[-1], name="counts")()


def invert(rising: Callable[[Floats], Any], target: Floats, low: Floats, high: Floats) -> Floats:
    """Where `rising` meets `target`, or the nearer end if rounding puts that just outside."""
    root = elementwise.find_root(lambda x, goal: rising(x) - goal, (low, high), args=(target,))
    return np.where(root.success, root.x, np.where(rising(low) >= target, low, high))
