import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bayestwin
from bayestwin import compare


def _loaded_by(code):
    script = f"import sys; {code}; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return {name.partition(".")[0] for name in done.stdout.split()}


def test_importing_the_package_imports_no_library():
    added = _loaded_by("import bayestwin, bayestwin.compare") - _loaded_by("pass")
    assert added - sys.stdlib_module_names == {"bayestwin"}


def test_a_check_of_a_plain_density_needs_no_pymc():
    loaded = _loaded_by("from bayestwin import check, from_density")
    assert not loaded & {"pymc", "pytensor", "nutpie"}


@pytest.mark.parametrize("name", bayestwin.__all__)
def test_a_public_name_is_the_same_thing_in_both_places(name):
    assert getattr(bayestwin, name).__name__ == name
    assert getattr(compare, name) is getattr(bayestwin, name)


def test_compare_is_a_package_that_has_a_function_of_its_own_name():
    assert compare.__name__ == "bayestwin.compare"
    assert callable(compare.compare)
    assert not hasattr(compare, "no_such_name")


def test_type_checkers_see_every_public_name():
    tree = ast.parse(Path(bayestwin.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    seen = {a.name for node in imports if node.module.startswith("bayestwin") for a in node.names}
    assert seen == set(bayestwin.__all__)
