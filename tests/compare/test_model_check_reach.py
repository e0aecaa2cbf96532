"""What a sampler sees, far from the posterior too, and the references and models that are taken."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytensor.tensor as pt
import pytest
import xarray as xr
from pymc.logprob.transforms import Transform
from scipy import stats

from bayestwin import from_density, priors
from bayestwin.analytic import coin, normal, poisson, regression
from bayestwin.compare import check_model

Y = np.array([4.1, 5.2, 6.3, 4.8, 5.5])
KNOWN = normal.posterior(Y, prior=priors.Normal(0, sd=10), sigma=1.5)
COUNTS = [0, 2, 1]


def logarithm(forward=pt.log, log_jac_det=lambda z: z):
    class Own(Transform):
        name, ndim_supp = "own", 0

        def forward(self, value, *inputs):
            return forward(value)

        def backward(self, value, *inputs):
            return pt.exp(value)

        def log_jac_det(self, value, *inputs):
            return log_jac_det(value)

    return Own()


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ({}, "agree", "exact posterior's density"),
        ({"log_jac_det": pt.zeros_like}, "disagree", "rate has a wrong Jacobian"),
        ({"log_jac_det": lambda z: 1.01 * z}, "disagree", "rate has a wrong Jacobian"),
        ({"forward": pt.log1p}, "disagree", "forward does not undo backward"),
    ],
)
def test_a_transform_is_checked(fault, verdict, words):
    with pm.Model() as model:
        rate = pm.Gamma("rate", 1.5, 2, default_transform=logarithm(**fault))
        pm.Poisson("y", rate, observed=COUNTS)
    report = check_model(model, poisson.posterior(COUNTS, prior=priors.Gamma(1.5, 2)))
    assert (report.verdict, words in report.message) == (verdict, True), report


def known_noise(mean=lambda mu: mu, extra=None, y=Y, sigma=1.5):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 10)
        pm.Normal("y", mean(mu), sigma, observed=y)
        if extra:
            pm.Potential("extra", extra(mu))
    return model


def test_a_mirror_mode_shows_however_far_off_it_is():
    y = Y + 30
    exact = normal.posterior(y, prior=priors.Normal(0, sd=10), sigma=1.5)
    report = check_model(known_noise(abs, y=y), exact)
    assert (report.verdict, "second mode" in report.message) == ("disagree", True)
    right = check_model(known_noise(y=y), exact)
    assert right.verdict == "agree"
    assert right.points > 2000


@pytest.mark.parametrize("centre", [-3, -1.1, 0, 0.7, 2, 4])
def test_a_narrow_band_shows_wherever_it_lies(centre):
    mean, sd = KNOWN.marginal("mu").mean(), KNOWN.marginal("mu").std()
    model = known_noise(extra=lambda mu: 0.5 * (abs((mu - mean) / sd - centre) < 0.13))
    assert check_model(model, KNOWN).verdict == "disagree"


def test_scipy_distributions_are_references():
    with pm.Model() as model:
        pm.Binomial("heads", 8, pm.Beta("theta", 2, 3), observed=7)
        pm.Dirichlet("shares", [2, 3, 4])
        pm.MvNormal("w", [1, 2], [[2, 1], [1, 3]])
    right = {
        "theta": stats.beta(9, 4),
        "shares": stats.dirichlet([2, 3, 4]),
        "w": stats.multivariate_normal([1, 2], [[2, 1], [1, 3]]),
    }
    assert check_model(model, right).verdict == "agree"
    assert check_model(model, right | {"theta": stats.beta(9, 4.1)}).verdict == "disagree"
    marginals = right | {"w": stats.norm([1, 2], np.sqrt([2, 3]))}
    report = check_model(model, marginals)
    assert (report.verdict, "only their marginals" in report.message) == ("inconclusive", True)


def test_a_new_style_scipy_distribution_is_a_reference():
    mu = KNOWN.marginal("mu")
    for scale, verdict in ((1, "agree"), (1.01, "disagree")):
        reference = {"mu": stats.Normal(mu=mu.mean(), sigma=scale * mu.std())}
        assert check_model(known_noise(), reference).verdict == verdict


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_imputed_values_are_integrated_out():
    model = known_noise(y=np.append(Y, [np.nan, np.nan]))
    assert check_model(model, KNOWN).evidence_matches
    other = normal.posterior(Y[1:], prior=KNOWN.prior, sigma=1.5)
    assert check_model(model, other).verdict == "disagree"
    with pm.Model() as flips:
        pm.Bernoulli("y", pm.Beta("theta", 2, 3), observed=np.ma.masked_equal([1, 9, 0, 1], 9))
    assert check_model(flips, coin.posterior([1, 0, 1], prior=priors.Beta(2, 3))).evidence_matches


def test_a_pymc_dims_model():
    with pm.Model(coords={"row": range(len(Y))}) as model:
        data = pmd.Data("data", xr.DataArray(Y, dims="row"))
        pmd.Normal("y", pmd.Normal("mu", 0, 10), 1.5, observed=data)
    assert check_model(model, KNOWN).evidence_matches


@pytest.mark.parametrize("function", ["1/tau", lambda tau: 1 / tau], ids=["text", "function"])
def test_a_parameter_may_be_a_function_of_the_models(function):
    with pm.Model() as model:
        tau = pm.Gamma("tau", 2, 3)
        pm.Normal("y", pm.Normal("mu", 0, tau=tau / 4), tau=tau, observed=Y)
    exact = normal.posterior(Y, prior=priors.NormalInverseGamma(0, cov=4, shape=2, scale=3))
    assert check_model(model, exact, names={"sigma2": function}).evidence_matches
    assert check_model(model, exact, names={"sigma2": "tau"}).verdict == "disagree"


def test_coefficients_are_matched_by_label():
    pd = pytest.importorskip("pandas")
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 2)), columns=["age", "hours"])
    exact = regression.posterior(X, Y, prior=priors.Normal(0, sd=2), sigma=1.5, intercept=False)
    for labels, verdict in ((["hours", "age"], "agree"), (["age", "hours"], "disagree")):
        with pm.Model(coords={"term": labels}) as model:
            beta = pm.Normal("beta", 0, 2, dims="term")
            pm.Normal("y", X[["hours", "age"]].to_numpy() @ beta, 1.5, observed=Y)
        assert check_model(model, exact).verdict == verdict


@pytest.mark.parametrize(("shift", "verdicts"), [(0, {"agree"}), (1e5, {"inconclusive"})])
def test_a_float32_model_never_disagrees_for_its_rounding(shift, verdicts):
    prior = priors.NormalInverseGamma(shift, sd=10, shape=2, scale=3)
    with pytensor.config.change_flags(floatX="float32"):
        with pm.Model() as model:
            sd = pm.math.sqrt(pm.InverseGamma("sigma2", 2, 3))
            pm.Normal("y", pm.Normal("mu", shift, 10 * sd), sd, observed=Y + shift)
        report = check_model(model, normal.posterior(Y + shift, prior=prior))
        assert report.verdict in verdicts, report
        assert shift == 0 or "float32" in report.message
        if not shift:
            assert check_model(model, normal.posterior(Y[1:], prior=prior)).verdict == "disagree"


@pytest.mark.parametrize(("shape", "verdict"), [(4.5, "agree"), (4.51, "disagree")])
def test_a_model_need_not_be_pymcs(shape, verdict):
    def log_rate(x):
        return shape * x[0] - 5 * np.exp(x[0]), shape - 5 * np.exp(x)

    exact = poisson.posterior(COUNTS, prior=priors.Gamma(1.5, 2))
    model = from_density(log_rate, names=["u"])
    assert check_model(model, exact, names={"rate": "exp(u)"}).verdict == verdict
