"""What every exact answer offers. The verdict, the plots and the reports know no more than this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayestwin import validate
from bayestwin.arrays import Floats, Seed, Shapes, Values, scalar_names
from bayestwin.errors import InputError
from bayestwin.layout import Alias, Coords, Dims, Layout, listed

if TYPE_CHECKING:
    import pandas as pd

# A frozen SciPy distribution, or an object with the same mean, std, support, cdf, sf and ppf,
# and either pdf or pmf. SciPy has no public type for it.
type Marginal = Any

# Normal scores stop here: the probability beyond is 6e-16, which is a CDF's own rounding error.
LARGEST_SCORE = 8.0


class Law(Protocol):
    """An exact distribution over named variables: a posterior or a predictive."""

    kind: ClassVar[str] = "predictive"
    strict_labels: ClassVar[bool] = True  # see Layout

    @property
    def shapes(self) -> Shapes:
        """Each variable's shape, such as `{"beta": (2,), "sigma2": ()}`."""

    def marginal(self, name: str) -> Marginal:
        """The distribution of one scalar, such as `beta[1]` or `beta[height]`."""

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        """Independent exact draws. `size=(4, 1000)` gives what `check` takes."""

    @property
    def names(self) -> tuple[str, ...]:
        """The scalars to report on. A symmetric matrix lists one triangle."""
        return tuple(name for item in self.shapes.items() for name in scalar_names(*item))

    @property
    def labels(self) -> Mapping[str, str]:
        """The user's own word for a scalar, such as `{"beta[1]": "height"}`."""
        layout = self.layout
        return {name: label for name in self.names if (label := layout.label(name))}

    @property
    def dims(self) -> Dims:
        """The names of each variable's axes, such as `{"a": ("county",)}`."""
        return {}

    @property
    def coords(self) -> Coords:
        """Each axis's labels, such as `{"county": ("Aitkin", "Anoka")}`."""
        return {}

    @property
    def aliases(self) -> Mapping[str, Alias]:
        """Other names under which draws or a model may give a variable, such as σ for σ²."""
        return {}

    @property
    def error(self) -> float:
        """A bound on the error of any mean or sd, in posterior sds. A closed form has none."""
        return 0.0

    @property
    def effective_draws(self) -> float:
        """If `error` is a sample's, how many independent draws would be as good; or else inf."""
        return float("inf")

    @property
    def bias(self) -> float:
        """The part of `error` that `effective_draws` does not account for."""
        return self.error

    @property
    def layout(self) -> Layout:
        return Layout(self.shapes, self.dims, self.coords, self.aliases, self.strict_labels)

    def resolve(self, name: str) -> str:
        """The entry of `names` that `name` means: `a[Aitkin]` as `a[0]`. InputError if none."""
        names = self.names
        own = name if name in names else self.layout.resolve(name)
        require_name(own, names)
        return own

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        """Map draws to scores that are independent N(0, 1) if, and only if, they follow this law.

        Each score comes from one conditional CDF, and its key is the scalar it is mostly about.
        `values` holds arrays shaped `(..., *shape)`, and each score is shaped `(...)`. Empty
        when the marginals say everything.
        """
        return {}

    def interval(self, name: str, prob: float = 0.95) -> tuple[float, float]:
        """The equal-tailed credible interval."""
        low, _, high = self.marginal(name).ppf(interval_levels(prob)[0])
        return float(low), float(high)

    def summary(self, prob: float = 0.95) -> "pd.DataFrame":
        """A table with a row for each scalar: its mean, sd, median and credible interval.

        Args:
            prob: the probability inside the interval.

        Returns:
            A DataFrame indexed by the scalars' titles. A variance comes after its sd.

        Example:
            >>> from bayestwin import priors
            >>> from bayestwin.analytic import coin
            >>> coin.posterior([1, 1, 0], prior=priors.Beta(1, 1)).summary().round(2)
                   mean   sd  2.5%  median  97.5%
            theta   0.6  0.2  0.19    0.61   0.93
        """
        probs, headings = interval_levels(prob)
        names, layout, labels = shown_names(self), self.layout, self.labels
        rows = [[each.mean(), each.std(), *each.ppf(probs)] for each in map(self.marginal, names)]
        titles = [
            name if name in self.aliases else layout.title(name, labels.get(name)) for name in names
        ]
        return frame(rows, titles, ["mean", "sd", *headings])


class Posterior(Law, Protocol):
    """A law of parameters. Each also has `predictive(...)` and `update(...)`, in its own terms."""

    kind: ClassVar[str] = "posterior"

    @property
    def log_evidence(self) -> float | None:
        """The log probability of the data under the prior; None if the prior is improper."""

    @property
    def log_mass_error(self) -> float:
        """A bound on the error of `log_evidence`, in nats. A closed form has none."""
        return 0.0

    def logpdf(self, values: Values) -> Floats:
        """The normalised joint log density, at arrays shaped `(..., *shape)`."""

    def mode(self) -> dict[str, Floats]:
        """The MAP: where `logpdf` is largest. NoAnswerError if there is no one such point."""


class Univariate(Law):
    """The law of one number, called `variable`, from its SciPy `distribution`."""

    variable: ClassVar[str]
    distribution: Marginal

    @property
    def shapes(self) -> Shapes:
        return {self.variable: ()}

    def marginal(self, name: str | None = None) -> Marginal:
        require_name(self.variable if name is None else name, self.names)
        return self.distribution

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator = np.random.default_rng(seed)
        return {self.variable: self.distribution.rvs(size=as_shape(size), random_state=generator)}


@dataclass(frozen=True, eq=False)
class OneValue(Univariate):
    """The predictive for a single number."""

    variable = "y"
    distribution: Marginal


@dataclass(frozen=True, eq=False)
class Estimate:
    """A maximum-likelihood estimate.

    Attributes:
        values: the estimate of each scalar, by name.
        standard_errors: from the Fisher information; NaN where that does not apply.
        note: what is unusual about it, such as lying on a boundary.
        labels: each coefficient's term, such as `{"beta[1]": "age"}`, if it has one.
    """

    values: Mapping[str, float]
    standard_errors: Mapping[str, float]
    note: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)

    def interval(self, name: str, prob: float = 0.95) -> tuple[float, float]:
        """The Wald confidence interval."""
        require_name(name, tuple(self.values))
        reach = special.ndtri((1 + validate.probability(prob, "prob")) / 2)
        margin = float(reach * self.standard_errors[name])
        return self.values[name] - margin, self.values[name] + margin

    def summary(self, prob: float = 0.95) -> "pd.DataFrame":
        """A table with a row for each scalar, titled as in the posterior's.

        Args:
            prob: the level of the Wald intervals.

        Returns:
            A DataFrame of the estimates, their standard errors and the intervals' ends.

        Example:
            >>> from bayestwin.analytic import normal
            >>> normal.mle([4, 6, 4, 6]).summary().round(2)
                   estimate    se  2.5%  97.5%
            mu          5.0  0.50  4.02   5.98
            sigma       1.0  0.35  0.31   1.69
        """
        _, (low, _, high) = interval_levels(prob)
        errors = self.standard_errors.items()
        rows = [[self.values[name], error, *self.interval(name, prob)] for name, error in errors]
        titles = [f"beta[{self.labels[n]}]" if n in self.labels else n for n, _ in errors]
        return frame(rows, titles, ["estimate", "se", low, high])


def interval_levels(prob: float) -> tuple[Floats, list[str]]:
    """The levels of an equal-tailed interval's ends and of the median, and their headings."""
    tail = (1 - validate.probability(prob, "prob")) / 2
    headings = [f"{100 * tail:.10g}%", "median", f"{100 * (1 - tail):.10g}%"]
    return np.array([tail, 0.5, 1 - tail]), headings


def shown_names(law: Law) -> list[str]:
    """The scalars to list, with each alias, such as σ, before the one that it stands for."""
    names = []
    for name in law.names:
        names += [word for word, alias in law.aliases.items() if alias.of == name]
        names.append(name)
    return names


def frame(rows: Any, index: Iterable[Any] | None, columns: list[str]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and only tables need it

    return pd.DataFrame(rows, index=index, columns=columns, dtype=float)


def require_name(name: str, names: tuple[str, ...]) -> None:
    if name not in names:
        raise InputError(f"There is no quantity called {name!r}. There are: {listed(names)}.")


def normal_scores(pit: ArrayLike) -> Floats:
    """Φ⁻¹ of CDF values, kept finite."""
    return np.asarray(np.clip(special.ndtri(pit), -LARGEST_SCORE, LARGEST_SCORE))


def as_shape(size: int | tuple[int, ...]) -> tuple[int, ...]:
    return tuple(validate.whole(length, "size") for length in np.atleast_1d(size))
