"""Two or more coins compared, as in an A/B test: each has its own θ, and all have one prior.

    θⱼ ~ Beta(a, b)  ⇒  θⱼ | flips ~ Beta(a + hⱼ, b + tⱼ), independently
    P(θⱼ is the largest) = ∫ fⱼ(x) ∏ Fᵢ(x) dx, over the other coins i
    P(θⱼ − θᵢ ≤ d) = ∫ fᵢ(x) Fⱼ(x + d) dx

The evidence is as for one coin: rows of successes out of trials have their binomial coefficients.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayestwin import priors, validate
from bayestwin.analytic import coin
from bayestwin.analytic.law import Estimate, Law, Marginal, Posterior, as_shape, normal_scores
from bayestwin.analytic.numerics import betas
from bayestwin.arrays import Floats, Seed, Shapes, Values, pick, scalar_names
from bayestwin.errors import InputError
from bayestwin.layout import Coords, Dims, label_text, listed


@dataclass(frozen=True, eq=False)
class EachCoin(Law):
    """`variable` has one independent entry for each coin."""

    variable: str
    coins: tuple[str, ...]
    parts: tuple[Marginal, ...]

    @property
    def shapes(self) -> Shapes:
        return {self.variable: (len(self.coins),)}

    @property
    def dims(self) -> Dims:
        return {self.variable: ("coin",)}

    @property
    def coords(self) -> Coords:
        return {"coin": self.coins}

    def marginal(self, name: str) -> Marginal:
        return self.parts[self.names.index(self.resolve(name))]

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator, shape = np.random.default_rng(seed), as_shape(size)
        draws = [part.rvs(size=shape, random_state=generator) for part in self.parts]
        return {self.variable: np.stack(draws, axis=-1, dtype=float)}


@dataclass(frozen=True, eq=False)
class CoinsPosterior(EachCoin, Posterior):
    """The posterior of `theta`. `each` holds every coin's own."""

    each: tuple[coin.CoinPosterior, ...]

    @property
    def log_evidence(self) -> float:
        return sum(one.log_evidence for one in self.each)

    @cached_property
    def chance_best(self) -> dict[str, float]:
        """By label, the chance that the coin's θ is the largest of all."""
        probs = betas.probs_largest(*np.transpose([part.args for part in self.parts]))
        return dict(zip(self.coins, probs.tolist(), strict=True))

    def difference(self, first: Any, second: Any) -> Marginal:
        """The law of one coin's θ less another's.

        Args:
            first, second: the coins' labels, which are 0, 1, ... if they were given none.

        Returns:
            A frozen SciPy distribution. Its `sf(0)` is the chance that `first` is the better.

        Example:
            >>> exact = posterior([20, 34], trials=[200, 210], prior=priors.Beta(1, 1))
            >>> exact.difference(1, 0).ppf([0.025, 0.975]).round(3)
            array([-0.004,  0.127])
        """
        one, other = self._place(first), self._place(second)
        if one == other:
            raise InputError("A difference is between two different coins.")
        return betas.difference(self.parts[one].args, self.parts[other].args)

    def logpdf(self, values: Values) -> Floats:
        pairs = zip(self.names, self.parts, strict=True)
        return np.asarray(sum(part.logpdf(pick(values, name)) for name, part in pairs))

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        pairs = zip(self.names, self.parts, strict=True)
        return {name: normal_scores(part.cdf(pick(values, name))) for name, part in pairs}

    def mode(self) -> dict[str, Floats]:
        return {"theta": np.array([one.mode()["theta"] for one in self.each])}

    def predictive(self, trials: int = 1) -> EachCoin:
        """Each coin's count of heads to come.

        Args:
            trials: how many flips of each, up to 10,000.

        Returns:
            The law of `y`, with one entry for each coin.

        Example:
            >>> exact = posterior([2, 5], trials=8, group=["a", "b"], prior=priors.Beta(1, 1))
            >>> float(exact.predictive(10).marginal("y[b]").mean().round(6))
            6.0
        """
        return EachCoin("y", self.coins, tuple(c.predictive(trials).marginal() for c in self.each))

    def update(
        self, flips: ArrayLike, trials: ArrayLike | None = None, *, group: ArrayLike | None = None
    ) -> "CoinsPosterior":
        """Take in more flips of the same coins.

        Args:
            flips, trials, group: as for `posterior`. Not every coin need have new rows.

        Returns:
            The posterior given the old flips and the new.

        Example:
            >>> exact = posterior([2, 5], trials=8, group=["a", "b"], prior=priors.Beta(1, 1))
            >>> exact.update([1, 1], group=["b", "b"]).marginal("theta[b]").args
            (8.0, 4.0)
        """
        labels, rows = _by_coin(flips, trials, group)
        each = list(self.each)
        for place, new in zip(map(self._place, labels), rows, strict=True):
            each[place] = each[place].update(*new)
        return replace(self, parts=tuple(one.marginal() for one in each), each=tuple(each))

    def _place(self, label: Any) -> int:
        if (text := label_text(label)) not in self.coins:
            raise InputError(f"There is no coin called {text!r}. There are: {listed(self.coins)}.")
        return self.coins.index(text)


def posterior(
    flips: ArrayLike,
    *,
    prior: priors.Beta,
    trials: ArrayLike | None = None,
    group: ArrayLike | None = None,
) -> CoinsPosterior:
    """The exact posterior of each coin's chance of heads, for 2 to 100 coins.

    Args:
        flips: 1 for heads and 0 for tails. With `trials`, each row's count of heads.
        prior: a `Beta`, for every coin alike.
        trials: how many flips each count is out of.
        group: each row's coin, by label. Without it, each row is a coin of its own.

    Returns:
        A posterior of `theta`, with `chance_best` and `difference`.

    Example:
        >>> exact = posterior([20, 34], trials=[200, 210], group=[*"AB"], prior=priors.Beta(1, 1))
        >>> round(exact.chance_best["B"], 4)
        0.9673
    """
    priors.require_kind(prior, (priors.Beta,), "coins")
    labels, rows = _by_coin(flips, trials, group)
    validate.several_coins(labels)
    each = tuple(coin.CoinPosterior(prior, 0, 0).update(*own) for own in rows)
    return CoinsPosterior("theta", labels, tuple(one.marginal() for one in each), each)


def mle(
    flips: ArrayLike, *, trials: ArrayLike | None = None, group: ArrayLike | None = None
) -> Estimate:
    """Each coin's share of heads, with its standard error.

    Args:
        flips, trials, group: as for `posterior`.

    Returns:
        An estimate of `theta`.

    Example:
        >>> mle([2, 5], trials=10).values
        {'theta[0]': 0.2, 'theta[1]': 0.5}
    """
    each = [coin.mle(heads, trials=out_of) for heads, out_of in _by_coin(flips, trials, group)[1]]
    pairs = list(zip(scalar_names("theta", (len(each),)), each, strict=True))
    return Estimate(
        {name: one.values["theta"] for name, one in pairs},
        {name: one.standard_errors["theta"] for name, one in pairs},
        max((one.note for one in each), default=""),
    )


def _by_coin(
    flips: ArrayLike, trials: ArrayLike | None, group: ArrayLike | None
) -> tuple[tuple[str, ...], list[tuple[Floats, Floats | None]]]:
    """The labels, and each coin's own flips and trials."""
    heads, totals = validate.successes(flips, trials)
    places, labels = validate.coins(group, flips)
    own = (places == place for place in range(len(labels)))
    return labels, [(heads[rows], None if trials is None else totals[rows]) for rows in own]
