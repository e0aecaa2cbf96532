"""The multivariate normal's twin."""

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins.twin import Case, ColumnOption, Data, Twin

type _Prior = priors.NormalInverseWishart | priors.Flat

PRIOR = priors.NormalInverseWishart(mean=0, strength=0.5, df=4.5, scale=3)


def _simulate(generator: np.random.Generator) -> Case[_Prior]:
    y = generator.multivariate_normal([2, -3], [[4, 2.4], [2.4, 3]], 30)
    source = "simulated from means 2 and -3, variances 4 and 3, covariance 2.4"
    return Case(TWIN, Data({"y": y}, source, {"y": ("y1", "y2")}), PRIOR)


TWIN: Twin[_Prior] = Twin(
    name="multivariate-normal",
    summary="The means and the covariance matrix of several measurements",
    statement="y ~ MultivariateNormal(mu, cov)",
    columns=(ColumnOption("y", many=True),),
    priors=(priors.NormalInverseWishart, priors.Flat),
    default_prior=lambda data: priors.Flat(),
    uniform_prior=priors.Flat(),
    family="multivariate_normal",
    arguments=lambda case: {"Y": case.data.table("y")},
    predicted=lambda case: "one new row",
    example=lambda: _simulate(np.random.default_rng(42)),
    simulate=_simulate,
)
