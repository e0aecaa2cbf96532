"""Where each closed form is paired with its PyMC model."""

from collections.abc import Mapping
from typing import Any

from bayestwin.compare.twins import (
    categorical,
    coin,
    coins,
    hierarchical,
    multivariate_normal,
    normal,
    rates,
    regression,
)
from bayestwin.compare.twins.twin import Case, Twin
from bayestwin.errors import InputError

__all__ = ["CORE", "TWINS", "Case", "Twin", "find"]

CORE = ("coin", "normal", "regression")
_ALL: tuple[Twin[Any], ...] = (
    coin.TWIN,
    normal.TWIN,
    regression.TWIN,
    categorical.TWIN,
    coins.TWIN,
    rates.EXPONENTIAL,
    hierarchical.NON_CENTRED,
    hierarchical.CENTRED,
    coin.MIXTURE,
    multivariate_normal.TWIN,
    rates.POISSON,
    regression.CORRELATED,
)
TWINS: Mapping[str, Twin[Any]] = {twin.name: twin for twin in _ALL}


def find(name: str) -> Twin[Any]:
    key = name.lower().replace("_", "-")
    if key not in TWINS:
        raise InputError(f"There is no model called {name!r}. Choose from {', '.join(TWINS)}.")
    return TWINS[key]
