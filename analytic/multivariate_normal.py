"""Rows ~ N(μ, Σ) in d dimensions: n of them, with mean ȳ and scatter S = ∑ (y − ȳ)(y − ȳ)ᵀ.

    μ | Σ ~ N(m, Σ / κ), Σ ~ IW(ν, Ψ)  ⇒  the same law, with κ + n, ν + n and
        m ← (κ m + n ȳ) / (κ + n)
        Ψ ← Ψ + S + κ n / (κ + n) · (ȳ − m)(ȳ − m)ᵀ

A prior that is flat in μ and in one triangle of Σ gives ȳ, n, n − d − 2 and S. Ψ is kept as its
Cholesky factor, and updated by QR.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special, stats

from bayestwin import priors, validate
from bayestwin.analytic.law import (
    LARGEST_SCORE,
    Estimate,
    Law,
    Marginal,
    Posterior,
    as_shape,
    normal_scores,
)
from bayestwin.analytic.numerics.wishart import InverseWishart
from bayestwin.arrays import Floats, Seed, Shapes, Values, pick, scalar_names, split_name
from bayestwin.errors import NoAnswerError
from bayestwin.layout import Coords, Dims


@dataclass(frozen=True, eq=False)
class MultivariateNormalPosterior(Posterior):
    """μ | Σ ~ N(mean, Σ / strength) and Σ ~ wishart, with the log evidence of the rows so far."""

    strict_labels: ClassVar[bool] = False
    mean: Floats
    strength: float
    wishart: InverseWishart
    evidence: float | None
    columns: tuple[str, ...] | None
    _marginals: dict[str, Marginal] = field(default_factory=dict, init=False, repr=False)

    @property
    def shapes(self) -> Shapes:
        return {"mu": self.mean.shape, "cov": self.mean.shape * 2}

    @property
    def names(self) -> tuple[str, ...]:
        return _names(len(self.mean))

    @property
    def dims(self) -> Dims:
        return {"mu": ("column",), "cov": ("column", "column")}

    @property
    def coords(self) -> Coords:
        return {"column": self.columns} if self.columns else {}

    @property
    def log_evidence(self) -> float | None:
        return self.evidence

    def marginal(self, name: str) -> Marginal:
        name = self.resolve(name)
        variable, index = split_name(name)
        if variable == "mu":
            return self._student(1 / self.strength).component(*index)
        if name not in self._marginals:
            self._marginals[name] = self.wishart.marginal(*index)
        return self._marginals[name]

    def logpdf(self, values: Values) -> Floats:
        """A density in μ and the upper triangle of Σ."""
        bartlett, valid = self.wishart.bartlett(pick(values, "cov"))
        shrink = np.diagonal(bartlett, axis1=-2, axis2=-1) / np.diag(self.wishart.root)
        power = (self.wishart.df + len(self.mean) + 2) * np.log(shrink).sum(axis=-1)
        squares = np.square(bartlett).sum(axis=(-2, -1))
        squares += np.square(self._mu_scores(values, bartlett)).sum(axis=-1)
        return np.where(valid, power - squares / 2 - self._log_normaliser, -np.inf)

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator = np.random.default_rng(seed)
        roots = self.wishart.sample_roots(as_shape(size), generator)
        steps = (roots @ generator.standard_normal((*roots.shape[:-1], 1)))[..., 0]
        return {"mu": self.mean + steps / np.sqrt(self.strength), "cov": roots @ roots.mT}

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        """Σ entry by entry, then μ given Σ. A Σ that is no covariance gets the largest scores."""
        bartlett, valid = self.wishart.bartlett(pick(values, "cov"))
        scores = {"mu": self._mu_scores(values, bartlett), "cov": self.wishart.scores(bartlett)}
        return {
            name: np.where(valid, pick(scores, name), np.inf).clip(-LARGEST_SCORE, LARGEST_SCORE)
            for name in self.names
        }

    def mode(self) -> dict[str, Floats]:
        divisor = self.wishart.df + len(self.mean) + 2
        return {"mu": self.mean.copy(), "cov": self.wishart.scale / divisor}

    def predictive(self) -> "StudentRow":
        """One new row.

        Returns:
            The joint law of `y`, a multivariate Student t.

        Example:
            >>> prior = priors.NormalInverseWishart(0, strength=1, df=4, scale=1)
            >>> exact = posterior([[1, 2], [2, 1], [5, 9]], prior=prior)
            >>> float(exact.predictive().marginal("y[1]").mean().round(6))
            3.0
        """
        return self._student(1 + 1 / self.strength)

    def update(self, Y: ArrayLike) -> "MultivariateNormalPosterior":
        """Take in more rows.

        Args:
            Y: the new rows. Named columns are matched by name.

        Returns:
            The posterior given the old rows and the new.

        Example:
            >>> prior = priors.NormalInverseWishart(0, strength=1, df=4, scale=1)
            >>> exact = posterior([[1, 2], [2, 1], [5, 9]], prior=prior)
            >>> exact.update([[7, 8]]).mean.round(6)
            array([3., 4.])
        """
        rows = validate.new_rows(Y, len(self.mean), self.columns)
        if not len(rows):
            return self
        centre, scatter = _summarise(rows)
        strength = self.strength + len(rows)
        gap = np.sqrt(self.strength * len(rows) / strength) * (centre - self.mean)
        mean = self.strength / strength * self.mean + len(rows) / strength * centre
        added = np.vstack([gap, scatter.T])
        root = _root(np.vstack([added, self.wishart.root.T]))
        wishart = InverseWishart(self.wishart.df + len(rows), root)
        evidence = self.evidence
        if evidence is not None:
            evidence += self.wishart.log_gain(wishart, len(rows), added)
            evidence += float(len(mean) * np.log(self.strength / strength) / 2)
            evidence -= float(rows.size * np.log(2 * np.pi) / 2)
        return MultivariateNormalPosterior(mean, strength, wishart, evidence, self.columns)

    @property
    def _log_normaliser(self) -> float:
        of_mu = len(self.mean) * np.log(2 * np.pi / self.strength) / 2
        return float(self.wishart.log_normaliser + of_mu)

    def _mu_scores(self, values: Values, bartlett: Floats) -> Floats:
        whitened = _whiten(self.wishart.root, pick(values, "mu") - self.mean)
        return np.asarray(np.sqrt(self.strength) * (bartlett @ whitened[..., None])[..., 0])

    def _student(self, multiple: float) -> "StudentRow":
        """The law of N(mean, multiple·Σ), averaged over Σ."""
        df = self.wishart.df - len(self.mean) + 1
        return StudentRow(df, self.mean, self.wishart.root * np.sqrt(multiple / df), self.columns)


@dataclass(frozen=True, eq=False)
class StudentRow(Law):
    """The multivariate t, whose scale matrix is root·rootᵀ."""

    strict_labels: ClassVar[bool] = False
    df: float
    centre: Floats
    root: Floats
    columns: tuple[str, ...] | None

    @property
    def shapes(self) -> Shapes:
        return {"y": self.centre.shape}

    @property
    def dims(self) -> Dims:
        return {"y": ("column",)}

    @property
    def coords(self) -> Coords:
        return {"column": self.columns} if self.columns else {}

    def component(self, index: int) -> Marginal:
        return stats.t(self.df, self.centre[index], linalg.norm(self.root[index]))

    def marginal(self, name: str) -> Marginal:
        return self.component(*split_name(self.resolve(name))[1])

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator, shape = np.random.default_rng(seed), as_shape(size)
        steps = generator.standard_normal((*shape, len(self.centre))) @ self.root.T
        stretch = np.sqrt(self.df / generator.chisquare(self.df, (*shape, 1)))
        return {"y": self.centre + stretch * steps}

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        """Given the i entries before it, a whitened entry is t(df + i), wider if they are large."""
        whitened = _whiten(self.root, pick(values, "y") - self.centre)
        scores, squares = {}, np.full(whitened.shape[:-1], self.df, dtype=float)
        for index, name in enumerate(self.names):
            entry, df = whitened[..., index], self.df + index
            scores[name] = normal_scores(special.stdtr(df, entry * np.sqrt(df / squares)))
            squares += entry**2
        return scores


def posterior(
    Y: ArrayLike, *, prior: priors.NormalInverseWishart | priors.Flat
) -> MultivariateNormalPosterior:
    """The exact posterior of several measurements' means and covariance matrix.

    Args:
        Y: rows by columns. Named columns label the result.
        prior: `NormalInverseWishart` or `Flat`.

    Returns:
        A posterior of `mu` and `cov`.

    Example:
        >>> prior = priors.NormalInverseWishart(0, strength=1, df=4, scale=1)
        >>> exact = posterior([[1, 2], [2, 1], [5, 9]], prior=prior)
        >>> exact.names
        ('mu[0]', 'mu[1]', 'cov[0,0]', 'cov[0,1]', 'cov[1,1]')
    """
    priors.require_kind(prior, (priors.NormalInverseWishart, priors.Flat), "multivariate normal")
    rows, columns = validate.observations(Y), validate.column_names(Y)
    count, size = rows.shape
    if isinstance(prior, priors.Flat):
        centre, root = _full_rank_summary(rows, 2 * size + 2, "The posterior is improper")
        wishart = InverseWishart(count - size - 2, root)
        return MultivariateNormalPosterior(centre, count, wishart, None, columns)
    mean, scale = prior.sized(size)
    wishart = InverseWishart(prior.df, np.asarray(np.linalg.cholesky(scale)))
    return MultivariateNormalPosterior(mean, prior.strength, wishart, 0.0, columns).update(rows)


def mle(Y: ArrayLike) -> Estimate:
    """μ̂ = ȳ and Σ̂ = S / n, with variances Σ̂ᵢᵢ / n and (Σ̂ᵢⱼ² + Σ̂ᵢᵢ Σ̂ⱼⱼ) / n.

    Args:
        Y: rows by columns.

    Returns:
        An estimate of `mu` and of the upper triangle of `cov`.

    Example:
        >>> round(mle([[1, 2], [2, 1], [6, 9]]).values["cov[0,1]"], 3)
        7.333
    """
    rows = validate.observations(Y)
    count, size = rows.shape
    centre, root = _full_rank_summary(rows, size + 1, "There is no MLE")
    cov = root @ root.T / count
    sds = np.sqrt(np.diag(cov))
    values = {"mu": centre, "cov": cov}
    spreads = {"mu": sds, "cov": np.hypot(cov, np.outer(sds, sds))}
    return Estimate(
        {name: float(pick(values, name)) for name in _names(size)},
        {name: float(pick(spreads, name) / np.sqrt(count)) for name in _names(size)},
    )


def _names(size: int) -> tuple[str, ...]:
    triangle = (f"cov[{row},{column}]" for row in range(size) for column in range(row, size))
    return (*scalar_names("mu", (size,)), *triangle)


def _summarise(rows: Floats) -> tuple[Floats, Floats]:
    """ȳ, and the Cholesky factor of S. Differences from one row are exact on data like 1e9 ± 1."""
    shifted = rows - rows[0]
    centre = shifted.mean(axis=0)
    shifted -= centre
    return rows[0] + centre, _root(shifted)


def _full_rank_summary(rows: Floats, least: int, verdict: str) -> tuple[Floats, Floats]:
    count, size = rows.shape
    if count < least:
        raise NoAnswerError(f"{verdict}: {size} columns need at least {least} rows, not {count}.")
    centre, root = _summarise(rows)
    rounding = size * np.sqrt(count) * np.finfo(float).eps * np.abs(rows).max(axis=0)
    if np.any(dependent := np.diag(root) <= rounding):
        raise NoAnswerError(
            f"{verdict}: column {np.argmax(dependent)} of Y is constant, or a combination of the "
            "columns before it."
        )
    return centre, root


def _root(rows: Floats) -> Floats:
    """The lower Cholesky factor of rowsᵀ·rows."""
    upper = np.linalg.qr(rows, mode="r")
    return np.asarray(upper.T * np.where(np.diag(upper) < 0, -1.0, 1.0))


def _whiten(root: Floats, offsets: Floats) -> Floats:
    solved = linalg.solve_triangular(root, offsets.reshape(-1, len(root)).T, lower=True)
    return np.asarray(solved.T.reshape(offsets.shape))
