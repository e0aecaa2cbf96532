import sys

import pytest

from bayestwin.app.cli import model_file
from bayestwin.errors import InputError

PLAIN = "import pymc as pm\nwith pm.Model() as coin:\n    pm.Beta('theta', 1, 1)\n"
FUNCTION = "import pymc as pm\ndef model(a=1):\n    with pm.Model() as m:\n"
FUNCTION += "        pm.Beta('theta', a, 1)\n    return m\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(source, suffix):
        (tmp_path / "random.py").write_text(source)
        return model_file.load(f"{tmp_path / 'random.py'}{suffix}")

    return run


@pytest.mark.parametrize(
    ("source", "suffix"),
    [
        (PLAIN, ":coin"),
        (PLAIN, ""),
        (FUNCTION, ":model"),
        (FUNCTION, ""),
        (PLAIN + "if __name__ == '__main__':\n    raise SystemExit\n", ":coin"),
        (PLAIN + "import random\nrandom.random()\n", ":coin"),
    ],
)
def test_a_model_or_a_function_that_returns_one(load, source, suffix):
    assert [variable.name for variable in load(source, suffix).free_RVs] == ["theta"]


def test_the_file_may_import_its_neighbours(load, tmp_path):
    (tmp_path / "neighbour_of_a_model.py").write_text(PLAIN)
    assert "theta" in load("from neighbour_of_a_model import coin", ":coin").named_vars


@pytest.mark.parametrize(
    ("source", "suffix", "message"),
    [
        (PLAIN, ":model", "has no 'model'.*one of: coin"),
        (PLAIN + "other = pm.Model()\n", "", "Say which.*coin, other"),
        ("x = 1\n", ":model", "holds no model"),
        ("x = 1\n", ":x", "is a int, not a model"),
        ("x = (\n", ":x", "line 1: SyntaxError"),
        (PLAIN + "1 / 0\n", ":coin", "line 4: ZeroDivisionError"),
        (PLAIN + "raise SystemExit(0)\n", ":coin", "line 4: it exits"),
        (FUNCTION.replace("a, 1", "b, 1"), ":model", "line 4: NameError"),
        (FUNCTION.replace("a=1", "a"), ":model", "without arguments.*'a'"),
        (FUNCTION.replace("return m", "pass"), ":model", "returns None.*return model"),
        ("import pymc as pm\nm = pm.Model()\n", ":m", "no free variables"),
        (PLAIN, "x.py:coin", "no model file"),
    ],
)
def test_what_goes_wrong_is_named(load, source, suffix, message):
    with pytest.raises(InputError, match=message):
        load(source, suffix)


def test_a_function_beside_the_model_shares_its_one_run(load, tmp_path):
    model = load(PLAIN + "def again():\n    return coin\n", ":coin")
    assert model_file.function(f"{tmp_path / 'random.py'}:again")() is model
    with pytest.raises(InputError, match="not a function"):
        model_file.function(f"{tmp_path / 'random.py'}:absent")


def test_a_file_is_told_from_a_name_in_the_catalogue():
    assert all(map(model_file.is_named, ["m.py", "a/m.py:build", r"C:\a\m.py", r"C:\a\m.py:m"]))
    assert not any(map(model_file.is_named, [None, "coin", "run.json"]))
