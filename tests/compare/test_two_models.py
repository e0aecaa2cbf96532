"""`check_model(new, old)`, and the same verdicts from a snapshot of the old model."""

import json
from functools import cache

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py
from scipy import integrate

from bayestwin import ModelSnapshot, assert_model_agrees, check_model, derive, from_density
from bayestwin.errors import InputError
from bayestwin.models.backends import as_model
from tests.compare.rewrites import GROUP, HARMLESS, SCORES, SLIPS, X, Y, groups, line


@cache
def prepared(original):
    model = as_model(original()).interpreted()
    return model, ModelSnapshot.from_model(model)


def both_ways(original, rewrite):
    (old, snapshot), new = prepared(original), as_model(rewrite()).interpreted()
    return check_model(new, old), snapshot.check(new)


def built(body, *arguments):
    with pm.Model() as model:
        body(*arguments)
    return model


@pytest.mark.parametrize("name", HARMLESS)
@pytest.mark.slow
def test_a_harmless_rewrite_agrees(name):
    for report in both_ways(*HARMLESS[name]):
        assert report.verdict == "agree", report
        assert report.tolerance < 1e-6
        assert bool(report.offset) == (
            name in ("a Potential without constants", "counts for categories")
        )


@pytest.mark.parametrize("name", SLIPS)
@pytest.mark.slow
def test_a_slip_disagrees_and_its_term_is_named(name):
    original, slip, term = SLIPS[name]
    for report in both_ways(original, slip):
        assert report.verdict == "disagree", report
        assert (report.terms or report.findings[0].subject) == (term,), report
        assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["verdict"] == "disagree"


@pytest.mark.parametrize(
    ("name", "words", "parameters"),
    [
        ("one lost row", "y has 39 rows, and lacks row 0", ("a", "b", "sigma")),
        ("one changed value", "1 of the 40 values of y are not the reference's, from y[7]", None),
        ("a missing Jacobian", "may lack a Jacobian, for the gap is −log(sigma)", ("sigma",)),
        ("a prior 1% off", "The prior of b", ("b",)),
        ("lam for sigma", "too large for its effect on the posterior to be estimated", None),
        ("a Cauchy for a half-Cauchy", "allows tau beyond 0", None),
        ("a bound far out", "ends near -20", None),
    ],
)
@pytest.mark.slow
def test_the_cause_is_put_in_words(name, words, parameters):
    original, slip, _ = SLIPS[name]
    report = check_model(slip(), prepared(original)[0])
    assert words in " ".join(str(report).split())
    assert parameters in (None, report.parameters)


@pytest.mark.parametrize(("centre", "sd"), [(2.05, 1.0), (0.0, 1.0), (2.0, 0.5)])
def test_the_shift_and_the_spread_are_those_of_the_closed_form(centre, sd):
    def body(centre, sd):
        pm.Normal("y", pm.Normal("mu", centre, sd), 1, observed=Y[:9])

    precisions = 9 + np.array([1, sd**-2])
    means = (Y[:9].sum() + np.array([2, centre / sd**2])) / precisions
    report = check_model(built(body, centre, sd), built(body, 2, 1))
    assert report.shift == pytest.approx(abs(means[1] - means[0]) * 10**0.5, rel=0.1)
    assert (report.spread or 0) == pytest.approx(1 - (10 / precisions[1]) ** 0.5, abs=0.01)
    assert ("up" if means[1] > means[0] else "down") in report.effect


@pytest.mark.parametrize("sds", [2.0, 6.0, 60.0])
def test_a_difference_in_one_tail_alone_is_found(sds):
    def body(wall):
        mu = pm.Normal("mu", 0, 10)
        pm.Normal("y", mu, 1, observed=SCORES)
        pm.Potential("penalty", -pt.maximum(mu - wall, 0))

    report = check_model(built(body, SCORES.mean() + sds / 40**0.5), built(body, 1e9))
    assert (report.verdict, report.terms) == ("disagree", ("penalty",))
    assert ("may not matter" in report.effect) == (sds == 60)


def censored_prior(slip, through=lambda p: p):
    if slip:
        p = pm.Censored("p", pm.Normal.dist(0.5, 0.4), 0, 1)
    else:
        p = pm.TruncatedNormal("p", 0.5, 0.4, lower=0, upper=1)
    pm.Normal("y", through(p), observed=0.2)


def censored_prior_and_no_gradient(slip):
    censored_prior(slip, wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])(np.array))


def clipped_prior(slip):
    if slip:
        p = pm.Deterministic("p", pt.clip(pm.Normal("raw", 0.5, 0.4), 0, 1))
    else:
        p = pm.TruncatedNormal("p", 0.5, 0.4, lower=0, upper=1)
    pm.Normal("y", p, observed=0.2)


def bound_a_little_wider(slip):
    pm.Normal("y", pm.Uniform("p", 0, 1 + 0.001 * slip), observed=0.2)


def one_more_state(slip):
    pm.Binomial("y", pm.DiscreteUniform("n", 10, 200 + slip), 0.3, observed=9)


def cut_where_digits_are_lost(slip):
    """The survival function is noisy from r = 0.5, and 2% of the posterior lies past the cut."""
    r = pm.Normal("r", 0.4, 0.1)
    pm.Potential("lost", pt.log(1 - pm.math.invprobit(9 * r)) - pt.log(pm.math.invprobit(-9 * r)))
    pm.Potential("cut", pt.switch(slip * r > 0.6, -np.inf, 0))


def cut_beside_a_value_for_each_row(slip):
    """A snapshot's points follow no row, so they lie far below this bulk."""
    b = pm.Normal("b", shape=6)
    pm.Normal("y", pm.Normal("true", 0, 10, shape=40), 0.1, observed=Y)
    pm.Potential("cut", pt.switch(slip * b[4] > 2.5, -np.inf, 0))


def deterministic_turned_nan(slip):
    pm.Deterministic("log", pt.log((-1) ** slip * pm.HalfNormal("a")))


def deterministic_with_infinite_ends(slip):
    pm.Deterministic("cuts", pt.stack([-np.inf, pm.Normal("a") + slip, np.inf]))


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (censored_prior, "inconclusive"),
        (censored_prior_and_no_gradient, "inconclusive"),
        (clipped_prior, "disagree"),
        (bound_a_little_wider, "disagree"),
        (one_more_state, "disagree"),
        (cut_where_digits_are_lost, "disagree"),
        (cut_beside_a_value_for_each_row, "disagree"),
        (deterministic_turned_nan, "disagree"),
        (deterministic_with_infinite_ends, "disagree"),
    ],
)
@pytest.mark.slow
def test_a_slip_that_leaves_a_constant_gap_in_the_bulk_does_not_agree(body, verdict):
    for report in both_ways(lambda: built(body, 0), lambda: built(body, 1)):
        assert report.verdict == verdict, report


def test_a_deterministic_may_be_in_another_order_only_if_the_data_are():
    def body(order):
        fitted = pm.Normal("b") * X
        pm.Deterministic("fitted", fitted[::order])
        pm.Normal("y", fitted, observed=Y)

    assert check_model(built(body, -1), built(body, 1)).findings[0].subject == ("fitted",)


def test_the_bulk_is_found_whatever_the_units():
    """The band is a tenth of an sd wide, and ten thousand sds from the start."""
    years, y = np.arange(1981.0, 2021), 1e4 * Y + 3e7

    def body(band):
        a, b = pm.Flat("a"), pm.Flat("b")
        pm.Normal("y", a + b * years, pm.HalfFlat("sigma"), observed=y)
        pm.Potential("band", band * (abs(a + b * years.mean() - y.mean()) < 150))

    assert check_model(built(body, 0.0), built(body, 0.0))
    assert check_model(built(body, 0.1), built(body, 0.0)).terms == ("band",)


@pytest.mark.slow
def test_names_map_the_references_variables_to_functions_of_the_models():
    precision = line(sigma=lambda: pm.InverseGamma("variance", 2, 3) ** 0.5)
    rewritten = line(sigma=lambda: pm.Gamma("tau", 2, 3) ** -0.5)
    unnamed = check_model(rewritten, precision)
    assert (unnamed.verdict, "names={'variance': 'tau'}" in unnamed.message) == (
        "inconclusive",
        True,
    )
    assert check_model(rewritten, precision, names={"variance": "1/tau"}).evidence_matches
    assert check_model(rewritten, precision, names={"variance": "tau"}).verdict == "disagree"
    with pytest.raises(InputError, match="'tau' is not one of the reference's"):
        check_model(rewritten, precision, names={"tau": "1/variance"})


def test_a_derived_posterior_stands_for_its_model():
    def body(scale):
        pm.StudentT("y", nu=4, mu=pm.Normal("b", 0, 10), observed=Y, **scale)

    good = derive(built(body, {"sigma": 3}))
    assert_model_agrees(built(body, {"lam": 1 / 9}), good)
    with pytest.raises(AssertionError, match=r"^disagree: The likelihood y"):
        assert_model_agrees(built(body, {"lam": 3}), good)


COUNTS = np.abs(np.round(3 * Y[:12])).astype(int)


def normal_effects(latent, scale):
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", scale)
    if latent:
        pm.Normal("y", pm.Normal("theta", mu, tau, shape=8), 1, observed=Y[:8])
    else:
        pm.Normal("y", mu, pt.sqrt(1 + tau**2), observed=Y[:8])


def gamma_rates(latent, scale):
    mu = pm.HalfNormal("tau", 10 * scale)
    if latent:
        pm.Poisson("y", pm.Gamma("rate", 3, 3 / mu, shape=12), observed=COUNTS)
    else:
        pm.NegativeBinomial("y", mu=mu, alpha=3, observed=COUNTS)


def classes(latent, scale):
    w, mu = pm.Dirichlet("w", [1, 1]), pm.Normal("tau", [0, 4], scale)
    if latent:
        pm.Normal("y", mu[pm.Categorical("class", w, shape=40)], 1, observed=Y)
    else:
        pm.NormalMixture("y", w, mu, 1, observed=Y)


def thinned(latent, scale):
    rate = pm.HalfNormal("tau", 10 * scale)
    if latent:
        pm.Binomial(
            "y", pm.Poisson("n", rate, shape=3, initval=COUNTS[:3]), 0.6, observed=COUNTS[:3]
        )
    else:
        pm.Poisson("y", 0.6 * rate, observed=COUNTS[:3])


def two_that_interact(latent, scale):
    mu = pm.Normal("tau", 0, scale)
    if latent:
        pm.Normal("y", mu + pm.Bernoulli("one", 0.5) * pm.Bernoulli("other", 0.5), 1, observed=1)
    else:
        pm.NormalMixture("y", [0.75, 0.25], mu + np.array([0, 1]), 1, observed=1)


@pytest.mark.parametrize("body", [normal_effects, gamma_rates, classes, thinned, two_that_interact])
@pytest.mark.slow
def test_latent_variables_are_integrated_out(body):
    whole = as_model(built(body, True, 1)).interpreted()
    right = check_model(built(body, False, 1), whole)
    assert (right.verdict, right.offset) == ("agree", 0), right
    assert "summed or integrated out" in right.notes[-1]
    wrong = check_model(whole, built(body, False, 1.01))
    assert (wrong.verdict, wrong.parameters) == ("disagree", ("tau",)), wrong


def test_latents_beyond_reach_are_named_and_nothing_agrees():
    def body(latent):
        tau = pm.HalfNormal("tau")
        steps = pt.cumsum(pm.StudentT("steps", nu=3, sigma=tau, shape=12)) if latent else tau
        pm.Poisson("y", pt.exp(steps), observed=COUNTS)

    report = check_model(built(body, False), built(body, True))
    assert report.verdict == "inconclusive"
    assert "steps[0]" in report.message
    assert "could not be integrated out" in report.message


TIMES = np.arange(1.0, 11)
GROWTH = 30 / (1 + 29 * np.exp(-0.5 * TIMES)) + SCORES[:10] / 2


def growth(tolerance, prior=0.5, start=1.0):
    @wrap_py(itypes=[pt.dscalar], otypes=[pt.dvector])
    def solved(rate):
        options = {"rtol": tolerance, "atol": tolerance, "full_output": True}
        path, _ = integrate.odeint(
            lambda z, t: rate * z * (1 - z / 30), start, [0, *TIMES], **options
        )
        return path[1:, 0]

    with pm.Model() as model:
        rate = pm.Beta("rate", 4 * prior, 2)
        pm.Normal("y", solved(rate), pm.HalfNormal("sigma"), observed=GROWTH)
    return model


@pytest.mark.parametrize(
    ("change", "verdict", "terms"),
    [
        ({"tolerance": 1e-6}, "agree", ()),
        ({"tolerance": 1e-3}, "inconclusive", ()),
        ({"tolerance": 1e-6, "prior": 0.505}, "disagree", ("rate",)),
        ({"tolerance": 1e-6, "start": 1.2}, "disagree", ("y",)),
    ],
)
@pytest.mark.slow
def test_a_solvers_tolerance_is_told_from_a_real_difference(change, verdict, terms):
    report = check_model(growth(**change), growth(1e-10))
    assert (report.verdict, report.terms) == (verdict, terms), report
    assert ("solver" in report.message) == (not terms)


def test_without_a_solver_no_gap_is_too_small_to_count():
    report = check_model(line(y=Y + 1e-6 * X), prepared(line)[0])
    assert (report.verdict, report.terms) == ("disagree", ("y",))
    assert report.shift < 1e-4


def test_discrete_variables_that_both_have_are_compared():
    def body(lag):
        later = np.arange(12) >= pm.DiscreteUniform("switch", 0, 11) + lag
        pm.Poisson("y", pm.Exponential("rate", 0.1) * (1 + later), observed=COUNTS)

    assert check_model(built(body, 0), built(body, 0))
    assert check_model(built(body, 1), built(body, 0)).terms == ("y",)


@pytest.mark.slow
def test_constrained_variables_of_every_kind():
    def body(centred, eta):
        chol, _, _ = pm.LKJCholeskyCov("L", n=2, eta=eta, sd_dist=pm.Exponential.dist(1))
        if centred:
            b = pm.MvNormal("b", 0, chol=chol, shape=(5, 2))
        else:
            b = pm.Deterministic("b", pm.Normal("z", shape=(5, 2)) @ chol.T)
        pm.Normal("cuts", [-1, 1], transform=pm.distributions.transforms.ordered)
        pm.Uniform("inner", 0, pm.Uniform("outer", 0, 3))
        mean = pm.ZeroSumNormal("a", shape=5)[GROUP] + b[GROUP, 0] + b[GROUP, 1] * X
        pm.Normal("y", mean + pm.VonMises("angle", 0, 2), 1, observed=Y)

    old = as_model(built(body, True, 2)).interpreted()
    assert check_model(built(body, False, 2), old)
    assert check_model(built(body, False, 2.02), old).terms == ("L",)


def test_one_entry_in_ten_thousand():
    def model(sds):
        return from_density(
            lambda x: (-np.sum((x / sds) ** 2, axis=-1) / 2, -x / sds**2), 10_000, vectorised=True
        )

    sds = np.geomspace(0.1, 10, 10_000)
    assert check_model(model(sds), model(sds))
    assert (
        check_model(model(sds * (1 + 0.01 * (sds == sds[4321]))), model(sds)).verdict == "disagree"
    )


def test_what_was_never_reached_does_not_agree():
    endless = from_density(lambda x: (np.sqrt(1 + x[0] ** 2), x / np.sqrt(1 + x**2)), 1)
    assert check_model(endless, endless).verdict == "inconclusive"
    nowhere = from_density(lambda x: (-np.inf, 0 * x), 1)
    assert "not finite" in check_model(nowhere, nowhere).message
    fewer = groups(index=GROUP % 4, counties=["Aitkin", "Anoka", "Becker", "Benton"])
    assert check_model(fewer, groups()).verdict == "inconclusive"
