"""The twins' independence is what makes their agreement mean something."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLING = {"pymc", "pytensor", "nutpie", "numba", "pyarrow", "jax", "numpyro", "blackjax"}
LIBRARIES = {
    "core": {"numpy"},
    "analytic": {"numpy", "scipy"},
    "models": {"numpy", "scipy", *SAMPLING},
}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def trespasses(folder, source):
    others = {"analytic", "models", "compare"} - {folder}
    allowed = {"bayestwin", *LIBRARIES[folder], *sys.stdlib_module_names}
    parts = (name.split(".") for name in imports(source))
    return [
        ".".join(name)
        for name in parts
        if name[0] not in allowed or (name[0] == "bayestwin" and others & set(name[1:2]))
    ]


@pytest.mark.parametrize("folder", LIBRARIES)
def test_each_layer_imports_only_what_it_may(folder):
    found = {path: trespasses(folder, path.read_text()) for path in (ROOT / folder).rglob("*.py")}
    assert found
    assert not {path: names for path, names in found.items() if names}


@pytest.mark.parametrize(
    "line", ["from bayestwin import analytic", "import bayestwin.analytic.coin", "import arviz"]
)
def test_a_trespass_would_be_seen(line):
    assert trespasses("models", f"def late():\n    {line}")
