"""Numbers and arrays, as short NumPy source that keeps every digit."""

import re
from typing import Any

import numpy as np

MOST_RUNS = 12  # of equal values, for an array to be written with np.repeat


def literal(array: np.ndarray) -> str:
    """The source of `array`, such as `np.repeat([1, 0], [14, 6])`. Whole floats lose their `.0`."""
    if array.ndim == 0:
        return repr(array.item()).removesuffix(".0")
    if array.size == 0:
        return f"np.zeros({array.shape}, {array.dtype.name!r})"
    if array.ndim == 1:
        starts = np.flatnonzero(np.r_[True, array[1:] != array[:-1]])
        if len(starts) == 1 < len(array):
            return f"np.full({len(array)}, {_listed(array[0])})"
        if len(starts) <= min(MOST_RUNS, len(array) / 3):
            lengths = np.diff([*starts, len(array)])
            return f"np.repeat({_listed(array[starts])}, {_listed(lengths)})"
    if array.ndim == 2 and len(array) > array.shape[1]:
        return "np.column_stack([\n" + "".join(f"    {literal(c)},\n" for c in array.T) + "])"
    return f"np.array({_listed(array)})"


def _listed(array: Any) -> str:
    return re.sub(r"\.0\b", "", repr(array.tolist()))
