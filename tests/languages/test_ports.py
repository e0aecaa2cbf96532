"""One hierarchical model, ported between each pair of languages, rightly and with a slip."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pymc as pm
import pytest

from bayestwin import ModelSnapshot, check_model, from_numpyro, from_stan
from bayestwin.models.backends import as_model
from tests.languages.problems import table

X, GROUP, Y = (table()[name] for name in ("x", "group", "grouped"))
STAN = """data { int N; vector[N] x, y; array[N] int group; }
parameters { real a, b; real<lower=0> tau, sigma; vector[6] z; }
transformed parameters { vector[6] u = tau * z; }
model {
  a ~ normal(0, 5); b ~ normal(0, SCALE); tau ~ normal(0, 1); sigma ~ exponential(1);
  z ~ std_normal(); y ~ normal(a + b * x + u[group], sigma);
}"""
BAMBI_NAMES = {"a": "Intercept", "b": "x", "tau": "1|group_sigma", "u": "1|group"}


def in_pymc(scale):
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 5), pm.Normal("b", 0, scale)
        u = pm.Normal("u", 0, pm.HalfNormal("tau", 1), shape=6)
        pm.Normal("y", a + b * X + u[GROUP], pm.Exponential("sigma", 1), observed=Y)
    return model


def in_stan(scale):
    pytest.importorskip("stanli")
    data = {"N": len(Y), "x": X, "y": Y, "group": GROUP + 1}
    return from_stan(STAN.replace("SCALE", str(scale)), data)


def in_numpyro(scale):
    numpyro, dist = map(pytest.importorskip, ("numpyro", "numpyro.distributions"))

    def model(x, group, y):
        a, b = numpyro.sample("a", dist.Normal(0, 5)), numpyro.sample("b", dist.Normal(0, scale))
        tau = numpyro.sample("tau", dist.HalfNormal(1))
        u = numpyro.deterministic("u", tau * numpyro.sample("raw", dist.Normal().expand([6])))
        sigma = numpyro.sample("sigma", dist.Exponential(1))
        numpyro.sample("y", dist.Normal(a + b * x + u[group], sigma), obs=y)

    return from_numpyro(model, X, GROUP, Y)


def in_bambi(scale):
    bmb = pytest.importorskip("bambi")
    priors = {
        "Intercept": bmb.Prior("Normal", mu=0, sigma=5),
        "x": bmb.Prior("Normal", mu=0, sigma=scale),
        "1|group": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=1)),
        "sigma": bmb.Prior("Exponential", lam=1),
    }
    rows = pd.DataFrame({"x": X, "y": Y, "group": GROUP})
    return bmb.Model("y ~ x + (1|group)", rows, priors=priors, center_predictors=False)


@cache
def model(language, scale):
    return as_model(language(scale)).interpreted()


@pytest.mark.parametrize(
    ("old", "new"), list(combinations([in_stan, in_numpyro, in_pymc, in_bambi], 2))
)
@pytest.mark.slow
def test_a_port_agrees_and_its_slip_is_named(old, new):
    names = BAMBI_NAMES if new is in_bambi else None
    right = check_model(model(new, 2), model(old, 2), names=names)
    assert right.verdict == "agree", right
    assert right.evidence_matches is (None if old is in_stan else True)
    wrong = check_model(model(new, 2.02), model(old, 2), names=names)
    assert (wrong.verdict, wrong.parameters) == ("disagree", ("b",)), wrong
    assert wrong.terms == ("x" if names else "b",)


def test_a_generated_quantity_that_is_not_compared_is_named():
    pytest.importorskip("stanli")

    def program(value):
        start = "parameters { real a; } model { a ~ normal(0, 1); }"
        return from_stan(f"{start} generated quantities {{ real v = {value}; }}")

    [note] = check_model(program("normal_rng(a, 1)"), program("a")).notes
    assert note.startswith("v was not compared")


def test_a_snapshot_of_a_stan_program_guards_its_port():
    snapshot = ModelSnapshot.from_model(model(in_stan, 2))
    assert snapshot.check(model(in_pymc, 2))
    assert snapshot.check(model(in_pymc, 2.02)).terms == ("b",)


@pytest.mark.parametrize(("prior", "verdict"), [(1, "agree"), (1.01, "disagree")])
def test_stans_solver_is_known_to_be_one(prior, verdict):
    pytest.importorskip("stanli")
    program = """functions { vector decay(real t, vector z, real k) { return -k * z; } }
    data { array[5] real t; vector[5] y; }
    parameters { real<lower=0, upper=3> k; real<lower=0> sigma; }
    model { k ~ normal(0, PRIOR); sigma ~ normal(0, 1); y ~ normal(PATH, sigma); }"""
    solved = "to_vector(ode_rk45_tol(decay, [5.0]', 0, t, TOL, TOL, 100000, k)[:, 1])"
    data = {"t": np.arange(1.0, 6), "y": [3.2, 1.6, 1.3, 0.5, 0.5]}
    new = program.replace("PRIOR", str(prior)).replace("PATH", solved.replace("TOL", "1e-6"))
    exact = "5 * exp(-k * to_vector(t))" if prior == 1 else solved.replace("TOL", "1e-6")
    old = program.replace("PRIOR", "1").replace("PATH", exact)
    report = check_model(from_stan(new, data), from_stan(old, data))
    assert (report.verdict, "solver" in report.message) == (verdict, prior == 1), report


@pytest.mark.parametrize(
    ("slope", "jacobian", "term"), [(0, 1, "y"), (1, 0, "sigma")], ids=["predictor", "Jacobian"]
)
def test_what_a_port_has_lost_is_named(slope, jacobian, term):
    pytest.importorskip("stanli")
    program = """data { int N; vector[N] x, y; } parameters { real a, b; real<lower=0> sigma; }
    model { b ~ normal(0, 1); y ~ normal(a + b * x, sigma); }"""
    with pm.Model() as port:
        a, b = pm.Flat("a"), pm.Normal("b")
        sigma = (
            pm.HalfFlat("sigma")
            if jacobian
            else pm.Deterministic("sigma", pm.math.exp(pm.Flat("log")))
        )
        pm.Normal("y", a + b * X if slope else a, sigma, observed=Y)
    assert check_model(port, from_stan(program, {"N": len(Y), "x": X, "y": Y})).terms == (term,)
