"""The script that is shown for a twin must be that twin's own source, and build the same model."""

import inspect
from dataclasses import replace

import numpy as np
import pytest

from bayestwin import priors
from bayestwin.compare.twins import TWINS
from bayestwin.compare.twins.twin import Case, Data
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel
from bayestwin.models.source import script
from tests.compare import stated

AWKWARD = 'it\'s "x"\n\\ 身長'


def cases():
    """Every twin's example, and one case for each other branch of the twins."""
    yield from (stated.CASES | stated.COMBINATIONS).values()
    others = [priors.Flat(), priors.Jeffreys(), priors.TruncatedNormal(0.3, sd=0.1)]
    others += [priors.NormalInverseGamma(mean=-1.1, cov=0.3, shape=2.5, scale=1e-3)]
    for twin in TWINS.values():
        for prior in others * (twin.name != "regression-correlated"):
            if isinstance(prior, twin.priors):
                yield replace(twin.example(), prior=prior, options={})
    x, y = np.random.default_rng(0).standard_normal((2, 5))
    data = Data({"y": y, "x": x[:, None]}, "made up", {"x": (AWKWARD,)})
    cov = [[2, 0.5], [0.5, 1]]
    yield Case(
        TWINS["regression"], data, priors.NormalInverseGamma([1, -2], cov=cov, shape=3, scale=4)
    )
    yield Case(TWINS["regression"], data, priors.Flat(), {"sigma": 0.1, "no-intercept": True})


def model_in(text):
    names = {"__name__": "pasted"}
    exec(text, names)
    return names["model"]


def gap(model, other):
    """The largest relative difference between two models' log densities, at random points."""
    ours, theirs = (PyMCModel(each, mode=PYTHON) for each in (model, other))
    assert ours.slices == theirs.slices
    points = ours.start + np.random.default_rng(0).normal(0, 0.5, (3, ours.dim))
    return np.abs(theirs.logp(points) / ours.logp(points) - 1).max()


@pytest.mark.parametrize(
    "case", [*cases()], ids=lambda c: f"{c.twin.name} {type(c.prior).__name__}"
)
@pytest.mark.slow
def test_the_script_is_the_twin(case):
    text, twin = script(case.in_pymc().call).text, case.model()
    shown = model_in(text)
    assert gap(twin, shown) < 1e-12
    assert [v.name for v in shown.deterministics] == [v.name for v in twin.deterministics]
    assert shown.coords == twin.coords
    body = inspect.getsource(case.in_pymc().call.func).rpartition('"""')[2]
    assert body in text
    assert "bayestwin.models" not in text
    assert "def predictive" not in text
    assert text.count("from bayestwin import ") == 1


def test_a_script_with_another_number_would_be_seen():
    case = TWINS["coin"].example()
    text = script(case.in_pymc().call).text
    assert gap(case.model(), model_in(text.replace("beta=3", "beta=3.0001"))) > 1e-12


def test_data_can_be_kept_out_of_the_script(tmp_path):
    case, path = TWINS["regression"].example(), tmp_path / "data.npz"
    found = script(case.in_pymc().call, data_file=str(path))
    np.savez(path, **found.arrays)
    assert "np.array([" not in found.text
    assert gap(case.model(), model_in(found.text)) < 1e-12
