import numpy as np
import pymc as pm
import pytest

from bayestwin import priors
from bayestwin.models import coin, normal, regression
from bayestwin.models.samplers import siblings
from tests.samplers import target

NOISY = priors.NormalInverseGamma(mean=0, cov=3, shape=2, scale=2)
TWINS = {
    "coin": lambda y: coin.model(y > 0, prior=priors.Beta(2, 3)),
    "normal": lambda y: normal.model(y, prior=NOISY),
    "regression": lambda y: regression.model(np.cos(y)[:, None], y, prior=NOISY),
}


@pytest.mark.parametrize("twin", TWINS.values(), ids=TWINS)
def test_twins_are_alike_when_their_data_have_one_size(twin):
    first, second, longer = (np.random.default_rng(n).normal(size=max(n, 9)) for n in (1, 2, 10))
    assert siblings.alike(twin(first), twin(second))
    assert not siblings.alike(twin(first), twin(longer))


def small(family=pm.Normal, mu=0.0, observed=(1.0, 2.0), **options):
    with pm.Model() as model:
        pm.Normal("y", family("x", mu, 2.0, **options), observed=np.array(observed))
    return model


@pytest.mark.parametrize(
    "change",
    [
        {"family": pm.Laplace},
        {"mu": 0.5},
        {"observed": (1.0, 3.0)},
        {"initval": 0.5},
        {"transform": pm.distributions.transforms.log},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_other_difference_is_noticed(change):
    assert siblings.alike(small(), small())
    assert not siblings.alike(small(), small(**change))


def test_a_model_with_another_prior_is_compiled_anew():
    tight = target.prepared("nutpie").with_data(target.model(prior_sd=0.01))
    assert np.abs(tight.sample(draws=100, chains=1, seed=1).values["z"]).max() < 0.1


def test_a_model_gets_its_own_data_back_even_after_a_failure():
    borrower = target.model((1.0, 2.0))

    def fail():
        with siblings.lending(target.model((3.0, 4.0)), borrower):
            raise ValueError(borrower["data"].get_value().tolist())

    with pytest.raises(ValueError, match=r"\[3.0, 4.0\]"):
        fail()
    assert borrower["data"].get_value().tolist() == [1.0, 2.0]


def test_custom_distributions_are_compared_by_their_densities():
    def custom(power):
        with pm.Model() as model:
            pm.CustomDist("x", logp=lambda value: -(value**power))
        return model

    assert siblings.alike(custom(2), custom(2))
    assert not siblings.alike(custom(2), custom(4))
