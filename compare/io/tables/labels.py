"""Columns of labels to codes: two labels for flips, any number for categories."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from bayestwin.arrays import Floats
from bayestwin.compare.io.tables.cells import FLIP_PAIRS, fold, is_numeric, listed, quoted, tidy
from bayestwin.compare.io.tables.columns import Column
from bayestwin.errors import InputError, Remedy

type Coded = tuple[Floats, tuple[str, ...]]


def to_categories(column: Column) -> Coded:
    """Codes from 0, and the labels that they stand for. Numbers sort by value."""
    codes, spelling = _labels(column)
    for code, key in enumerate(spelling):
        if key.endswith(".") and key[:-1] in spelling:
            cause = f"differs from {quoted(spelling[key[:-1]])} only by a full stop. Use one form."
            raise column.error(np.argmax(codes == code), cause)
    if all(re.fullmatch(r"-?\d+(\.\d+)?", key) for key in spelling):
        order = sorted(spelling, key=float)
    else:
        order = sorted(spelling)
    places = {key: place for place, key in enumerate(order)}
    recoded = np.array([places[key] for key in spelling], float)
    return recoded[codes], tuple(spelling[key] for key in order)


def to_flips(column: Column, success: str | None) -> Coded:
    """Zeros and ones, and the labels of (failure, success)."""
    codes, spelling = _labels(column)
    counts = Counter(dict(zip(spelling, np.bincount(codes).tolist(), strict=True)))
    named = None if success is None else _key(success)
    pair = _known_pair(counts, named) or _own_pair(column, counts, spelling, named)
    if (strays := np.array([key not in pair for key in spelling], bool)[codes]).any():
        cause = f"is not a flip: the others are {quoted(pair[0])} or {quoted(pair[1])}."
        advice = (" If it is the header, name it with ", Remedy("y"), ".") if strays[0] else ()
        raise column.error(np.argmax(strays), cause, *advice)
    failure, win = pair[::-1] if named == pair[0] else pair
    flips = np.array([key == win for key in spelling], float)[codes]
    return flips, (spelling.get(failure, failure), spelling.get(win, win))


def _known_pair(counts: Counter[str], named: str | None) -> tuple[str, str] | None:
    """The usual pair that covers most cells, unless the user's label makes a pair of its own."""
    pairs = [pair for pair in FLIP_PAIRS if named is None or named in pair]
    best = max(pairs, key=lambda pair: counts[pair[0]] + counts[pair[1]], default=None)
    if best is None or counts.keys() <= set(best):
        return best
    if named is None and all(map(is_numeric, counts)) and len(counts) != 2:
        return FLIP_PAIRS[0]
    if named is None and best == FLIP_PAIRS[0] and any("." in key or "," in key for key in counts):
        return best
    return best if counts[best[0]] and counts[best[1]] else None


def _own_pair(
    column: Column, counts: Counter[str], spelling: dict[str, str], named: str | None
) -> tuple[str, str]:
    where = f"{column.table.name}, column {quoted(column.name)}"
    labels = listed(list(spelling.values()), most=6)
    if named is None:
        known = {label for pair in FLIP_PAIRS for label in pair}
        oddest = min(counts, key=lambda key: (key in known, counts[key]))
        raise column.error(
            np.argmax(_labels(column)[0] == list(spelling).index(oddest)),
            f"is not a flip of a known pair (0/1, true/false, yes/no, H/T or heads/tails). The "
            f"column holds {labels}. For another pair, name the success with ",
            Remedy("success"),
            ".",
        )
    # With no success in sight, a misspelt label would count every row as a failure.
    if counts and named not in counts:
        raise InputError(
            f"{where} never holds the ",
            Remedy("success"),
            f" label {quoted(named)}, only {labels}. "
            "If there was no success, write the flips as 0.",
        )
    others = (key for key, _ in counts.most_common() if key != named)
    return next(others, f"not {named}"), named


def _labels(column: Column) -> tuple[NDArray[np.intp], dict[str, str]]:
    """Each cell's place among the keys, and how each key is first spelled in the file."""
    cells, codes = column.distinct()
    places: dict[str, int] = {}
    spelling: dict[str, str] = {}
    for code, cell in enumerate(cells):
        if re.match(r"=[A-Z(]|#[A-Z/0]+[!?]$", cell):
            cause = "is a formula or an error, with no saved value."
            raise column.error(np.argmax(codes == code), cause)
        places.setdefault(_key(cell), len(places))
        spelling.setdefault(_key(cell), tidy(cell))
    return np.array([places[_key(cell)] for cell in cells], np.intp)[codes], spelling


def _key(label: str) -> str:
    """Letter case makes no new label, and 1.0 is 1. But 1,000 may be a thousand."""
    return re.sub(r"^(-?\d+)(\.0+|,0{1,2}|,0{4,}|[.,]0+e\+?0+)$", r"\1", fold(label))
