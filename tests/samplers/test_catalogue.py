import subprocess
import sys

import numpy as np
import pymc as pm
import pytest

from bayestwin.errors import InputError
from bayestwin.models import samplers

OWN = """
import numpy as np

def run(model, draws, chains, seed):
    noise = np.random.default_rng(seed).normal(size=(chains, draws))
    return {"x": model["shift"].get_value() + noise, "x_log__": noise}

def deaf(model):
    pass

number = 3
"""


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    (tmp_path / "own_sampler.py").write_text(OWN)
    (tmp_path / "own_broken.py").write_text("1 / 0")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    sys.modules.pop("own_sampler", None)


def shifted(shift):
    with pm.Model() as model:
        pm.LogNormal("x", pm.Data("shift", np.array(shift)))
    return model


def test_listing_the_samplers_imports_nothing_heavy():
    script = (
        "import sys; from bayestwin.models.samplers import SAMPLERS, find; find('nutpie');"
        "[sampler.installed for sampler in SAMPLERS.values()]; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "bayestwin" in loaded
    assert not {"pymc", "pytensor", "scipy", "numba", "jax", "arviz", "pandas"} & set(loaded)


def test_names_are_found_in_any_case():
    assert samplers.find("DEMetropolisZ") is samplers.SAMPLERS["demetropolisz"]


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=r"'gibbs'.*nutpie, .*pymc.*package.module:function"):
        samplers.find("gibbs")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    for library in ("numpyro", "blackjax"):
        monkeypatch.setitem(sys.modules, library, None)
    assert samplers.SAMPLERS["nutpie"].installed
    assert not samplers.SAMPLERS["blackjax"].installed
    with pytest.raises(InputError, match=r"bayestwin\[jax\].*--extra jax"):
        samplers.find("numpyro")
    with pytest.raises(InputError, match="jax extra"):
        samplers.SAMPLERS["blackjax"].prepare(shifted(0.0))


def test_a_function_in_the_current_folder_is_a_sampler(own_folder):
    path = list(sys.path)
    prepared = samplers.find("own_sampler:run").prepare(shifted(0.0))
    draws = prepared.with_data(shifted(7.0)).sample(draws=5, chains=2, seed=3)
    assert list(draws.posterior) == ["x"]
    expected = 7 + np.random.default_rng(3).normal(size=(2, 5))
    np.testing.assert_array_equal(draws.posterior["x"], expected)
    assert sys.path == path


def test_the_current_folder_shadows_no_installed_module(own_folder, monkeypatch):
    (own_folder / "colorsys.py").write_text("raise SystemExit('shadowed')")
    (own_folder / "own_sampler.py").write_text("import colorsys" + OWN)
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    samplers.find("own_sampler:run")
    assert hasattr(sys.modules["colorsys"], "rgb_to_hsv")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("own_absent:run", "No module named"),
        ("own_sampler:absent", "no attribute"),
        ("own_broken:run", "ZeroDivisionError"),
        ("own_sampler:deaf", "must be callable as"),
        ("own_sampler:number", "must be callable as"),
        (":", "Cannot load"),
    ],
)
def test_an_unusable_function_is_refused(own_folder, path, cause):
    with pytest.raises(InputError, match=cause):
        samplers.find(path)
