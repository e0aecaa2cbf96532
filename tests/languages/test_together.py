"""Eight schools in every language, and Stan on the command line."""

import json
from functools import partial

import bambi as bmb
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pymc as pm
import pytest
import stanli
from scipy import integrate, stats

from bayestwin import derive, from_numpyro, from_stan
from tests.cli.conftest import bayestwin  # noqa: F401
from tests.languages.problems import ALPHA, SCHOOLS

Y, SE = SCHOOLS.values()
STAN = """data { vector[8] y, se; }
parameters { real mu; real<lower=0> tau; vector[8] z; }
transformed parameters { vector[8] theta = mu + tau * z; }
model { mu ~ normal(0, 5); tau ~ normal(0, 5); z ~ std_normal(); y ~ normal(theta, se); }
generated quantities { real theta_new = normal_rng(mu, tau); }
"""


def in_pymc():
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 5)
        pm.Normal("y", pm.Normal("theta", mu, tau, shape=8), SE, observed=Y)
    return model


def in_numpyro(y, se):
    mu, tau = numpyro.sample("mu", dist.Normal(0, 5)), numpyro.sample("tau", dist.HalfNormal(5))
    with numpyro.plate("schools", 8):
        numpyro.sample("y", dist.Normal(numpyro.sample("theta", dist.Normal(mu, tau)), se), obs=y)


def in_bambi():
    """A known standard error is an offset to the log of sigma."""
    rows = pd.DataFrame({"y": Y, "log_se": np.log(SE), "school": list("ABCDEFGH")})
    effect = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=5))
    priors = {"Intercept": bmb.Prior("Normal", mu=0, sigma=5), "1|school": effect}
    formula = bmb.Formula("y ~ 1 + (1|school)", "sigma ~ 0 + offset(log_se)")
    return bmb.Model(formula, rows, priors=priors)


def by_quadrature():
    """The means of mu and tau, and the log evidence. Given tau, all the rest is Gaussian."""

    def weighted(tau):
        variances = SE**2 + tau**2
        weight = stats.multivariate_normal(cov=np.diag(variances) + 25).pdf(Y)
        mu = np.sum(Y / variances) / (np.sum(1 / variances) + 1 / 25)
        return weight * stats.halfnorm(0, 5).pdf(tau) * np.array([1, mu, tau])

    evidence, *moments = integrate.quad_vec(weighted, 0, 60, epsrel=1e-12)[0]
    return np.divide(moments, evidence), np.log(evidence)


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (in_pymc, ("mu", "tau")),
        (in_bambi, ("Intercept", "1|school_sigma")),
        (partial(from_stan, STAN, SCHOOLS), ("mu", "tau")),
        (partial(from_numpyro, in_numpyro, **SCHOOLS), ("mu", "tau")),
    ],
    ids=["pymc", "bambi", "stan", "numpyro"],
)
@pytest.mark.slow
def test_eight_schools_has_one_posterior(make, names, request):
    exact, (means, log_evidence) = derive(make()), by_quadrature()
    for name, mean in zip(names, means, strict=True):
        marginal = exact.marginal(name)
        assert abs(marginal.mean() - mean) <= exact.error * marginal.std()
    is_stan = request.node.callspec.id == "stan"
    assert exact.log_evidence == (None if is_stan else pytest.approx(log_evidence, abs=1e-3))


@pytest.fixture
def command(bayestwin, tmp_path):  # noqa: F811
    (tmp_path / "m.stan").write_text(STAN)
    (tmp_path / "data.json").write_text(json.dumps({n: x.tolist() for n, x in SCHOOLS.items()}))
    return bayestwin


@pytest.mark.slow
def test_check_takes_a_stan_program_and_files_as_cmdstan_writes_them(command):
    model = stanli.Model(stan_file="m.stan", data="data.json")
    fit = model.sample(seed=1, chains=2, samples=5000, delta=0.95, refresh=0, parallel_chains=1)
    header = ["lp__", *(name.replace("[", ".").replace("]", "") for name in fit.names)]
    for shift, status in ((0, 0), (1, 1)):
        for chain in (0, 1):
            rows = np.column_stack([fit.sampler_stats[chain, :, 0], fit.draws()[chain]])
            rows[:, 1] += shift
            lines = f"# method = sample\n{','.join(header)}"
            np.savetxt(f"out_{chain}.csv", rows, "%.6g", ",", header=lines, comments="")
        words = ("--data", "data.json", "--draws", "out_0.csv", "out_1.csv", "--alpha", ALPHA)
        result = command("check", "m.stan", *words)
        assert result.status == status, result.out + result.err
        assert "theta_new" in result.out


@pytest.mark.slow
def test_exact_and_compare_take_a_stan_program(command):
    result = command("exact", "m.stan", "--data", "data.json", "--json")
    means = [
        row["exact_mean"] for row in result.first["parameters"] if row["name"] in ("mu", "tau")
    ]
    assert means == pytest.approx(by_quadrature()[0], abs=1e-3)
    words = ("--data", "data.json", "--alpha", ALPHA, "--seed", 1, "--report", "page.html")
    result = command("compare", "m.stan", *words)
    assert result.status == 0, result.out + result.err


@pytest.mark.slow
def test_a_python_file_may_hold_a_model_of_any_language(command, tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpyro, numpyro.distributions as dist\nfrom bayestwin import from_numpyro\n"
        "wrapped = from_numpyro(lambda: numpyro.sample('rate', dist.Gamma(3, 2)))\n"
    )
    [row] = command("exact", "own.py", "--json").first["parameters"]
    assert row["exact_mean"] == pytest.approx(1.5)


@pytest.mark.parametrize("name", ["exact", "compare", "check"])
def test_a_faulty_program_or_data_get_stans_message_and_status_2(command, tmp_path, name):
    (tmp_path / "bad.stan").write_text(STAN.replace("real mu;", "real mu"))
    (tmp_path / "short.json").write_text('{"y": [1, 2], "se": [1, 2]}')
    (tmp_path / "rows.csv").write_text("y,se\n1,2\n")
    more = ("--draws", "rows.csv") if name == "check" else ()
    for words, message in [
        (("bad.stan", "--data", "data.json"), "Syntax error in 'bad.stan', line 2"),
        (("m.stan", "--data", "short.json"), "dims declared=(8); dims found=(2)"),
        (("m.stan", "--data", "rows.csv"), "JSON"),
        (("m.stan", "--data", "data.json", "--prior", "flat"), "--prior is for the catalogue"),
    ]:
        result = command(name, *words, *more)
        assert (result.status, result.out) == (2, "")
        assert message in " ".join(result.err.split())
