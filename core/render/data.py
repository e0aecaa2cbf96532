"""Results as plain data for JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def strict(record: Mapping[str, Any]) -> dict[str, Any]:
    """The same with Python's own types, and None for NaN and infinity, which JSON lacks."""
    return {key: _plain(value) for key, value in record.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return strict(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, str) else value
