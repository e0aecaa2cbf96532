"""What every check returns: the verdict, then the cause, then the cure, then a table."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, ClassVar, NamedTuple

from bayestwin.render import html, text
from bayestwin.render.data import strict
from bayestwin.render.document import Block, Bullets, Line
from bayestwin.verdict import Verdict

MOST_BULLETS = 12  # of each kind
# So that a report on a run of any size fits on a screen.
MOST_OF_A_RUN = 6  # findings, and problems
MOST_ROWS = 10
MOST_IN_HEADLINE = 3


@dataclass(frozen=True)
class Finding:
    """One thing that is off.

    Attributes:
        subject: the scalars that it is about, by position, as `a[0]`. It may be about none.
        aspect: one word, such as location, spread, shape, tails, support or dependence.
        text: what is off, in plain words.
        shown: the subject by label, as `a[Aitkin]`, if that differs.
    """

    subject: tuple[str, ...]
    aspect: str
    text: str
    shown: tuple[str, ...] = ()

    def __str__(self) -> str:
        about = " and ".join(self.shown or self.subject)
        return f"{about}: {self.text}" if about else self.text


@dataclass(frozen=True)
class Cause:
    """What most likely lies behind the findings or the problems, and what to do about it.

    Attributes:
        kind: a word or two that a program can test, such as "funnel" or "missed mode".
        subject: the variables or scalars that it is about. It may be about none.
        text, cure: a sentence each.
    """

    kind: str
    subject: tuple[str, ...]
    text: str
    cure: str

    def lines(self) -> list[Block]:
        return [Line(f"Likeliest cause: {self.text}"), Line(f"What to do: {self.cure}")]


@dataclass(frozen=True)
class Resolution:
    """The errors that would be caught 90% of the time.

    Attributes:
        shift: of the location, in posterior sds.
        spread: of the sd, as a fraction, in the direction that is harder to see.
    """

    shift: float = math.inf
    spread: float = math.inf

    @property
    def coarsest(self) -> float:
        return max(self.shift, self.spread)

    def __str__(self) -> str:
        finer = int(min(self.shift, self.spread) < 0.025)
        shift, spread = f"{self.shift:.{2 + finer}f}", f"{self.spread:.{finer}%}"
        return f"a shift of {shift} sd or a change of {spread} in spread"


@dataclass(frozen=True, eq=False, repr=False)
class BaseReport(ABC):
    """True only if it agrees. It prints as text in a terminal, and as HTML in a notebook.

    A subclass is a dataclass with the same three options.

    Attributes:
        verdict: "agree", "disagree" or "inconclusive".
        cause: the likeliest one and its cure, or None unless the evidence supports one.
        findings: what is off, if it disagrees.
        problems: what kept it from being judged.
        notes: what else a reader should know, such as what was not tested.
    """

    _most_faults: ClassVar[int] = MOST_BULLETS

    verdict: Verdict
    _: KW_ONLY
    cause: Cause | None = None
    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @abstractmethod
    def sentence(self) -> str:
        """The verdict in words."""

    @abstractmethod
    def details(self) -> list[Block]:
        """What is printed under the conclusion, such as a table."""

    @abstractmethod
    def _data(self) -> dict[str, Any]:
        """What `to_dict` has besides the five fields that all reports share."""

    def conclusion(self) -> list[Block]:
        """The verdict, its cause and cure, and the evidence."""
        most = self._most_faults
        remarks = (*few(self.findings, most), *few(self.problems, most), *few(self.notes))
        return [*self._lead(), Bullets(remarks)] if remarks else self._lead()

    def blocks(self) -> list[Block]:
        """All of it, for a renderer."""
        return [*self.conclusion(), *self.details()]

    def in_full(self) -> str:
        """The report as text with every finding, problem and row, however many there are."""
        remarks = tuple(map(str, (*self.findings, *self.problems, *self.notes)))
        return text.render([*self._lead(), Bullets(remarks), *self._all_details()])

    def _all_details(self) -> list[Block]:
        """As `details`, with no row left out."""
        return self.details()

    def _lead(self) -> list[Block]:
        return [Line(self.sentence(), self.verdict), *(self.cause.lines() if self.cause else ())]

    def headline(self) -> str:
        """The verdict and its cause in one line, which is all that pytest's summary shows."""
        return f"{self.verdict}: {self.cause.text if self.cause else self._symptoms()}"

    def _symptoms(self) -> str:
        first = self.findings[:MOST_IN_HEADLINE] or self.problems[:1]
        return "; ".join(map(str, first)) or self.sentence()

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: what does not exist is None."""
        shared = {
            "verdict": self.verdict,
            "cause": asdict(self.cause) if self.cause else None,
            "findings": [str(finding) for finding in self.findings],
            "problems": self.problems,
            "notes": self.notes,
        }
        return strict(shared | {k: v for k, v in self._data().items() if k not in shared})

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREE

    def __repr__(self) -> str:
        return text.render(self.blocks())

    def _repr_html_(self) -> str:
        return html.render(self.blocks())


class Wording(NamedTuple):
    """The words in which one kind of run differs from the others.

    Attributes:
        run: what was judged, in the plural: "the draws (4 × 1,000)".
        reference: what it should match: "the exact answer".
        needed: how many of `unit` would reach the resolution, if more would help.
        unit: "draws per chain", say.
        limit: the quantity that holds an inconclusive run back, if one does.
    """

    run: str
    reference: str
    needed: int | None
    unit: str
    limit: str = ""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonteCarloReport(BaseReport):
    """A verdict on a random run, which has a false-alarm rate and a resolution.

    Attributes:
        alpha: the most that the chance of "disagree" can be for a correct run.
        required: the resolution that "agree" needs.
    """

    _most_faults: ClassVar[int] = MOST_OF_A_RUN

    alpha: float
    required: float

    @abstractmethod
    def _wording(self) -> Wording: ...

    @abstractmethod
    def _resolutions(self) -> Iterable[Resolution]:
        """That of each row."""

    @property
    def resolution(self) -> Resolution:
        """That of the row for which it is coarsest."""
        each = list(self._resolutions()) or [Resolution()]
        return Resolution(max(one.shift for one in each), max(one.spread for one in each))

    def sentence(self) -> str:
        run, reference, needed, unit, limit = self._wording()
        least = self.resolution
        if self.verdict is Verdict.AGREE:
            return f"{run} match {reference}. A run like this would catch {least}."
        if self.verdict is Verdict.DISAGREE:
            chance = f"A correct run gets this verdict with a chance under {self.alpha:.2g}."
            return f"{run} do not match {reference}. {chance}"
        if self.problems:
            found = f"{run} cannot be judged."
        elif least.coarsest >= 1:
            found = f"{run} are too few, or mix too slowly, to be judged."
        elif least.coarsest <= self.required:
            found = f"no fault found in {run}, which would have shown {least}."
        else:
            needs = f"agreement needs {self.required:g} sd and {100 * self.required:g}%"
            found = f"no fault found in {run}, but they would show only {least}; {needs}."
        if limit and least.coarsest > self.required:
            found += f" The run is limited by {limit}."
        return f"{found} About {needed:,} {unit} would do." if needed else found

    def _symptoms(self) -> str:
        words = self._wording()
        if not words.needed:
            return super()._symptoms()
        limit = f", for the run is limited by {words.limit}" if words.limit else ""
        return f"about {words.needed:,} {words.unit} would do{limit}"

    def to_dict(self) -> dict[str, Any]:
        power = {"alpha": self.alpha, "resolution": asdict(self.resolution)}
        return super().to_dict() | strict(power)


def more_rows(count: int) -> Line:
    """What follows a table that leaves out this many rows."""
    rest = f"Those are the worst rows. print(report.in_full()), or --json, has the other {count:,}."
    return Line(rest)


def few(items: Sequence[object], most: int = MOST_BULLETS) -> list[str]:
    """The first of them as text, and a count of the rest."""
    shown = [str(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"and {len(items) - most:,} more")
    return shown
