"""What every sampler promises. Each runs twice here: on a sibling's data, and to repeat that."""

import logging
from functools import cache

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayestwin.errors import InputError, NoAnswerError
from bayestwin.models import samplers
from tests.samplers import target

Y = np.array([-2.0, 1.5])
RUN = {"draws": 1000, "chains": 2, "seed": 5}
every_sampler = pytest.mark.parametrize("name", samplers.SAMPLERS)


@cache
def refit(name):
    fractions = []
    sibling = target.prepared(name).with_data(target.model(Y))
    return sibling.sample(**RUN, cores=2, progress=fractions.append), fractions


def worst_score(z, mean, cov, ess):
    """The largest error in the first two moments of whitened draws, in standard errors."""
    white = np.linalg.solve(np.linalg.cholesky(cov), (z.reshape(-1, 2) - mean).T)
    errors = [*white.mean(axis=1), *((white**2).mean(axis=1) - 1) / 2**0.5, white.prod(0).mean()]
    return np.abs(errors).max() * np.sqrt(ess)


@every_sampler
def test_draws_follow_the_posterior_of_the_new_data(name):
    z = refit(name)[0].values["z"]
    mean, cov = target.posterior(Y)
    if name == "advi":  # the best factorised normal has the posterior's diagonal of precision
        cov = np.diag(1 / np.diag(np.linalg.inv(cov)))
    ess = {"metropolis": 60, "demetropolisz": 100}.get(name, 300)  # low bounds, of 2,000 draws
    assert worst_score(z, mean, cov, ess) < 5
    one_sd_off = mean + np.sqrt(np.diag(cov))
    assert worst_score(z, one_sd_off, cov, ess) > 5


@every_sampler
def test_draws_hold_free_variables_and_deterministics(name):
    draws, fractions = refit(name)
    assert {key: value.shape for key, value in draws.values.items()} == {
        "x": (2, 1000, 2),
        "z": (2, 1000, 2),
    }
    np.testing.assert_allclose(draws.values["x"], np.exp(draws.values["z"]))
    assert not np.isin(draws.values["z"][0], draws.values["z"][1]).any()
    assert draws.seconds > 0
    assert draws.particles == (name == "smc")
    assert draws.divergences == (0 if "NUTS" in samplers.SAMPLERS[name].summary else None)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@every_sampler
def test_draws_depend_on_neither_earlier_runs_nor_cores(name, capfd, caplog):
    class Stop(Exception):
        pass

    def stop(fraction):
        if fraction > 0:
            raise Stop

    first = refit(name)[0]
    with caplog.at_level(logging.INFO):
        with pytest.raises(Stop):
            target.prepared(name).sample(draws=150, chains=2, seed=6, progress=stop)
        again = target.prepared(name).with_data(target.model(Y)).sample(**RUN, cores=1)
    np.testing.assert_array_equal(again.values["x"], first.values["x"])
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


@pytest.mark.parametrize("name", ["nutpie", "pymc", "metropolis", "slice", "smc", "advi"])
def test_new_data_gives_the_draws_of_a_new_compilation(name):
    fresh = samplers.find(name).prepare(target.model(Y)).sample(**RUN)
    np.testing.assert_array_equal(fresh.values["x"], refit(name)[0].values["x"])


def test_the_seed_matters():
    runs = [target.prepared("nutpie").sample(draws=5, chains=1, seed=seed) for seed in (0, 2**70)]
    assert not np.isin(runs[0].values["x"], runs[1].values["x"]).any()


def test_smc_gives_each_chains_evidence_though_the_model_has_an_initval():
    marginal = target.noise_cov() + target.PRIOR_SD**2 * np.eye(2)
    exact = stats.multivariate_normal(cov=marginal).logpdf(Y)
    # Each of about five stages halves the ESS, and so adds a variance of about 1/draws.
    assert refit("smc")[0].log_evidence == pytest.approx([exact] * 2, abs=6 * np.sqrt(5 / 1000))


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
