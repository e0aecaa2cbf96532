import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from bayestwin import priors
from bayestwin.analytic import multivariate_normal as mvn
from bayestwin.errors import InputError, NoAnswerError
from tests.analytic.fits import marginals_fit, scores_fit

SCALE = np.array([[2, 0.8, -0.5], [0.8, 3, 0.4], [-0.5, 0.4, 0.7]])
MEAN = np.array([0.5, -2, 3])
PRIOR = priors.NormalInverseWishart(MEAN, strength=0.4, df=3.5, scale=SCALE)
# In sixteenths, so that adding 1e9 rounds nothing.
Y = np.round(16 * np.random.default_rng(0).multivariate_normal([2, -1, 3], SCALE, 12)) / 16
EXACT = mvn.posterior(Y[:4], prior=PRIOR)


def log_joint(mu, cov):
    prior = stats.invwishart.logpdf(cov, 3.5, SCALE)
    prior += stats.multivariate_normal.logpdf(mu, MEAN, cov / 0.4)
    return prior + stats.multivariate_normal.logpdf(Y[:4], mu, cov).sum()


def test_the_density_is_prior_times_likelihood_over_evidence():
    draws = EXACT.sample(20, 1)
    joint = [log_joint(*point) for point in zip(draws["mu"], draws["cov"], strict=True)]
    assert EXACT.logpdf(draws) + EXACT.log_evidence == pytest.approx(joint)
    mode = EXACT.mode()
    for sign in (-1e-4, 1e-4):
        assert log_joint(**mode) > log_joint(mode["mu"], mode["cov"] * (1 + sign))
        assert log_joint(**mode) > log_joint(mode["mu"] + sign, mode["cov"])


def test_the_evidence_is_a_product_of_predictives():
    exact, total = mvn.posterior(Y[:0], prior=PRIOR), 0.0
    assert exact.log_evidence == 0
    for row in Y[:4]:
        new = exact.predictive()
        total += stats.multivariate_t.logpdf(row, new.centre, new.root @ new.root.T, new.df)
        exact = exact.update(row)
    assert [exact.log_evidence, EXACT.log_evidence] == pytest.approx([total, total])
    assert exact.wishart.scale == pytest.approx(EXACT.wishart.scale)


def test_draws_made_by_scipy_fit_and_lost_dependence_does_not():
    generator = np.random.default_rng(1)
    cov = stats.invwishart.rvs(7.5, EXACT.wishart.scale, 10_000, generator)
    steps = (np.linalg.cholesky(cov / 4.4) @ generator.normal(size=(10_000, 3, 1)))[..., 0]
    for draws in ({"mu": EXACT.mean + steps, "cov": cov}, EXACT.sample(10_000, 1)):
        assert marginals_fit(EXACT, draws)
        assert scores_fit(EXACT, draws)
    assert not scores_fit(EXACT, {"mu": EXACT.mean + steps[::-1], "cov": cov})
    rows = (
        EXACT.mean
        + steps
        + (np.linalg.cholesky(cov) @ generator.normal(size=(10_000, 3, 1)))[..., 0]
    )
    for draws in ({"y": rows}, EXACT.predictive().sample(10_000, 1)):
        assert marginals_fit(EXACT.predictive(), draws)
        assert scores_fit(EXACT.predictive(), draws)
    assert not scores_fit(EXACT.predictive(), {"y": generator.permuted(rows, axis=0)})


@pytest.mark.parametrize("df", [1.5, 3.3, 40, 1e5])
@pytest.mark.parametrize("correlation", [0, -0.6, 0.9999])
def test_an_off_diagonal_matches_adaptive_quadrature(df, correlation):
    """The reference integrates over the slope, where the product integrates over the variance."""
    scale = [[2, 4 * correlation], [4 * correlation, 8]]
    exact = mvn.posterior(np.empty((0, 2)), prior=priors.NormalInverseWishart(0, 2, df, scale))
    middle, width = 2 * correlation, 2 * np.sqrt((1 - correlation**2) / df)

    def below(score, x):
        slope = middle - np.sign(score) * width * special.stdtrit(df, special.ndtr(-abs(score)))
        if slope * x <= 0:
            return float(x > 0) * np.exp(-(score**2) / 2)
        tail = special.gammaincc if x > 0 else special.gammainc
        return tail((df - 1) / 2, slope / x) * np.exp(-(score**2) / 2)

    kink = np.clip(special.ndtri(special.stdtr(df, -middle / width)), -8, 8)
    for chance in (1e-5, 0.2, 0.7, 0.999):
        x = exact.marginal("cov[0,1]").ppf(chance)
        found = integrate.quad(below, -9, 9, (x,), points=[kink], epsabs=0, limit=200)[0]
        assert found / np.sqrt(2 * np.pi) / chance == pytest.approx(1, abs=1e-6)


def test_moments_match_the_table_or_do_not_exist():
    marginal = EXACT.update(Y[4:]).marginal("cov[0,2]")
    scores = np.linspace(-7.5, 7.5, 301)
    values, weights = marginal.ppf(stats.norm.cdf(scores)), special.softmax(-(scores**2) / 2)
    mean = weights @ values
    assert (marginal.mean(), marginal.var()) == pytest.approx(
        (mean, weights @ (values - mean) ** 2)
    )
    assert np.isnan(mvn.posterior(Y[:0], prior=PRIOR).marginal("cov[0,1]").mean())
    assert mvn.posterior(Y[:2], prior=PRIOR).marginal("cov[0,1]").std() == np.inf


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 1e-9)])
def test_follows_a_change_of_units(shift, unit):
    prior = priors.NormalInverseWishart(shift + MEAN * unit, 0.4, 3.5, SCALE * unit**2)
    moved = mvn.posterior(shift + Y[:4] * unit, prior=prior)
    assert moved.log_evidence + 12 * np.log(unit) == pytest.approx(EXACT.log_evidence)
    chance = EXACT.marginal("cov[0,1]").cdf(0.5)
    assert moved.marginal("cov[0,1]").cdf(0.5 * unit**2) == pytest.approx(chance)


def test_the_flat_mode_is_the_mle():
    estimate, flat = mvn.mle(Y), mvn.posterior(Y, prior=priors.Flat())
    mean, cov = stats.multivariate_normal.fit(Y)
    assert flat.mode()["cov"] == pytest.approx(cov)
    assert list(estimate.values.values()) == pytest.approx([*mean, *cov[np.triu_indices(3)]])
    errors = np.sqrt(stats.wishart(12, cov / 12).var()[np.triu_indices(3)])
    expected = [*stats.sem(Y, ddof=0), *errors]
    assert list(estimate.standard_errors.values()) == pytest.approx(expected)
    assert flat.log_evidence is None


def test_named_columns_label_the_entries_and_are_matched_by_name():
    table = pd.DataFrame(Y, columns=["a", "b", "c"])
    exact = mvn.posterior(table[:2], prior=PRIOR).update(table[2:4][["c", "a", "b"]])
    assert exact.labels["cov[0,2]"] == "a, c"
    assert exact.mean == pytest.approx(EXACT.mean)


@pytest.mark.parametrize("cov", [-np.eye(3), np.ones((3, 3)), 3 - 2 * np.eye(3), np.zeros((3, 3))])
def test_a_matrix_that_is_no_covariance_is_impossible(cov):
    values = {"mu": MEAN, "cov": cov}
    assert EXACT.logpdf(values) == -np.inf
    assert EXACT.joint_scores(values)["cov[0,1]"] == 8


def test_edges():
    with pytest.raises(NoAnswerError, match="improper: 3 columns need at least 8 rows"):
        mvn.posterior(Y[:7], prior=priors.Flat())
    with pytest.raises(NoAnswerError, match="no MLE: column 3"):
        mvn.mle(np.column_stack([Y, Y[:, 0] / 3 - Y[:, 1]]))
    with pytest.raises(InputError, match="df must be above 2"):
        mvn.posterior(Y, prior=priors.NormalInverseWishart(0, 2, 2, 3))
    with pytest.raises(InputError, match="mean is for 3 columns, not 2"):
        mvn.posterior(Y[:, :2], prior=PRIOR)
