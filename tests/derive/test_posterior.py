"""What a derived posterior offers, for each of the four kinds of model."""

import arviz as az
import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytest
from scipy import integrate, special, stats

from bayestwin import from_density
from bayestwin.analytic.derived.solve import posterior
from bayestwin.compare import Verdict, check, derive
from bayestwin.errors import InputError, NoAnswerError
from tests.derive.quick import derived

COUNTY = np.repeat([0, 1, 2], 4)
RADON = np.array([1.1, 0.8, 1.6, 1.2, 2.3, 1.9, 2.8, 2.0, 0.2, 0.9, 0.4, 0.7])


def radon_model():
    with pm.Model(coords={"county": ["Aitkin", "Anoka", "Becker"]}) as model:
        y = pm.Data("radon", RADON)
        a = pm.Normal("a", 1, pm.HalfNormal("tau", 1), dims="county")
        pm.Deterministic("gap", a[1] - a[0])
        pm.Deterministic("level", pm.math.exp(a[0]))
        pm.Deterministic("ratio", pm.math.exp(a[1] - a[2]))
        pm.Deterministic("above", a[0] > 1.2)
        pm.Deterministic("floored", pm.math.maximum(a[0], 1.2))
        pm.Deterministic("constant", y.sum())
        pm.Deterministic("rows", a[np.arange(500) % 3] * 2)
        pm.Normal("y", a[COUNTY], 0.5, observed=y)
    return model


@pytest.fixture(scope="module")
def radon():
    model = radon_model()
    return model, derive(model)  # through Numba, as users run it


def radon_expectation(function):
    """Of a function of each county's conditional mean and variance, by SciPy's quadrature."""
    means = RADON.reshape(3, 4).mean(axis=1)

    def weight(tau):
        return stats.norm.pdf(tau) * stats.norm.pdf(means, 1, np.hypot(tau, 0.25)).prod()

    def term(tau):
        share = tau**2 / (tau**2 + 0.0625)
        return weight(tau) * function(1 + share * (means - 1), share * 0.0625)

    return integrate.quad(term, 0, 12)[0] / integrate.quad(weight, 0, 12)[0]


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("a[Anoka]", lambda m, v: m[1]),
        ("gap", lambda m, v: m[1] - m[0]),
        ("level", lambda m, v: np.exp(m[0] + v / 2)),
        ("ratio", lambda m, v: np.exp(m[1] - m[2] + v)),
        ("above", lambda m, v: special.ndtr((m[0] - 1.2) / np.sqrt(v))),
        ("rows[499]", lambda m, v: 2 * m[1]),
    ],
)
@pytest.mark.slow
def test_deterministics_and_labels_have_marginals(radon, name, mean):
    found = radon[1].marginal(name)
    assert found.error <= radon[1].error < 0.01
    assert abs(found.mean() - radon_expectation(mean)) <= (found.error + 1e-7) * found.std()


@pytest.mark.slow
def test_a_sampled_marginal_has_the_right_tails(radon):
    for at in (1.5, 5, 12):
        truth = radon_expectation(
            lambda m, v, at=at: special.ndtr((np.log(at) - m[1] + m[2]) / np.sqrt(2 * v))
        )
        found = radon[1].marginal("ratio").cdf(at)
        assert special.ndtri(found) == pytest.approx(special.ndtri(truth), abs=0.15)


@pytest.mark.slow
def test_what_is_left_out_is_said_and_still_drawn(radon):
    exact = radon[1]
    assert set(exact.left_out) == {"floored", "constant", "rows"}
    assert exact.sample(3, seed=1)["rows"].shape == (3, 500)
    assert all(word in str(exact) for word in ("a[Becker]", "Solved by", "constant", "evidence"))
    with pytest.raises(NoAnswerError, match="constant"):
        exact.marginal("constant")
    with pytest.raises(InputError, match="Aitkin"):
        exact.marginal("a[Hennepin]")


@pytest.mark.slow
def test_draws_suit_arviz_and_pymc(radon):
    model, exact = radon
    tree = exact.to_datatree((2, 50), seed=1)
    assert "a[Aitkin]" in az.summary(tree, var_names="a").index
    predicted = pm.sample_posterior_predictive(
        tree, model, progressbar=False, compile_kwargs={"mode": "FAST_COMPILE"}
    )
    assert predicted["posterior_predictive"]["y"].shape == (2, 50, 12)


@pytest.mark.slow
def test_new_data_in_the_model_do_not_change_an_answer(radon):
    model, exact = radon
    before = exact.sample(20, seed=1)
    pm.set_data({"radon": RADON + 50}, model)
    try:
        after = exact.sample(20, seed=1)
        assert model["radon"].get_value()[0] > 50
    finally:
        pm.set_data({"radon": RADON}, model)
    assert all(np.array_equal(before[name], after[name]) for name in before)


def hierarchical_counts():
    mean = pm.Gamma("mean", 4, 1)
    pm.Poisson("y", pm.Gamma("rate", 3, 3 / mean, shape=5), observed=[0, 3, 4, 9, 1])


def change_point():
    switch = pm.DiscreteUniform("switch", 0, 7)
    rate = pm.Exponential("rate", 0.5, shape=2)
    pm.Poisson("y", pm.math.switch(np.arange(8) <= switch, *rate), observed=CHANGING)


def logistic():
    x = np.linspace(-1, 1, 20)[:, None] ** np.arange(4)
    pm.Bernoulli("y", logit_p=x @ pm.Normal("b", 0, 2, shape=4), observed=np.arange(20) % 7 < 4)


CHANGING = np.array([4, 6, 3, 2, 0, 1, 2, 0])


@pytest.fixture(scope="module")
def solved():
    found = {}
    for build in (hierarchical_counts, change_point, logistic):
        with pm.Model() as model:
            build()
        found[build.__name__] = derive(model)
    return found


@pytest.mark.slow
def test_groups_given_a_hyperparameter_match_their_collapsed_form(solved):
    exact, counts = solved["hierarchical_counts"], np.array([0, 3, 4, 9, 1])

    def integral(function):
        def term(mean):
            fit = stats.nbinom.pmf(counts, 3, 3 / (3 + mean)).prod()
            return (
                stats.gamma.pdf(mean, 4) * fit * function(stats.gamma(12, scale=1 / (1 + 3 / mean)))
            )

        return integrate.quad(term, 0, 40, epsabs=0, epsrel=1e-9)[0]

    evidence, found = integral(lambda law: 1), exact.marginal("rate[3]")
    assert "independent" in exact.method
    assert abs(exact.log_evidence - np.log(evidence)) <= exact.error < 1e-4
    assert found.mean() == pytest.approx(integral(lambda law: law.mean()) / evidence, rel=1e-6)
    assert found.sf(16) == pytest.approx(integral(lambda law: law.sf(16)) / evidence, rel=1e-2)


def test_a_change_point_matches_its_closed_form(solved):
    exact, early = solved["change_point"], CHANGING.cumsum()
    years = np.arange(1, 9)
    logs = sum(
        special.gammaln(total + 1) - (total + 1) * np.log(length + 0.5)
        for total, length in ((early, years), (early[-1] - early, 8 - years))
    )
    chances = special.softmax(logs)
    assert exact.marginal("switch").pmf(np.arange(8)) == pytest.approx(chances, rel=1e-5)
    assert exact.marginal("rate[0]").mean() == pytest.approx(
        chances @ ((early + 1) / (years + 0.5))
    )
    assert exact.sample(4, seed=1)["switch"].dtype.kind == "i"


def test_sobol_points_match_a_gauss_hermite_product_rule(solved):
    exact, (nodes, weights) = solved["logistic"], special.roots_hermitenorm(16)
    x, y = np.linspace(-1, 1, 20)[:, None] ** np.arange(4), np.arange(20) % 7 < 4
    frame = np.linalg.cholesky(np.linalg.inv(x.T @ x / 5 + np.eye(4) / 4))
    index = np.indices([16] * 4).reshape(4, -1)
    b = frame @ nodes[index]
    logs = special.log_expit((2 * y - 1)[:, None] * (x @ b)).sum(axis=0)
    logs += np.sum(stats.norm.logpdf(b, 0, 2) + nodes[index] ** 2 / 2 + np.log(weights[index]), 0)
    assert "Sobol" in exact.method
    truth = special.logsumexp(logs) + np.linalg.slogdet(frame)[1]
    assert abs(exact.log_evidence - truth) <= exact.error <= 0.003
    for name, values in zip(exact.names, b, strict=True):
        mean = special.softmax(logs) @ values
        sd = np.sqrt(special.softmax(logs) @ (values - mean) ** 2)
        found = exact.marginal(name)
        assert max(abs(found.mean() - mean), abs(found.std() - sd)) <= exact.error * sd


@pytest.mark.parametrize("name", ["hierarchical_counts", "change_point", "logistic"])
@pytest.mark.slow
def test_its_own_draws_agree_and_shuffled_ones_do_not(solved, name):
    exact = solved[name]
    draws = exact.sample((4, 1500), seed=1)
    assert exact.withdrawal(draws) is None
    assert check(draws, exact, alpha=1e-4, resolution=0.2).verdict is Verdict.AGREE
    rng = np.random.default_rng(1)
    shuffled = {variable: rng.permuted(values, axis=1) for variable, values in draws.items()}
    assert check(shuffled, exact, alpha=1e-4).verdict is Verdict.DISAGREE


class Hidden:
    """A law about 0, and at 500 a narrow mode that nothing leads to."""

    dim = 1

    def __init__(self, law):
        self.law = law

    def logp_and_grad(self, x):
        parts = np.array([self.law(x[0]), -(((x[0] - 500) / 0.01) ** 2) / 2 + 4])
        slopes = [self.law(x[0] + 1e-30j).imag / 1e-30, -(x[0] - 500) / 0.01**2]
        return np.logaddexp(*parts), special.softmax(parts) @ np.array(slopes)[:, None]


@pytest.mark.parametrize("law", [lambda x: -(x**2) / 2, lambda x: -((1 + x**2) ** 0.5)])
@pytest.mark.slow
def test_draws_in_a_missed_mode_withdraw_the_answer_and_stray_draws_do_not(law):
    exact = derive(from_density(Hidden(law), names=["w"]))
    assert exact.marginal("w").std() < 2  # the miss that this test is about
    draws = exact.sample((4, 100), seed=1)
    draws["w"][0] += 30
    assert exact.withdrawal(draws) is None
    draws["w"][0] = 500 + draws["w"][1] / 100
    assert "withdrawn" in exact.withdrawal(draws)
    assert derive(from_density(Hidden(law), start=[[0], [500]])).marginal("x[0]").std() > 100


def test_moments_that_do_not_exist_are_not_finite():
    with pm.Model() as model:
        pm.HalfCauchy("scale", 2)
        pm.StudentT("t", nu=1.5, mu=3)
    exact = derived(model)
    scale, t = exact.marginal("scale"), exact.marginal("t")
    assert scale.mean() == scale.std() == t.std() == np.inf
    assert t.mean() == pytest.approx(3, abs=1e-3)
    assert scale.sf(1e8) == pytest.approx(stats.halfcauchy.sf(1e8, scale=2), rel=0.01)


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (
            lambda: pm.Poisson(
                "y",
                pm.math.exp(pm.Normal("f", shape=30).cumsum()) + pm.Bernoulli("z", 0.5),
                observed=[1] * 30,
            ),
            "out of reach",
        ),
        (
            lambda: pm.Normal("y", pm.Bernoulli("z", 0.5, shape=30), observed=np.ones(30)),
            "enumerate",
        ),
        (lambda: pm.Normal("x", shape=5000), "limit is 2,000"),
        (lambda: pm.Poisson("y", pm.Gamma("rate", 1, 1), observed=-1), "not finite"),
    ],
)
def test_a_model_out_of_reach_is_refused_after_little_work(build, reason):
    with pm.Model() as model:
        build()
    counts = [0]
    with pytest.raises(NoAnswerError, match=reason):
        derived(model, progress=lambda stage, count: counts.append(count))
    assert counts[-1] < 200_000


@pytest.mark.slow
def test_a_wide_regression_with_student_priors_gets_its_verdict(rng):
    """Given σ and the intercept's latent precision it is conjugate, and those two go on a mesh."""
    X = np.column_stack([np.ones(60), rng.normal(size=(60, 24))])
    y = rng.normal(X @ rng.normal(size=25))
    with pm.Model() as model:
        mean = pm.StudentT("a", 3, sigma=2) + X[:, 1:] @ pm.Normal("b", shape=24)
        pm.Normal("y", mean, pm.HalfStudentT("sigma", 3, 2), observed=y)
    mesh = np.meshgrid(np.geomspace(0.4, 2.5, 600), np.geomspace(1e-3, 20, 16))
    sigma, weight = (each.ravel() for each in mesh)
    precision = X.T @ X / sigma[:, None, None] ** 2 + np.eye(25)
    precision[:, 0, 0] += weight / 4 - 1
    factor = np.linalg.cholesky(precision)
    pull = np.linalg.solve(factor, (X.T @ y / sigma[:, None] ** 2)[..., None])[..., 0]
    logp = (np.sum(pull**2, axis=1) - y @ y / sigma**2 - np.linalg.slogdet(precision)[1]) / 2
    logp += stats.t.logpdf(sigma / 2, 3) - 59 * np.log(sigma) + 2 * np.log(weight) - 1.5 * weight
    at = rng.choice(len(logp), (4, 1000), p=special.softmax(logp))
    b = np.linalg.solve(factor[at].mT, (pull[at] + rng.normal(size=(4, 1000, 25)))[..., None])
    blurred = sigma[at] * (sigma[1] / sigma[0]) ** rng.uniform(-0.5, 0.5, at.shape)
    draws = {"a": b[..., 0, 0], "b": b[..., 1:, 0], "sigma": blurred}
    assert check(draws, model, alpha=1e-5).verdict is Verdict.AGREE


def test_missing_counts_are_summed_out():
    with pm.Model() as model, pytest.warns(UserWarning, match="imput"):
        pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=np.array([3, *[np.nan] * 5, 4]))
    exact = derived(model)
    assert exact.marginal("rate").mean() == pytest.approx(3)
    assert "y_unobserved" in exact.left_out


def test_a_model_with_named_dimensions():
    with pm.Model(coords={"arm": ["a", "b"]}) as model:
        pmd.Normal("x", 1, 2, dims="arm")
    assert derived(model).marginal("x[b]").std() == pytest.approx(2)


def test_progress_can_stop_the_work():
    def stop(stage, count):
        if stage == "integrating":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        posterior(Hidden(lambda x: -(x**4)), progress=stop)


@pytest.mark.slow
def test_stans_draws_agree_with_the_plain_regression(reference_data):
    data = np.genfromtxt(reference_data / "earnings.csv", delimiter=",", names=True)
    stan = np.loadtxt(reference_data / "earnings_stan_draws.csv", delimiter=",", skiprows=1)
    with pm.Model() as model:
        beta, sigma = pm.Flat("beta", shape=2), pm.HalfFlat("sigma")
        pm.Normal("earn", beta[0] + beta[1] * data["height"], sigma, observed=data["earn"])
    exact = derived(model)
    draws = {"beta": stan[:, 2:4].reshape(10, -1, 2), "sigma": stan[:, 4].reshape(10, -1)}
    assert exact.log_evidence is None
    assert check(draws, exact).verdict is Verdict.AGREE
