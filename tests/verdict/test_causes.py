"""The cause and the cure that a report names, and the test of a region that no draw reaches."""

import json
from functools import partial

import numpy as np
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

from bayestwin import check, derive
from bayestwin.compare import plots
from bayestwin.compare.draws.diagnosis import funnel
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.draws.statistics import reach
from bayestwin.draws import Draws
from bayestwin.models import samplers
from bayestwin.models.backends import as_model
from benchmarks import chains

SIZE = 4, 1000
surely = partial(check, alpha=1e-6)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def named(report):
    return report.cause and (report.cause.kind, report.cause.subject)


@pytest.fixture(scope="module")
def schools():
    y, se = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", theta, se, observed=y)
    nuts, exact = samplers.find("nutpie").prepare(model), derive(model)
    runs = [nuts.sample(draws=1000, chains=4, seed=seed, cores=1) for seed in range(5)]
    return exact, runs, [check(run, exact) for run in runs]


@pytest.mark.slow
def test_centred_schools_get_tau_and_the_cure(schools):
    _, _, reports = schools
    right = [each for each in reports if named(each) == ("funnel", ("tau", "theta"))]
    assert len(right) >= 4
    assert sum(each.verdict == "disagree" for each in reports) >= 2
    for report in right:
        assert report.cause.cure.startswith("Write theta non-centred")
        assert "tau" in report.headline()
        assert report.draws_needed is None
        assert json.loads(json.dumps(report.to_dict()))["cause"]["subject"] == ["tau", "theta"]


@pytest.mark.slow
def test_the_unreached_mass_is_the_true_one(schools):
    exact, runs, reports = schools
    run, report = next(pair for pair in zip(runs, reports, strict=True) if pair[1].findings)
    edge = float(run["posterior"]["tau"].min())
    mass = exact.marginal("tau").cdf(edge)
    expected = f"tau: no draw is below {edge:.3g}, where {mass:.0%} of the posterior lies"
    assert expected in map(str, report.findings)


@pytest.mark.slow
def test_draws_that_are_cut_off_but_mix_well_are_no_funnel(schools):
    exact = schools[0]
    draws = exact.sample(6000, 0)
    kept = np.flatnonzero(draws["tau"] > 0.5)[:4000].reshape(SIZE)
    report = surely({name: each[kept] for name, each in draws.items()}, exact)
    assert "tau: no draw is below 0.5" in str(report.findings[0])
    assert named(report) != ("funnel", ("tau", "theta"))


@pytest.mark.slow
def test_divergences_show_a_funnel_without_a_reference(schools):
    exact, runs, _ = schools
    reports = [check(run, NoReference(exact.model, "")) for run in runs]
    found = [each for each in reports if named(each) == ("funnel", ("tau", "theta"))]
    assert found
    assert all(each.findings or each.problems for each in found)
    assert "divergences start where tau is below" in found[0].cause.text
    assert found[0].plot(figure=Figure()).axes[0].get_title() == "the funnel"


@pytest.mark.slow
def test_the_plot_has_the_funnel_with_its_divergences_and_one_panel_for_a_vector(schools):
    report = next(each for each in schools[2] if each.cause and each.divergences)
    neck, *others = report.plot(figure=Figure()).axes
    [crosses] = [line for line in neck.lines if line.get_label() == "divergent"]
    tau = report.parameters[1]
    assert np.array_equal(crosses.get_xdata(), tau.draws[report.diverging])
    assert len(crosses.get_xdata()) == report.divergences
    assert [ax.get_xlabel().split(":")[0] for ax in others].count("theta") == 1
    assert len(others) == 3


def test_plots_take_a_vectors_name(rng):
    exact = {"a": stats.norm([0, 1, 2], 1)}
    draws = {"a": rng.normal([0, 1.5, 2], 1, (*SIZE, 3))}
    known, drawn = plots.plot_density(draws, exact, "a", ax=Figure().add_subplot()).collections
    middles = [np.array(each.get_segments())[..., 1].mean(axis=1) for each in (known, drawn)]
    assert middles[0] == pytest.approx([0, 1, 2], abs=1e-9)
    assert middles[1] == pytest.approx([0, 1.5, 2], abs=0.2)
    label = plots.plot_ecdf(draws, exact, "a", ax=Figure().add_subplot()).get_xlabel()
    assert label == "quantile of a[1]\n(the furthest off of 3)"


def alarms(law, runs):
    """Of the test of an unreached region alone, at a level of 0.05."""
    reference = prepare({"x": law})
    found = (reach.unreached(x, reference.score("x", x), law, reach.Mixing(4)) for x in runs)
    return sum(any(region.prob < 0.025 for region in each) for each in found)


@pytest.mark.parametrize("law", [stats.cauchy(), stats.gamma(0.3)], ids=["heavy tail", "pole"])
def test_a_correct_walk_that_has_not_reached_an_end_is_not_accused(rng, monkeypatch, law):
    walks = chains.random_walk(law.logpdf, law.rvs(400, rng), 1.0, 1000, rng).reshape(100, *SIZE)
    assert alarms(law, walks) <= stats.binom.isf(1e-6, 100, 0.05)
    monkeypatch.setattr(reach, "_visits_of_a_walk", lambda *given: np.inf)
    assert alarms(law, walks) > stats.binom.isf(1e-6, 100, 0.05)


def test_chains_with_a_slow_part_are_not_accused(rng, monkeypatch):
    slow = chains.autoregressive(0.9995, (400, 1000), rng).reshape(100, *SIZE)
    runs = rng.normal(0.95 * slow, 0.0975**0.5)
    assert alarms(stats.norm(), runs) <= stats.binom.isf(1e-6, 100, 0.05)
    monkeypatch.setattr(reach, "_ess_elsewhere", lambda values, pit, mixing: values.size)
    assert alarms(stats.norm(), runs) > stats.binom.isf(1e-6, 100, 0.05)


@pytest.mark.parametrize(
    ("law", "spoil", "text"),
    [
        (stats.beta(60, 40), special.logit, "expit(x)"),
        (stats.gamma(9, scale=0.001), np.log, "exp(x)"),
        (stats.gamma(9), np.square, "sqrt(x)"),
        (stats.gamma(9), np.sqrt, "x^2"),
        (stats.gamma(9), np.reciprocal, "1/x"),
        (stats.gamma(9), lambda x: x**-2, "1/sqrt(x)"),
    ],
)
def test_another_scale_is_named_and_its_cure_works(rng, law, spoil, text):
    draws = {"x": spoil(law.rvs(SIZE, rng))}
    report = surely(draws, {"x": law})
    assert named(report) == ("scale", ("x",))
    assert f'names={{"x": "{text}"}}' in report.cause.cure
    assert surely(draws, {"x": law}, names={"x": text})


def test_a_transpose_is_named_and_its_cure_works(rng):
    exact = {"w": stats.norm(np.arange(6.0).reshape(3, 2), 0.5)}
    wrong = exact["w"].rvs((*SIZE, 3, 2), rng).swapaxes(2, 3).reshape(*SIZE, 3, 2)
    report = surely({"w": wrong}, exact)
    assert named(report) == ("transpose", ("w",))
    assert "w.reshape(2, 3).T" in report.cause.cure
    assert surely({"w": wrong.reshape(*SIZE, 2, 3).swapaxes(2, 3)}, exact)


def test_a_permutation_is_told_from_a_shift_of_like_elements(rng):
    exact = {"a": stats.norm(np.linspace(0, 3, 30))}
    right = exact["a"].rvs((*SIZE, 30), rng)
    assert named(surely({"a": np.roll(right, 7, axis=-1)}, exact)) == ("order", ("a",))
    assert surely({"a": right + 0.2}, exact).cause is None


def test_a_missing_jacobian_is_told_from_other_shifts(rng):
    exact = {"p": stats.beta(3, 8), "rate": stats.gamma(5)}
    rate = stats.gamma(5).rvs(SIZE, rng)
    report = surely({"p": stats.beta(2, 7).rvs(SIZE, rng), "rate": rate}, exact)
    assert named(report) == ("jacobian", ("p",))
    report = surely({"p": stats.beta(3, 14).rvs(SIZE, rng), "rate": rate}, exact)
    assert (report.verdict, report.cause) == ("disagree", None)


@pytest.fixture(scope="module")
def two_modes():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 0.2, 1) ** 2, 0.5, observed=4.0)
    return derive(model)


@pytest.mark.parametrize(
    ("signs", "words"), [([1] * 4, "no draw has x below"), ([1, -1] * 2, "50%")]
)
def test_a_missed_mode_is_named(two_modes, signs, words):
    x = two_modes.sample(20_000, 0)["x"]
    draws = [x[sign * x > 0][at * 1000 :][:1000] for at, sign in enumerate(signs)]
    report = surely({"x": np.array(draws)}, two_modes)
    assert named(report) == ("missed mode", ("x",))
    assert words in report.cause.text
    assert report.draws_needed is None


def test_mean_field_is_told_from_shuffling_and_from_shrinking(rng):
    exact = {"x": stats.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]])}
    assert named(surely({"x": rng.normal(0, 0.6, (*SIZE, 2))}, exact))[0] == "mean-field"
    assert named(surely({"x": rng.normal(0, 1, (*SIZE, 2))}, exact))[0] == "shuffled"
    assert surely({"x": 0.6 * exact["x"].rvs(SIZE, rng)}, exact).cause is None


def test_a_wrong_port_is_blamed_for_its_term(rng):
    y = 2 + 3 * rng.standard_t(4, 20)

    def posterior(**scale):
        with pm.Model() as model:
            pm.StudentT("y", nu=4, mu=pm.Normal("b", 0, 10), observed=y, **scale)
        return derive(model)

    port, draws = posterior(lam=3), posterior(sigma=3).sample(SIZE, rng)
    assert named(surely(draws, port)) == ("term", ("y",))
    # A sampler that recorded this very density was not given another model.
    own = Draws(draws, logp=port.model.logp(port.model.unconstrain(draws)))
    assert surely(own, port).cause is None
    moved = {"b": port.sample(SIZE, rng)["b"] + 0.3}
    assert surely(moved, port).cause is None
    assert named(surely(Draws(moved, logp=own.logp), port))[0] == "another model"


def test_the_headline_names_what_limits_the_run(rng):
    draws = {"a": rng.normal(size=SIZE), "b": chains.autoregressive(0.95, SIZE, rng)}
    report = surely(draws, dict.fromkeys(draws, stats.norm()))
    assert report.headline().endswith("would do, for the run is limited by b")
    assert report.to_dict()["limited_by"] == "b"


def test_a_hundred_parameters_fit_a_screen_with_the_worst_first(rng):
    errors = rng.permutation(np.linspace(0, 1, 100))
    report = surely(
        {"a": rng.normal(errors**4 * 2, 1, (*SIZE, 100))}, {"a": stats.norm(np.zeros(100))}
    )
    assert len(str(report).splitlines()) < 45
    assert report.findings[0].subject == (f"a[{errors.argmax()}]",)
    assert next(line for line in str(report).splitlines() if " exact " in line[:20]).startswith(
        f"a[{errors.argmax()}]"
    )
    assert all(f"a[{at}] " in report.in_full() for at in range(100))


def test_a_bounded_variable_is_non_centred_on_its_unbounded_scale(rng):
    with pm.Model() as model:
        kappa = pm.LogNormal("kappa", 3, 3)
        pm.Beta("theta", kappa / 2, kappa / 2, shape=5)
    kappas = rng.lognormal(3, 3, (8000, 1))
    table = np.hstack([kappas, rng.beta(kappas / 2, kappas / 2, (8000, 5))])
    model = as_model(model)
    found = funnel.find(table, model.coordinates, [("kappa", False)], model.layout, model)
    cure = found.cause("", model.layout).cure
    assert cure.startswith("Write the log or logit of theta non-centred")


def test_effects_that_sum_to_zero_are_non_centred_as_they_are(rng):
    with pm.Model() as model:
        pm.ZeroSumNormal("theta", pm.LogNormal("tau"), shape=5)
    taus, z = rng.lognormal(size=(8000, 1)), rng.normal(size=(8000, 5))
    table = np.hstack([taus, taus * (z - z.mean(axis=1, keepdims=True))])[:, :-1]
    model, names = as_model(model), ("tau", *(f"theta[{at}]" for at in range(4)))
    found = funnel.find(table, names, [("tau", True)], model.layout, model)
    assert found.cause("", model.layout).cure.startswith("Write theta non-centred")
