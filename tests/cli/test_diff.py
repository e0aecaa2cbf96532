import json

import pytest

MODEL = """import pymc as pm
from settings import SCALE

with pm.Model() as model:
    pm.Normal("y", pm.Normal("NAME", 0, SCALE), 1, observed=[0.5, 1.5, 2.25])
"""
STAN = """data { vector[3] y; } parameters { real mu; }
model { mu ~ normal(0, 2); y ~ normal(mu, 1); }"""


@pytest.fixture
def write(tmp_path):
    def checkout(folder, scale=2, name="mu"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "settings.py").write_text(f"SCALE = {scale}\n")
        (tmp_path / folder / "m.py").write_text(MODEL.replace("NAME", name))
        return f"{folder}/m.py:model"

    return checkout


def test_each_checkout_gets_its_own_neighbours(bayestwin, write):
    old, same, changed = write("old"), write("same"), write("changed", scale=2.02)
    assert bayestwin("diff", same, old).status == 0
    result = bayestwin("diff", changed, old, "--json")
    assert (result.status, result.first["terms"]) == (1, ["mu"])


@pytest.mark.parametrize(
    ("script", "first_lines"),
    [
        ("src/shop/m.py", "from shop.settings import SCALE"),
        ("src/shop/m.py", "from settings import SCALE"),
        (
            "scripts/m.py",
            "import pathlib, sys\n"
            "sys.path.insert(0, str(pathlib.Path(__file__).parent / '../src'))\n"
            "from shop.settings import SCALE",
        ),
    ],
)
def test_a_checkout_is_not_given_the_installed_ones_code(
    bayestwin, tmp_path, monkeypatch, script, first_lines
):
    for checkout, scale in (("old", 2), ("new", 2.02)):
        for folder in ("src/shop", "scripts"):
            (tmp_path / checkout / folder).mkdir(parents=True)
        (tmp_path / checkout / "src/shop/__init__.py").touch()
        (tmp_path / checkout / "src/shop/settings.py").write_text(f"SCALE = {scale}\n")
        text = MODEL.replace("from settings import SCALE", first_lines)
        (tmp_path / checkout / script).write_text(text)
    for folder in ("new/src", "new/src/shop"):  # as an editable install and PYTHONPATH have it
        monkeypatch.syspath_prepend(tmp_path / folder)
    result = bayestwin("diff", f"new/{script}", f"old/{script}", "--json")
    assert (result.status, result.first["terms"]) == (1, ["NAME"])


def test_other_names_are_asked_for_as_they_are_typed(bayestwin, write):
    old, renamed = write("old"), write("new", name="mean")
    result = bayestwin("diff", renamed, old)
    assert (result.status, "--name mu=mean" in " ".join(result.out.split())) == (3, True)
    assert bayestwin("diff", renamed, old, "--name", "mu=mean").status == 0


def test_stan_programs_and_their_data(bayestwin, write, tmp_path):
    pytest.importorskip("stanli")
    (tmp_path / "m.stan").write_text(STAN)
    for name, last in (("data", 2.25), ("other", 2.5)):
        (tmp_path / f"{name}.json").write_text(json.dumps({"y": [0.5, 1.5, last]}))
    assert bayestwin("diff", write("port"), "m.stan", "--data", "data.json").status == 0
    assert bayestwin("diff", "m.stan", "m.stan", "--data", "data.json").status == 0
    result = bayestwin("diff", "m.stan", "m.stan", "--data", "other.json", "--data", "data.json")
    assert (result.status, "from y[2]" in " ".join(result.out.split())) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("coin",), "coin is not a model"),
        (("gone.py",), "no model file"),
        (("old/m.py", "--data", "data.json"), "for each Stan program"),
        (("old/m.py", "--name", "nu=mu"), "--name maps the reference's names"),
    ],
)
def test_bad_input_has_status_2(bayestwin, write, words, message):
    result = bayestwin("diff", write("old"), *words)
    assert (result.status, result.out, message in result.err) == (2, "", True), result.err
