import numpy as np
import pytest
from scipy import special, stats

from bayestwin.compare.plots import curves, statistics
from bayestwin.compare.plots.subject import Subject
from tests.plots.made_up import rejecting, sticky

RUNS = 100
SIZE = (4, 500)
NORMAL, COUNTS = stats.norm(), stats.poisson(3)
CORRECT = {
    "independent": (NORMAL, lambda generator: sticky(generator, 0, SIZE)),
    "sticky": (NORMAL, lambda generator: sticky(generator, 0.9, SIZE)),
    "rejecting": (NORMAL, lambda generator: rejecting(generator, 0.1, SIZE)),
    "counts": (COUNTS, lambda generator: COUNTS.ppf(special.ndtr(sticky(generator, 0.8, SIZE)))),
}


def escapes(marginal, draw, runs):
    generator = np.random.default_rng(0)
    subjects = (Subject("x", marginal, draw(generator)) for _ in range(runs))
    found = map(statistics.ecdf_difference, subjects)
    return sum(not np.all((c.low <= c.difference) & (c.difference <= c.high)) for c in found)


@pytest.mark.parametrize("kind", CORRECT)
def test_the_band_holds_correct_draws(kind):
    assert escapes(*CORRECT[kind], RUNS) <= stats.binom.isf(1e-4, RUNS, 0.05)


def test_a_band_that_ignored_autocorrelation_would_not(monkeypatch):
    monkeypatch.setattr(statistics, "_ess", lambda subject, series, *method: series.size)
    assert escapes(*CORRECT["sticky"], 30) > 15


@pytest.mark.parametrize("fault", [lambda x: x + 0.4, lambda x: x * 0.6, lambda x: x + 35])
def test_wrong_draws_leave_the_band(fault):
    assert escapes(NORMAL, lambda generator: fault(sticky(generator, 0.5, SIZE)), 10) == 10


def test_the_difference_is_scipys_ecdf_minus_the_cdf():
    draws = np.random.default_rng(0).poisson(3.5, SIZE).astype(float)
    found = statistics.ecdf_difference(Subject("x", COUNTS, draws))
    counts = np.arange(len(found.probs))
    expected = stats.ecdf(draws.ravel()).cdf.evaluate(counts) - COUNTS.cdf(counts)
    np.testing.assert_allclose(found.difference, expected, atol=1e-12)


@pytest.mark.parametrize("marginal", [stats.norm(1e9, 3), stats.cauchy(2, 3)])
def test_the_running_error_is_as_large_as_the_line_says(marginal):
    generator = np.random.default_rng(0)
    runs = (marginal.ppf(special.ndtr(sticky(generator, 0.8, SIZE))) for _ in range(100))
    found = [statistics.running_error(Subject("x", marginal, draws)) for draws in runs]
    ratios = [each.errors[-1] / each.expected[-1] for each in found]
    assert np.sqrt(np.mean(np.square(ratios))) == pytest.approx(1, abs=4 / np.sqrt(2 * 100))


def test_bias_levels_off_above_the_line():
    draws = 2 * (sticky(np.random.default_rng(0), 0, (4, 5000)) + 0.5)
    found = statistics.running_error(Subject("x", stats.norm(0, 2), draws))
    assert found.counts[-1] == draws.size
    assert found.errors[-1] == pytest.approx(draws.mean() / 2)
    assert found.errors[-1] > 20 * found.expected[-1]


def test_autocorrelation_is_that_of_an_ar1_chain():
    draws = 1e9 + sticky(np.random.default_rng(0), 0.7, (4, 10_000))
    found = statistics.autocorrelation(Subject("x", NORMAL, draws), 5)
    np.testing.assert_allclose(found, 0.7 ** np.arange(6), atol=0.04)


def test_the_likelihood_is_recovered_from_prior_and_posterior():
    theta = np.linspace(0.05, 0.95, 19)
    expected = stats.binom.pmf(14, 20, theta)
    found = curves.likelihood(stats.beta(2, 3), stats.beta(16, 9), theta)
    np.testing.assert_allclose(found, expected / expected.max())


def test_a_histogram_does_not_inflate_the_draws_in_view():
    heights = curves.histogram(np.array([0.5, 1.5, 99, 99]), np.array([0.0, 1.0, 3.0]))
    np.testing.assert_allclose(heights, [0.25, 0.125])


def test_a_heavy_tail_leaves_the_bulk_visible():
    low, high = curves.window(stats.cauchy().ppf)
    assert -20 < low < -3
    assert 3 < high < 20
