"""The parts of annealing on which its weights depend: the map's Jacobian, and the moves."""

import numpy as np
import pytest
from scipy import stats

from bayestwin.analytic.derived.methods.annealing import hmc, necks
from bayestwin.analytic.derived.methods.annealing.transport import (
    Affine,
    Basis,
    Bend,
    Points,
    Shrinkage,
    Tails,
    Transport,
    pulled_back,
)


def every_layer(rng):
    def some(*shape):
        return rng.uniform(0.2, 0.9, shape)

    turn = np.eye(3) + some(3, 3)
    powers = np.array([0.5, -0.5, 0.5])
    return (
        Tails(np.array([0, 3]), some(2), some(2), np.array([0.3, -0.2]), np.array([0.3, 0.5])),
        Affine(some(5), some(5), np.linalg.qr(some(5, 2))[0], np.array([0.3, 2.0])),
        Bend(1, 0.3, 1.5, some(2, 5) * [1, 0, 1, 1, 1]),
        Shrinkage(np.array([0, 2]), np.array([1, 3, 4]), some(2, 3), some(3), powers, *some(3, 3)),
        Basis(np.array([1, 2, 4]), turn, np.linalg.inv(turn), np.linalg.slogdet(turn)[1]),
    )


def differences(function, z):
    return np.stack(
        [(function(z + step) - function(z - step)) / 2e-6 for step in 1e-6 * np.eye(5)], -1
    )


@pytest.mark.parametrize("part", [*(slice(at, at + 1) for at in range(5)), slice(None)])
def test_a_map_has_its_own_inverse_jacobian_and_gradient(part, rng):
    transport, z = Transport(every_layer(rng)[part]), rng.normal(0, 2, (20, 5))
    x, log_det, _ = transport.forward(z)
    assert transport.inverse(x) == pytest.approx(z, abs=1e-8)
    jacobians = differences(lambda at: transport.forward(at)[0], z)
    assert np.linalg.slogdet(jacobians)[1] == pytest.approx(log_det + np.zeros(20), abs=1e-6)
    density = pulled_back(lambda x: (np.sin(x).sum(axis=1), np.cos(x)), transport)
    assert density(z)[1] == pytest.approx(
        differences(lambda at: density(at)[0], z), rel=1e-4, abs=1e-5
    )


def about_a_curve(x):
    """A log precision, a parameter of the means, and three effects with a normal likelihood."""
    log_precision, rate, effects = x[:, :1], x[:, 1:2], x[:, 2:]
    gaps, precision = effects - np.sin(rate * [1, 2, 3]), np.exp(log_precision)
    squares = np.sum(precision * gaps**2, axis=1, keepdims=True)
    logp = (3 * log_precision - squares)[:, 0] / 2 - np.sum(x**2, axis=1) / 2
    slopes = np.cos(rate * [1, 2, 3]) * [1, 2, 3]
    in_rate = np.sum(precision * gaps * slopes, axis=1, keepdims=True)
    return logp, np.hstack([(3 - squares) / 2, in_rate, -precision * gaps]) - x


def test_a_curved_neck_is_found_and_gives_the_non_centred_model(rng):
    z = rng.normal(size=(200, 5)) * [1, 0.3, 1, 1, 1]
    x = np.hstack([z[:, :2], np.sin(z[:, 1:2] * [1, 2, 3]) + np.exp(-z[:, :1] / 2) * z[:, 2:]])
    (neck,) = necks.of(about_a_curve, Points.at(about_a_curve, x), rng)
    assert (neck.scale, list(neck.block), neck.rate) == (0, [2, 3, 4], pytest.approx(-0.5))
    y = neck.inverse(x)
    assert y[:, 2:] == pytest.approx(z[:, 2:] * np.exp(-neck.origin[0] / 2), abs=1e-6)
    log_det = np.linalg.slogdet(differences(lambda at: neck.forward(at)[0], y))[1]
    assert neck.forward(y)[1] == pytest.approx(log_det, abs=1e-5)
    density = pulled_back(about_a_curve, neck)
    assert density(y)[1] == pytest.approx(
        differences(lambda at: density(at)[0], y), rel=1e-3, abs=1e-4
    )


def funnel(z):
    v, x = z.T
    squares = x**2 * np.exp(-2 * v)
    return -(v**2 + squares) / 2 - v, np.column_stack([squares - v - 1, -x * np.exp(-2 * v)])


def test_finer_steps_move_chains_in_a_funnels_neck_and_keep_its_law(rng):
    v = rng.normal(size=20_000)
    here = Points.at(funnel, np.column_stack([v, np.exp(v) * rng.normal(size=len(v))]))
    with np.errstate(all="ignore"):
        first = hmc.transition(funnel, here, 0.9, 2, rng)
        for _ in range(12):
            here = hmc.transition(funnel, here, 0.9, 2, rng).points
    assert first.first_prob[v < -2].mean() < 0.05 < 0.4 < first.prob[v < -2].mean()
    assert stats.kstest(here.x[:, 0], "norm").pvalue > 1e-5
    assert stats.kstest(here.x[:, 1] * np.exp(-here.x[:, 0]), "norm").pvalue > 1e-5


def test_moves_that_need_finer_steps_go_up_as_often_as_down(rng):
    """A reversible move from the target is as likely as its reverse, which shows a small leak."""
    v = rng.normal(size=200_000)
    here = Points.at(funnel, np.column_stack([v, np.exp(v) * rng.normal(size=len(v))]))
    with np.errstate(all="ignore"):
        there = hmc.transition(funnel, here, 0.9, 2, rng).points.x[:, 0]
    for edge in (-2, -1, 0):
        down, up = np.sum((v > edge) & (there < edge)), np.sum((v < edge) & (there > edge))
        assert stats.binomtest(down, down + up).pvalue > 1e-6
