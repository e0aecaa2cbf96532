"""What a plot is about: one scalar's exact marginal, and its draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayestwin.analytic.law import Marginal
from bayestwin.arrays import Floats
from bayestwin.compare.draws import align
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.plots import style
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.names import NameMap, select

type Names = NameMap | None


@dataclass(frozen=True, eq=False)
class Subject:
    """`draws` is shaped (chain, draw), with NaN for whatever was not finite. It may be empty."""

    label: str
    marginal: Marginal
    draws: Floats
    particles: bool = False
    name: str = ""
    remark: str = ""

    @property
    def discrete(self) -> bool:
        return hasattr(self.marginal, "pmf")

    @property
    def finite(self) -> Floats:
        return self.draws[~np.isnan(self.draws)]

    @property
    def notes(self) -> list[str]:
        notes = [self.remark] if self.remark else []
        if lost := int(np.isnan(self.draws).sum()):
            notes.append(f"{lost:,} draws are not finite")
        if not self.discrete and self.draws.size and (np.ptp(self.draws, axis=1) == 0).any():
            notes.append("a chain is stuck")
        return notes


def exact_reference(exact: Any) -> ExactReference:
    reference = prepare(exact)
    if isinstance(reference, NoReference):
        raise NoAnswerError(f"A plot needs the model's posterior. {reference.reason}")
    if not isinstance(reference, ExactReference):
        raise InputError(f"A plot needs an exact distribution, not a {reference.title}.")
    return reference


def subject(draws: Any, exact: Any, name: str | None, names: Names = None) -> Subject:
    """With `draws=None`, the exact side alone. An array's name stands for its worst element."""
    reference = exact_reference(exact)
    if name is None and len(reference.names) > 1:
        raise InputError(f"Say which quantity to plot, as in name={reference.names[0]!r}.")
    scalars = reference.names if name is None else scalars_under(reference, name)
    name, remark = scalars[0], f"the first of {len(scalars)}"
    columns, particles = dict[str, Floats](), False
    if draws is not None:
        columns, particles = columns_of(draws, reference, scalars, names)
        if len(scalars) > 1:
            name = max(scalars, key=lambda each: _distance(columns[each], reference, each))
            remark = f"the furthest off of {len(scalars)}"
    word, shown = reference.labels.get(name), reference.layout.shown(name)
    label = shown if word is None or shown != name else f"{name}: {word}"
    label = style.one_line(label, style.LONGEST_NAME, map(reference.layout.shown, reference.names))
    column = columns.get(name, np.empty((0, 0)))
    column = np.where(np.isfinite(column), column, np.nan)
    marginal = reference.law.marginal(name)
    return Subject(label, marginal, column, particles, name, remark if len(scalars) > 1 else "")


def scalars_under(reference: ExactReference, name: str) -> tuple[str, ...]:
    """The elements of an array or of one of its rows, or else the one scalar of this name."""
    found = reference.layout.locate(name)
    if found is None or len(found[1]) == len(reference.layout.shapes[found[0]]):
        return (reference.law.resolve(name),)
    return select(reference.layout, reference.names, name)


def columns_of(
    draws: Any, reference: ExactReference, scalars: tuple[str, ...], names: Names
) -> tuple[align.Columns, bool]:
    """The draws of each scalar, and whether they are particles."""
    model = getattr(reference, "model", None)
    run = align.read(draws, reference.layout, names, reference.kind, model)
    return align.columns(run, reference.layout, scalars, names)[0], run.particles


def _distance(draws: Floats, reference: ExactReference, name: str) -> float:
    """The largest gap between the sampled and the exact CDF, at the deciles."""
    marginal = reference.law.marginal(name)
    deciles = marginal.ppf(np.linspace(0.1, 0.9, 9))
    return float(np.abs(np.mean(draws.reshape(-1, 1) <= deciles, 0) - marginal.cdf(deciles)).max())


def sampled_subject(draws: Any, exact: Any, name: str | None, names: Names) -> Subject:
    if draws is None:
        raise InputError("This plot is about draws, and none were given.")
    return subject(draws, exact, name, names)
