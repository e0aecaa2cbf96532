"""A second check derives nothing, and yet no check ever gets another model's reference."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

from bayestwin import check, from_density, from_numpyro, from_stan
from bayestwin.analytic.derived import solve
from bayestwin.models.backends import as_model
from bayestwin.models.backends.pymc.graphs import outline

STAN = "data { real y; } parameters { real mu; } model { mu ~ normal(0, 1); y ~ normal(mu, 1); }"


@pytest.fixture
def derivations(monkeypatch):
    made, posterior = [], solve.posterior
    monkeypatch.setattr(solve, "posterior", lambda *a, **k: made.append(1) or posterior(*a, **k))
    return made


def draws_given(y, size=(4, 1000)):
    return {"mu": np.random.default_rng(0).normal(y / 2, 0.5**0.5, size)}


def verdict(y, model, **options):
    return check(draws_given(y), model, alpha=1e-6, **options).verdict


def in_pymc(y):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), observed=pm.Data("seen", y))
    return model


def in_numpyro(y):
    numpyro = pytest.importorskip("numpyro")
    normal = numpyro.distributions.Normal
    closed_over = np.array([y])
    return from_numpyro(
        lambda: numpyro.sample("y", normal(numpyro.sample("mu", normal())), obs=closed_over)
    )


@pytest.mark.parametrize("make", [in_pymc, in_numpyro, lambda y: from_stan(STAN, {"y": y})])
@pytest.mark.slow
def test_the_same_model_and_data_are_derived_once(make, derivations):
    model = make(1.0)
    assert [verdict(1, model), verdict(1, model), verdict(1, make(1.0))] == ["agree"] * 3
    assert len(derivations) == 1
    assert [verdict(1, make(2.0)), verdict(2, make(2.0))] == ["disagree", "agree"]
    assert len(derivations) == 2


def test_a_model_that_has_changed_is_derived_again():
    model = in_pymc(1.0)
    assert verdict(1, model) == "agree"
    pm.set_data({"seen": 2.0}, model)
    assert (verdict(1, model), verdict(2, model)) == ("disagree", "agree")
    with model:
        pm.Potential("tilt", model["mu"] + 7)
    assert (verdict(2, model), verdict(3, model)) == ("disagree", "agree")


def test_an_array_that_was_changed_in_place_is_seen():
    def tilted(array):
        with pm.Model() as model:
            pm.Potential("tilt", pt.sum(pm.Normal("mu", 0, 0.5**0.5) * pt.as_tensor(array)))
        return model

    array = np.array([1.0])
    model = tilted(array)
    assert verdict(1, model) == "agree"
    array += 1
    assert (verdict(1, model), verdict(2, model)) == ("disagree", "agree")
    assert verdict(1, tilted(np.array([1.0]))) == "agree"


def walk(step=0.5, name="y", labels="ab", sigma=1.0, doubled=2):
    with pm.Model(coords={"k": list(labels)}) as model:
        mu = pm.Normal("mu", dims="k")
        path = pytensor.scan(lambda x: x * step, outputs_info=mu, n_steps=3, return_updates=False)
        pm.Deterministic("twice", doubled * mu)
        pm.Normal(name, path, sigma, observed=np.ones((3, 2)))
    return as_model(model).fingerprint()


@pytest.mark.parametrize(
    "change", [{"step": 0.6}, {"name": "z"}, {"labels": "ba"}, {"sigma": 1 + 1e-9}, {"doubled": 3}]
)
def test_any_change_gives_another_fingerprint(change):
    assert walk() == walk() != walk(**change)


def test_a_step_that_is_shared_or_repeated_gives_one_outline():
    x = pt.dvector()
    shared = x[::2] + 1
    assert outline([shared * pt.exp(shared)]) == outline([(x[::2] + 1) * pt.exp(x[::2] + 1)])
    assert outline([shared * pt.exp(shared)]) != outline([shared * pt.exp(x[::2] + 2)])
    a, b = pt.dscalars(2)
    assert outline([a - b]) != outline([a - a])
    first, second = pt.split(x, [2, 2], n_splits=2)
    assert outline([first]) != outline([second])


def test_the_users_model_is_left_as_it_was_and_keeps_its_fingerprint():
    with pm.Model() as model:
        sd = pm.Exponential.dist(1, shape=2)
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=sd)
        pm.Normal("y", chol @ pm.Normal("z", shape=2), observed=[1, 2])
    written, used = outline(model.basic_RVs), as_model(model)
    fingerprint = used.fingerprint()
    used.logp(used.start[None])
    assert outline(model.basic_RVs) == written
    assert used.fingerprint() == as_model(model).fingerprint() == fingerprint


def test_a_function_of_the_users_own_is_derived_every_time():
    seen = [1.0]
    model = from_density(lambda x: (seen[0] * x[0] - x[0] ** 2, seen[0] - 2 * x), names=["mu"])
    assert verdict(1, model) == "agree"
    seen[0] = 2.0
    assert verdict(1, model) == "disagree"


def test_more_draws_or_more_time_get_a_new_derivation(derivations):
    model = from_stan(STAN, {"y": 1})
    for size, seconds, count in [(200, 60, 1), (100, 60, 1), (1000, 60, 2), (1000, 90, 3)]:
        check(draws_given(1, (4, size)), model, seconds=seconds)
        assert len(derivations) == count


def test_chains_that_have_not_mixed_hear_so_before_the_work(caplog, monkeypatch):
    heard, posterior = [], solve.posterior
    monkeypatch.setattr(
        solve, "posterior", lambda *a, **k: heard.append(caplog.text) or posterior(*a, **k)
    )
    assert verdict(1, from_stan(STAN, {"y": 1})) == "agree"
    apart = {"mu": draws_given(2)["mu"] + [[0], [0], [0], [3]]}
    assert check(apart, from_stan(STAN, {"y": 2})).verdict != "agree"
    assert heard[0] == ""
    assert "The chains have not mixed: R-hat is 1.5" in heard[1]
