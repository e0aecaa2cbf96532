"""SciPy's newer random variables, such as `stats.Normal`, with a frozen distribution's methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayestwin.arrays import element
from bayestwin.layout import Index


@dataclass(frozen=True, eq=False)
class RandomVariable:
    """`index` picks one element where the parameters are arrays."""

    given: Any
    index: Index = ()

    @staticmethod
    def of(given: Any) -> "RandomVariable":
        # Both kinds have both pdf and pmf, and SciPy does not export their classes.
        discrete = "DiscreteDistribution" in (kind.__name__ for kind in type(given).__mro__)
        return _Discrete(given) if discrete else _Continuous(given)

    def element(self, index: Index) -> Self:
        return replace(self, index=index)

    def support(self) -> tuple[Any, ...]:
        return tuple(np.asarray(end)[self.index] for end in self.given.support())

    def mean(self) -> Any:
        return np.asarray(self.given.mean())[self.index]

    def std(self) -> Any:
        return np.asarray(self.given.standard_deviation())[self.index]

    def cdf(self, x: Any) -> Any:
        return self._at(self.given.cdf, x)

    def sf(self, x: Any) -> Any:
        return self._at(self.given.ccdf, x)

    def ppf(self, prob: Any) -> Any:
        return self._at(self.given.icdf, prob)

    def isf(self, prob: Any) -> Any:
        return self._at(self.given.iccdf, prob)

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Any:
        own = np.ndim(self.support()[0])
        return element(self.given.sample(size[: len(size) - own], rng=random_state), self.index)

    def _at(self, method: Callable[[Any], Any], x: Any) -> Any:
        spread = np.asarray(x, dtype=float)[..., *[None] * len(self.index)]
        return element(np.asarray(method(spread)), self.index)


class _Continuous(RandomVariable):
    def pdf(self, x: Any) -> Any:
        return self._at(self.given.pdf, x)

    def logpdf(self, x: Any) -> Any:
        return self._at(self.given.logpdf, x)


class _Discrete(RandomVariable):
    def cdf(self, x: Any) -> Any:
        return super().cdf(np.floor(x))

    def sf(self, x: Any) -> Any:
        return super().sf(np.floor(x))

    def pmf(self, x: Any) -> Any:
        return self._at(self.given.pmf, x)

    def logpmf(self, x: Any) -> Any:
        return self._at(self.given.logpmf, x)
