"""The multivariate normal in PyMC: (μ, Σ) ~ prior, and each row ~ N(μ, Σ).

PyMC has no inverse Wishart, and its Wishart rounds the degrees of freedom down, so it is here.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.distributions.dist_math import multigammaln
from pymc.logprob.transforms import Transform

from bayestwin import priors, validate
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError
from bayestwin.models import scaling


class Whitened(Transform):
    """Σ = (FL)(FL)ᵀ for a fixed F. The sampler moves in L's lower triangle, with a log diagonal."""

    name = "whitened"
    ndim_supp = 1

    def __init__(self, variable: str, frame: Floats) -> None:
        self.size = len(frame)
        self.rows, self.columns = np.tril_indices(self.size)
        self.on_diagonal = self.rows == self.columns
        self.frame = pm.Data(f"{variable}_frame", np.array(frame, order="C"), shape=frame.shape)

    def forward(self, value: Any, *inputs: Any) -> Any:
        half = pt.linalg.solve_triangular(self.frame, value)
        lower = pt.linalg.cholesky(pt.linalg.solve_triangular(self.frame, half.mT))
        entries = lower[..., self.rows, self.columns]
        return pt.where(self.on_diagonal, pt.log(pt.abs(entries)), entries)

    def backward(self, value: Any, *inputs: Any) -> Any:
        entries = pt.exp(value * self.on_diagonal) * self.on_diagonal + value * ~self.on_diagonal
        # Products with constants place the entries, and compile much faster than indexing does.
        identity = np.eye(self.size)
        root = (self.frame @ identity[self.rows].T * entries[..., None, :]) @ identity[self.columns]
        return root @ root.mT

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        powers = self.on_diagonal * (self.size + 1.0 - self.rows)
        fixed = self.size * np.log(2) + (self.size + 1) * pt.log(pt.diagonal(self.frame)).sum()
        return (value * powers).sum(axis=-1) + fixed


def model(Y: ArrayLike, *, prior: priors.Prior) -> pm.Model:
    priors.require_kind(prior, (priors.NormalInverseWishart, priors.Flat), "multivariate normal")
    rows = np.ascontiguousarray(validate.observations(Y))
    count, size = rows.shape
    middle, frame = _rough_place(rows, prior)
    with pm.Model() as twin:
        for_cov = Whitened("cov", frame)
        for_mu = scaling.Standardised("mu", middle, frame / np.sqrt(count + 1))
        cov_options = {"transform": for_cov, "initval": for_cov.frame @ for_cov.frame.T}
        mu_options = {"transform": for_mu, "initval": for_mu.centre, "shape": size}
        if isinstance(prior, priors.NormalInverseWishart):
            mean, scale = prior.sized(size)
            cov = _inverse_wishart("cov", prior.df, scale, **cov_options)
            mu = pm.MvNormal(
                "mu", mu=scaling.anchored(mean), cov=cov / prior.strength, **mu_options
            )
        else:
            cov = pm.Flat("cov", shape=(size, size), **cov_options)
            mu = scaling.anchored(pm.Flat("mu", **mu_options))
        if count:  # PyTensor cannot solve for an empty stack of rows
            pm.MvNormal("y", mu=mu, cov=cov, observed=pm.Data("rows", rows, shape=(None, size)))
    return twin


def predictive(model: pm.Model) -> Any:
    """One new row."""
    return pm.MvNormal.dist(mu=model["mu"], cov=model["cov"])


def _inverse_wishart(name: str, df: float, scale: Floats, **options: Any) -> Any:
    size = len(scale)

    def draw(df: Any, root: Any, _: Any) -> Any:
        chi = pt.sqrt(pm.ChiSquared.dist(df - np.arange(size)))
        triangle = pt.tril(pm.Normal.dist(shape=(size, size)), -1) + pt.diag(chi)
        half = pt.linalg.solve_triangular(triangle, root.T, lower=True)
        return pt.specify_shape(half.T @ half, (size, size))

    def logp(cov: Any, df: Any, root: Any) -> Any:
        factor = pt.linalg.cholesky(cov)
        trace = pt.square(pt.linalg.solve_triangular(factor, root, lower=True)).sum()
        return (
            df * pt.log(pt.diagonal(root)).sum()
            - (df + size + 1) * pt.log(pt.diagonal(factor)).sum()
            - trace / 2
            - df * size * np.log(2) / 2
            - multigammaln(df / 2, size)
        )

    parameters = np.float64(df), np.linalg.cholesky(scale)
    return pm.CustomDist(
        name, *parameters, dist=draw, logp=logp, signature="(),(d,d)->(d,d)", **options
    )


def _rough_place(rows: Floats, prior: priors.Prior) -> tuple[Floats, Floats]:
    """A centre and upper triangular axes for the sampler. They have no effect on the density."""
    count, size = rows.shape
    if isinstance(prior, priors.NormalInverseWishart):
        mean, scale = prior.sized(size)
        middle = rows.mean(axis=0) if count > prior.strength else mean
        # The prior's scale is a ridge, which keeps the axes apart on few or collinear rows.
        # A prior mean far from the rows stretches the axis that joins them.
        gap = (middle - mean) * np.sqrt(prior.strength)
        offsets = np.vstack([gap, rows - middle, np.linalg.cholesky(scale).T])
        return middle, _axes(offsets) / np.sqrt(max(count, prior.df))
    if count > 2 * size + 1:
        middle = rows.mean(axis=0)
        axes = _axes(rows - middle) / np.sqrt(count)
        if np.all(np.diag(axes) > size * scaling.EPSILON * np.abs(rows).max(axis=0)):
            return middle, axes
    raise NoAnswerError(
        "The posterior is improper: there are too few rows, or a column is constant or a "
        "combination of the others. Use a proper prior."
    )


def _axes(offsets: Floats) -> Floats:
    """The upper triangular F with F·Fᵀ = offsetsᵀ·offsets, by QR on the columns in reverse."""
    upper = np.linalg.qr(offsets[:, ::-1], mode="r")
    return np.asarray((upper.T * np.where(np.diag(upper) < 0, -1.0, 1.0))[::-1, ::-1])
