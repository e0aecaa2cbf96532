"""The data of three models that each language states, and what every back end must do."""

from dataclasses import replace

import cloudpickle
import numpy as np
from scipy import special

from bayestwin import check, derive
from bayestwin.compare.io.readers.fits import recognised
from bayestwin.sources import as_draws

ALPHA = 1e-5  # so that correct draws pass for almost any seed
SCHOOLS = {
    "y": np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
    "se": np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
}


def table():
    rng = np.random.default_rng(0)
    x, group = rng.normal(3, 1, 120), np.arange(120) % 6
    return {
        "x": x,
        "group": group,
        "y": 1 + 0.5 * x + rng.normal(0, 0.7, 120),
        "hit": rng.binomial(1, special.expit(x - 3)),
        "grouped": 1 + 0.5 * x + rng.normal(0, 0.4, 6)[group] + rng.normal(0, 1.5, 120),
    }


def values_of(fit):
    return dict(as_draws(recognised(fit)).values)


def assert_agrees_until_shifted(fit, model, name):
    exact = derive(model)
    report = check(fit, exact, alpha=ALPHA)
    assert report.verdict == "agree", report
    run = as_draws(recognised(fit))
    moved = {**run.values, name: run.values[name] + 0.3 * run.values[name].std()}
    shifted = check(replace(run, values=moved), exact, alpha=ALPHA)
    assert shifted.verdict == "disagree"
    assert any(name in finding.subject for finding in shifted.findings)
    return report


def near(model, count=10):
    points = model.start + np.random.default_rng(1).normal(0, 0.5, (count, model.dim))
    return np.where(model.discrete, model.start, points)


def assert_consistent(model):
    """The gradients are the density's, the maps are inverses, and a pickle is the same model."""
    points = near(model)
    steps = 1e-6 * np.diag(~model.discrete)
    for jacobian in (True, False):
        logp, grad = model.logp_and_grad(points, jacobian)
        assert np.isfinite(logp).all()
        above, below = (model.logp(points[:, None] + s, jacobian) for s in (steps, -steps))
        np.testing.assert_allclose(grad, (above - below) / 2e-6, rtol=1e-4, atol=1e-4)
    values = model.constrain(points)
    back = model.unconstrain({name: values[name] for name in model.free})
    for name, again in model.constrain(back).items():
        np.testing.assert_allclose(again, values[name], rtol=1e-9, atol=1e-9)
    for name, at in model.slices.items():
        if not model.transformed[at].any():
            np.testing.assert_allclose(values[name].reshape(len(points), -1), points[:, at])
    if terms := model.terms(points):
        np.testing.assert_allclose(sum(terms.values()), model.logp(points, jacobian=False))
    copy = cloudpickle.loads(cloudpickle.dumps(model))
    np.testing.assert_allclose(copy.logp(points), model.logp(points), rtol=1e-12)
    assert model.unconstrain({name: values[name][0] for name in model.free}).shape == (model.dim,)
