"""`check(draws, model)`. The draws are made without PyMC, from each model's known posterior."""

from functools import partial

import numpy as np
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy import stats

from bayestwin import derive, from_density, priors
from bayestwin.analytic import hierarchical
from bayestwin.analytic.derived import solve
from bayestwin.compare import assert_agrees, check, plots
from bayestwin.compare.draws.references import prepare as preparing
from bayestwin.draws import Draws
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel
from benchmarks import chains

surely = partial(check, alpha=1e-6)
Y, SE, SCHOOLS = np.array([9.0, -4, 2, 14]), np.array([3.0, 4, 2, 5]), list("ABCD")
EXACT = hierarchical.posterior(Y, SE, prior=priors.NormalHalfCauchy(mean=0, sd=5, scale=5))


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"school": SCHOOLS}) as schools:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Normal("theta", mu, tau, dims="school")
        pm.Deterministic("lead", theta[0] - theta[1])
        pm.Normal("y", theta, SE, observed=Y, dims="school")
    return schools


@pytest.fixture(scope="module")
def prepared(model):
    return preparing.prepare(model)


@pytest.fixture
def draws():
    return EXACT.sample((4, 2000), 0)


def test_the_closed_forms_draws_agree_with_the_model(prepared, draws):
    backwards = draws | {"theta": draws["theta"][..., ::-1]}
    run = Draws(backwards, dims={"theta": ["school"]}, coords={"school": SCHOOLS[::-1]})
    report = surely(run, prepared)
    assert (report.verdict, report.against) == ("agree", "derived")
    assert "against the model as written" in report.notes[0]
    assert "theta[A]" in str(report)


def test_the_quicker_tables_of_a_check_are_close_to_the_closed_form(model):
    derived, probs = preparing.prepare(model, draws=4000), np.linspace(0.001, 0.999, 200)
    for name in ("mu", "tau", "theta[3]"):
        cdf = derived.marginal(name).cdf(EXACT.marginal(name).ppf(probs))
        assert np.abs(cdf - probs).max() < 1e-4


def test_a_checks_table_still_follows_two_sharp_modes():
    with pm.Model() as model:
        pm.NormalMixture("x", w=[0.3, 0.7], mu=[-1, 1], sigma=[0.1, 0.3])
    at = np.linspace(-1.5, 2, 500)
    truth = 0.3 * stats.norm.cdf(at, -1, 0.1) + 0.7 * stats.norm.cdf(at, 1, 0.3)
    assert np.abs(preparing.prepare(model, draws=4000).marginal("x").cdf(at) - truth).max() < 1e-4


def test_a_deterministic_is_judged_if_the_draws_have_it(prepared, draws):
    lead = draws["theta"][..., 0] - draws["theta"][..., 1]
    assert surely(draws | {"lead": lead}, prepared).verdict == "agree"
    assert surely(draws | {"lead": -lead}, prepared).findings[0].subject == ("lead",)


@pytest.mark.parametrize("name", ["mu", "tau"])
def test_lost_dependence_disagrees(prepared, draws, name):
    draws[name] = chains.shuffled(draws[name], np.random.default_rng(0))
    assert "dependence" in {finding.aspect for finding in surely(draws, prepared).findings}


@pytest.mark.slow
def test_an_assertion_derives_once_for_all_its_runs(model, prepared, monkeypatch):
    calls = []
    monkeypatch.setattr(solve, "posterior", lambda *_, **__: calls.append(1) or prepared.law)

    def sample(seed, n_draws):
        values = EXACT.sample((4, n_draws), seed)
        return values | {"mu": values["mu"] + 2}

    with pytest.raises(AssertionError, match=r"(?s)^disagree: mu: location.*4,000 draws"):
        assert_agrees(sample, model, seed=0)
    assert calls == [1]


def test_a_withdrawn_reference_gives_way_to_the_identities(prepared, draws, monkeypatch):
    monkeypatch.setattr(type(prepared.law), "withdrawal", lambda *_: "There is another mode.")
    report = surely(draws, prepared.law)
    assert (report.verdict, report.against) == ("inconclusive", "model")
    assert "withdrawn. There is another mode." in report.notes[1]


def test_draws_in_a_mode_that_the_search_missed_withdraw_the_reference():
    with pm.Model() as hidden:
        x = pm.Normal("x", 0, 1)
        spike = pm.logp(pm.Normal.dist(37.123, 1e-3), x) - pm.logp(pm.Normal.dist(0, 1), x)
        pm.Potential("second", pm.math.logaddexp(0, spike))
    generator = np.random.default_rng(0)
    z, second = generator.normal(size=chains.SIZE), generator.random(chains.SIZE) < 0.5
    assert surely({"x": np.where(second, 37.123 + 1e-3 * z, z)}, hidden).verdict != "disagree"


def test_a_model_out_of_reach_gets_the_identities_and_the_reason():
    with pm.Model() as wide:
        pm.Gamma("rate", 5, 2, shape=2001)
    prepared = preparing.prepare(PyMCModel(wide, mode=PYTHON))
    rate = np.random.default_rng(0).gamma(5, 1 / 2, (4, 300, 2001))
    only = ["rate[3]", "rate[4]"]
    report = surely({"rate": rate}, prepared, only=only)
    assert (report.verdict, report.problems) == ("inconclusive", ())
    assert prepared.reason in report.notes[1]
    rate[..., 3] *= 1.4
    assert surely({"rate": rate}, prepared, only=only).findings[0].subject == ("rate[3]",)
    rate[0, 0, 0] = -1
    assert surely({"rate": rate}, prepared, only=only).findings[0].aspect == "support"
    with pytest.raises(NoAnswerError, match="A plot needs"):
        plots.plot_density({"rate": rate}, prepared, "rate[0]")


def test_a_plot_takes_a_model_and_a_label(prepared, draws):
    ax = plots.plot_density(draws, prepared, "theta[B]", ax=Figure().add_subplot())
    assert ax.get_xlabel().startswith("theta[B]")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda draws: "draws", "Draws must be"),
        (lambda draws: {"mu": draws["mu"]}, "There is no tau"),
        (lambda draws: draws | {"theta": draws["theta"][..., :3]}, "has the shape"),
        (lambda draws: draws | {"mu": draws["mu"][:2]}, r"\(chain, draw\)"),
    ],
)
def test_bad_draws_are_refused_before_deriving(model, draws, monkeypatch, spoil, words):
    monkeypatch.setattr(solve, "posterior", None)
    with pytest.raises(InputError, match=words):
        check(spoil(draws), model)


@pytest.mark.parametrize("names", [None, ["a", "b", "c"]])
def test_a_density_takes_a_bare_array_of_points(names):
    density = from_density(lambda x: (-(x**2).sum(-1) / 2, -x), 3, names=names, vectorised=True)
    xs = np.random.default_rng(0).normal(size=(4, 1000, 3))
    assert surely(xs, density).verdict == "agree"
    [finding] = surely(xs + np.array([0, 0.4, 0]), derive(density)).findings
    assert finding.subject == (density.coordinates[1],)
    with pytest.raises(InputError, match=r"\(chain, draw, 3\), not \(1000, 3\)"):
        check(xs[0], density)


def test_a_report_plots_its_worst_rows_first(prepared, draws):
    report = surely(draws | {"tau": 2 * draws["tau"]}, prepared, only=["mu", "tau", "theta[B]"])
    panels = report.plot(most=2, figure=Figure()).axes
    shown = [(ax.get_xlabel().split()[0], ax.get_title()) for ax in panels]
    assert (shown[0], shown[1][1]) == (("tau", "disagree"), "agree")
    assert report.cause is None
