"""Models that only annealing reaches, whose truth is known by another route."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from bayestwin import assert_agrees, assert_no_fault, check, derive, from_density
from bayestwin.analytic.derived import solve
from bayestwin.analytic.derived.methods import annealing
from bayestwin.analytic.derived.methods.annealing import necks, scouts
from bayestwin.analytic.derived.methods.annealing.transport import Affine, Transport
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.errors import NoAnswerError

SIZE = 20  # more entries than any quadrature takes
MIXING = np.eye(SIZE) + np.tri(SIZE, k=-1) / 4
COUNTS = np.array([3, 5, 2, 4, 6, 3, 1, 4, 5, 3, 2, 7])
DOSES = (COUNTS - 3) / 4
SPARE = 1.3  # the stated error fails once in hundreds of seeds, and this much more almost never


def log_gammas(x):
    """x @ MIXING are independent logs of Gamma(3) variables."""
    u = x @ MIXING
    return np.sum(3 * u - np.exp(u) - np.log(2), axis=1), (3 - np.exp(u)) @ MIXING.T


def exact_log_gammas(rng, size=(4, 1000)):
    return np.log(rng.gamma(3, size=(*size, SIZE))) @ np.linalg.inv(MIXING)


def model_of(density, dim=SIZE, **options):
    return from_density(density, dim, vectorised=True, **options)


def assert_moments(exact, means, sds):
    found = np.array([(law.mean(), law.std()) for law in map(exact.marginal, exact.names)])
    assert np.max(np.abs(found.T - [means, sds]) / sds) <= SPARE * exact.error


@pytest.fixture(scope="module")
def skewed():
    return derive(model_of(log_gammas, normalised=True))


def test_a_wide_skewed_posterior_and_its_evidence(skewed):
    assert "annealed importance sampling" in skewed.method
    assert skewed.error <= 0.03
    back = np.linalg.inv(MIXING)
    sds = np.sqrt(special.polygamma(1, 3) * np.sum(back**2, axis=0))
    assert_moments(skewed, special.psi(3) * back.sum(axis=0), sds)
    assert abs(skewed.log_evidence) <= SPARE * skewed.log_mass_error < 0.15
    assert skewed.mode()["x"] == pytest.approx(np.log(3) * back.sum(axis=0), abs=1e-5)
    copy = pickle.loads(pickle.dumps(skewed))
    assert np.array_equal(copy.sample(5, seed=1)["x"], skewed.sample(5, seed=1)["x"])


@pytest.mark.slow
def test_its_verdicts(skewed, rng):
    x = exact_log_gammas(rng)
    assert check(x, skewed, alpha=1e-5).verdict == "agree"
    assert check(skewed.sample((4, 1000), rng), skewed, alpha=1e-5).verdict == "agree"
    assert check(rng.permuted(x, axis=1), skewed).verdict == "disagree"
    for shift in (0.2, 8):  # draws far from any mass must not pass for another mode
        report = check(x + shift * x[..., 3].std() * np.eye(SIZE)[3], skewed)
        assert (report.verdict, report.against) == ("disagree", "derived")


@pytest.mark.slow
def test_a_run_longer_than_the_reference_is_not_blamed_for_its_error(rng):
    coarse = derive(model_of(log_gammas), error=0.08)
    assert 0.03 < coarse.error <= 0.08
    report = check(exact_log_gammas(rng, (4, 40_000)), coarse, alpha=1e-5, only=["x[0]", "x[9]"])
    assert report.verdict == "agree"
    assert report.resolution.shift > 5 / coarse.effective_draws**0.5 > 5 / 40_000**0.5


def centred_counts(x):
    """log τ, then μ, then each group's log rate, under τ ~ HalfNormal(1) and μ ~ N(0, 2)."""
    log_tau, mu, eta = x[:, :1], x[:, 1:2], x[:, 2:]
    tau = np.exp(log_tau)
    z = (eta - mu) / tau
    logp = np.sum(COUNTS * eta - np.exp(eta) - z**2 / 2 - log_tau, axis=1, keepdims=True)
    shared = [
        np.sum(z**2 - 1, axis=1, keepdims=True) + 1 - tau**2,
        (z / tau).sum(1, keepdims=True) - mu / 4,
    ]
    grad = np.hstack([*shared, COUNTS - np.exp(eta) - z / tau])
    return (logp + log_tau - tau**2 / 2 - mu**2 / 8)[:, 0], grad


def curved_counts(x):
    """The same, but the groups' means lie on a curve in μ, so no linear map finds the neck."""
    log_tau, mu, eta = x[:, :1], x[:, 1:2], x[:, 2:]
    tau, means = np.exp(log_tau), curve(mu)
    z = (eta - means) / tau
    logp = np.sum(COUNTS * eta - np.exp(eta) - z**2 / 2 - log_tau, axis=1, keepdims=True)
    shared = [
        np.sum(z**2 - 1, axis=1, keepdims=True) + 1 - tau**2,
        np.sum(z / tau * (1 - np.tanh(mu + DOSES) ** 2) * 1.6, 1, keepdims=True) - mu / 4,
    ]
    grad = np.hstack([*shared, COUNTS - np.exp(eta) - z / tau])
    return (logp + log_tau - tau**2 / 2 - mu**2 / 8)[:, 0], grad


def curve(mu):
    return 1.6 * np.tanh(mu + DOSES)


@pytest.fixture
def only_annealing(monkeypatch):
    monkeypatch.setattr(solve, "METHODS", (annealing,))


@pytest.mark.parametrize(
    ("density", "means_of"), [(centred_counts, lambda mu: mu + 0 * DOSES), (curved_counts, curve)]
)
@pytest.mark.slow
def test_a_centred_funnel_is_followed_down_its_neck(only_annealing, rng, density, means_of):
    exact = derive(model_of(density, 14), error=0.04)
    log_tau, mu = np.linspace(-14, 1.5, 160), np.linspace(-1, 9, 200)[:, None]
    nodes, weights = special.roots_hermitenorm(40)
    etas = means_of(mu).T[..., None, None] + np.exp(log_tau)[:, None] * nodes
    logp = sum(
        special.logsumexp(stats.poisson.logpmf(y, np.exp(eta)), axis=-1, b=weights)
        for y, eta in zip(COUNTS, etas, strict=True)
    )
    probs = special.softmax(logp + log_tau - np.exp(2 * log_tau) / 2 - mu**2 / 8).sum(axis=0)
    mean, found = probs @ log_tau, exact.marginal("x[0]")
    sd = np.sqrt(probs @ (log_tau - mean) ** 2)
    assert max(abs(found.mean() - mean), abs(found.std() - sd)) <= SPARE * exact.error * sd
    assert found.cdf(-6) == pytest.approx(probs[log_tau < -6].sum(), rel=0.5)
    x = exact.sample(6000, rng)["x"]
    neckless = x[x[:, 0] > found.ppf(0.1)][:4000].reshape(4, 1000, 14)
    assert check(neckless, exact).verdict == "disagree"


def with_twin(weight, distance, width):
    """`log_gammas`, with this share of its mass in a copy that is moved and narrowed."""

    def density(x):
        (first, grad), (second, other) = log_gammas(x), log_gammas((x - distance) / width)
        logs = np.array([first + np.log1p(-weight), second + np.log(weight / width**SIZE)])
        shares = special.softmax(logs, axis=0)[..., None]
        return special.logsumexp(logs, axis=0), np.nan_to_num(shares * [grad, other / width]).sum(0)

    return density


@pytest.mark.slow
def test_two_modes_get_their_masses():
    model = model_of(
        with_twin(0.3, 12, 0.5), start=np.repeat([[0], [12]], [1, 40], axis=0) * np.ones(SIZE)
    )
    exact = derive(model, error=0.06)
    assert "over 2 modes" in exact.method
    assert exact.marginal("x[4]").sf(6) == pytest.approx(0.3, abs=SPARE * exact.error * 0.46)


def test_draws_in_a_mode_that_no_chain_found_withdraw_the_answer(rng):
    exact = derive(model_of(with_twin(0.3, 50, 0.01)), error=0.08)
    assert "modes" not in exact.method  # the miss that this test is about
    x = exact_log_gammas(rng)
    assert exact.withdrawal({"x": x}) is None
    x[0] = 50 + 0.01 * x[0]
    assert "withdrawn" in exact.withdrawal({"x": x})


def many_modes(x):
    u = x @ MIXING
    return -np.sum((u**2 - 9) ** 2, axis=1), -4 * u * (u**2 - 9) @ MIXING.T


def ridge(x):
    logp, grad = log_gammas(x - x.mean(axis=1, keepdims=True))
    return logp, grad - grad.mean(axis=1, keepdims=True)


@pytest.mark.parametrize(("density", "reason"), [(many_modes, "many modes"), (ridge, "improper")])
@pytest.mark.slow
def test_what_it_cannot_vouch_for_is_refused(density, reason):
    with pytest.raises(NoAnswerError, match=reason):
        derive(model_of(density))


def test_a_map_that_is_too_narrow_is_caught_by_the_particles(only_annealing, monkeypatch):
    """The kernel is spoilt after its tuning, and is given too few stages to make up for that."""
    tuned = scouts.kernels

    def spoilt(*given):
        (kernel,), narrow = tuned(*given), np.r_[0.02, np.ones(SIZE - 1)]
        layers = (Affine.diagonal(np.zeros(SIZE), narrow), *kernel.transport.layers)
        return [replace(kernel, transport=Transport(layers))]

    monkeypatch.setattr(scouts, "kernels", spoilt)
    monkeypatch.setattr(annealing, "MOST_STAGES", 4)
    with pytest.raises(NoAnswerError, match=r"could not be trusted: .*(drifting|Pareto)"):
        derive(model_of(log_gammas))


def test_a_neck_that_no_map_follows_is_refused(only_annealing, monkeypatch):
    monkeypatch.setattr(necks, "non_centred", lambda *_, **__: Transport())
    monkeypatch.setattr(annealing, "ATTEMPTS", 1)
    with pytest.raises(NoAnswerError, match=r"miss the funnel's neck in x\[0\]|a mode may be"):
        derive(model_of(curved_counts, 14))


def test_no_fault_passes_only_where_there_is_no_reference(skewed, rng):
    alone, x = NoReference(skewed.model, "It was not derived."), exact_log_gammas(rng, (4, 2000))
    assert assert_no_fault(x, alone, alpha=1e-5).verdict == "inconclusive"
    for draws, reference in ((x * 1.3, alone), (x[:, :60], alone), (x[:, :60], skewed)):
        with pytest.raises(AssertionError):
            assert_no_fault(draws, reference)
    with pytest.raises(AssertionError):
        assert_agrees(x, alone)
