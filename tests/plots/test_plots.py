import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from matplotlib import colors
from matplotlib.figure import Figure
from scipy import stats

from bayestwin import priors
from bayestwin.analytic import categorical, coin, normal, regression
from bayestwin.arrays import pick
from bayestwin.compare import Snapshot, plots
from bayestwin.compare.plots.joint import MASSES, surface
from bayestwin.errors import InputError
from tests.plots.made_up import SIZE, STANDARD, awkward_runs, ridge

OF_ONE_QUANTITY = (
    plots.plot_density,
    plots.plot_ecdf,
    plots.plot_trace,
    plots.plot_error,
    plots.plot_autocorrelation,
)
AWKWARD = awkward_runs()
COIN = coin.posterior([1] * 14 + [0] * 6, prior=priors.Beta(2, 3))
NORMAL = normal.posterior([1.0, 2.5, 3.0, 7.0, 4.0], prior=priors.Jeffreys())

pytestmark = pytest.mark.filterwarnings("error")


def axes():
    return Figure().subplots()


def drawn(ax):
    artists, labels = ax.get_legend_handles_labels()
    return dict(zip(labels, artists, strict=True))


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_runs_get_labelled_plots(kind):
    for plot in OF_ONE_QUANTITY:
        ax = axes()
        assert plot(*AWKWARD[kind], ax=ax) is ax
        assert ax.get_xlabel()
        assert ax.get_ylabel()
        assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()
        assert ("draws are not finite" in ax.get_xlabel()) == ("finite" in kind)
        assert ("stuck" in ax.get_xlabel()) == (kind in ("stuck", "one draw"))


@pytest.mark.parametrize("kind", ["1e9", "1e-9", "no mean", "one heavy tail"])
def test_the_bulk_fills_a_fair_part_of_the_view(kind):
    draws, exact, name = AWKWARD[kind]
    low, high = plots.plot_density(draws, exact, name, ax=axes()).get_xlim()
    first, third = exact.interval(name, 0.5)
    assert low < first < third < high < low + 20 * (third - first)


def test_one_wild_draw_does_not_flatten_a_trace():
    draws = np.random.default_rng(0).standard_normal((4, 1000))
    draws[0, 9] = 1e7
    ax = plots.plot_trace({"x": draws}, STANDARD, ax=axes())
    assert ax.get_ylim()[1] < 50
    assert "cut short" in ax.get_xlabel()


def test_draws_that_are_far_off_stay_in_view():
    low, high = plots.plot_density(*AWKWARD["far off"], ax=axes()).get_xlim()
    assert low < -2
    assert high > 37


def test_the_curve_is_the_exact_density_and_the_bars_are_the_draws():
    shown = drawn(plots.plot_density({"theta": np.linspace(0.2, 0.4, 8000)[None]}, COIN, ax=axes()))
    x, y = shown["exact"].get_data()
    np.testing.assert_allclose(y, stats.beta.pdf(x, 16, 9))
    np.testing.assert_allclose(shown["sampled"].get_data().values, 5, rtol=0.02)
    assert colors.same_color(shown["exact"].get_color(), plots.EXACT)
    assert colors.same_color(shown["sampled"].get_facecolor()[:3], plots.SAMPLED)


def test_counts_are_drawn_as_their_chances():
    x, y = drawn(plots.plot_predictive(None, COIN.predictive(10), ax=axes()))["exact"].get_data()
    np.testing.assert_allclose(y, stats.betabinom.pmf(x, 10, 16, 9))


def test_the_colours_differ_without_hue():
    def luminance(colour):  # as WCAG 2 defines it
        return ((np.array(colors.to_rgb(colour)) + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]

    assert luminance(plots.SAMPLED) > 2 * luminance(plots.EXACT)


def test_draws_come_in_the_forms_that_check_takes():
    sigma = np.random.default_rng(0).uniform(1, 3, SIZE)
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset({"s": (("draw", "chain"), sigma.T)})})
    ax = plots.plot_trace(tree, NORMAL, "sigma2", names={"sigma": "s"}, ax=axes())
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines[:4]], sigma**2)


def test_an_improper_prior_has_no_curve():
    assert list(drawn(plots.plot_update(None, NORMAL, "mu", ax=axes()))) == ["posterior"]
    prior = coin.posterior([], prior=COIN.prior)
    shown = drawn(plots.plot_update(prior, COIN, ax=axes()))
    x, y = shown["likelihood"].get_data()
    assert x[np.nanargmax(y)] == pytest.approx(0.7, abs=0.005)
    x, y = shown["prior"].get_data()
    np.testing.assert_allclose(y, stats.beta.pdf(x, 2, 3))


@pytest.mark.parametrize(
    ("law", "pair"),
    [
        (NORMAL, ("mu", "sigma2")),
        (ridge(unknown_noise=False), ("beta[0]", "beta[1]")),
        (ridge(unknown_noise=True), ("beta[0]", "beta[1]")),
        (ridge(unknown_noise=True), ("beta[1]", "sigma2")),
    ],
)
def test_contours_hold_the_mass_that_they_claim(law, pair):
    found, fresh = surface(law, pair), law.sample(5000, 1)
    points = np.column_stack([pick(fresh, name) for name in pair])
    [contours] = plots.plot_joint(None, law, pair, ax=axes()).collections
    shares = [path.contains_points(points).mean() for path in contours.get_paths()]
    np.testing.assert_allclose(shares, MASSES, atol=0.03)
    assert found.smoothed == (len(law.names) > 2)


def test_shares_that_add_up_to_one_still_get_a_joint_plot():
    law = categorical.posterior([0, 1, 1], prior=priors.Dirichlet(2), categories=2)
    dots = drawn(plots.plot_joint(law.sample(SIZE, 0), law, ax=axes()))["sampled"].get_offsets()
    np.testing.assert_allclose(dots.sum(axis=1), 1)


def test_lines_are_the_draws_of_the_coefficients():
    draws = {"beta": np.tile([3.0, 2.0], (*SIZE, 1))}
    ax = plots.plot_lines(draws, ridge(False), (0, 10), count=5, truth=(1, 4), ax=axes())
    assert len(ax.lines) == 5 + 5 + 2
    assert list(drawn(ax)["sampled"].get_ydata()) == [3, 23]
    assert list(drawn(ax)["true"].get_ydata()) == [1, 41]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.plot_density(None, NORMAL), "Say which quantity"),
        (lambda: plots.plot_density(None, NORMAL, "tau"), "no quantity called"),
        (lambda: plots.plot_density({"x": np.zeros(9)}, STANDARD), "add an axis"),
        (lambda: plots.plot_trace(None, COIN), "none were given"),
        (lambda: plots.plot_joint(None, COIN), "two different"),
        (lambda: plots.plot_predictive(None, COIN), "This is a posterior"),
        (lambda: plots.plot_lines(None, COIN, (0, 1)), "one predictor"),
        (lambda: plots.plot_density(None, Snapshot.from_draws(COIN.sample((4, 2000), 0))), "exact"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.slow
def test_the_users_matplotlib_is_left_as_it_was():
    script = """
import matplotlib
matplotlib.use("pdf")
matplotlib.rcParams["font.size"] = 17
before = dict(matplotlib.rcParams)
from functools import partial
from matplotlib import pyplot
from scipy import stats
from bayestwin.app.report import gallery
from bayestwin.compare.plots import plot_trace
trace = partial(plot_trace, {"x": [[0.0, 1.0, 2.0]]}, {"x": stats.norm()})
gallery.svg_of(gallery.Panel("", trace))
assert not pyplot.get_fignums()
assert trace().figure is pyplot.gcf()
assert dict(matplotlib.rcParams) == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize("sigma", [None, 2])
def test_the_bands_of_a_fit_are_the_exact_intervals(sigma):
    x, noise = np.random.default_rng(0).standard_normal((2, 12))
    y = 3 * x + noise
    exact = regression.posterior(x, y, prior=priors.Jeffreys(), sigma=sigma)
    ax = plots.plot_fit(None, exact, x, y, sigma=sigma, ax=Figure().subplots())
    mean, new = (band.get_paths()[0].vertices for band in ax.collections[:2])
    mean, new = (np.unique(each[each[:, 0] == x.max(), 1]) for each in (mean, new))
    shifted = regression.posterior(x - x.max(), y, prior=priors.Jeffreys(), sigma=sigma)
    assert mean == pytest.approx(shifted.interval("beta[0]"), abs=0.03 * np.ptp(mean))
    assert new == pytest.approx(
        exact.predictive([x.max()]).interval("y[0]"), abs=0.03 * np.ptp(new)
    )
    np.testing.assert_array_equal(ax.collections[2].get_offsets(), np.column_stack([x, y]))


@pytest.mark.parametrize(("length", "warned"), [(10, True), (1000, False)])
def test_a_band_that_could_hide_a_large_fault_says_so(length, warned):
    draws = {"x": np.random.default_rng(0).standard_normal((4, length))}
    ax = plots.plot_ecdf(draws, {"x": stats.norm()}, ax=Figure().subplots())
    assert ("too wide" in ax.get_xlabel()) == warned
