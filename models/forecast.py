"""The posterior predictive through PyMC: one draw of `y` for each draw of the parameters."""

import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RNGConsumerOp

from bayestwin import limits
from bayestwin.arrays import Seed
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.models.backends.pymc.model import PYTHON
from bayestwin.sources import as_draws


def draw(model: pm.Model, dist: Any, draws: Any, seed: Seed = None) -> Draws:
    """Draws of `dist`, an unregistered distribution built on the variables of `model`.

    Only the graph between the parameters and `dist` is evaluated, never the likelihood, so the
    cost does not depend on the rows of data.

    Args:
        model: the model that was sampled.
        dist: such as a twin's `predictive(model)`, or `pm.Binomial.dist(10, model["theta"])`.
        draws: what `pm.sample` returns, or arrays by name shaped `(chain, draw, ...)`.
        seed: makes the result repeatable.

    Returns:
        One draw of `y` for each draw of the parameters, ready for `check`.

    Example:
        >>> with pm.Model() as model:
        ...     theta = pm.Beta("theta", 2, 3)
        >>> thetas = {"theta": np.full((4, 100), 0.5)}
        >>> draw(model, pm.Binomial.dist(10, theta), thetas, seed=1).values["y"].shape
        (4, 100)
    """
    draws = as_draws(draws)
    drawn = [v for v in (*model.free_RVs, *model.deterministics) if v.name in draws.values]
    needed = set(ancestors([dist], blockers=drawn))
    if missing := [v.name for v in model.free_RVs if v in needed and v not in drawn]:
        raise InputError(f"The predictive needs draws of {', '.join(missing)}.")
    arrays = {v: np.asarray(draws.values[v.name], dtype=v.dtype) for v in drawn if v in needed}
    if not arrays:
        raise InputError("The predictive is not built on the variables of this model.")
    chains, length = next(iter(arrays.values())).shape[:2]
    count = chains * length * math.prod(size or 1 for size in dist.type.shape)
    limits.require_at_most(count, limits.MAX_DRAWN_VALUES, "predictive values")
    for variable, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"The draws of {variable.name} are not all finite.")

    batches = {v: pt.constant(a.reshape(chains * length, *a.shape[2:])) for v, a in arrays.items()}
    # Noise that depends on no parameter would otherwise be drawn once, and shared by every draw.
    for noise in ancestors([dist], blockers=drawn):
        if _is_random(noise) and not arrays.keys() & set(ancestors([noise], blockers=drawn)):
            batches[noise] = change_dist_size(noise, chains * length, expand=True)
    batched = vectorize_graph(dist, batches)
    try:
        y = pm.draw(batched, random_seed=np.random.default_rng(seed), mode=PYTHON)
    except ValueError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"PyMC cannot draw the predictive at some draws: {reason}.") from None
    shaped = np.asarray(y, dtype=float).reshape(chains, length, *y.shape[1:])
    return Draws({"y": shaped}, particles=draws.particles)


def _is_random(variable: Any) -> bool:
    is_tensor = isinstance(variable, pt.TensorVariable)
    return is_tensor and isinstance(getattr(variable.owner, "op", None), RNGConsumerOp)
