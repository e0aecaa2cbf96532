"""The few kinds of block that every result is made of. All their strings are plain text."""

import math
from dataclasses import dataclass

from bayestwin.verdict import Verdict

MISSING = "–"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Line:
    """A sentence, led by a verdict if it gives one."""

    text: str
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Code:
    """Lines to copy, which are never wrapped or joined."""

    text: str


@dataclass(frozen=True)
class Table:
    """The first `words` columns are text, and the rest are numbers or verdicts."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    words: int = 1


type Block = Heading | Line | Bullets | Code | Table


def number(value: float | None, unit: float, digits: int = 4) -> str:
    """`value` to the place of the `digits`-th figure of `unit`, so 1e9 ± 1 keeps its decimals."""
    if value is None or not math.isfinite(value):
        return MISSING
    if not 0 < unit < math.inf:
        return f"{value:.{digits}g}"
    place = math.floor(math.log10(unit)) - digits + 1
    if -9 <= place <= 6:
        return f"{value:z.{max(-place, 0)}f}"
    figures = math.floor(math.log10(max(abs(value), unit))) - place
    return f"{value:.{min(figures, 16)}e}"


def fixed(value: float | None, form: str) -> str:
    return MISSING if value is None or not math.isfinite(value) else format(value, form)
