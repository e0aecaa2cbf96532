"""A die: y ~ Categorical(θ) on the codes 0 to K − 1, with nₖ of code k.

    θ ~ Dirichlet(a)  ⇒  θ | y ~ Dirichlet(a + n), and θₖ ~ Beta(aₖ + nₖ, the sum of the others)
                         p(y) = B(a + n) / B(a), where B(a) = ∏ Γ(aₖ) / Γ(∑ aₖ)

The evidence is that of the sequence, with no multinomial coefficient.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bayestwin import priors, validate
from bayestwin.analytic.law import (
    Estimate,
    Law,
    Marginal,
    Posterior,
    as_shape,
    normal_scores,
)
from bayestwin.analytic.numerics import marginals
from bayestwin.analytic.numerics.rising import beta_binomial, log_sequence_prob
from bayestwin.arrays import Floats, Seed, Shapes, Values, scalar_names, split_name
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.layout import Coords, Dims, label_text
from bayestwin.limits import MAX_TRIALS

SIMPLEX_SLACK = 1e-5  # draws are often stored to six digits, so they add up to 1 no better


@dataclass(frozen=True, eq=False)
class CategoricalPosterior(Posterior):
    prior: priors.Dirichlet
    counts: Floats
    levels: tuple[str, ...] = ()

    @cached_property
    def concentration(self) -> Floats:
        return self.prior.sized(len(self.counts)) + self.counts

    @property
    def shapes(self) -> Shapes:
        return {"theta": self.counts.shape}

    @property
    def dims(self) -> Dims:
        return {"theta": ("category",)}

    @property
    def coords(self) -> Coords:
        return {"category": self.levels} if self.levels else {}

    @property
    def log_evidence(self) -> float:
        return log_sequence_prob(self.prior.sized(len(self.counts)), self.counts)

    def marginal(self, name: str) -> Marginal:
        return stats.beta(*_one_and_the_rest(self.concentration, self.resolve(name)))

    def logpdf(self, values: Values) -> Floats:
        """A density in the first K − 1 coordinates."""
        theta = np.asarray(values["theta"], dtype=float)
        inside = (theta >= 0).all(axis=-1) & (np.abs(theta.sum(axis=-1) - 1) <= SIMPLEX_SLACK)
        kernel = special.xlogy(self.concentration - 1, theta).sum(axis=-1)
        return np.where(inside, kernel - _log_beta(self.concentration), -np.inf)

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        return {"theta": np.random.default_rng(seed).dirichlet(self.concentration, as_shape(size))}

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        """Stick breaking: each θₖ takes an independent Beta share of what the earlier ones left."""
        theta = np.maximum(np.asarray(values["theta"], dtype=float), np.finfo(float).tiny)
        this, later = theta[..., :-1], _sums_after(theta)
        a, b = self.concentration[:-1], _sums_after(self.concentration)
        # The smaller of the two shares is the one that keeps its digits.
        small = this < later
        share = np.minimum(this, later) / (this + later)
        pit = special.betainc(np.where(small, a, b), np.where(small, b, a), share)
        scores = np.where(small, 1.0, -1.0) * normal_scores(pit)
        return dict(zip(self.names[:-1], np.moveaxis(scores, -1, 0), strict=True))

    def mode(self) -> dict[str, Floats]:
        excess = self.concentration - 1
        if not excess.any():
            raise NoAnswerError("The posterior is uniform, so it has no mode.")
        if np.all(excess >= 0):
            return {"theta": excess / excess.sum()}
        if len(excess) == 2 and excess.max() >= 0:
            return {"theta": (excess >= 0).astype(float)}
        raise NoAnswerError(
            "The posterior rises without bound wherever a category whose concentration is below 1 "
            "has chance 0: no one mode."
        )

    def predictive(self, trials: int = 1) -> "Tallies":
        """The count of each category to come.

        Args:
            trials: how many observations, up to 10,000.

        Returns:
            The joint law of `y`.

        Example:
            >>> exact = posterior([0, 0, 1], prior=priors.Dirichlet(1), categories=["pear", "fig"])
            >>> float(exact.predictive(10).marginal("y[fig]").mean().round(6))
            4.0
        """
        checked = validate.whole(trials, "trials", least=1, most=MAX_TRIALS)
        return Tallies(self.concentration, checked, self.levels)

    def update(self, y: ArrayLike) -> "CategoricalPosterior":
        """Take in more observations.

        Args:
            y: their codes.

        Returns:
            The posterior given the old and the new.

        Example:
            >>> exact = posterior([0, 0, 1], prior=priors.Dirichlet(1), categories=["pear", "fig"])
            >>> exact.update([1, 1]).concentration
            array([3., 4.])
        """
        return replace(self, counts=self.counts + _count(y, len(self.counts)))


@dataclass(frozen=True, eq=False)
class Tallies(Law):
    """The Dirichlet-multinomial, whose marginals are beta-binomial."""

    concentration: Floats
    trials: int
    levels: tuple[str, ...] = ()

    @property
    def shapes(self) -> Shapes:
        return {"y": self.concentration.shape}

    @property
    def dims(self) -> Dims:
        return {"y": ("category",)}

    @property
    def coords(self) -> Coords:
        return {"category": self.levels} if self.levels else {}

    def marginal(self, name: str) -> Marginal:
        a, b = _one_and_the_rest(self.concentration, self.resolve(name))
        return marginals.counts(beta_binomial(self.trials, a, b))

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator = np.random.default_rng(seed)
        theta = generator.dirichlet(self.concentration, as_shape(size))
        return {"y": generator.multinomial(self.trials, theta).astype(float)}


def posterior(
    y: ArrayLike, *, prior: priors.Dirichlet, categories: int | Sequence[str]
) -> CategoricalPosterior:
    """The exact posterior of each category's chance.

    Args:
        y: each observation's category, as a code from 0.
        prior: a `Dirichlet`.
        categories: their labels, or how many there are, unseen ones included.

    Returns:
        A posterior of `theta`.

    Example:
        >>> exact = posterior([0, 0, 1], prior=priors.Dirichlet(1), categories=["pear", "fig"])
        >>> float(exact.marginal("theta[pear]").mean())
        0.6
    """
    priors.require_kind(prior, (priors.Dirichlet,), "categorical")
    counts = _count(y, categories)
    prior.sized(len(counts))  # a prior of the wrong length is refused now, not at first use
    return CategoricalPosterior(prior, counts, _levels(categories))


def mle(y: ArrayLike, *, categories: int | Sequence[str]) -> Estimate:
    """θ̂ₖ = nₖ / n, with standard error √(θ̂ₖ (1 − θ̂ₖ) / n).

    Args:
        y, categories: as for `posterior`.

    Returns:
        An estimate of `theta`.

    Example:
        >>> mle([0, 0, 0, 1], categories=2).values
        {'theta[0]': 0.75, 'theta[1]': 0.25}
    """
    counts = _count(y, categories)
    if not counts.any():
        raise NoAnswerError("With no data, every θ is as likely as any other: there is no MLE.")
    theta = counts / counts.sum()
    errors = np.sqrt(theta * (1 - theta) / counts.sum())
    names = scalar_names("theta", theta.shape)
    return Estimate(
        dict(zip(names, theta.tolist(), strict=True)),
        dict(zip(names, np.where(errors > 0, errors, np.nan).tolist(), strict=True)),
        "" if counts.all() else "An unseen category is on the boundary, with no standard error.",
    )


def _levels(categories: Any) -> tuple[str, ...]:
    levels = tuple(map(label_text, categories)) if np.ndim(categories) == 1 else ()
    if len(set(levels)) < len(levels):
        raise InputError("The labels in categories must all differ.")
    return levels


def _count(y: ArrayLike, categories: Any) -> Floats:
    codes, size = validate.codes(y, len(_levels(categories)) or categories)
    return np.bincount(codes.astype(int), minlength=size).astype(float)


def _one_and_the_rest(concentration: Floats, name: str) -> tuple[float, float]:
    _, (index,) = split_name(name)
    return float(concentration[index]), float(np.delete(concentration, index).sum())


def _sums_after(array: Floats) -> Floats:
    """For each entry but the last, the sum of those after it."""
    return array[..., :0:-1].cumsum(axis=-1)[..., ::-1]


def _log_beta(concentration: Floats) -> float:
    return float(special.betaln(concentration[:-1], _sums_after(concentration)).sum())
