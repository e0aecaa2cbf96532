"""The twins' independence is what makes their agreement mean something."""

import ast
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLING = {"pymc", "pytensor", "nutpie", "numba", "pyarrow", "xarray", "jax"}
SAMPLING |= {"arviz_base", "cloudpickle"}
LIBRARIES = {
    "core": {"numpy", "xarray"},
    "analytic": {"numpy", "scipy", "pandas", "formulaic"},
    "models": {"numpy", "scipy", *SAMPLING},
}
FORBIDDEN = {
    "core": {"analytic", "models", "compare", "app"},
    "analytic": {"models", "compare", "app"},
    "models": {"analytic", "compare", "app"},
    "compare": {"app"},
}
# Each part of `compare` may import only from those before it.
ORDER = [
    *("render", "pool", "tables", "readers", "judge", "snapshot", "densities", "derivation"),
    *(
        "checking",
        "retest",
        "plots",
        "twins",
        "solution",
        "points",
        "replication",
        "outcomes",
        "comparison",
        "twin_comparison",
    ),
    *("targets", "kernel", "calibration", "assertions", "pytest_plugin"),
]


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def trespasses(folder, source):
    def trespass(name):
        if name[0] == "bayestwin":
            return FORBIDDEN[folder] & set(name[1:2])
        return folder in LIBRARIES and name[0] not in LIBRARIES[folder] | sys.stdlib_module_names

    return [".".join(name) for name in imports(source) if trespass(name)]


def out_of_order(part, source):
    allowed = ORDER[: ORDER.index(part) + 1]
    inside = (name for name in imports(source) if name[:2] == ["bayestwin", "compare"])
    return [".".join(name) for name in inside if name[2] not in allowed]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_each_layer_imports_only_what_it_may(folder):
    found = {path: trespasses(folder, path.read_text()) for path in (ROOT / folder).rglob("*.py")}
    assert found
    assert not {path: names for path, names in found.items() if names}


def test_the_parts_of_compare_keep_one_order():
    folder = ROOT / "compare"
    found = {
        path: out_of_order(Path(path.relative_to(folder).parts[0]).stem, path.read_text())
        for path in folder.rglob("*.py")
        if path != folder / "__init__.py"
    }
    assert not {path: names for path, names in found.items() if names}


def test_no_public_type_shares_its_name_with_another():
    paths = (path for folder in (*FORBIDDEN, "app") for path in (ROOT / folder).rglob("*.py"))
    names = Counter(
        node.name if isinstance(node, ast.ClassDef) else node.name.id
        for path in paths
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef | ast.TypeAlias)
    )
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


@pytest.mark.parametrize(
    "line", ["from bayestwin import analytic", "import bayestwin.analytic.coin", "import arviz"]
)
def test_a_trespass_would_be_seen(line):
    assert trespasses("models", f"def late():\n    {line}")


def test_a_cycle_would_be_seen():
    assert out_of_order("render", "from bayestwin.compare.draws import report")
