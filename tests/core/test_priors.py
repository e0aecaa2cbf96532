import numpy as np
import pytest

from bayestwin import priors
from bayestwin.errors import InputError


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (priors.Beta, (0, 1), "alpha must be above 0"),
        (priors.Beta, (1, np.inf), "beta is inf"),
        (priors.Beta, ([1, 2], 1), "one number"),
        (priors.TruncatedNormal, (np.nan, 1), "mean is nan"),
        (priors.TruncatedNormal, (0.5, -1), "sd must be above 0"),
        (priors.Normal, (0, 0), "cov must be above 0"),
        (priors.Normal, (0, [1, 2]), "square matrix"),
        (priors.Normal, (0, [[1, 0.5], [0, 1]]), "symmetric"),
        (priors.Normal, (0, [[1, 2], [2, 1]]), "positive definite"),
        (priors.NormalInverseGamma, (0, 1, 0, 1), "shape must be above 0"),
        (priors.NormalInverseGamma, (0, 1, 1, -1), "scale must be above 0"),
    ],
)
def test_an_invalid_prior_names_its_field(kind, arguments, message):
    with pytest.raises(InputError, match=message):
        kind(*arguments)


def test_a_prior_is_a_value_that_prints_as_it_is_typed():
    mean = np.array([0.0, 1.5])
    prior = priors.Normal(mean, np.eye(2))
    mean[0] = 9
    assert {prior} == {priors.Normal([0, 1.5], [[1, 0], [0, 1]])}
    assert str(prior) == "Normal(mean=[0, 1.5], cov=[[1, 0], [0, 1]])"


def test_a_variance_stands_for_a_multiple_of_the_identity():
    mean, cov = priors.sized(1, 2, 2)
    assert (mean.tolist(), cov.tolist()) == ([1, 1], [[2, 0], [0, 2]])
