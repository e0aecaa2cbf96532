"""The mode of a model, with a measured bound on its distance from the true peak."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.errors import InputError
from bayestwin.model import Model
from bayestwin.models.backends import as_model
from bayestwin.optimise import MARGIN, Quadratic, climb

FARTHEST = 0.01  # standard deviations from the peak, for a point to count as the mode


@dataclass(frozen=True, eq=False)
class Optimum:
    """Where a model's density, with no Jacobian, is largest.

    Attributes:
        values: by free variable. Unless `converged`, only where the search stopped.
        errors: a bound on each value's distance from the peak; infinite unless `converged`.
        converged: the point is a strict local maximum, or lies next to one on a boundary.
        message: how the search ended, in words.
    """

    values: Mapping[str, Floats]
    errors: Mapping[str, Floats]
    converged: bool
    message: str


def maximise(model: Any, seed: int = 0) -> Optimum:
    """Find the mode in the variables as they are declared, as `pm.find_MAP` means it.

    Args:
        model: one whose free variables are all continuous.
        seed: scatters the start, which decides the peak if there are several.

    Example:
        >>> import pymc as pm
        >>> with pm.Model() as model:
        ...     _ = pm.Gamma("rate", alpha=3, beta=4)
        >>> float(maximise(model).values["rate"].round(6))
        0.5
    """
    density = as_model(model).interpreted()
    if density.discrete.any():
        raise InputError("Only a model whose free variables are all continuous can be maximised.")
    peak = climb(density, jacobian=False, seed=seed)
    reached = density.constrain(density.start if peak is None else peak.point)
    values = {name: reached[name] for name in density.slices}
    if peak is not None and peak.radius <= FARTHEST:
        message = f"The optimiser converged to within {peak.radius:.1g} standard deviations."
        return Optimum(values, _errors(density, peak, values), True, message)

    if peak is None:
        reason = "the density is not finite at its starting point"
    elif not peak.concave:
        reason = "the density has no peak where it stopped"
    else:
        reason = f"the peak may be {peak.radius:.2g} standard deviations from where it stopped"
    unknown = {name: np.full(value.shape, np.inf) for name, value in values.items()}
    return Optimum(values, unknown, False, f"The optimiser did not converge: {reason}.")


def _errors(density: Model, peak: Quadratic, values: Mapping[str, Floats]) -> dict[str, Floats]:
    """How far each value moves within the peak's radius."""
    sides = density.constrain(peak.point + np.multiply.outer([1, -1], peak.radius * peak.axes.T))
    # The two sides match at an inner mode. At a boundary the shorter one leads to it.
    moves = {name: np.fmin(*np.abs(sides[name] - value)) for name, value in values.items()}
    return {
        name: np.asarray(2 * np.linalg.norm(moves[name], axis=0) + MARGIN * np.spacing(abs(value)))
        for name, value in values.items()
    }
