"""`calibrate` in this process, with samplers that cost a line of algebra."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy import stats

from bayestwin.compare import assert_calibrated, calibrate
from bayestwin.errors import InputError, NoAnswerError
from benchmarks import conjugate
from tests.calibration import hierarchy

MATRIX = conjugate.design()
MODEL, EXACT = conjugate.linear(MATRIX), conjugate.sampler(MATRIX)
run = partial(calibrate, seed=1, workers=0, draws=200, simulations=120, resolution=0.7)


def said(report):
    return "\n".join(map(str, report.findings))


@pytest.fixture(scope="module")
def biased():
    return run(MODEL, sampler=conjugate.sampler(MATRIX, shift=1))


def test_by_default_it_runs_as_many_simulations_as_the_resolution_needs():
    report = assert_calibrated(MODEL, sampler=EXACT, workers=0, resolution=0.6)
    assert 0.45 < report.resolution.coarsest <= 0.6
    assert [row.name for row in report.quantities] == [
        "beta[0]",
        "beta[1]",
        "log likelihood of y",
        "log prior of beta",
    ]
    assert report.alpha == 1e-6


def test_too_few_simulations_are_inconclusive_and_the_advice_is_enough():
    short = run(MODEL, sampler=EXACT, simulations=20)
    assert (short.verdict, bool(short)) == ("inconclusive", False)
    assert run(MODEL, sampler=EXACT, simulations=short.simulations_needed).verdict == "agree"


def test_a_bias_is_named_in_the_text_the_json_and_the_plot(biased):
    assert biased.verdict == "disagree"
    assert "beta[0]: biased" in str(biased)
    assert [row.verdict for row in biased.quantities[:2]] == ["disagree", "agree"]
    data = json.loads(json.dumps(biased.to_dict(), allow_nan=False))
    assert data["quantities"][0]["bias"] == pytest.approx(1, abs=0.4)
    first = biased.plot(figure=Figure()).axes[0]
    assert first.get_title() == "beta[0]\nbiased"
    assert [bar.get_height() for bar in first.patches] == data["quantities"][0]["histogram"]
    assert len(biased.plot(most=1, figure=Figure()).axes) == 1


def test_the_assertion_leads_with_the_cause():
    with pytest.raises(AssertionError, match=r"^disagree: beta\[0\]: too narrow(?s:.*)seed=3"):
        assert_calibrated(
            MODEL, sampler=conjugate.sampler(MATRIX, spread=0.3), workers=0, simulations=40, seed=3
        )


def test_a_sampler_that_ignores_the_data_shows_only_in_the_log_likelihood():
    report = run(MODEL, sampler=conjugate.sampler(MATRIX, noise=1e9))
    assert [row.verdict for row in report.quantities] == ["agree", "agree", "disagree", "agree"]
    assert (report.cause.kind, report.cause.subject) == ("data left out", ("y",))


def test_a_hyperparameter_that_is_drawn_from_its_prior_shows_only_in_the_prior_below_it():
    report = run(hierarchy.GROUPED, sampler=hierarchy.forgetful, resolution=1)
    assert [finding.subject for finding in report.findings] == [("log prior of theta",)]
    assert (report.cause.kind, report.cause.subject) == ("term left out", ("theta",))
    assert run(hierarchy.GROUPED, sampler=hierarchy.grouped, resolution=1).verdict == "agree"


def test_a_prior_that_an_interval_cuts_is_calibrated_as_its_density_has_it():
    with pm.Model() as model:
        interval = pm.distributions.transforms.Interval(2, 5)
        pm.Normal("y", pm.Uniform("p", 0, 10, default_transform=interval, initval=3), 2, observed=3)

    def fit(model, draws, chains, seed):
        y = model.rvs_to_values[model["y"]].get_value()
        return {"p": stats.truncnorm((2 - y) / 2, (5 - y) / 2, y, 2).rvs((chains, draws), seed)}

    report = run(model, sampler=fit)
    assert report.verdict == "agree"
    assert [row.name for row in report.quantities] == ["p", "log likelihood of y"]


@pytest.mark.parametrize("simulator", [None, lambda rng: {"a": rng.normal(), "y": [1]}])
@pytest.mark.slow
def test_a_truncation_that_cannot_be_met_is_a_failed_simulation(simulator):
    with pm.Model() as model:
        rate = pm.math.switch(pm.Normal("a") > 0, 1e-12, 50)
        pm.Truncated("y", pm.Poisson.dist(rate), lower=1, max_n_steps=3, observed=[1])

    def fit(model, draws, chains, seed):
        return {"a": np.random.default_rng(seed).normal(size=(chains, draws))}

    report = run(model, sampler=fit, simulator=simulator, simulations=30)
    assert report.verdict != "agree"
    assert 4 < report.failed < 26
    assert "simulations failed: TruncationError" in report.problems[0]


def test_a_model_whose_likelihood_has_lost_its_parameters_shows_only_in_the_data():
    lost, simulator = 0 * MATRIX, conjugate.simulator(MATRIX)
    report = run(conjugate.linear(lost), sampler=conjugate.sampler(lost), simulator=simulator)
    assert [finding.subject for finding in report.findings] == [("simulated y",)]
    assert run(MODEL, sampler=EXACT, simulator=simulator).verdict == "agree"


def test_a_variance_given_as_an_sd_makes_the_posterior_too_wide():
    model, sampler = conjugate.linear(MATRIX, 4), conjugate.sampler(MATRIX, 4)
    report = run(model, sampler=sampler, simulator=conjugate.simulator(MATRIX))
    assert "beta[0]: too wide" in said(report)
    assert (report.cause.kind, report.cause.subject) == ("likelihood", ("y",))


def test_a_random_that_does_not_follow_its_logp_is_blamed():
    def random(mu, rng=None, size=None):
        return mu + np.full(size, rng.normal())  # one number for all the rows

    with pm.Model() as model:
        density = {"logp": lambda y, mu: -((y - mu) ** 2) / 2, "random": random}
        pm.CustomDist("y", pm.Normal("mu"), **density, observed=np.zeros(3))
    report = run(model, sampler=hierarchy.pooled)
    assert (report.cause.kind, report.cause.subject) == ("random", ("y",))
    assert "twice" not in str(report)


def test_a_wrong_prior_is_named_and_not_the_one_above_it():
    def simulate(rng):
        theta = rng.normal(mu := rng.normal(), 2, hierarchy.GROUPS)
        return {"mu": mu, "theta": theta, "y": rng.normal(theta, hierarchy.NOISE)}

    report = run(hierarchy.GROUPED, sampler=hierarchy.grouped, simulator=simulate)
    assert (report.cause.kind, report.cause.subject) == ("prior", ("theta",))


def test_data_that_are_counted_twice_are_told_from_a_sampler_that_is_just_wrong(biased):
    twice = run(MODEL, sampler=conjugate.sampler(MATRIX, noise=2**0.5), simulations=300)
    assert twice.cause.kind == "counted twice"
    assert biased.cause is None


def test_a_discrete_parameter_is_judged():
    report = run(conjugate.counted(), sampler=conjugate.count_sampler, resolution=0.9)
    assert report.verdict == "agree"


def test_a_slow_fit_is_repeated_longer_and_a_hopeless_one_is_counted():
    asked = []

    def sticky(model, draws, chains, seed, rho=0.9):
        asked.append(draws)
        return conjugate.sampler(MATRIX, rho=rho)(model, draws=draws, chains=chains, seed=seed)

    assert run(MODEL, sampler=sticky, simulations=10).unconverged == 0
    assert {200, 800} <= set(asked) <= {200, 800, 3200}
    report = run(MODEL, sampler=partial(sticky, rho=0.999), simulations=12, resolution=100)
    assert (report.verdict, report.unconverged) == ("inconclusive", 12)
    assert len(report.quantities[0].pit) == 12


@pytest.mark.parametrize("fault", ["raises", "nan"])
def test_a_failed_fit_is_counted_and_forbids_agreement(fault):
    def fragile(model, draws, chains, seed):
        fit = EXACT(model, draws=draws, chains=chains, seed=seed)
        if seed % 10 == 0:
            fit["beta"][0, 0] = np.nan if fault == "nan" else 1 / 0
        return fit

    report = run(MODEL, sampler=fragile)
    assert report.verdict == "inconclusive"
    assert report.failed == 120 - len(report.quantities[0].pit) > 0
    assert f"{report.failed} of 120 simulations failed" in report.problems[0]


def test_a_sampler_that_always_fails_is_stopped_early():
    report = run(MODEL, sampler=lambda model, draws, chains, seed: 1 / 0)
    assert (report.verdict, report.simulations, report.failed) == ("inconclusive", 10, 10)
    assert "ZeroDivisionError" in str(report)
    json.dumps(report.to_dict(), allow_nan=False)
    report.plot(figure=Figure())


def test_labels_deterministics_and_constants():
    with pm.Model(coords={"term": ["level", "slope"]}) as model:
        beta = pm.Normal("beta", 0, 3, dims="term")
        pm.Deterministic("both", pm.math.stack([beta.sum(), 1.0]))
        pm.Normal("y", MATRIX @ beta, 2, observed=np.zeros(20))
    report = run(model, sampler=EXACT, only=["beta[slope]", "both"])
    assert [row.title for row in report.quantities][:-2] == ["beta[slope]", "both[0]"]
    assert report.verdict == "agree"
    assert "constant, and were not ranked: both[1]" in str(report)


def with_extra(declare):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), observed=[0.0])
        declare()
    return model


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: pm.HalfFlat("s"), "prior of s is improper"),
        (lambda: pm.Potential("pull", -(pm.modelcontext(None)["mu"] ** 2)), "Potential pull"),
        (lambda: pm.CustomDist("z", logp=lambda z: -(z**2), observed=[1.0]), "cannot be simulated"),
        (
            lambda: pm.Poisson("n", pm.Uniform("r", 1e30, 1e31), observed=[1]),
            "Most simulations fail",
        ),
    ],
)
def test_what_cannot_be_simulated_is_refused(declare, words):
    with pytest.raises(NoAnswerError, match=words):
        run(with_extra(declare))


def test_with_a_simulator_a_potential_may_be_the_likelihood():
    with pm.Model() as model:
        mu = pm.Normal("mu")
        pm.Potential("fit", -((pm.Data("y", 0.0) - mu) ** 2) / 2)

    def simulate(rng):
        return {"mu": (mu := rng.normal()), "y": rng.normal(mu)}

    def fit(model, draws, chains, seed):
        mean = model["y"].get_value() / 2
        return {"mu": np.random.default_rng(seed).normal(mean, 0.5**0.5, (chains, draws))}

    assert run(model, sampler=fit, simulator=simulate).verdict == "agree"


GOOD = {"beta": np.zeros(2), "y": np.zeros(20)}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"simulator": lambda rng: {"beta": [0, 0]}}, "no value for y"),
        ({"simulator": lambda rng: GOOD | {"w": 1}}, "gives w, which the model does not have"),
        ({"simulator": lambda rng: GOOD | {"y": [0]}}, r"shape \(1,\)"),
        ({"simulator": lambda rng: GOOD | {"beta": [rng.normal(), 1]}}, r"beta\[1\] came out the"),
        ({"simulator": lambda: GOOD}, r"function\(rng\)"),
        ({"sampler": lambda model: 0}, "draws=, chains=, seed="),
        ({"sampler": "nuts2"}, "no sampler called"),
        ({"sampler": lambda model, **_: {"b": 0}}, "no draws of beta"),
        ({"sampler": lambda model, **_: {"beta": np.zeros((200, 2))}}, "chain, draw"),
        ({"only": "gamma"}, "must name some of"),
        ({"simulations": 10**6}, "from 2 to 100,000"),
        ({"simulations": None, "resolution": 0.001}, "limit"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_gets_a_message(options, words):
    with pytest.raises(InputError, match=words):
        run(MODEL, **{"sampler": EXACT} | options)


def test_too_many_quantities_are_refused_unless_some_are_chosen():
    with pytest.raises(InputError, match=r"2,002 quantities.*only="):
        run(with_extra(lambda: pm.Normal("many", shape=2001)))


def test_a_run_resumes_from_its_file_and_refuses_another_models(tmp_path):
    path, calls = tmp_path / "run.jsonl", []

    def counting(model, draws, chains, seed):
        calls.append(seed)
        return EXACT(model, draws=draws, chains=chains, seed=seed)

    run(MODEL, sampler=counting, simulations=12, output=path)
    path.write_bytes(path.read_bytes()[:-40])  # as when the process is killed in a write
    resumed = run(MODEL, sampler=counting, simulations=20, output=path, seed=None)
    assert len(calls) == 21
    assert resumed.to_dict() == run(MODEL, sampler=counting, simulations=20).to_dict()
    before = path.read_bytes()
    with pytest.raises(InputError, match="another model"):
        run(conjugate.linear(MATRIX, 2.1), sampler=counting, output=path)
    with pytest.raises(InputError, match="other settings"):
        run(MODEL, sampler=counting, output=path, draws=300)
    assert path.read_bytes() == before


def resumed(tmp_path, name, model, **options):
    """The report on a copy of a file that release 0.2.0 wrote, and that file's ranks."""
    stored, path = Path(__file__).with_name(name), tmp_path / name
    if not path.exists():
        shutil.copy(stored, path)
    report = calibrate(model, workers=0, draws=100, resolution=2, output=path, **options)
    assert path.read_bytes().startswith(stored.read_bytes())
    return report, np.array(
        [json.loads(line)["pit"] for line in stored.read_text().splitlines()[1:]]
    )


def test_format_1_opens_whole_and_grows_under_a_second_header(tmp_path):
    given = {"sampler": hierarchy.pooled, "simulator": hierarchy.simulate_pooled}
    again = partial(resumed, tmp_path, "pooled-1.jsonl", hierarchy.POOLED, **given)
    report, stored = again(simulations=30)
    assert (report.verdict, report.seed) == ("agree", 1)
    assert str(report.resolution) == "a shift of 0.99 sd or a change of 160% in spread"
    assert np.array_equal([row.pit for row in report.quantities], stored.T)

    for _ in range(2):  # made, and then read back
        report, _ = again(simulations=40)
        ranks = {row.name: row.pit for row in report.quantities}
        assert len(ranks.pop("log prior of mu")) == 10
        assert np.array_equal(np.array([*ranks.values()])[:, :30], stored.T)
    assert (tmp_path / "pooled-1.jsonl").read_text().count('"version": 2') == 1
    assert "30 stored simulations are of format 1" in " ".join(report.notes)
    report.plot(figure=Figure())
    with pytest.raises(InputError, match="another model"):
        again(sampler=hierarchy.pooled, simulator=None)


def test_format_1_cannot_vouch_for_a_hierarchy(tmp_path):
    given = {"sampler": hierarchy.forgetful, "only": "mu"}
    again = partial(resumed, tmp_path, "forgetful-1.jsonl", hierarchy.GROUPED, **given)
    report, stored = again(simulations=30)
    assert np.array_equal([row.pit for row in report.quantities], stored.T)
    assert (report.verdict, report.simulations_needed > 50) == ("inconclusive", True)
    assert "log prior of theta" in said(again()[0])


def test_a_line_with_too_few_ranks_is_refused(tmp_path):
    stored = Path(__file__).with_name("forgetful-1.jsonl").read_text()
    (tmp_path / "run").write_text(stored.replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="damaged"):
        run(
            hierarchy.GROUPED,
            sampler=hierarchy.forgetful,
            only="mu",
            draws=100,
            output=tmp_path / "run",
        )
