"""A user's own SciPy distributions, by name, as a law."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import linalg, stats

from bayestwin import priors
from bayestwin.analytic.categorical import CategoricalPosterior
from bayestwin.analytic.law import Law, Marginal, as_shape
from bayestwin.analytic.multivariate_normal import StudentRow
from bayestwin.arrays import Floats, Seed, Shapes, Values, element, element_name
from bayestwin.errors import InputError
from bayestwin.layout import Index, Layout


@dataclass(frozen=True, eq=False)
class Distributions(Law):
    """How one distribution's variable depends on another's is not given, so it is not tested.

    `sample` and `logpdf` take them to be independent.
    """

    kind: ClassVar[str] = "any"
    log_evidence: ClassVar[None] = None
    by_name: Mapping[str, Any]

    @cached_property
    def _parts(self) -> dict[str, "_Elementwise | _Joint"]:
        return {name: _part(name, given) for name, given in self.by_name.items()}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.shapes)

    @cached_property
    def shapes(self) -> Shapes:
        return {name: part.shape for name, part in self._parts.items()}

    def marginal(self, name: str) -> Marginal:
        variable, index = self.layout.scalar(name)
        return self._parts[variable].element(index)

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator = np.random.default_rng(seed)
        return {name: part.draw(as_shape(size), generator) for name, part in self._parts.items()}

    def logpdf(self, values: Values) -> Floats:
        """The joint log density. A Dirichlet's is in all its coordinates but the last."""
        parts = self._parts.items()
        return np.asarray(sum(part.logp(np.asarray(values[name], float)) for name, part in parts))

    def joint_parts(self) -> list[Law]:
        """One law for each multivariate distribution."""
        return [part for part in self._parts.values() if isinstance(part, _Joint)]


@dataclass(frozen=True, eq=False)
class _Elementwise:
    """A univariate distribution, whose parameters may be arrays."""

    given: Any

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.given.support()[0]))

    def element(self, index: Index) -> Marginal:
        if not index:
            return self.given
        if isinstance(self.given, RandomVariable):
            return self.given.element(index)
        shape = self.shape
        arguments = (np.broadcast_to(each, shape)[index] for each in self.given.args)
        keywords = {k: np.broadcast_to(each, shape)[index] for k, each in self.given.kwds.items()}
        return self.given.dist(*arguments, **keywords)

    def draw(self, size: tuple[int, ...], generator: np.random.Generator) -> Floats:
        return np.asarray(self.given.rvs(size=size + self.shape, random_state=generator))

    def logp(self, x: Floats) -> Floats:
        each = self.given.logpmf(x) if hasattr(self.given, "pmf") else self.given.logpdf(x)
        return np.asarray(np.sum(each, axis=tuple(range(-len(self.shape), 0))))


@dataclass(frozen=True, eq=False)
class _Joint(Law):
    """A multivariate distribution. `inner` is the same law, under a name of its own."""

    name: str
    given: Any
    inner: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(*self.inner.shapes.values())

    @property
    def shapes(self) -> Shapes:
        return {self.name: self.shape}

    def element(self, index: Index) -> Marginal:
        return self.inner.marginal(self.inner.names[index[0]])

    def marginal(self, name: str) -> Marginal:
        return self.element(self.layout.scalar(name)[1])

    def draw(self, size: tuple[int, ...], generator: np.random.Generator) -> Floats:
        return np.asarray(*self.inner.sample(size, generator).values())

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        return {self.name: self.draw(as_shape(size), np.random.default_rng(seed))}

    def logp(self, x: Floats) -> Floats:
        if isinstance(self.inner, CategoricalPosterior):  # SciPy's raises off the simplex
            return self.inner.logpdf({"theta": x})
        return np.reshape(self.given.logpdf(x), x.shape[:-1])

    def logpdf(self, values: Values) -> Floats:
        x = np.asarray(values[self.name], float)
        if isinstance(self.inner, _NormalRow) and self.inner.singular:
            return np.zeros(x.shape[:-1])  # rounding alone would take a draw off its support
        return self.logp(x)

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        scores = self.inner.joint_scores(dict.fromkeys(self.inner.shapes, values[self.name]))
        return dict(zip(self.names, scores.values(), strict=False))


@dataclass(frozen=True, eq=False)
class _NormalRow(Law):
    given: Any

    @property
    def shapes(self) -> Shapes:
        return {"y": (self.given.dim,)}

    @property
    def singular(self) -> bool:
        return bool(self.given.cov_object.rank < self.given.dim)

    def marginal(self, name: str) -> Marginal:
        at = self.names.index(name)
        return stats.norm(self.given.mean[at], np.sqrt(self.given.cov[at, at]))

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        drawn = self.given.rvs(size=as_shape(size), random_state=np.random.default_rng(seed))
        return {"y": np.reshape(drawn, (*as_shape(size), -1))}

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        if self.singular:
            return {}
        root = np.linalg.cholesky(self.given.cov)
        whiten = linalg.solve_triangular(root, np.eye(len(root)), lower=True)
        scores = np.moveaxis((np.asarray(values["y"]) - self.given.mean) @ whiten.T, -1, 0)
        return {element_name("y", (at,)): score for at, score in enumerate(scores)}


def _part(name: str, given: Any) -> _Elementwise | _Joint:
    if isinstance(given, type(stats.multivariate_normal())):
        return _Joint(name, given, _NormalRow(given))
    if isinstance(given, type(stats.multivariate_t())):
        root = np.asarray(np.linalg.cholesky(given.shape))
        return _Joint(name, given, StudentRow(given.df, given.loc, root, None))
    if isinstance(given, type(stats.dirichlet([1, 1]))):
        prior = priors.Dirichlet(given.alpha)
        return _Joint(name, given, CategoricalPosterior(prior, np.zeros(len(given.alpha))))
    if hasattr(given, "icdf") and not isinstance(given, type):
        given = RandomVariable.of(given)
    elif not hasattr(given, "dist") or not hasattr(given, "ppf"):
        raise InputError(
            f"The reference for {name} must be a SciPy distribution with its parameters: a "
            "univariate one, such as stats.beta(2, 3) or stats.Normal(mu=0, sigma=1), or a "
            f"multivariate_normal, multivariate_t or dirichlet; not {given!r}."
        )
    if np.isnan(given.support()).any():
        raise InputError(f"The distribution given for {name} has invalid parameters.")
    return _Elementwise(given)


@dataclass(frozen=True, eq=False)
class RandomVariable:
    """One of SciPy's newer kind, such as `stats.Normal`, with a frozen distribution's methods.

    `index` picks one element where the parameters are arrays.
    """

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
