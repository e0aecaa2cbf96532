"""What the verdict needs from whatever the draws are held against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.rounding import Cells
from bayestwin.compare.draws.statistics.mixing import Probe
from bayestwin.layout import Layout
from bayestwin.progress import Watch


@dataclass(frozen=True, eq=False)
class Novel:
    """Marks the draws of a kind that `ess` effective draws of the reference never showed."""

    where: NDArray[np.bool_]
    ess: float


@dataclass(frozen=True, eq=False)
class Scored:
    """One quantity's draws, made ready for testing.

    Attributes:
        scores: the draws on a scale where the reference is about N(0, 1).
        probes: location first, spread second, then the rest.
        impossible: the count of draws outside the support.
        tail_prob: each draw's chance of lying at least so far out, where that is known.
        novel: draws beyond all that a reference made from draws has seen.
        allowance: in sds, how far rounding and the reference's own error may move the scores.
        precision: how the draws were rounded, in words, if that had to be allowed for.
        too_coarse: whether that rounding hides too much for agreement.
        dithered: rounded draws, each moved at random within its cell.
        pinned: the share of rounded draws that sit on a boundary of the support.
        blur: about the variance that dithering adds to the scores, which weakens correlations.
        ess: the effective sample size, once the scalar's own tests have found it.
    """

    scores: Floats
    probes: tuple[Probe, ...]
    impossible: int = 0
    tail_prob: Floats | None = None
    novel: Novel | None = None
    allowance: float = 0.0
    precision: str = ""
    too_coarse: bool = False
    dithered: Floats | None = None
    pinned: float = 0.0
    blur: float = 0.0
    ess: float = np.nan


@dataclass(frozen=True, eq=False)
class Family:
    """Probes of dependence of one kind: those that stand out most, of `count` that were looked at.

    Attributes:
        kind: "correlation" and "size" are about pairs alone, "conditional" about scores from the
            conditional CDFs, and "density" about the log density.
    """

    kind: Literal["correlation", "size", "conditional", "density"]
    probes: tuple[Probe, ...]
    count: int


@dataclass(frozen=True, eq=False)
class Dependence:
    """All that a reference can test of how scalars go together.

    Attributes:
        correlations: groups of scalars, each with the correlation matrix of their scores.
        impossible: a group of scalars, and the count of draws that they cannot take together.
    """

    families: tuple[Family, ...] = ()
    correlations: tuple[tuple[tuple[str, ...], Floats], ...] = ()
    impossible: tuple[tuple[tuple[str, ...], int], ...] = ()
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __add__(self, other: "Dependence") -> "Dependence":
        return Dependence(*(vars(self)[key] + vars(other)[key] for key in vars(self)))


@runtime_checkable
class Reference(Protocol):
    @property
    def kind(self) -> str:
        """Which group of the draws to read: a key of `sources.GROUPS`."""

    @property
    def title(self) -> str:
        """What a table calls it: "exact", "derived" or "snapshot"."""

    @property
    def layout(self) -> Layout: ...

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def labels(self) -> Mapping[str, str]: ...

    def profile(self, name: str) -> Profile: ...

    def score(self, name: str, draws: Floats, cells: Cells | None) -> Scored: ...

    def dependence(
        self, draws: Mapping[str, Floats], scored: Mapping[str, Scored], watch: Watch
    ) -> Dependence:
        """`scored` has those of `draws` that are no constants, without their used probes."""

    def on_others(self, variables: Sequence[str]) -> tuple[list[str], list[str]]:
        """The problems and the notes due to variables that the draws have and this has not."""
