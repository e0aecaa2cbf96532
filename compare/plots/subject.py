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
from bayestwin.names import NameMap

type Names = NameMap | None


@dataclass(frozen=True, eq=False)
class Subject:
    """`draws` is shaped (chain, draw), with NaN for whatever was not finite. It may be empty."""

    label: str
    marginal: Marginal
    draws: Floats
    particles: bool = False

    @property
    def discrete(self) -> bool:
        return hasattr(self.marginal, "pmf")

    @property
    def finite(self) -> Floats:
        return self.draws[~np.isnan(self.draws)]

    @property
    def notes(self) -> list[str]:
        notes = []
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
    """With `draws=None`, the exact side alone."""
    reference = exact_reference(exact)
    if name is None and len(reference.names) > 1:
        raise InputError(f"Say which quantity to plot, as in name={reference.names[0]!r}.")
    name = reference.names[0] if name is None else reference.law.resolve(name)
    word, shown = reference.labels.get(name), reference.layout.shown(name)
    label = shown if word is None or shown != name else f"{name}: {word}"
    label = style.one_line(label, style.LONGEST_NAME, map(reference.layout.shown, reference.names))
    marginal = reference.law.marginal(name)
    if draws is None:
        return Subject(label, marginal, np.empty((0, 0)))
    run = align.read(
        draws, reference.layout, names, reference.kind, getattr(reference, "model", None)
    )
    columns, _ = align.columns(run, reference.layout, (name,), names)
    column = columns[name]
    return Subject(label, marginal, np.where(np.isfinite(column), column, np.nan), run.particles)


def sampled_subject(draws: Any, exact: Any, name: str | None, names: Names) -> Subject:
    if draws is None:
        raise InputError("This plot is about draws, and none were given.")
    return subject(draws, exact, name, names)
