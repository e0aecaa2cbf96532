"""Where the twins are paired. Every module here that defines `ENTRIES` is picked up."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module

from bayestwin.compare.twins.entry import Case, Twin
from bayestwin.errors import InputError

__all__ = ["CORE", "TWINS", "Case", "Twin", "find"]

CORE = ("coin", "normal", "regression")


def _discover() -> Mapping[str, Twin]:
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    found = {twin.name: twin for module in modules for twin in getattr(module, "ENTRIES", ())}
    return {name: found[name] for name in (*CORE, *sorted(found))}


TWINS = _discover()


def find(name: str) -> Twin:
    key = name.lower().replace("_", "-")
    if key not in TWINS:
        raise InputError(f"There is no model called {name!r}. Choose from {', '.join(TWINS)}.")
    return TWINS[key]
