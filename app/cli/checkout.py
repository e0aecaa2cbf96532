"""Two checkouts of one project in one process, each with its own modules.

Python keeps one module of each name. If both model files were handed the same one, a change in it
would never be seen, and the two would agree.
"""

import site
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any


@contextmanager
def own_imports(file: Path) -> Iterator[None]:
    """Import from this file's checkout before any other, and then forget what came from there.

    The checkout is the file's folder, the package that it is in, and what it adds to `sys.path`.
    """
    folder = top = file.resolve().parent
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    finder = _Finder(folder, top if (top / "__init__.py").is_file() else None)
    path, before = list(sys.path), set(sys.modules)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
    roots = {folder, top.parent} if finder.package else {folder}
    roots |= {Path(each).resolve() for each in Counter(sys.path) - Counter(path)}
    new = set(sys.modules) - before
    own = {name for name in new if "." not in name and roots & _folders(name)}
    sys.path[:] = path
    for name in new:
        if name.partition(".")[0] in own:
            del sys.modules[name]


@dataclass(frozen=True)
class _Finder:
    """It comes before an editable install and PYTHONPATH, either of which may be the other's."""

    folder: Path
    package: Path | None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None:  # a submodule, which its own package finds
            return None
        if self.package and name == self.package.name:
            return PathFinder.find_spec(name, [str(self.package.parent)])
        spec = PathFinder.find_spec(name, [str(self.folder)])
        # A bare folder hides nothing, and a port may well be called numpyro.py.
        return spec if spec and spec.has_location and not _is_library(name) else None


def _is_library(name: str) -> bool:
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    return name in sys.stdlib_module_names or PathFinder.find_spec(name, installed) is not None


def _folders(name: str) -> set[Path]:
    """Where a top-level module was found. A namespace package may be in several places."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None:
        return set()
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    return {Path(each).resolve().parent for each in places}
