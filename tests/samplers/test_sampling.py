"""What every sampler promises."""

import subprocess
import sys
from functools import cache

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytest
from scipy import stats

from bayestwin.errors import InputError, NoAnswerError
from bayestwin.models import samplers
from bayestwin.models.backends.pymc.model import PYTHON
from bayestwin.sources import as_draws
from tests.samplers import target

Y = np.array([1.0, -0.5])
RUN = {"draws": 1000, "chains": 2, "seed": 5}
every_sampler = pytest.mark.parametrize("name", samplers.SAMPLERS)


@cache
def fit(name):
    fractions = []
    return target.prepared(name).sample(**RUN, progress=fractions.append), fractions


def worst_score(z, mean, cov, ess):
    """The largest error in the first two moments of whitened draws, in standard errors."""
    white = np.linalg.solve(np.linalg.cholesky(cov), (z.reshape(-1, 2) - mean).T)
    errors = [*white.mean(axis=1), *((white**2).mean(axis=1) - 1) / 2**0.5, white.prod(0).mean()]
    return np.abs(errors).max() * np.sqrt(ess)


@every_sampler
@pytest.mark.slow
def test_draws_follow_the_posterior_and_serve_arviz_and_pymc(name, capfd):
    trace, fractions = fit(name)
    assert capfd.readouterr() == ("", "")
    draws, (mean, cov) = as_draws(trace), target.posterior(Y)
    assert {key: value.shape for key, value in draws.values.items()} == {
        "x": (2, 1000, 2),
        "z": (2, 1000, 2),
    }
    np.testing.assert_allclose(draws.values["x"], np.exp(draws.values["z"]))
    if not samplers.SAMPLERS[name].approximate:
        ess = {"metropolis": 30, "demetropolisz": 30}.get(name, 200)  # low bounds, of 2,000 draws
        assert worst_score(draws.values["z"], mean, cov, ess) < 5
        assert worst_score(draws.values["z"], mean + 2 * np.sqrt(np.diag(cov)), cov, ess) > 5
    assert not np.isin(draws.values["z"][0], draws.values["z"][1]).any()
    assert draws.seconds > 0
    assert draws.particles == (name == "smc")
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert len(az.summary(trace, kind="stats")) == 4
    future = pm.sample_posterior_predictive(
        trace.posterior.isel(draw=slice(5)).to_dataset(),
        model=target.model(),
        progressbar=False,
        compile_kwargs={"mode": PYTHON},
    )
    assert future.posterior_predictive["first"].shape == (2, 5)


@pytest.mark.parametrize("name", ["pymc", "metropolis", "slice", "demetropolisz", "smc"])
@pytest.mark.slow
def test_a_name_gives_the_very_draws_of_the_call_that_it_shows(name):
    options = "draws=1000, chains=2, cores=1, random_seed=5, progressbar=False"
    call = samplers.SAMPLERS[name].call.replace("(", f"({options}, ", 1)
    with target.model():
        by_hand = eval(call)
    np.testing.assert_array_equal(by_hand.posterior["x"], fit(name)[0].posterior["x"])


@pytest.mark.slow
def test_nutpie_by_name_is_the_call_that_it_shows():
    call = samplers.SAMPLERS["nutpie"].call[:-1] + ", progress_bar=False, **RUN)"
    by_hand = eval(call, {"nutpie": nutpie, "model": target.model(), "RUN": RUN})
    np.testing.assert_array_equal(by_hand.posterior["x"], fit("nutpie")[0].posterior["x"])


@pytest.mark.slow
def test_a_refit_gives_the_draws_of_a_new_compilation_on_any_number_of_cores():
    nuts, other = samplers.find("nutpie"), (-2.0, 1.5)
    refit = nuts.prepare(target.model(), refits=True).with_data(target.model(other))
    fresh = nuts.prepare(target.model(other), refits=True)
    z = refit.sample(**RUN, cores=2).posterior["z"].values
    np.testing.assert_array_equal(z, fresh.sample(**RUN, cores=1).posterior["z"])
    assert worst_score(z, *target.posterior(other), 200) < 5


@pytest.mark.slow
def test_a_jax_sampler_leaves_the_process_as_it_was(pytestconfig):
    target.prepared("numpyro")
    script = """
import os, jax
from tests.samplers import target
before = dict(os.environ)
x = target.prepared("numpyro").sample(draws=5, chains=1, seed=1).posterior["x"]
print(x.dtype, jax.config.jax_enable_x64, os.environ.get("XLA_FLAGS") == before.get("XLA_FLAGS"))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert printed.split() == [b"float64", b"False", b"True"]


def test_the_seed_matters():
    runs = [target.prepared("nutpie").sample(draws=5, chains=1, seed=seed) for seed in (0, 2**70)]
    assert not np.isin(runs[0].posterior["x"], runs[1].posterior["x"]).any()


def test_smc_gives_each_chains_evidence():
    marginal = target.noise_cov() + target.PRIOR_SD**2 * np.eye(2)
    exact = stats.multivariate_normal(cov=marginal).logpdf(Y)
    # Each of about five stages halves the ESS, and so adds a variance of about 1/draws.
    assert as_draws(fit("smc")[0]).log_evidence == pytest.approx(
        [exact] * 2, abs=6 * np.sqrt(5 / 1000)
    )


def test_smc_refuses_an_improper_prior():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=Y)
    with pytest.raises(NoAnswerError, match="mu, sigma is improper"):
        samplers.find("smc").prepare(model)


@pytest.mark.parametrize(
    "bad",
    [{"draws": 0}, {"chains": 1.5}, {"seed": -1}, {"cores": 0}, {"draws": 10**6, "chains": 200}],
)
def test_a_run_that_makes_no_sense_is_refused(bad):
    with pytest.raises(InputError, match="|".join([*bad, "drawn values"])):
        target.prepared("nutpie").sample(**RUN | bad)


def test_a_model_with_nothing_continuous_to_sample_is_refused():
    with pm.Model() as model:
        with pytest.raises(InputError, match="no free variable"):
            samplers.find("nutpie").prepare(model)
        pm.Poisson("count", 3)
    with pytest.raises(InputError, match="not count"):
        samplers.find("nutpie").prepare(model)
