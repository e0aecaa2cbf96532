"""One quantity's draws in ArviZ's figures, each computed when first asked for, and by rank."""

import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import INTERVAL

FIGURES = ("mean", "sd", "low", "high", "mcse_mean", "mcse_sd", "ess_bulk", "ess_tail", "r_hat")


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Has each of `FIGURES`. NaN marks what cannot be estimated, such as R-hat for one chain."""

    draws: Floats

    def __repr__(self) -> str:
        return (
            f"Summary({', '.join(f'{key}={value:.6g}' for key, value in self.to_dict().items())})"
        )

    def to_dict(self) -> dict[str, float]:
        return {figure: getattr(self, figure) for figure in FIGURES}

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.draws, axis=None)

    @cached_property
    def tied(self) -> bool:
        return bool(np.any(self.ordered[1:] == self.ordered[:-1]))

    @cached_property
    def ranks(self) -> Floats:
        """As normal scores, with ties broken at random."""
        return normal_ranks(self.draws, tied=self.tied)

    @cached_property
    def mean(self) -> float:
        return float(self.draws.mean()) if self._finite else np.nan

    @cached_property
    def sd(self) -> float:
        if not self._finite:
            return np.nan
        with np.errstate(over="ignore"):
            return float(self.draws.std(ddof=1)) if self.ordered[0] < self.ordered[-1] else 0.0

    @property
    def low(self) -> float:
        return self._quantile(INTERVAL[0])

    @property
    def high(self) -> float:
        return self._quantile(INTERVAL[1])

    @cached_property
    def mcse_mean(self) -> float:
        return self.sd / float(np.sqrt(self._diagnostic(array_stats.ess, method="mean")))

    @cached_property
    def mcse_sd(self) -> float:
        return self.sd * self._diagnostic(array_stats.mcse, method="sd")

    @cached_property
    def ess_bulk(self) -> float:
        if self._ranks_are_arvizs:
            return float(array_stats.ess(self.ranks, method="mean"))
        return self._diagnostic(array_stats.ess, method="bulk")

    @cached_property
    def ess_tail(self) -> float:
        return self._diagnostic(array_stats.ess, method="tail", prob=(0.05, 0.95))

    @cached_property
    def r_hat(self) -> float:
        if len(self.draws) == 1:
            return np.nan
        if not self._ranks_are_arvizs:
            return self._diagnostic(array_stats.rhat)
        folded = normal_ranks(np.abs(self.draws - self._quantile(0.5)), tied=False)
        return max(float(array_stats.rhat(each, method="split")) for each in (self.ranks, folded))

    @property
    def _finite(self) -> bool:
        return bool(np.isfinite(self.ordered[[0, -1]]).all())

    @property
    def _varies(self) -> bool:
        return 0 < self.sd < np.inf and self.draws.shape[1] >= 8

    @property
    def _ranks_are_arvizs(self) -> bool:
        """It would rank the draws again for each figure, which is most of its time."""
        return self._varies and not self.tied and self.draws.shape[1] % 2 == 0

    def _quantile(self, level: float) -> float:
        if not self._finite:
            return np.nan
        place, part = divmod(level * (self.ordered.size - 1), 1)
        around = self.ordered[int(place) : int(place) + 2]
        return float(around[0] + part * (around[-1] - around[0]))

    def _diagnostic(self, function: Any, **options: Any) -> float:
        if not self._varies:
            return np.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            # ArviZ takes very small numbers for constants.
            return float(function((self.draws - self.mean) / self.sd, **options))


def generator_for(content: bytes) -> np.random.Generator:
    """Repeatable, yet unrelated to whatever seed the user's sampler had."""
    return np.random.default_rng([zlib.crc32(content), len(content)])


def normal_ranks(draws: Floats, *, tied: bool) -> Floats:
    """Normal scores by rank (Vehtari and others, 2021). If `tied`, ties are broken at random."""
    flat = draws.ravel()
    if tied:
        shuffle = generator_for(flat.tobytes()).permutation(flat.size)
        order = shuffle[np.argsort(flat[shuffle])]
    else:
        order = np.argsort(flat)
    scores = np.empty(flat.size)
    scores[order] = _blom(flat.size)
    return scores.reshape(draws.shape)


@lru_cache(maxsize=2)
def _blom(count: int) -> Floats:
    return np.asarray(special.ndtri((np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4)))
