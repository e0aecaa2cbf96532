import json
import sys

import numpy as np
import pytest
import stanli
from scipy import stats

from bayestwin import check, derive, from_stan
from bayestwin.errors import InputError, NoAnswerError
from tests.languages.problems import (
    ALPHA,
    assert_agrees_until_shifted,
    assert_consistent,
    near,
    table,
    values_of,
)

DATA = table() | {"N": 120, "group": table()["group"] + 1}
HEAD = """data {
  int<lower=0> N;
  vector[N] x, y, grouped;
  array[N] int<lower=0, upper=1> hit;
  array[N] int group;
}
"""
REGRESSION = """
parameters { real a, b; real<lower=0> sigma; }
transformed parameters { real variance = square(sigma); }
model { sigma ~ exponential(1); y ~ normal(a + b * x, sigma); }
generated quantities { real at_three = a + 3 * b; real y_new = normal_rng(at_three, sigma); }
"""
LOGISTIC = """
parameters { real a, b; }
model { [a, b] ~ normal(0, 5); hit ~ bernoulli_logit(a + b * x); }
"""
HIERARCHICAL = """
parameters { real a, b; real<lower=0> sigma, tau; vector[6] z; }
transformed parameters { vector[6] effect = tau * z; }
model {
  [sigma, tau] ~ normal(0, 1);
  z ~ std_normal();
  grouped ~ normal(a + b * x + effect[group], sigma);
}
"""
EVERY_TYPE = """
parameters {
  real<lower=0> s; real<lower=-s, upper=s> within; real<offset=within, multiplier=s> moved;
  simplex[3] p; array[2] simplex[3] ps; simplex[1] one; vector[0] none;
  ordered[2] o; array[2] positive_ordered[3] os;
  cholesky_factor_corr[3] L; cholesky_factor_cov[3, 2] K; corr_matrix[3] C; cov_matrix[2] S;
  sum_to_zero_vector[3] z; sum_to_zero_matrix[3, 3] Z; unit_vector[3] u; array[2] unit_vector[2] us;
  matrix[2, 3] M; array[2, 3] real A; array[2] matrix[2, 3] Ms; array[2] matrix<lower=0>[2, 2] Ps;
}
model { target += sum(M[1]) + 2 * A[1, 2] + 3 * Ms[2, 1, 3] - s + L[3, 1] + u[1]; }
"""


def sample(code, data=None, draws=2500):
    model = stanli.Model(stan_code=code, data=data)
    return model.sample(seed=1, samples=draws, delta=0.95, refresh=0, parallel_chains=1)


def rounded(values, digits):
    return {n: np.vectorize(lambda x: float(f"{x:.{digits}g}"))(v) for n, v in values.items()}


@pytest.mark.parametrize("body", [REGRESSION, LOGISTIC, HIERARCHICAL], ids=range(3))
@pytest.mark.slow
def test_stans_own_draws_agree_and_shifted_ones_do_not(body):
    assert_agrees_until_shifted(sample(HEAD + body, DATA), from_stan(HEAD + body, DATA), "b")


@pytest.mark.slow
def test_a_random_quantity_is_left_out_with_a_note_and_the_others_are_judged():
    model, values = from_stan(HEAD + REGRESSION, DATA), values_of(sample(HEAD + REGRESSION, DATA))
    report = check(values | {"y_new": values["y_new"] + 9}, model, alpha=ALPHA)
    assert report.verdict == "agree"
    assert [row.name for row in report.parameters] == ["a", "b", "sigma", "variance", "at_three"]
    assert any("y_new" in note and "random" in note for note in report.notes)
    assert derive(model).log_evidence is None


@pytest.mark.parametrize(
    ("block", "random"),
    [
        ("real f = a; real g = f;", ""),
        ("int g = bernoulli_rng(1e-9); real f = a;", "g"),
        ("real g = normal_rng(0, 1); real h = 0 * g; real f = a;", "g h"),
        ("real f = a; real g = 0; if (uniform_rng(0, 1) > f) g = 1; else g += 2;", "g"),
        ("real g = 0; real h; if (bernoulli_rng(0.5)) { h = 1; } else { g -= 2; }", "g h"),
        ("real f = a; vector[2] g; for (i in 1:2) { g[{1, 2}[i]] = normal_rng(f, 1); }", "g"),
        ("array[2] real g = {1, normal_rng(0, 1)}; real f = a; real h = g[2];", "g h"),
        ("array[2] real g = normal_rng({1, 2}, 1); real f = a;", "g"),
        ("real g, h; { real t = own_rng(); g = t; } h = g; real f = a;", "g h"),
        ("real<lower=0> f = exp(a); real<lower=0, upper=1> g = uniform_rng(0, 1);", "g"),
        ('real f = a; // f = normal_rng(0, 1);\n /* own_rng() */ print("own_rng", f);', ""),
    ],
)
def test_which_generated_quantities_are_random(block, random):
    model = from_stan(
        "functions { real own_rng() { return normal_rng(0, 1); } } parameters { real a; } "
        f"model {{ a ~ std_normal(); }} generated quantities {{ {block} }}"
    )
    assert list(model.left_out) == random.split()
    assert not set(model.left_out) & set(model.layout.shapes)


def test_every_constrained_type_maps_both_ways_even_when_rounded():
    model = from_stan(EVERY_TYPE)
    assert_consistent(model)
    assert model.layout.shapes["K"] == (3, 2)
    assert [name for name, at in model.slices.items() if not model.transformed[at].any()] == [
        "M",
        "A",
        "Ms",
    ]
    slopes = dict(zip(model.coordinates, model.logp_and_grad(model.start)[1], strict=True))
    assert [slopes[n] for n in ("M[0,1]", "M[1,0]", "A[0,1]", "Ms[1,0,2]")] == [1, 0, 2, 3]
    assert [*slopes][model.slices["L"]] == ["L[1,0]", "L[2,0]", "L[2,1]"]
    assert [*slopes][model.slices["ps"]] == ["ps[0,0]", "ps[0,1]", "ps[1,0]", "ps[1,1]"]
    values = model.constrain(near(model))
    for digits in (4, 6):
        again = model.constrain(model.unconstrain(rounded(values, digits)))
        for name, value in values.items():
            np.testing.assert_allclose(again[name], value, atol=10.0 ** (2 - digits))
    for wrong in ({"p": 1.1 * values["p"]}, {"z": values["z"] + 1}, {"o": -values["o"]}):
        assert not np.isfinite(model.unconstrain(values | wrong)).all(axis=1).any()


def test_the_density_without_its_jacobian_is_that_of_the_declared_variables():
    model = from_stan(
        "parameters { real<lower=0> s; real<lower=0, upper=s> t; simplex[3] p; } "
        "model { s ~ gamma(3, 2); t ~ normal(0, s); p ~ dirichlet([2, 3, 4]'); }"
    )
    points = near(model)
    s, t, p = model.constrain(points).values()
    known = stats.gamma(3, scale=0.5).logpdf(s) + stats.norm(0, s).logpdf(t)
    gap = model.logp(points, jacobian=False) - known - stats.dirichlet([2, 3, 4]).logpdf(p.T)
    assert np.ptp(gap) < 1e-10


@pytest.mark.parametrize(
    "code",
    [
        "parameters { simplex[3] p; } model { p ~ dirichlet([5, 6, 7]'); }",
        "parameters { cholesky_factor_corr[2] L; } model { L ~ lkj_corr_cholesky(4); }",
    ],
    ids=["simplex", "cholesky"],
)
@pytest.mark.slow
def test_draws_of_constrained_types_as_cmdstan_rounds_them_agree(code):
    report = check(rounded(values_of(sample(code, draws=4000)), 6), from_stan(code), alpha=ALPHA)
    assert report.verdict == "agree", report


def test_a_unit_vector_gets_back_the_length_that_its_density_has():
    code = "parameters { unit_vector[3] u; } model { target += 5 * u[1]; }"
    model = from_stan(code)
    points = model.unconstrain(values_of(sample(code))).reshape(-1, 3)
    assert stats.kstest(np.linalg.norm(points, axis=1), stats.chi(3).cdf).pvalue > ALPHA


def test_a_rejected_point_has_no_density_and_the_program_prints_nothing(capfd):
    model = from_stan(
        'transformed data { print("hello"); } parameters { real a; } '
        'transformed parameters { real b = 2 * a; print(b); } model { if (a < 5) reject("low"); } '
        "generated quantities { real<upper=0> c = a; }"
    )
    assert model.start[0] > 5
    assert model.logp(np.array([[4.0], [6.0]])).tolist() == [-np.inf, 0]
    np.testing.assert_array_equal([*model.constrain(np.array([6.0])).values()], [6, 12, np.nan])
    assert capfd.readouterr() == ("", "")


def test_random_transformed_data_never_give_a_verdict():
    code = """transformed data { real m = normal_rng(0, 5); }
    parameters { real a; } model { a ~ normal(m, 1); }"""
    with pytest.raises(NoAnswerError, match="transformed data are random"):
        derive(from_stan(code))
    assert check(sample(code), from_stan(code)).verdict == "inconclusive"


def test_a_bridgestan_model_is_taken_as_it_is():
    bridge = stanli.bridgestan_model(stan_code=HEAD + REGRESSION, data=DATA)
    model = from_stan(bridge)
    assert list(model.left_out) == ["at_three", "y_new"]
    assert derive(bridge).marginal("b").mean() == pytest.approx(
        np.polyfit(DATA["x"], DATA["y"], 1)[0], abs=1e-3
    )
    with pytest.raises(NoAnswerError, match="Jacobian"):
        model.logp(model.start, jacobian=False)
    with pytest.raises(InputError, match="already has its data"):
        from_stan(bridge, DATA)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(tmp_path, encoding):
    (tmp_path / "rest.stan").write_text("model { y[1] ~ normal(a, 1); a ~ gamma(2, 1); }")
    program = "// Größe\r\ndata { vector[2] y; }\r\nparameters { real<lower=0> a; }\r\n"
    (tmp_path / "m.stan").write_bytes(f"{program}#include rest.stan\r\n".encode(encoding))
    (tmp_path / "d.json").write_bytes(json.dumps({"y": [3, np.nan]}).encode(encoding))
    model = from_stan(tmp_path / "m.stan", data=str(tmp_path / "d.json"))
    assert np.diff(model.logp(np.log([[1], [3]]), jacobian=False)) == pytest.approx(np.log(3))
    np.testing.assert_array_equal(model.data["y"], [3, np.nan])


@pytest.mark.parametrize(
    ("program", "data", "message"),
    [
        ("parameters { real a } model {}", None, 'Expected ";"'),
        (HEAD + LOGISTIC, DATA | {"N": 119}, "variable name=x"),
        (HEAD + LOGISTIC, DATA | {"hit": 2 * DATA["hit"]}, "hit"),
        (HEAD + LOGISTIC, {k: v for k, v in DATA.items() if k != "x"}, r"\bx\b"),
        (HEAD + HIERARCHICAL, DATA | {"group": DATA["group"] - 1}, "index"),
        (HEAD + LOGISTIC, [1, 2], "dict or a JSON file"),
        (HEAD + LOGISTIC, "absent.json", "absent.json cannot be read"),
        ("absent.stan", None, "absent.stan cannot be read"),
        ("generated quantities { real a = 1; }", None, "no parameters"),
        ("parameters { real a; } model { a ~ normal(0, -1); }", None, "Scale parameter is -1"),
        ("parameters { tuple(real, real) t; } model {}", None, "with BridgeStan"),
        (3, None, "not int"),
        ("parameters { real a; }\n\0model { a ~ normal(0, 1); }", None, "line 2 has a NUL"),
    ],
    ids=range(13),
)
def test_what_cannot_be_loaded_gets_a_message(program, data, message):
    with pytest.raises(InputError, match=message):
        from_stan(program, data)


def test_without_its_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "stanli", None)
    with pytest.raises(InputError, match=r"bayestwin\[stan\]"):
        from_stan("m.stan")
