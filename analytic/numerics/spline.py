"""A continuous law whose CDF is costly, kept as a spline of its normal score Φ⁻¹(F(x)).

The score of a bell-shaped law is nearly straight, and keeps the digits of both tails. A `Link`
first spreads the support over the line, so that few knots reach the end of a heavy tail.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate, special, stats

from bayestwin.analytic.law import Marginal
from bayestwin.analytic.numerics.marginals import Continuous, invert
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

type Knots = tuple[Floats, Floats]  # rising positions, and the normal scores there

LAST_SCORE = -special.ndtri(1e-15)  # a table ends where a CDF is all rounding
FURTHEST = 230.0  # a position, beyond which the square of a value overflows
MOST_HALVINGS = 40  # positions then differ in their last few digits
MOST_KNOTS = 10_000
NEWTON_STEPS = 5
# A closed form's table has an error in the smaller tail p of RELATIVE_ERROR · p + ABSOLUTE_ERROR.
RELATIVE_ERROR = 1e-7
ABSOLUTE_ERROR = 1e-14


@dataclass(frozen=True)
class Link:
    """From a value to its position: a log or logit link of its bounds, and then asinh."""

    low: float = -np.inf
    high: float = np.inf
    centre: float = 0.0
    spread: float = 1.0

    def standardised(self, x: Floats) -> Floats:
        """The linked value, less `centre`, in units of `spread`."""
        logs = [
            sign * np.log(np.maximum(sign * (x - end), max(abs(end) * 1e-17, 1e-305)))
            for end, sign in ((self.low, 1), (self.high, -1))
            if np.isfinite(end)
        ]
        linked = sum(logs) if logs else x
        return np.asarray(np.clip(linked - self.centre, -1e150, 1e150) / self.spread)

    def position(self, x: Floats) -> Floats:
        return np.asarray(np.arcsinh(self.standardised(x)))

    def value(self, position: Floats) -> Floats:
        y = self.centre + self.spread * np.sinh(position)
        if np.isfinite(self.low) and np.isfinite(self.high):
            part = (self.high - self.low) * special.expit(-np.abs(y))
            return np.asarray(np.where(y < 0, self.low + part, self.high - part))
        if np.isfinite(self.low):
            return np.asarray(self.low + np.exp(y))
        return np.asarray(self.high - np.exp(-y) if np.isfinite(self.high) else y)

    def derivative(self, x: Floats) -> Floats:
        """Of `position`."""
        bounded = np.isfinite(self.low) or np.isfinite(self.high)
        linking = 1 / (x - self.low) + 1 / (self.high - x) if bounded else 1.0
        return np.asarray(linking / (self.spread * np.hypot(1, self.standardised(x))))


@dataclass(frozen=True, eq=False)
class ScoreSpline:
    """A law with SciPy's methods, but for its moments. It calls `tabulate` when first used."""

    link: Link
    tabulate: Callable[[], Knots]

    def support(self) -> tuple[float, float]:
        return self.link.low, self.link.high

    def cdf(self, x: ArrayLike) -> Any:
        return special.ndtr(self._score(x))

    def sf(self, x: ArrayLike) -> Any:
        return special.ndtr(-self._score(x))

    def ppf(self, prob: ArrayLike) -> Any:
        return self._value(special.ndtri(prob))

    def isf(self, prob: ArrayLike) -> Any:
        return self._value(-special.ndtri(prob))

    def pdf(self, x: ArrayLike) -> Any:
        x = np.asarray(x, float)
        with np.errstate(all="ignore"):  # beyond the table the spline is NaN, and the density 0
            rate = self._spline(self.link.position(x), 1) * self.link.derivative(x)
            return np.fmax(stats.norm.pdf(self._score(x)) * rate, 0.0)[()]

    def logpdf(self, x: ArrayLike) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def distribution(self, mean: float, variance: float) -> Marginal:
        """The law as a frozen SciPy distribution, with moments that are known separately."""
        table = self

        class Tabulated(Continuous):
            moments = mean, variance
            recipe = ScoreSpline.distribution, table, mean, variance

            _pdf, _cdf, _sf, _ppf, _isf = table.pdf, table.cdf, table.sf, table.ppf, table.isf

        return Tabulated(a=self.link.low, b=self.link.high, name="tabulated")()

    def __getstate__(self) -> dict[str, Any]:
        """`tabulate` may be a closure or hold large arrays, and is done with once it has run."""
        return vars(self) | {"_spline": self._spline, "tabulate": None}

    @cached_property
    def _spline(self) -> Any:
        with np.errstate(all="ignore"):
            knots, scores = _extended(*(table := self.tabulate()))
            rates = _rising_rates(knots, scores)
            # The bend at each end must not ripple inwards.
            rates[(knots > table[0][0]) & (knots < table[0][-1])] = _rising_rates(*table)[1:-1]
        return interpolate.CubicHermiteSpline(
            knots, np.maximum.accumulate(scores), rates, extrapolate=False
        )

    def _score(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, float)
        score = self._spline(np.clip(self.link.position(x), *self._spline.x[[0, -1]]))
        return np.where(x <= self.link.low, -np.inf, np.where(x >= self.link.high, np.inf, score))

    def _value(self, score: Floats) -> Any:
        knots = self._spline.x
        after = 1 + np.searchsorted(self._spline(knots[1:-1]), score)
        with np.errstate(all="ignore"):
            position = _met(self._spline, np.nan_to_num(score), knots[after - 1], knots[after])
            return self.link.value(np.where(np.isfinite(score), position, score))[()]


def of_tail(
    tail: Callable[[Floats, Floats], Floats],
    centre: float,
    spread: float,
    *,
    logarithmic: bool = False,
) -> ScoreSpline:
    """A closed form's law, to `RELATIVE_ERROR` in both tails.

    Args:
        tail: given offsets from `centre` and sides (−1 or 1), the chance of lying further that way.
            Working in offsets keeps every digit of a law such as 1e9 ± 1.
        centre: near the median.
        spread: near the width of the bulk.
        logarithmic: the three above describe the logarithm of the variable.
    """

    def score(position: Floats) -> Floats:
        side = np.where(position < 0, -1.0, 1.0)
        prob = np.clip(tail(spread * np.sinh(position), side), 0, 1)
        return np.asarray(-side * special.ndtri(prob))

    def allowed(scores: Floats) -> Floats:
        error = RELATIVE_ERROR * special.ndtr(-np.abs(scores)) + ABSOLUTE_ERROR
        return np.asarray(error / stats.norm.pdf(scores))

    def tabulate() -> Knots:
        knots, scores, accurate = refined(score, allowed, MOST_KNOTS)
        if np.abs(knots).max() == FURTHEST:
            raise NoAnswerError("A marginal's tail is too heavy for floating point to follow.")
        if not accurate:
            raise NoAnswerError("A marginal has finer detail than floating point can follow.")
        return knots, scores

    return ScoreSpline(Link(0.0 if logarithmic else -np.inf, np.inf, centre, spread), tabulate)


def normal_mixture(weights: Floats, centre: float, offsets: Floats, sds: Floats) -> ScoreSpline:
    """The mixture of N(centre + offset, sd²). `centre` is the mean of the heaviest."""

    def tail(offset: Floats, side: Floats) -> Floats:
        scores = side[:, None] * (offsets - offset[:, None]) / sds
        return np.asarray(special.ndtr(scores) @ weights)

    return of_tail(tail, centre, sds[np.argmax(weights)])


def scores_of(below: Floats, above: Floats) -> Floats:
    """From the chances of lying below and above, using whichever has more digits."""
    return np.asarray(np.copysign(special.ndtri(np.minimum(below, above)), below - above))


def refined(
    score: Callable[[Floats], Floats], allowed: Callable[[Floats], Floats], most: int
) -> tuple[Floats, Floats, bool]:
    """Halve each interval until a spline is within `allowed(score)` of the score at its middle.

    Returns the positions, their scores, and whether that was reached with about `most` knots.
    """
    reach = np.append(np.arange(0.4, 4, 0.4), np.geomspace(4, FURTHEST, 16))
    knots = np.concatenate([-reach[::-1], [0], reach])
    scores, waiting = score(knots), np.ones(len(knots) - 1, bool)
    for _ in range(MOST_HALVINGS):
        inside = np.abs(scores) < LAST_SCORE
        # Where a table stops short of its last tail, the end is still to be found.
        short = np.minimum(np.abs(scores[:-1]), np.abs(scores[1:])) < LAST_SCORE - 1
        short |= scores[:-1] * scores[1:] < 0
        split = np.flatnonzero(waiting & (inside[:-1] & inside[1:] | short))
        if not len(split) or len(knots) > most:
            break
        middles = (knots[split] + knots[split + 1]) / 2
        truth, wrong = score(middles), np.ones(len(split), bool)
        if inside.sum() > 3:
            rates = np.full(len(knots), np.nan)
            rates[inside] = _rising_rates(knots[inside], scores[inside])
            # The cubic at the middle of its interval.
            guess = ((scores[:-1] + scores[1:]) / 2 - np.diff(knots) * np.diff(rates) / 8)[split]
            wrong = ~(np.abs(guess - truth) <= allowed(truth))
        waiting[:] = False
        waiting[split] = wrong
        waiting = np.insert(waiting, split + 1, wrong)
        knots, scores = np.insert(knots, split + 1, middles), np.insert(scores, split + 1, truth)
    inside = np.abs(scores) < LAST_SCORE
    return knots[inside], scores[inside], not np.any(waiting & inside[:-1] & inside[1:])


def _met(spline: Any, score: Floats, low: Floats, high: Floats) -> Floats:
    """As `invert`. On a piece that is nearly straight, Newton's method is quicker."""
    position = (low + high) / 2
    for _ in range(NEWTON_STEPS):
        step = (spline(position) - score) / spline(position, 1)
        position = np.clip(position - step, low, high)
    if np.all(np.abs(step) < 1e-9 * (high - low)):
        return position
    return invert(spline, score, low, high)


def _extended(knots: Floats, scores: Floats) -> Knots:
    """Go on with power-law tails, which err towards finding a far draw unsurprising."""
    falls = np.geomspace(1, 60, 12)  # in the log of the tail's chance
    for _ in range(2):  # one end, and then the mirror image's
        logs = special.log_ndtr(-scores)
        inner = np.flatnonzero(logs > logs[-1] + 2).max(initial=0)
        rate = (logs[inner] - logs[-1]) / (knots[-1] - knots[inner])
        knots = -np.append(knots, knots[-1] + falls / rate)[::-1]
        scores = -np.append(scores, -special.ndtri_exp(logs[-1] - falls))[::-1]
    return knots, scores


def _rising_rates(knots: Floats, scores: Floats) -> Floats:
    """A cubic spline's derivatives, held to where it cannot turn back (Hyman's filter)."""
    scores = np.maximum.accumulate(scores)
    secants = np.pad(np.diff(scores) / np.diff(knots), 1, mode="edge")
    # CubicSpline gives the same, and is slow to set up.
    spline = interpolate.splrep(knots, scores, k=min(3, len(knots) - 1), s=0)
    rates = interpolate.splev(knots, spline, der=1)
    return np.asarray(np.clip(rates, 0, 3 * np.minimum(secants[:-1], secants[1:])))
