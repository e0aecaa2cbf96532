"""Every posterior and predictive can be sent to another process, before and after use."""

import pickle
from functools import partial

import numpy as np
import pytest

from bayestwin import priors
from bayestwin.analytic import coin, formula
from bayestwin.compare.twins import TWINS


def laws():
    for name, twin in TWINS.items():
        yield pytest.param(lambda twin=twin: twin.example().exact(), id=name)
        yield pytest.param(lambda twin=twin: twin.example().predictive(), id=f"{name} y")
    truncated = coin.posterior([1, 0, 1], prior=priors.TruncatedNormal(mean=0.5, sd=0.1))
    yield pytest.param(lambda: truncated, id="truncated")
    yield pytest.param(lambda: truncated.predictive(5), id="truncated y")
    data = {"y": [1, 3, 4, 9, 7], "x": [1, 2, 3, 4, 6], "g": list("aabba")}
    prior = priors.Independently(priors.Normal(0, sd=5), sigma=priors.HalfNormal(2))
    fit = partial(formula.posterior, "y ~ center(x) + g", data, prior=prior)
    yield pytest.param(fit, id="formula")
    yield pytest.param(lambda: fit().predictive(data), id="formula y")


@pytest.mark.parametrize("make", list(laws()))
def test_a_law_and_its_marginals_survive_pickling(make):
    law = make()
    fresh = pickle.loads(pickle.dumps(law))
    for name in {*law.names[:2], *law.names[-2:], *law.aliases}:
        marginal = law.marginal(name)
        expected = marginal.ppf([0.1, 0.7])
        used, alone = pickle.loads(pickle.dumps((law, marginal)))
        for copy in (fresh.marginal(name), used.marginal(name), alone):
            np.testing.assert_allclose(copy.ppf([0.1, 0.7]), expected, rtol=1e-12)
    np.testing.assert_equal(fresh.sample(3, seed=1), law.sample(3, seed=1))
