"""Results as plain data for JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayestwin.compare.judge.profile import Profile


def strict(record: Mapping[str, Any]) -> dict[str, Any]:
    """The same with Python's own types, and None for NaN and infinity, which JSON lacks."""
    return {key: _plain(value) for key, value in record.items()}


def profile_fields(name: str, label: str | None, profile: Profile) -> dict[str, Any]:
    return {
        "name": name,
        "label": label,
        "exact_mean": profile.mean,
        "exact_sd": profile.sd,
        "exact_low": profile.low,
        "exact_median": profile.median,
        "exact_high": profile.high,
    }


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
