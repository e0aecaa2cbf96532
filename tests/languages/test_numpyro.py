import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import deterministic, handlers, plate, sample
from numpyro.contrib.control_flow import scan
from numpyro.contrib.funsor import config_enumerate
from numpyro.infer import MCMC, NUTS
from numpyro.infer.reparam import LocScaleReparam
from scipy import special, stats

from bayestwin import check, check_model, derive, from_numpyro
from bayestwin.errors import InputError
from tests.languages.problems import (
    ALPHA,
    assert_agrees_until_shifted,
    assert_consistent,
    near,
    table,
)

DATA = table()
REAL = dist.ImproperUniform(dist.constraints.real, (), ())


def line(x):
    return sample("a", dist.Normal(0, 5)) + sample("b", dist.Normal(0, 5)) * x


def regression(x, y, **_):
    sigma = sample("sigma", dist.Exponential(1))
    deterministic("variance", sigma**2)
    sample("y", dist.Normal(line(x), sigma), obs=y)


def logistic(x, hit, **_):
    logits = line(x)
    with plate("rows", len(x)):
        sample("hit", dist.Bernoulli(logits=logits), obs=hit)


@handlers.reparam(config={"effect": LocScaleReparam(0)})
def hierarchical(x, group, grouped, **_):
    sigma, tau = sample("sigma", dist.HalfNormal(1)), sample("tau", dist.HalfNormal(1))
    with plate("groups", 6):
        effect = sample("effect", dist.Normal(0, tau))
    sample("y", dist.Normal(line(x) + effect[group], sigma), obs=grouped)


def mixture(y, infer):
    share, b = sample("share", dist.Beta(4, 4)), sample("b", dist.Normal(3, 1))
    with plate("rows", len(y)):
        z = sample("z", dist.Bernoulli(share), infer=infer)
        sample("y", dist.Normal(deterministic("mean", b * z), 1), obs=y)
    deterministic("odds", share / (1 - share))


def run(function, *args, **kwargs):
    kernel = NUTS(function, target_accept_prob=0.9)
    options = {"num_chains": 4, "chain_method": "vectorized", "progress_bar": False}
    mcmc = MCMC(kernel, num_warmup=500, num_samples=3000, **options)
    with jax.enable_x64(False):  # NumPyro's default, whatever other tests have set
        mcmc.run(jax.random.key(1), *args, **kwargs)
        mcmc.get_samples()
    return mcmc


@pytest.mark.parametrize("function", [regression, logistic, hierarchical])
@pytest.mark.slow
def test_numpyros_own_draws_agree_and_shifted_ones_do_not(function):
    assert_agrees_until_shifted(run(function, **DATA), from_numpyro(function, **DATA), "b")


@pytest.mark.slow
def test_an_enumerated_site_is_summed_out():
    y, infer = np.array([-0.3, 0.4, 2.2, 3.1, 3.9, 0.9]), {"enumerate": "parallel"}
    model = from_numpyro(mixture, y, infer)
    assert (list(model.layout.shapes), list(model.left_out)) == (
        ["share", "b", "odds"],
        ["z", "mean"],
    )
    points = near(model)
    share, b, _ = (value[:, None] for value in model.constrain(points).values())
    rows = np.log(share * stats.norm(b).pdf(y) + (1 - share) * stats.norm.pdf(y))
    prior = stats.beta(4, 4).logpdf(share) + stats.norm(3).logpdf(b)
    np.testing.assert_allclose(model.logp(points, False), rows.sum(1) + prior[:, 0], rtol=1e-12)
    report = check(run(mixture, y, infer), model, alpha=ALPHA)
    assert report.verdict == "agree", report


def test_a_hidden_markov_model_that_carries_its_state_as_int32():
    y, moves = np.array([0.2, 1.4, 0.9]), np.array([[0.8, 0.2], [0.3, 0.7]])

    def function():
        b = sample("b", REAL)

        def step(last, seen):
            state = sample("state", dist.Categorical(jnp.asarray(moves)[last]))
            sample("y", dist.Normal(b * state), obs=seen)
            return state, None

        scan(step, jnp.zeros((), jnp.int32), y)

    forward = np.array([1, 0])
    for seen in y:
        forward = forward @ moves * stats.norm([0, 1.5]).pdf(seen)
    model = from_numpyro(config_enumerate(function))
    assert model.logp(np.array([1.5])) == pytest.approx(np.log(forward.sum()), rel=1e-12)


@pytest.mark.slow
def test_another_discrete_site_is_a_variable():
    model = from_numpyro(mixture, np.array([0.1, 2.5]), {})
    assert_consistent(model)
    assert model.discrete.tolist() == [False, False, True, True]
    assert model.bounds[:, 2:].tolist() == [[0, 0], [1, 1]]
    assert model.logp(np.array([0, 0, 2, 1.0])) == -np.inf
    assert np.isnan(model.unconstrain({"share": 0.5, "b": 0, "z": [0.5, 1]})).all()
    summed = derive(from_numpyro(mixture, np.array([0.1, 2.5]), {"enumerate": "parallel"}))
    assert derive(model).log_evidence == pytest.approx(summed.log_evidence, abs=1e-3)


def test_a_bound_that_moves_is_no_bound():
    def function():
        n = sample("n", dist.DiscreteUniform(2, 5))
        sample("k", dist.Binomial(n, 0.3))

    assert from_numpyro(function).bounds.tolist() == [[2, 0], [5, np.inf]]


@pytest.mark.slow
def test_every_kind_of_support_maps_both_ways():
    def function():
        s = sample("s", dist.Gamma(3, 2))
        sample("within", dist.Uniform(-s, s))
        sample("below", dist.TruncatedNormal(0, 1, high=s))
        with plate("rows", 2):
            sample("p", dist.Dirichlet(jnp.ones(3)))
        sample("L", dist.LKJCholesky(3, 2))
        sample("z", dist.ZeroSumNormal(1, (3,)))
        sample("o", dist.ImproperUniform(dist.constraints.ordered_vector, (), (2,)))
        sample("M", dist.Normal(jnp.arange(6).reshape(2, 3)).to_event(2))
        sample("none", dist.Normal().expand([0]))
        sample("angle", dist.VonMises(3, 2))

        def step(last, _):
            now = sample("walk", dist.Uniform(last, last + s))
            return now, deterministic("twice", 2 * now)

        scan(step, 0.0, None, length=3)

    model = from_numpyro(function)
    assert_consistent(model)
    angle = model.slices["angle"]
    assert np.flatnonzero(model.periodic).tolist() == [angle.start]
    assert model.bounds[:, angle].ravel().tolist() == [-np.pi, np.pi]
    values = model.constrain(near(model))
    assert np.all(np.diff(values["walk"]) > 0)
    assert np.isnan(model.unconstrain(values | {"p": 1.1 * values["p"]})).all()
    drawn = model.constrain(model.prior_points(2000, np.random.default_rng(0)))
    assert stats.kstest(drawn["s"], stats.gamma(3, scale=0.5).cdf).pvalue > ALPHA
    assert stats.kstest(drawn["within"] / drawn["s"], stats.uniform(-1, 2).cdf).pvalue > ALPHA


@pytest.mark.slow
def test_the_evidence_and_the_terms_are_those_of_the_formulas():
    def function(heads):
        with handlers.scope(prefix="coin"):
            sample("heads", dist.Binomial(10, sample("theta", dist.Beta(2, 3))), obs=heads)

    model = from_numpyro(function, 7)
    assert derive(model).log_evidence == pytest.approx(stats.betabinom(10, 2, 3).logpmf(7))
    assert model.terms(special.logit([0.4])) == pytest.approx(
        {"coin/theta": stats.beta(2, 3).logpdf(0.4), "coin/heads": stats.binom(10, 0.4).logpmf(7)}
    )
    assert model.data == {"coin/heads": 7}


@pytest.mark.parametrize(
    "more",
    [
        lambda a: sample("b", REAL),
        lambda a: numpyro.factor("b", -a),
        lambda a: sample("b", dist.Normal(), obs=a),
        lambda a: sample("b", dist.Normal().mask(False)),
        lambda a: handlers.scale(lambda: sample("b", dist.Normal()), 2.0)(),
        lambda a: handlers.mask(lambda: sample("b", dist.Normal()), False)(),
        lambda a: sample("b", type("Normal", (dist.Normal,), {})()),
    ],
)
def test_only_a_density_that_is_known_to_be_normalised_has_an_evidence(more):
    assert not from_numpyro(lambda: more(sample("a", dist.Normal()))).normalised


def test_what_is_random_is_left_out_or_is_an_obstacle():
    def noisy():
        deterministic("draw", sample("a", dist.Normal()) + jax.random.normal(numpyro.prng_key()))

    def subsampled(y):
        a = sample("a", dist.Normal())
        with plate("rows", len(y), subsample_size=10):
            sample("y", dist.Normal(a), obs=numpyro.subsample(jnp.asarray(y), 0))

    assert list(from_numpyro(noisy).left_out) == ["draw"]
    assert "subsampling" in from_numpyro(subsampled, DATA["y"]).obstacle
    assert "point mass" in from_numpyro(lambda: sample("a", dist.Delta(1.0))).obstacle


def test_a_density_that_jax_cannot_differentiate_is_still_compared():
    def halving(scale):
        a = sample("a", dist.HalfNormal(scale))
        sample("y", dist.Normal(jax.lax.while_loop(lambda x: x > 5, lambda x: x / 2, a)), obs=1.0)

    old = from_numpyro(halving, 1.0)
    assert ("cannot differentiate" in old.obstacle, old.has_solver) == (True, True)
    assert check_model(from_numpyro(halving, 1.01), old).terms == ("a",)


def test_the_loop_that_would_draw_a_count_is_no_solver():
    def counted():
        count = sample("n", dist.Binomial(3, 0.4), infer={"enumerate": "parallel"})
        sample("y", dist.Normal(sample("a", dist.Normal()) + count), obs=2.0)

    assert not from_numpyro(counted).has_solver


def test_it_computes_in_float64_and_leaves_jax_as_it_was():
    with jax.enable_x64(False):
        y = jnp.array([0.1, 0.7])
        model = from_numpyro(lambda y: sample("y", dist.Normal(sample("a", REAL)), obs=y / 3), y)
        points = np.linspace(0, 1e-9, 200)[:, None]
        known = stats.norm(points).logpdf(np.asarray(y, float) / 3).sum(axis=1)
        np.testing.assert_allclose(model.logp(points), known, rtol=1e-14)
        assert jnp.ones(1).dtype == np.float32
    assert model.constrain(points[:0])["a"].shape == (0,)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((regression,), "TypeError.*'x' and 'y'"),
        ((None,), "not NoneType"),
        ((lambda: sample("y", dist.Normal(), obs=1.0),), "no latent site"),
        ((lambda: 1 if sample("a", dist.Normal()) > 0 else 0,), "Tracer"),
    ],
)
def test_what_cannot_be_loaded_gets_a_message(given, message):
    with pytest.raises(InputError, match=message):
        from_numpyro(*given)


def test_without_its_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpyro", None)
    with pytest.raises(InputError, match=r"bayestwin\[numpyro\]"):
        from_numpyro(regression)


def test_no_language_is_imported_until_it_is_used():
    # ArviZ puts lazy stand-ins for jax and numpyro among the modules, so their parts are sought.
    parts = {"jax.numpy", "numpyro.infer", "stanli", "bridgestan", "bambi"}
    code = (
        "import sys; from bayestwin import check, derive, from_numpyro, from_stan; "
        f"print(*{parts} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""
