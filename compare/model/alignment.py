"""Which scalars a model shares with its reference, and both as densities of those."""

from dataclasses import dataclass

import numpy as np

from bayestwin.arrays import Floats, scalar_names
from bayestwin.compare.model.view import Reader, View, themselves
from bayestwin.layout import MismatchError
from bayestwin.model import Model
from bayestwin.names import NameMap, match


@dataclass(frozen=True, eq=False)
class Pair:
    """`shown` has each shared scalar's name in the reference, by label."""

    new: View
    old: View
    shown: tuple[str, ...]


def line_up(model: Model, reference: Model, bulk: Floats, names: NameMap | None) -> Pair:
    """`bulk` has points of the reference. Raises MismatchError if the two cannot be compared."""
    shapes = reference.layout.shapes
    scalars = [each for name in reference.free for each in scalar_names(name, shapes[name])]
    columns = np.flatnonzero(np.isin(scalars, reference.coordinates))
    matching = match(
        reference.layout, model.layout, scalars, names, prefer=model.free, holder="the model"
    )
    theirs = Reader(model, matching.stand_ins)
    ours = Reader(reference, themselves(scalars, reference))
    if discrete := [name for name, at in model.slices.items() if model.discrete[at].any()]:
        raise MismatchError(f"The model has discrete free variables: {', '.join(discrete)}.")
    if model.dim != len(columns):
        extra = ", ".join(name for name in model.free if name not in theirs.variables)
        raise MismatchError(
            f"The model has {model.dim} free dimensions, but the reference has {len(columns)}"
            + (f"; nothing is matched to its free {extra}." if extra else ".")
        )
    typical = ours(bulk)
    new, old = (
        View(model, theirs, columns, typical),
        View(reference, ours, columns, typical, bulk[0]),
    )
    return Pair(new, old, tuple(map(reference.layout.shown, scalars)))
