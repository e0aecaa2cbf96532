"""What a model's prior says about where to search, and whether there is an evidence."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.initial_point import make_initial_point_expression

from bayestwin.arrays import Floats
from bayestwin.models.backends.pymc.flat import PYTHON, FlatModel

IMPROPER = (pm.Flat.rv_type, pm.HalfFlat.rv_type)


def points(flat: FlatModel, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` draws of the prior, as flat points. A flat variable stays at its start."""
    model = flat.model
    strategies = {
        rv: model.rvs_to_initial_values[rv] if isinstance(rv.owner.op, IMPROPER) else "prior"
        for rv in model.free_RVs
    }
    parts = make_initial_point_expression(
        free_rvs=model.free_RVs,
        rvs_to_transforms=model.rvs_to_transforms,
        initval_strategies=strategies,
        return_transformed=True,
    )
    kept = (part for part, rv in zip(parts, model.free_RVs, strict=True) if rv.name in flat.slices)
    vector = pt.concatenate([getattr(part, "values", part).ravel() for part in kept])
    found = np.full((count, flat.dim), np.nan)
    try:
        draw = pm.compile([], vector, mode=PYTHON, random_seed=int(rng.integers(2**31)))
    except NotImplementedError:
        return found[:0]
    for row in found:
        try:
            with np.errstate(all="ignore"):
                row[:] = draw()
        except (NotImplementedError, ValueError):  # no way to draw, or a draw too extreme to use
            continue
    return found[np.isfinite(found).all(axis=1)]


def is_normalised(model: pm.Model) -> bool:
    """Whether the prior is known to integrate to 1.

    A Potential may belong to the prior, and a transform of the user's, such as an ordering, may cut
    off part of it.
    """
    return not model.potentials and not any(
        isinstance(rv.owner.op, IMPROPER)
        or type(model.rvs_to_transforms[rv])
        not in (type(None), type(_default_transform(rv.owner.op, rv)))
        for rv in model.free_RVs
    )
