"""The coordinates that a sampler moves in: centred, scaled and decorrelated by QR.

They enter a model as PyMC transforms, so its variables and its density stay the textbook's.
A poor choice here can slow a sampler down, but cannot change what it converges to.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from scipy import linalg

from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

EPSILON = np.finfo(float).eps


class Standardised(Transform):
    """value = centre + spread · z, for a scalar, or for a vector with a triangular `spread`."""

    name = "standardised"

    def __init__(self, variable: str, centre: Any, spread: Any) -> None:
        self.ndim_supp = np.ndim(centre)
        self.centre = pm.Data(f"{variable}_centre", np.array(centre), shape=np.shape(centre))
        self.spread = pm.Data(
            f"{variable}_spread", np.array(spread, order="C"), shape=np.shape(spread)
        )

    def forward(self, value: Any, *inputs: Any) -> Any:
        if self.ndim_supp:
            return pt.linalg.solve_triangular(self.spread, value - self.centre, b_ndim=1)
        return (value - self.centre) / self.spread

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.centre + (value @ self.spread.T if self.ndim_supp else value * self.spread)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        if self.ndim_supp:
            return pt.log(pt.diagonal(self.spread)).sum()
        return pt.log(self.spread)


def anchored(value: Any) -> Any:
    """`value` itself, made to depend formally on all of the open model's data so far.

    PyMC lets a transform read only the `pm.Data` that some random variable depends on. The
    dependence is a broadcast against a scalar, which compilation removes.
    """
    return pt.second(sum(data.sum() for data in pm.modelcontext(None).data_vars), value)


@dataclass(frozen=True, eq=False)
class Frame:
    """Where the coefficients of a linear model roughly lie.

    Attributes:
        centre: the prior's mean, or a fit to the data alone.
        axes: upper triangular; a unit step along any column moves the fit by one unit.
        misfit: the length of the residuals at `centre`.
        leftover: the length of the part of the response that no column reaches.
    """

    centre: Floats
    axes: Floats
    misfit: float
    leftover: float


def frame(design: Floats, response: Floats, mean: Floats, root: Floats | None) -> Frame:
    """`root` is the Cholesky factor of the prior's covariance in units of the noise, if proper."""
    size = design.shape[1]
    data = _triangle(np.column_stack([design, response - design @ mean]))
    if root is None:
        _require_full_rank(data[:size, :size])
        both = data
    else:
        stiffness = linalg.solve_triangular(root, np.eye(size), lower=True)
        both = _triangle(np.vstack([data, np.pad(stiffness, ((0, 0), (0, 1)))]))
    # A tight prior can hold the coefficients far from the data's own fit, and the reverse.
    shifts = [np.zeros(size), _fit(data, 1), _fit(data, size)]
    misfits = [float(linalg.norm(both @ np.append(shift, -1.0))) for shift in shifts]
    return Frame(
        centre=mean + shifts[np.argmin(misfits)],
        axes=linalg.solve_triangular(both[:size, :size], np.eye(size)),
        misfit=min(misfits),
        leftover=float(both[size, size]),
    )


def _triangle(table: Floats) -> Floats:
    """The R of QR, made square, with no negative entry on its diagonal."""
    upper = np.linalg.qr(table, mode="r")
    square = np.pad(upper, ((0, table.shape[1] - len(upper)), (0, 0)))
    return np.asarray(square * np.where(np.diag(square) < 0, -1.0, 1.0)[:, None])


def _fit(triangle: Floats, columns: int) -> Floats:
    """Least squares for the last column on the first few, with zeros for the others."""
    lengths = np.abs(triangle[:, :columns]).max(axis=0)
    lengths[lengths == 0] = 1.0
    fitted = linalg.lstsq(triangle[:, :columns] / lengths, triangle[:, -1])[0] / lengths
    return np.pad(fitted, (0, triangle.shape[1] - 1 - columns))


def _require_full_rank(triangle: Floats) -> None:
    if np.any(np.diag(triangle) <= len(triangle) * EPSILON * np.abs(triangle).max(axis=0)):
        raise NoAnswerError(
            "The posterior is improper: there are too few rows, or a column is a combination of "
            "the others. Use a proper prior."
        )
