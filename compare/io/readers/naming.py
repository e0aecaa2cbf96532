"""From a table's columns to variables: `Z.2.1`, or `Z[2,1]` counted from 1, is our `Z[1,0]`."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from bayestwin.arrays import Floats, element_name, split_name
from bayestwin.compare.io.tables.cells import fold
from bayestwin.layout import Index, Layout, listed
from bayestwin.names import NameMap, mentioned

_DOTTED = re.compile(r"(.+?)((?:\.[0-9]+)+)\.?")


@dataclass(frozen=True)
class Sought:
    """The variables that draws will be held against, if known, and the user's map of names."""

    layout: Layout = field(default_factory=lambda: Layout({}))
    names: NameMap | None = None

    @cached_property
    def by_hand(self) -> set[str]:
        """The names that the user has given for the draws' variables and columns."""
        if not self.layout.shapes:
            return set()
        return set(mentioned(self.layout, self.names)[len(mentioned(self.layout)) :])

    @cached_property
    def stems(self) -> dict[str, str]:
        """Each variable that may be looked for, by the form in which names are compared."""
        stems = (_parts(name)[0] for name in (*mentioned(self.layout), *self.by_hand))
        return {fold(stem): stem for stem in stems}

    def covers(self, column: str) -> bool:
        return fold(_parts(column)[0]) in self.stems


def variables(
    columns: Mapping[str, Floats], sought: Sought, *, from_one: bool
) -> tuple[dict[str, Floats], tuple[str, ...]]:
    """Columns as whole variables, wherever they make one, and a note if indices were shifted.

    Args:
        from_one: the tool that wrote them is known to count from 1. Otherwise the indices tell.
    """
    groups: dict[str, list[str]] = {}
    for column in columns:
        groups.setdefault(_parts(column)[0], []).append(column)
    counts_from_zero = any("[" in name and 0 in _parts(name)[1] for name in columns)
    values: dict[str, Floats] = {}
    shifted = []
    for stem, group in groups.items():
        ours = sought.stems.get(fold(stem), stem)
        ours = stem if ours in groups else ours
        entries = {_parts(name)[1]: columns[name] for name in group}
        is_dotted, low = "[" not in group[0], min(entries)
        if group == [stem]:
            values[ours] = columns[stem]
        elif (
            len(entries) < len(group)
            or len(set(map(len, entries))) > 1
            or (is_dotted and max(low) > 1)  # such as sigma.2, for a variance
        ):
            values |= {name: columns[name] for name in group}
        elif sought.by_hand & set(group):
            # Whoever names an entry, as in beta[0]=b.1, means the column that is headed so.
            values |= {name: columns[name] for name in group}
        elif sought.by_hand & {element_name(ours, at) for at in entries}:
            values |= {element_name(ours, at): column for at, column in entries.items()}
        elif min(map(min, entries)) > 0 and (
            from_one
            or is_dotted
            or (not counts_from_zero and _starts_at_one(entries, ours, sought.layout))
        ):
            moved = {tuple(i - 1 for i in at): column for at, column in entries.items()}
            values |= _assembled(ours, moved, sought.layout)
            first = group[list(entries).index(low)]
            shifted.append(f"{first} is {element_name(ours, min(moved))}")
        else:
            values |= _assembled(ours, entries, sought.layout)
    notes = (f"The draws count from 1, so their {listed(shifted[:3])}.",) if shifted else ()
    return values, notes


@lru_cache(maxsize=2**14)
def _parts(name: str) -> tuple[str, Index]:
    if dotted := _DOTTED.fullmatch(name):
        return dotted[1], tuple(map(int, dotted[2][1:].split(".")))
    variable, index = split_name(name)
    return variable.strip(), index


def _starts_at_one(indices: Collection[Index], variable: str, layout: Layout) -> bool:
    """Not if they are our labels, or may be some of our entries with the first left out."""
    if set(min(indices)) != {1}:
        return False
    axes = layout.axes.get(variable, ())
    if len(axes) != len(min(indices)):
        return True
    places = [(axis, i) for index in indices for axis, i in zip(axes, index, strict=True)]
    are_labels = all(str(i) in axis.places for axis, i in places)
    return not are_labels and any(i >= axis.size for axis, i in places)


def _assembled(name: str, entries: Mapping[Index, Floats], layout: Layout) -> dict[str, Floats]:
    """One array if no entry is absent, and otherwise a column for each."""
    shape = tuple(max(along) + 1 for along in zip(*entries, strict=True))
    if len(entries) != math.prod(shape) or len(entries) < math.prod(layout.shapes.get(name, ())):
        return {element_name(name, index): column for index, column in entries.items()}
    stacked = np.array([entries[index] for index in np.ndindex(shape)])
    return {name: np.moveaxis(stacked, 0, -1).reshape(*stacked.shape[1:], *shape)}
