"""A twin's own source, as a script that calls it with a prior and data."""

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bayestwin import priors

MOST_RUNS = 12  # of equal values, for an array to be written with np.repeat
SAMPLING = """\
if __name__ == "__main__":
    idata = pm.sample(model=model)
    print(az.summary(idata))"""


@dataclass(frozen=True, eq=False)
class Script:
    """`text` defines `model`, and samples it when run. `arrays` is the data that it loads."""

    text: str
    arrays: dict[str, Any]


def script(call: partial[Any], *, data_file: str | None = None) -> Script:
    """The script for a call of a twin's `model`.

    Args:
        call: the function with its arguments.
        data_file: the script reads its data from this .npz file, in place of listing the values.

    Example:
        >>> from bayestwin.models import coin
        >>> text = script(partial(coin.model, [1, 1, 0], prior=priors.Beta(2, 3))).text
        >>> "prior=priors.Beta(alpha=2, beta=3)," in text
        True
    """
    arrays: dict[str, Any] = {}

    def listed(name: str, value: Any) -> str:
        if data_file is None:
            return _literal(np.asarray(value))
        arrays[name] = np.asarray(value)
        return f'data["{name}"]'

    def written(name: str, value: Any) -> str:
        if hasattr(value, "columns"):
            return f"pd.DataFrame({listed(name, value)}, columns={list(value.columns)!r})"
        if hasattr(value, "categories"):
            codes = listed(name, value.codes.astype(int))
            return f"pd.Categorical.from_codes({codes}, {list(value.categories)!r})"
        return listed(name, value) if isinstance(value, np.ndarray) else _plain(value)

    given = inspect.signature(call.func).bind(*call.args, **call.keywords).arguments
    lines = [f"{key}={written(key, value)}," for key, value in given.items() if value is not None]
    use = "model = build(\n    " + "\n".join(lines).replace("\n", "\n    ") + "\n)"
    if arrays:
        use = f"data = np.load({data_file!r})\n{use}"

    parts = list(dict.fromkeys(_statements(call.func.__module__, {call.func.__name__})))
    imports = {part for part in parts if part.startswith(("import ", "from "))}
    definitions = [re.sub(r"\bmodel\(", "build(", part) for part in parts if part not in imports]
    imports.add("import arviz as az")
    imports |= {"import numpy as np"} if "np." in use else set()
    imports |= {"import pandas as pd"} if "pd." in use else set()
    return Script("\n\n\n".join([_head(imports), *definitions, f"{use}\n\n{SAMPLING}"]), arrays)


def _head(imports: set[str]) -> str:
    """The imports in order, with one line for all that comes from one module."""
    plain = sorted(line for line in imports if line.startswith("import "))
    names: dict[str, set[str]] = {}
    for line in sorted(imports.difference(plain)):
        source, _, listed = line.partition(" import ")
        names.setdefault(source, set()).update(listed.split(", "))
    merged = (f"{source} import {', '.join(sorted(each))}" for source, each in names.items())
    return "\n".join([*plain, *merged])


def _statements(module: str, wanted: set[str]) -> Iterator[str]:
    """The source of what defines these names of a twin's module, and of all that they use."""
    source = inspect.getsource(import_module(module))
    body, names = ast.parse(source).body, set(wanted)
    defined = {
        node.name if isinstance(node, ast.FunctionDef) else ast.unparse(node.targets[0]): node
        for node in body
        if isinstance(node, ast.FunctionDef | ast.Assign)
    }
    pending = list(wanted)
    while pending:
        used = {n.id for n in ast.walk(defined[pending.pop()]) if isinstance(n, ast.Name)}
        pending += (used - names) & defined.keys()
        names |= used
    for node in body:
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("bayestwin.models."):
            yield from _statements(str(node.module), {each.name for each in node.names} & names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [each for each in node.names if (each.asname or each.name) in names]
            if node.names:
                yield ast.unparse(node)
    for name, node in defined.items():
        if name in names:
            yield str(ast.get_source_segment(source, node))


def _plain(value: Any) -> str:
    if isinstance(value, priors.Prior):
        given = {field.name: getattr(value, field.name) for field in priors.arguments(type(value))}
        pairs = (f"{name}={_plain(each)}" for name, each in given.items() if each is not None)
        return f"priors.{type(value).__name__}({', '.join(pairs)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_plain, value))}]"
    return repr(str(value)) if isinstance(value, str) else _listed(np.asarray(value))


def _literal(array: np.ndarray) -> str:
    """Short source that keeps every digit, such as `np.repeat([1, 0], [14, 6])`."""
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
        return "np.column_stack([\n" + "".join(f"    {_literal(c)},\n" for c in array.T) + "])"
    return f"np.array({_listed(array)})"


def _listed(array: Any) -> str:
    return re.sub(r"\.0\b", "", repr(array.tolist()))
