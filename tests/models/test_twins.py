"""The twins against SciPy's densities, so that they are tested apart from the closed forms."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats

from bayestwin import priors
from bayestwin.arrays import pick
from bayestwin.compare import check
from bayestwin.compare.twins import CORE, TWINS
from bayestwin.errors import InputError
from bayestwin.models import coin, normal, regression
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel
from tests.models import awkward

PROBLEMS = awkward.problems()
X, Y = PROBLEMS["line"]["X"], PROBLEMS["line"]["y"]
COV = np.array([[2.0, 1.0], [1.0, 3.0]])


def read(model, shift):
    density = PyMCModel(model, mode=PYTHON)
    point = density.start + shift
    return density.logp_and_grad(point, jacobian=False)[0], *density.constrain(point).values()


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (priors.Beta(2, 3), stats.beta(2, 3)),
        (priors.TruncatedNormal(0.5, 0.25), stats.truncnorm(-2, 2, 0.5, 0.25)),
    ],
)
def test_the_coin_is_prior_times_likelihood(prior, reference):
    logp, theta = read(coin.model([1, 1, 0], prior=prior), 0.7)
    assert logp == pytest.approx(
        reference.logpdf(theta) + np.log(theta**2 * (1 - theta)), abs=1e-12
    )


@pytest.mark.parametrize(
    ("prior", "power", "log_prior"),
    [
        (priors.Flat(), 1, lambda beta, sd: 0),
        (priors.Jeffreys(), 2, lambda beta, sd: -2 * np.log(sd)),
        (
            priors.NormalInverseGamma([1, 2], cov=COV, shape=2, scale=3),
            2,
            lambda beta, sd: (
                stats.multivariate_normal([1, 2], sd**2 * COV).logpdf(beta)
                + stats.invgamma(2, scale=3).logpdf(sd**2)
            ),
        ),
    ],
)
def test_the_regression_is_prior_times_likelihood(prior, power, log_prior):
    logp, noise, beta = read(regression.model(X, Y, prior=prior), np.array([0.7, -2.0, 3.0]))
    sd = noise ** (1 / power)
    likelihood = stats.norm(beta[0] + beta[1] * X, sd).logpdf(Y).sum()
    assert logp == pytest.approx(log_prior(beta, sd) + likelihood, abs=1e-10)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="must be 0 or 1"):
        coin.model([0.9, 1], prior=priors.Beta(2, 3))
    with pytest.raises(InputError, match="give sigma"):
        normal.model(Y, prior=priors.Normal(0, cov=2))


@pytest.mark.parametrize("name", CORE)
@pytest.mark.slow
def test_pymcs_tools_work_on_a_twin_with_no_preparation(name):
    case = TWINS[name].example()
    model, exact, quiet = case.model(), case.exact(), {"progressbar": False, "random_seed": 0}
    first = model.free_RVs[-1]
    assert [rv.name for rv in model.copy().free_RVs] == [rv.name for rv in model.free_RVs]
    fixed = pm.do(model, {first: np.full(exact.shapes[first.name], 0.5)})
    assert len(fixed.free_RVs) == len(model.free_RVs) - 1
    with model:
        trace = pm.sample(chains=4, cores=1, **quiet)
        particles = pm.sample_smc(500, chains=2, cores=1, **quiet)
        with pytensor.config.change_flags(mode=PYTHON):
            few = trace.isel(draw=slice(20))
            before = pm.sample_prior_predictive(20, random_seed=0).prior_predictive["y"]
            after = pm.sample_posterior_predictive(few, **quiet).posterior_predictive["y"]
            terms = pm.compute_log_likelihood(few, progressbar=False).log_likelihood["y"]
    assert check(trace, exact, alpha=1e-6).verdict != "disagree"
    assert before.sizes["row"] == after.sizes["row"] == terms.sizes["row"] == case.data.rows
    assert np.isfinite(terms).all()
    for each in exact.names:
        assert pick(particles.posterior, each).std() == pytest.approx(
            exact.marginal(each).std(), rel=0.3
        )
