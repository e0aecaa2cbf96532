"""The sizes of the numbers that go into a log density, which set its rounding error."""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar import basic as scalar
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import Sum

from bayestwin.arrays import Floats
from bayestwin.models.backends.pymc.graphs import computes_in_single
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel


class Magnitudes(NamedTuple):
    """Of one model, at one point.

    Attributes:
        terms: the sum of the sizes of the log density's terms.
        single: the same for the priors, if PyMC rounds a parameter of theirs to float32, else 0.
        largest: the largest observation, in absolute value.
        observations: how many there are.
    """

    terms: float
    single: float
    largest: float
    observations: int


def magnitudes(density: PyMCModel, x: Floats) -> Magnitudes:
    model = density.pymc
    free = [model[name] for name in density.slices]
    priors = model.logp(vars=free) if computes_in_single(free) else pt.constant(0.0)
    priors, *observed = density.of_vector(
        [priors, *(model.rvs_to_values[rv] for rv in model.observed_RVs)]
    )
    outputs = [_unsigned(density.logp_graph), _unsigned(priors), *observed]
    function = pm.compile([density.vector], outputs, mode=PYTHON, on_unused_input="ignore")
    terms, single, *arrays = function(x)
    largest = max((float(np.abs(a).max(initial=0)) for a in arrays), default=0.0)
    sizes = np.nan_to_num([terms, single], posinf=0).tolist()
    return Magnitudes(sizes[0], sizes[1], largest, sum(array.size for array in arrays))


def _unsigned(total: Any) -> Any:
    """The same sum with every term made positive, so that cancellation does not hide its size."""
    op, inputs = (total.owner.op, total.owner.inputs) if total.owner else (None, [])
    operation = getattr(op, "scalar_op", None)
    if isinstance(op, Sum | DimShuffle | MakeVector):
        return op(*map(_unsigned, inputs))
    if isinstance(op, CheckAndRaise) or isinstance(operation, scalar.Identity | scalar.Neg):
        return _unsigned(inputs[0])
    if isinstance(operation, scalar.Switch):
        return pt.switch(inputs[0], *map(_unsigned, inputs[1:]))
    if isinstance(operation, scalar.Add | scalar.Sub) and not hasattr(op, "axis"):
        return pt.add(*map(_unsigned, inputs))
    return abs(total)
