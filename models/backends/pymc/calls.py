"""Notes the calls that the twins make to PyMC."""

import pkgutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any
from unittest import mock

import pymc as pm

from bayestwin import models


@dataclass(frozen=True, eq=False)
class NotedCall:
    """`path` is the name as it is written, such as `pm.Beta.dist`."""

    path: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any


@dataclass(frozen=True, eq=False)
class _Noted:
    """Stands for `pm`, or for anything reached from it, and notes each call on its way through."""

    _target: Any
    _path: str
    _calls: list[NotedCall]

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._target, name)
        followed = callable(found) or isinstance(found, ModuleType)
        return _Noted(found, f"{self._path}.{name}", self._calls) if followed else found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = self._target(*args, **kwargs)
        self._calls.append(NotedCall(self._path, args, kwargs, result))
        return result


@contextmanager
def noting() -> Iterator[list[NotedCall]]:
    """Gives a list that fills as a twin is built.

    Only the twins' own name for PyMC is replaced: PyMC itself is left alone.
    """
    calls: list[NotedCall] = []
    with ExitStack() as stack:
        for found in pkgutil.iter_modules(models.__path__, f"{models.__name__}."):
            if getattr(module := import_module(found.name), "pm", None) is pm:
                stack.enter_context(mock.patch.object(module, "pm", _Noted(pm, "pm", calls)))
        yield calls
