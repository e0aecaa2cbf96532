"""What the verdict needs from whatever the draws are held against."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bayestwin.arrays import Floats, Shapes
from bayestwin.compare.judge.align import Columns
from bayestwin.compare.judge.probes import Probe

INTERVAL = (0.025, 0.975)
IQR_IN_SDS = 1.3489795  # of a normal distribution


@dataclass(frozen=True)
class Profile:
    """One quantity's distribution in a few numbers. A moment that does not exist is not finite."""

    mean: float
    sd: float
    low: float
    median: float
    high: float
    quartile_sd: float  # the sd of a normal with the same interquartile range

    @property
    def heavy_tailed(self) -> bool:
        """Whether the sd is missing, or is too much a matter of the tails to describe the bulk."""
        return self.quartile_sd > 0 and not self.sd < 1.4 * self.quartile_sd

    @property
    def unit(self) -> float:
        """The size of "one posterior sd"."""
        return self.quartile_sd if self.heavy_tailed else self.sd


@dataclass(frozen=True, eq=False)
class Scored:
    """One quantity's draws, made ready for testing.

    Attributes:
        scores: the draws on a scale where the reference is about N(0, 1).
        probes: location first, spread second, then the rest.
        discrete: whether equal draws are to be expected.
        impossible: the count of draws outside the support.
        surprise: each draw's chance of lying at least so far out, where that is known.
    """

    scores: Floats
    probes: tuple[Probe, ...]
    discrete: bool = False
    impossible: int = 0
    surprise: Floats | None = None


@dataclass(frozen=True, eq=False)
class Dependence:
    """The probes of dependence that stand out most, of `count` that were looked at."""

    probes: tuple[Probe, ...] = ()
    count: int = 0


@runtime_checkable
class Reference(Protocol):
    @property
    def kind(self) -> str:
        """ "posterior" or "predictive": which group of the draws to read."""

    @property
    def title(self) -> str:
        """What a table calls it: "exact" or "snapshot"."""

    @property
    def shapes(self) -> Shapes: ...

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def labels(self) -> Mapping[str, str]: ...

    def profile(self, name: str) -> Profile: ...

    def score(self, name: str, draws: Floats) -> Scored: ...

    def dependence(self, draws: Columns, scores: Columns) -> Dependence: ...

    def correlations(self, names: tuple[str, ...]) -> Floats:
        """The correlation matrix of the scores, for saying what is wrong."""
