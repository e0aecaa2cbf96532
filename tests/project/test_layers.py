"""The order of the top folders, and no cycle of imports.

`analytic` and `models` never import each other: the twins' independence is what makes their
agreement mean something.
"""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAY_IMPORT = {
    "core": {"core"},
    "analytic": {"core", "analytic"},
    "models": {"core", "models"},
    "compare": {"core", "analytic", "models", "compare"},
    "app": {"core", "analytic", "models", "compare", "app"},
}
SAMPLING = {"pymc", "pytensor", "nutpie", "bambi", "jax", "numpyro", "blackjax", "emcee"}
SAMPLING |= {"stanli", "bridgestan", "cmdstanpy"}


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["bayestwin", *parts[parts[0] == "core" :]]).removesuffix(".__init__")


SOURCES = {
    module_name(path): path.read_text(encoding="utf-8")
    for folder in MAY_IMPORT
    for path in (ROOT / folder).rglob("*.py")
}


def imports(node):
    """The modules that running the code can import, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            yield submodule if submodule in SOURCES else node.module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def folder_of(module):
    if module == "bayestwin":
        return "compare"  # its own names are the public calls, which load on first use
    second = module.split(".")[1]
    return second if second in MAY_IMPORT else "core"


def trespasses(folder, source):
    found = []
    for module in imports(ast.parse(source)):
        library = module.partition(".")[0]
        if library == "bayestwin" and folder_of(module) not in MAY_IMPORT[folder]:
            found.append(module)
        if library in SAMPLING and folder in ("core", "analytic"):
            found.append(module)
    return found


def require_no_cycle(sources):
    graph = {name: set(imports(ast.parse(source))) - {name} for name, source in sources.items()}
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_each_folder_imports_only_what_it_may(folder):
    paths = (ROOT / folder).rglob("*.py")
    found = {path: trespasses(folder, SOURCES[module_name(path)]) for path in paths}
    assert found
    assert not {path: modules for path, modules in found.items() if modules}


def test_no_modules_import_each_other_in_a_circle():
    require_no_cycle(SOURCES)


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("models", "from bayestwin import analytic"),
        ("models", "import bayestwin.analytic.coin"),
        ("analytic", "from bayestwin.models.coin import model"),
        ("analytic", "from bayestwin import check"),
        ("core", "import pymc.model"),
        ("compare", "from bayestwin.app import cli"),
    ],
)
def test_a_trespass_would_be_seen(folder, line):
    assert trespasses(folder, f"def late():\n    {line}")


def test_a_cycle_would_be_seen():
    with pytest.raises(CycleError):
        require_no_cycle(SOURCES | {"bayestwin.errors": "def late():\n    import bayestwin.priors"})
