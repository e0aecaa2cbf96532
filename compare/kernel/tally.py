"""The two-sample test: draws that went through the kernel, each paired with a fresh exact draw.

If the kernel keeps the target, the two of a pair are independent and alike, so for any function g
the difference d = g(moved) − g(fresh) is as likely to have either sign. Given their sizes, Σd is
then a sum of independent random signs, and Hoeffding's inequality gives, for any number of pairs,

    P(|Σd| > t √Σd²) ≤ 2 exp(−t² / 2).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.kernel import features
from bayestwin.compare.kernel.features import ASPECTS, ScoreMap
from bayestwin.report import Resolution
from bayestwin.verdict import POWER

# How alpha is spent. The shares sum to 1, so by the union bound the whole report keeps to alpha.
SHARES = {
    "location": 0.3,
    "spread": 0.3,
    "shape": 0.1,
    "tails": 0.05,
    "density": 0.05,
    "dependence": 0.2,
}


def critical(alpha: float, aspect: str, tests: int) -> float:
    """The t that any of an aspect's `tests` exceeds with chance at most its share of `alpha`."""
    return math.sqrt(2 * math.log(2 * tests / (alpha * SHARES[aspect])))


class Differences:
    """Running sums of d and of d², for an array of functions."""

    def __init__(self) -> None:
        self.total = self.squares = np.zeros(())

    def add(self, moved: Floats, fresh: Floats) -> None:
        """The points lie along the last axis."""
        gaps = moved - fresh
        self.total = self.total + gaps.sum(axis=-1)
        self.squares = self.squares + np.einsum("...i,...i", gaps, gaps)

    def add_products(self, moved: Floats, fresh: Floats) -> None:
        """For the product of every two rows, without forming any."""
        own, cross, other = moved**2, moved * fresh, fresh**2
        self.total = self.total + moved @ moved.T - fresh @ fresh.T
        self.squares = self.squares + own @ own.T - 2 * cross @ cross.T + other @ other.T

    @property
    def t(self) -> Floats:
        return np.asarray(np.abs(self.total) / np.sqrt(np.maximum(self.squares, 1e-9)))


class Tally:
    """What the pairs so far add up to. Its memory does not grow with their number.

    Attributes:
        each: for `features.of_each`, shaped `(aspect, coordinate)`.
        density: for the same functions of the log density.
        products: for every two of `features.factors`.
        impossible: the count of points that came out of the kernel not finite.
    """

    def __init__(self, exact: Floats, logp: Callable[[Floats], Floats], chosen: Sequence[int]):
        self._logp, self._chosen = logp, list(chosen)
        self.score = ScoreMap.fitted(exact[:, self._chosen])
        self.slopes = self.score.slopes(exact[:, self._chosen])
        self._score_logp = ScoreMap.fitted(self._finite_logp(exact))
        self._whiten = features.whitening(self.score(exact[:, self._chosen]))
        self.each, self.density, self.products = Differences(), Differences(), Differences()
        self.count = self.impossible = 0
        self._moves = self._sums = self._crossed = np.zeros(())

    def add(self, start: Floats, moved: Floats, fresh: Floats) -> None:
        lost = ~np.isfinite(moved).all(axis=1)
        moved = np.where(lost[:, None], start, moved)
        self.count, self.impossible = self.count + len(start), self.impossible + int(lost.sum())
        both = np.array([self.score(points[:, self._chosen]) for points in (moved, fresh)])
        self.each.add(*map(features.of_each, both))
        logp_scores = (self._score_logp(self._finite_logp(points)) for points in (moved, fresh))
        self.density.add(*map(features.of_each, logp_scores))
        if len(self._chosen) > 1:
            self.products.add_products(*map(features.factors, self._whiten @ both))
        self._moves = self._moves + len(start) * _moves(self.score(start[:, self._chosen]), both[0])
        self._sums = self._sums + both.sum(axis=2)
        self._crossed = self._crossed + both @ both.mT

    def moves(self, start: Floats, moved: Floats) -> Floats:
        """How far these points have moved, as `movement` has it."""
        return _moves(*(self.score(np.nan_to_num(x[:, self._chosen])) for x in (start, moved)))

    @property
    def movement(self) -> Floats:
        """One less the correlation of before with after, for scores and squares: `(2, coordinate)`.

        A kernel whose own stationary law is off takes exact draws this share of the way there.
        """
        return np.asarray(self._moves / self.count)

    @property
    def covariances(self) -> Floats:
        """Of the scores, moved and then fresh."""
        means = self._sums[:, :, None] / self.count
        return np.asarray(self._crossed / self.count - means * means.mT)

    def rejected(self, alpha: float, allowance: float) -> dict[str, Booleans]:
        """Which tests fail, by aspect. Each t is first lowered by `allowance`."""
        kinds = np.array(ASPECTS)
        groups = {aspect: self.each.t[kinds == aspect] for aspect in dict.fromkeys(ASPECTS)}
        groups["density"] = self.density.t
        limits = {aspect: critical(alpha, aspect, t.size) for aspect, t in groups.items()}
        if (size := 2 * len(self._chosen)) > 2:
            groups["dependence"] = np.triu(self.products.t)
            limits["dependence"] = critical(alpha, "dependence", size * (size + 1) // 2)
        return {aspect: t - allowance > limits[aspect] for aspect, t in groups.items()}

    def _finite_logp(self, points: Floats) -> Floats:
        return np.nan_to_num(self._logp(points), nan=-1e300, neginf=-1e300, posinf=1e300)[:, None]


def _moves(before: Floats, after: Floats) -> Floats:
    # For a normal, the variances are 1 and 2.
    return np.minimum([((after**p - before**p) ** 2).mean(axis=1) / (2 * p) for p in (1, 2)], 1.0)


@dataclass(frozen=True, eq=False)
class Power:
    """How small an error of a kernel's stationary law a number of draws would show.

    Attributes:
        gains: shaped `(2, coordinate)`: the share of an error of location, and of spread, that
            reaches the scores. It is the kernel's movement times the score's slope.
        error: of the target's own truth, in sds.
    """

    gains: Floats
    alpha: float
    error: float

    def allowance(self, draws: int) -> float:
        """How far the truth's error alone could move a t of location or of spread."""
        return self.error * math.sqrt(draws)

    def resolutions(self, draws: int) -> list[Resolution]:
        shifts, spreads = self._least(draws).tolist()
        return list(map(Resolution, shifts, spreads))

    def draws_for(self, required: float) -> int | None:
        """None if no number would do."""
        counts = np.geomspace(100, 1e10, 400)
        enough = (count for count in counts if self._least(int(count)).max() <= required)
        return next((int(float(f"{1.1 * count:.2g}")) for count in enough), None)

    def _least(self, draws: int) -> Floats:
        limit = critical(self.alpha, "location", self.gains.shape[1]) + self.allowance(draws)
        reach = (limit + special.ndtri(POWER)) / math.sqrt(draws)
        with np.errstate(divide="ignore", invalid="ignore"):
            # Differences of scores have a variance of 2, and those of squares 4.
            shift, variance = np.array([[math.sqrt(2)], [2]]) * reach / self.gains
            spread = np.where(variance < 1, 1 - np.sqrt(1 - variance), np.inf)
        return np.array([shift + self.error, spread + self.error])
