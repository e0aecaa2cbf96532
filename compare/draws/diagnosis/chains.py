"""Whether the chains agree with each other, and with their own later selves.

Pooled tests dilute one bad chain among many, and cancel chains that err in opposite ways. These
tests use ranks alone, so they need no reference. Each first assumes independent draws, and pays
for an ESS only if that leaves something to explain.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.draws.statistics.mixing import DRAWS_PER_DOF, Mixing

TESTS = 6  # location and spread, of one chain and of all, and the start, of one and of all
# Chains are tuned separately, so one may be this many times slower than the rest and be right.
MOST_SLOWER = 3.0
# Taking out each chain's mean hides this many autocorrelation times of its length.
HIDDEN_TIMES = 6
WARM_UP_LEFT_IN = "as if warm-up had been left in"


@dataclass(frozen=True, eq=False)
class Chains:
    """One quantity's `draws`, and their `ranks` as normal scores. `unit` is one posterior sd."""

    draws: Floats
    ranks: Floats
    unit: float
    mixing: Mixing

    def problem(self, alpha: float) -> str | None:
        """What is amiss, in words. Healthy chains get None but for a chance of about `alpha`."""
        level = alpha / TESTS
        if not self.mixing.particles and (start := self._start(level)):
            return start
        if len(self.draws) == 1:
            return None
        aspects = {"location": self.ranks, "spread": self.ranks**2}
        for aspect, series in aspects.items():
            if (chain := self._odd_one(aspect, series, level)) is not None:
                return f"chain {chain} {self._difference(aspect, chain)}"
        for aspect, series in aspects.items():
            if not self.mixing.particles and self._scattered(aspect, series, level):
                means = series.mean(axis=1)
                high, low = int(means.argmax()), int(means.argmin())
                return f"the chains disagree: chain {high} {self._difference(aspect, high, low)}"
        return None

    def _odd_one(self, aspect: str, series: Floats, level: float) -> int | None:
        """The chain furthest from the rest, if it is further than their own mixing explains."""
        (count, length), means = series.shape, series.mean(axis=1)
        rest = (means.sum() - means) / (count - 1)
        if aspect == "location":
            gaps = np.abs(means - rest)
        else:  # a cube root makes a mean of squares nearly normal (Wilson and Hilferty)
            gaps = 3 * np.abs(np.cbrt(means / rest) - 1) / np.sqrt(2)
        chain = int(gaps.argmax())
        if gaps[chain] * np.sqrt(length) < -special.ndtri(level / count / 2):
            return None
        others = np.delete(series, chain, axis=0)
        mixing = Mixing(count - 1, self.mixing.particles)
        ess = mixing.ess(others)
        own = np.clip(Mixing(1).ess(series[[chain]]) * (count - 1), ess / MOST_SLOWER, ess)
        error = np.sqrt((count - 1) / own + 1 / ess)
        return chain if gaps[chain] > mixing.critical(level / count, ess) * error else None

    def _scattered(self, aspect: str, series: Floats, level: float) -> bool:
        """Whether the chains' means differ by more than the mixing within them explains."""
        (count, length), means = series.shape, series.mean(axis=1)
        between = length * means.var(ddof=1) / (1 if aspect == "location" else 2)
        if special.chdtrc(count - 1, between * (count - 1)) > level:
            return False
        centred = series - means[:, None]
        ess = Mixing(count).ess(centred)
        time = series.size / ess
        ratio = length * means.var(ddof=1) / max(centred.var() * time, np.finfo(float).eps)
        ratio *= max(1 - HIDDEN_TIMES * time / length, 0)
        return bool(special.fdtrc(count - 1, ess / DRAWS_PER_DOF, ratio) < level)

    def _start(self, level: float) -> str | None:
        """Hold the mean of the first 1, 2, 4, ... draws against how the later half mixes."""
        count, length = self.ranks.shape
        windows = 2 ** np.arange(int(np.log2(length / 4)) + 1)
        means = self.ranks[:, : windows[-1]].cumsum(axis=1)[:, windows - 1] / windows

        def stands_out(time: float) -> Floats:
            squares = means**2 / np.minimum(MOST_SLOWER * time / windows, 1)
            together = special.chdtrc(count, squares.sum(axis=0))
            alone = count * special.chdtrc(1, squares.max(axis=0))
            return np.asarray(np.minimum(together, alone) * len(windows) < level)

        if not stands_out(1).any():
            return None
        later = self.ranks[:, length // 2 :]
        # A chain that is off from end to end is no matter of warm-up.
        means = means - later.mean(axis=1, keepdims=True)
        if not (found := np.flatnonzero(stands_out(later.size / self.mixing.ess(later)))).size:
            return None
        sizes = np.abs(means[:, found[0]])
        chain, window = int(sizes.argmax()), windows[found[0]]
        gap = abs(self.draws[chain, :window].mean() - np.median(self.draws)) / self.unit
        others = " (and others too)" if np.sum(sizes > sizes.max() / 2) > 1 else ""
        return f"chain {chain} starts {gap:.1f} sd away{others}, {WARM_UP_LEFT_IN}"

    def _difference(self, aspect: str, chain: int, other: int | None = None) -> str:
        own = self.draws[chain]
        rest = np.delete(self.draws, chain, axis=0) if other is None else self.draws[other]
        whom = "the others" if other is None else f"chain {other}"
        if aspect == "spread" and rest.std() > 0:
            return f"has {own.std() / rest.std():.0%} of the spread of {whom}"
        gap = (own.mean() - rest.mean()) / self.unit
        return f"lies {abs(gap):.2f} sd {'above' if gap > 0 else 'below'} {whom}"
