"""Line a user's draws up with the quantities that a reference has."""

from collections.abc import Iterable

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Floats, Shapes, element_name
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.names import Matching, NameMap, Subset, match, mentioned, select

type Columns = dict[str, Floats]  # each scalar's draws, shaped (chain, draw)

MOST_CHAINS = 2048  # every two are compared


def layout_of(run: Draws, variables: Iterable[str] | None = None) -> Layout:
    """The run's layout, once those of `variables` that it has are seen to hold draws."""
    stems = None if variables is None else {name.partition("[")[0] for name in variables}
    for name, value in run.values.items():
        if stems is not None and name.partition("[")[0] not in stems:
            continue
        if np.ma.is_masked(value):
            raise InputError(f"The draws of {name} have masked values: give whole chains.")
        if (dtype := np.asarray(value).dtype).kind not in "biuf":
            raise InputError(f"The draws of {name} must be real numbers, not {dtype}.")
        if np.ndim(value) < 2:
            raise InputError(
                f"The draws of {name} are shaped {np.shape(value)}; expected (chain, draw, ...). "
                "For a single chain, add an axis: draws[None]."
            )
    return run.layout


def chosen(
    layout: Layout, scalars: tuple[str, ...], run: Draws, only: Subset, exclude: Subset
) -> tuple[tuple[str, ...], set[str]]:
    """The scalars to judge, and the run's own variables that `exclude` names."""
    wanted, theirs, dropped = select(layout, scalars, only), set[str](), set[str]()
    for name in [exclude] if isinstance(exclude, str) else exclude or ():
        own = {each for each in run.values if name in (each, each.partition("[")[0])}
        theirs |= own
        try:
            dropped.update(select(layout, scalars, name, "exclude"))
        except InputError:
            if not own and run.layout.locate(name) is None:
                raise
    return tuple(name for name in wanted if name not in dropped), theirs


def columns(
    run: Draws, ours: Layout, wanted: Iterable[str] | None = None, names: NameMap | None = None
) -> tuple[Columns, Matching]:
    """The draws of each of `wanted`, and how they were found."""
    theirs = layout_of(run, mentioned(ours, names))
    matching = match(ours, theirs, wanted, names)
    return matching.read(run.values), matching


def stacked(found: Columns, shapes: Shapes) -> dict[str, Floats]:
    """Whole variables again. A matrix given by one triangle is mirrored."""

    def column(variable: str, index: tuple[int, ...]) -> Floats:
        name, mirror = (element_name(variable, order) for order in (index, index[::-1]))
        return found[name if name in found else mirror]

    size = next(iter(found.values())).shape
    return {
        variable: np.stack([column(variable, i) for i in np.ndindex(shape)], -1).reshape(
            size + shape
        )
        for variable, shape in shapes.items()
    }


def require_one_size(found: Columns) -> None:
    if not found:
        raise InputError("There is nothing to check: no quantities were given.")
    (first, column), *others = found.items()
    for name, other in others:
        if other.shape != column.shape:
            raise InputError(
                f"{first} has (chain, draw) = {column.shape} but {name} has {other.shape}."
            )
    if column.ndim != 2:
        raise InputError(f"{first} came out shaped {column.shape}, not (chain, draw).")
    if column.size == 0:
        raise InputError(f"There are no draws: (chain, draw) = {column.shape}.")
    if len(column) > MOST_CHAINS:
        raise InputError(
            f"The draws of {first} are shaped {column.shape}, which is {len(column):,} chains; "
            f"the limit is {MOST_CHAINS:,}. The axes must be (chain, draw, ...): transpose an "
            "array that is (draw, chain), and give a single chain an axis with draws[None]."
        )
    limits.require_at_most(column.shape[1], limits.MAX_DRAWS, "draws in a chain")
    limits.require_at_most(column.size * len(found), limits.MAX_DRAWN_VALUES, "drawn values")
