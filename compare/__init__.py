"""Verdicts on draws and on models. It has the names of `bayestwin`, as lazily, and `compare`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import bayestwin

if TYPE_CHECKING:
    from bayestwin import *  # noqa: F403
    from bayestwin.compare.comparison.run import compare
else:
    __all__ = [*bayestwin.__all__, "compare"]


def __getattr__(name: str) -> Any:
    if name == "compare":
        return import_module(f"{__name__}.comparison.run").compare
    if name not in bayestwin._HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(bayestwin, name)
