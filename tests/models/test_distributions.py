"""What the PyMC back end claims to know of a model: its total mass, its period, its obstacles."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
import xarray as xr
from pymc.distributions import transforms
from scipy import integrate, stats

from bayestwin.models.backends.pymc import distributions
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel

W = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
COV = np.array([[2.0, 0.6], [0.6, 1.0]])
START = {"init_dist": pm.Normal.dist(1, 2)}
FLAT_START = {"init_dist": pm.Flat.dist()}
CELLS = xr.DataArray([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], dims=("row", "column"))

# One use of each distribution that is taken to be proper.
PROPER = {
    "AsymmetricLaplace": {"kappa": 2, "mu": 1, "b": 1.5},
    "Beta": {"alpha": 2, "beta": 3.5},
    "Cauchy": {"alpha": 1, "beta": 2},
    "ExGaussian": {"mu": 1, "sigma": 2, "nu": 3},
    "Exponential": {"lam": 2.5},
    "Gamma": {"alpha": 2.5, "beta": 3},
    "Gumbel": {"mu": 1, "beta": 2},
    "HalfCauchy": {"beta": 2},
    "HalfNormal": {"sigma": 2},
    "HalfStudentT": {"nu": 3, "sigma": 2},
    "Interpolated": {"x_points": np.arange(4.0), "pdf_points": np.array([1.0, 4, 2, 1])},
    "InverseGamma": {"alpha": 2.5, "beta": 3},
    "Kumaraswamy": {"a": 2, "b": 3.5},
    "Laplace": {"mu": 1, "b": 2},
    "LogNormal": {"mu": 1, "sigma": 0.5},
    "Logistic": {"mu": 1, "s": 2},
    "LogitNormal": {"mu": 1, "sigma": 0.5},
    "Moyal": {"mu": 1, "sigma": 2},
    "Normal": {"mu": 1, "sigma": 2},
    "Pareto": {"alpha": 2.5, "m": 3},
    "Rice": {"nu": 2, "sigma": 1.5},
    "SkewNormal": {"alpha": 3, "mu": 1, "sigma": 2},
    "SkewStudentT": {"a": 2, "b": 3.5, "mu": 1, "sigma": 2},
    "StudentT": {"nu": 3, "mu": 1, "sigma": 2},
    "Triangular": {"lower": -1, "c": 0.5, "upper": 4},
    "TruncatedNormal": {"mu": 1, "sigma": 2, "upper": 2},
    "Uniform": {"lower": -1, "upper": 4},
    "VonMises": {"mu": 3, "kappa": 2},
    "Wald": {"mu": 2, "lam": 3},
    "Weibull": {"alpha": 2.5, "beta": 3},
    "Bernoulli": {"p": 0.3},
    "BetaBinomial": {"n": 7, "alpha": 2, "beta": 3.5},
    "Binomial": {"n": 7, "p": 0.3},
    "Categorical": {"p": [0.2, 0.3, 0.5]},
    "DiracDelta": {"c": 3},
    "DiscreteUniform": {"lower": -2, "upper": 5},
    "DiscreteWeibull": {"q": 0.6, "beta": 1.5},
    "Geometric": {"p": 0.4},
    "HyperGeometric": {"N": 12, "k": 9, "n": 6},
    "NegativeBinomial": {"mu": 2, "alpha": 3},
    "Poisson": {"mu": 2.5},
    "Dirichlet": {"a": [2, 3, 4.5]},
    "DirichletMultinomial": {"n": 5, "a": [2, 3.5]},
    "KroneckerNormal": {"mu": np.zeros(2), "covs": [COV, np.eye(1) * 2], "sigma": 0.5},
    "MatrixNormal": {"mu": np.zeros((2, 1)), "rowcov": COV, "colcov": np.eye(1) * 2},
    "Multinomial": {"n": 5, "p": [0.3, 0.7]},
    "MvNormal": {"mu": np.ones(2), "cov": COV},
    "MvStudentT": {"nu": 6, "mu": np.ones(2), "scale": COV},
    "StickBreakingWeights": {"alpha": 2.5, "K": 2},
    "Wishart": {"nu": 5, "V": COV},
    "ZeroSumNormal": {"sigma": 2, "shape": 3},
    "AR": {"rho": [0.5], "sigma": 2, "steps": 1, **START},
    "Censored": {"dist": pm.Poisson.dist(3), "lower": 1, "upper": 4},
    "EulerMaruyama": {"dt": 0.5, "sde_fn": lambda x, a: (-a * x, 2.0), "sde_pars": (0.5,)}
    | {"steps": 1, **START},
    "GARCH11": {"omega": 1, "alpha_1": 0.2, "beta_1": 0.3, "initial_vol": 2, "steps": 1},
    "Mixture": {"w": [0.3, 0.7], "comp_dists": [pm.Gamma.dist(2, 1), pm.HalfNormal.dist(2)]},
    "RandomWalk": {"innovation_dist": pm.Logistic.dist(), "steps": 1, **START},
    "Truncated": {"dist": pm.Binomial.dist(7, 0.3), "lower": 2},
}


def made(build):
    with pm.Model(coords={"row": range(2), "column": range(3)}) as model:
        build()
    return PyMCModel(model, mode=PYTHON)


def with_dims(name):
    return getattr(pmd, name, None) or pytest.skip(f"this PyMC has no dims.{name}")


def total_mass(model):
    """By a sum, or by the trapezoid rule in x = sinh(t) or within the bounds."""
    if model.discrete.all():
        axes = [np.arange(max(low, -40), min(high, 40) + 1) for low, high in model.bounds.T]
        return np.exp(model.logp(np.stack(np.meshgrid(*axes), axis=-1))).sum()
    if model.periodic.all():
        x = np.linspace(*model.bounds[:, 0], 200)
        return integrate.trapezoid(np.exp(model.logp(x[:, None])), x)
    count, reach = {1: (4001, 11), 2: (61, 3.6), 3: (25, 2.4)}[model.dim]
    t, step = np.linspace(-reach, reach, count, retstep=True)
    t = np.stack(np.meshgrid(*[t] * model.dim), axis=-1)
    terms = np.exp(model.logp(model.start + np.sinh(t))) * np.prod(np.cosh(t) * step, axis=-1)
    return np.nansum(terms)


def test_every_distribution_that_is_trusted_is_tried():
    assert set(distributions.PROPER) == {getattr(pm, name) for name in PROPER}


@pytest.mark.parametrize("name", PROPER)
@pytest.mark.filterwarnings("ignore:Support point", "ignore:SplineWrapper")
def test_a_trusted_distribution_integrates_to_one(name):
    model = made(lambda: getattr(pm, name)("x", **PROPER[name]))
    assert (model.normalised, model.obstacle) == (True, None)
    assert total_mass(model) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(
    "build",
    [
        lambda: pm.LKJCorr("x", n=2, eta=2.5, initval=np.eye(2)),
        lambda: pm.LKJCholeskyCov(
            "x", 2.5, 2, pm.LogNormal.dist(0, 0.5, shape=2), compute_corr=False, initval=[1, 0, 1]
        ),
    ],
)
def test_an_lkj_prior_is_trusted_just_where_pymc_has_its_constant_right(build):
    model = made(build)
    assert model.normalised == (abs(total_mass(model) - 1) < 0.005)


def shifted(mu, size):
    return mu + pt.exp(pm.Normal.dist(size=size))


def observed(likelihood):
    return lambda: likelihood(pm.Normal("mu"))


NORMALISED = {
    "no transform": lambda: pm.Gamma("x", 2, 3, default_transform=None),
    "another transform": lambda: pm.Gamma("x", 2, 3, default_transform=transforms.log_exp_m1),
    "a wider interval": lambda: pm.Beta("x", 2, 3, default_transform=transforms.Interval(-1, 2)),
    "moving bounds": lambda: pm.Uniform("x", pm.Normal("low"), 1e3),
    "a derived density": lambda: pm.CustomDist("x", 1.0, dist=shifted, initval=2),
    "a hurdle count": lambda: pm.HurdlePoisson("x", 0.4, 3),
    "dims": lambda: pmd.Gamma("x", 2, 3, dims="row"),
    "dims, transposed": lambda: pmd.Uniform("x", 0, CELLS, dims=("column", "row")),
    "dims, a simplex": lambda: pmd.Dirichlet("x", CELLS, core_dims="column"),
    "dims, observed": lambda: pmd.Normal("y", pmd.Normal("mu"), 1, observed=CELLS),
    "censored data": observed(lambda mu: pm.Censored("y", pm.Normal.dist(mu), 0, 2, observed=0)),
    "hurdle data": observed(lambda mu: pm.HurdleLogNormal("y", 0.5, mu, 1, observed=[0, 2])),
    "a clipped parameter": observed(lambda mu: pm.Normal("x", pt.clip(mu, 0, 1))),
    "the user's likelihood": observed(
        lambda mu: pm.CustomDist("y", mu, logp=lambda y, mu: -abs(y - mu) - np.log(2), observed=1)
    ),
}
UNKNOWN = {
    "Flat": lambda: pm.Flat("x"),
    "HalfFlat": lambda: pm.HalfFlat("x"),
    "dims.Flat": lambda: pmd.Flat("x"),
    "CAR": lambda: pm.CAR("x", mu=np.zeros(3), W=W, alpha=0.5, tau=1.0),
    "ICAR": lambda: pm.ICAR("x", W=W),
    "CAR data": observed(lambda mu: pm.CAR("y", mu * np.ones(3), W, 0.5, 1.0, observed=W[0])),
    "scaled data": observed(lambda mu: pm.Normal("y", mu, observed=[1, 2], total_size=10)),
    "a flat walk": lambda: pm.GaussianRandomWalk("x", steps=2, **FLAT_START),
    "a flat AR": lambda: pm.AR("x", [0.5], steps=2, initval=np.zeros(3), **FLAT_START),
    "a flat part": lambda: pm.Mixture("x", [0.5, 0.5], [pm.Flat.dist(), pm.Normal.dist()]),
    "a truncated Flat": lambda: pm.Truncated("x", pm.Flat.dist(), lower=0, initval=1),
    "a derived Flat": lambda: pm.CustomDist("x", dist=lambda size: 2 * pm.Flat.dist(size=size)),
    "a Potential": lambda: pm.Potential("term", -abs(pm.Normal("x"))),
    "the user's prior": lambda: pm.CustomDist("x", logp=lambda x: -(x**2)),
    "an own interval": lambda: pm.Uniform("x", 0, 10, default_transform=transforms.Interval(2, 5)),
    "a positive Normal": lambda: pm.Normal("x", default_transform=transforms.log),
    "an ordering": lambda: pm.Normal("x", shape=2, transform=transforms.ordered),
    "a wrapped Normal": lambda: pm.Normal("x", default_transform=transforms.circular),
    "a bare simplex": lambda: pm.Dirichlet("x", [1, 2], default_transform=None),
    "dims, an own interval": lambda: pmd.Uniform(
        "x", 0, 10, default_transform=pmd.transforms.IntervalTransform(2, 6)
    ),
}


@pytest.mark.parametrize("name", NORMALISED | UNKNOWN)
def test_an_evidence_is_claimed_only_where_the_mass_is_known(name):
    model = made((NORMALISED | UNKNOWN)[name])
    assert (model.normalised, model.obstacle) == (name in NORMALISED, None)
    assert np.isfinite(model.logp(model.start))


def custom(dist):
    return lambda: pm.CustomDist("x", dist=lambda size: dist(pm.Normal.dist(size=size)))


@pytest.mark.parametrize(
    "build",
    [
        lambda: pm.Censored("x", pm.Normal.dist(), lower=0, upper=None, initval=1.0),
        lambda: pmd.Censored("x", pmd.Normal.dist(), lower=0),
        lambda: pm.HurdleGamma("x", 0.5, 2, 3),
        lambda: pm.HurdleLogNormal("x", 0.5, 0, 1),
        lambda: pm.DiracDelta("x", 1.5),
        lambda: pm.Mixture("x", [0.5, 0.5], [pm.Censored.dist(pm.Normal.dist(), 0, 1)] * 2),
        lambda: pm.RandomWalk(
            "x", init_dist=pm.DiracDelta.dist(0.0), innovation_dist=pm.Normal.dist(), steps=2
        ),
        custom(lambda z: pt.clip(z, 0, 1)),
        custom(lambda z: pt.maximum(z, 0)),
        custom(pt.round),
        custom(lambda z: pt.switch(pm.Bernoulli.dist(0.5), z, 0.0)),
        custom(lambda z: pm.Poisson.dist(3) / 2),
    ],
)
@pytest.mark.filterwarnings("ignore::pymc.distributions.mixture.MixtureTransformWarning")
def test_a_point_mass_is_an_obstacle(build):
    model = made(build)
    assert "x has a point mass" in model.obstacle
    assert not model.normalised


@pytest.mark.parametrize(
    "build",
    [
        lambda: pm.VonMises("x", 3, 2),
        lambda: with_dims("VonMises")("x", 3, 2),
        lambda: pm.Mixture("x", [0.5, 0.5], pm.VonMises.dist([3, 3], 2)),
    ],
)
def test_an_angle_repeats_beyond_one_turn(build):
    model, x = made(build), np.array([[1.0], [1.0 + 2 * np.pi]])
    assert model.periodic.all()
    assert model.bounds[:, 0].tolist() == [-np.pi, np.pi]
    assert model.logp(x) == pytest.approx([stats.vonmises(2, loc=3).logpdf(1)] * 2)


def test_an_ordered_angle_is_an_obstacle():
    model = made(lambda: pm.VonMises("x", 0, 2, shape=2, transform=transforms.ordered))
    assert "no one period" in model.obstacle


def test_the_bounds_of_counts_that_are_built_from_others():
    def build():
        pm.ZeroInflatedBinomial("inflated", 0.5, 6, 0.5)
        pm.Truncated("cut", pm.Binomial.dist(7, 0.3), lower=2)
        with_dims("Binomial")("cells", CELLS.astype(int), 0.5, dims=("column", "row"))

    assert made(build).bounds.tolist() == [[0, 2, *[0] * 6], [6, 7, 1, 4, 2, 5, 3, 6]]
