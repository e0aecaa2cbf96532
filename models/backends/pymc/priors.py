"""What PyMC's distributions say of a free variable: its support, its total mass, and draws."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor.graph import graph_replace

from bayestwin.arrays import Values
from bayestwin.models.backends.pymc import graphs
from bayestwin.models.backends.pymc.functions import PYTHON

type Arrays = dict[str, Any]

IMPROPER = (pm.Flat, pm.HalfFlat)

# The ends of each discrete distribution's support, from its parameters.
_COUNTS: dict[Any, Callable[..., tuple[Any, Any]]] = {
    pm.Bernoulli: lambda p: (0, 1),
    pm.Binomial: lambda n, p: (0, n),
    pm.BetaBinomial: lambda n, alpha, beta: (0, n),
    pm.Categorical: lambda p: (0, p.shape[-1] - 1),
    pm.DiscreteUniform: lambda lower, upper: (lower, upper),
    pm.HyperGeometric: lambda good, bad, n: (pt.maximum(n - bad, 0), pt.minimum(good, n)),
    pm.Multinomial: lambda n, p: (0, n[..., None]),
    pm.DirichletMultinomial: lambda n, a: (0, n[..., None]),
    pm.Geometric: lambda p: (1, np.inf),
    pm.Poisson: lambda mu: (0, np.inf),
    pm.NegativeBinomial: lambda n, p: (0, np.inf),
    pm.DiscreteWeibull: lambda q, beta: (0, np.inf),
}


def default_transform(rv: Any) -> Any:
    """What PyMC gives a variable of this distribution when its author names no transform."""
    scratch, copy = pm.Model(model=None), rv.owner.clone().outputs[rv.index]
    return scratch.rvs_to_transforms[scratch.register_rv(copy, "copy")]


def support(rv: Any) -> tuple[Any, Any]:
    """Bounds on each element of `rv`, as graphs of its parameters; infinite where not known."""
    op, inputs = rv.owner.op, rv.owner.inputs
    for family, ends in _COUNTS.items():
        if isinstance(op, family):
            return ends(*op.dist_params(rv.owner))
    if isinstance(op, pm.Truncated):
        return inputs[-2], inputs[-1]
    transform = default_transform(rv)
    if isinstance(transform, transforms.IntervalTransform):
        lower, upper = transform.args_fn(*inputs)
        return -np.inf if lower is None else lower, np.inf if upper is None else upper
    known = {
        type(transforms.log): (0, np.inf),
        type(transforms.logodds): (0, 1),
        type(transforms.circular): (-np.pi, np.pi),
    }
    return known.get(type(transform), (-np.inf, np.inf))


def is_normalised(model: pm.Model) -> bool:
    """Whether the prior is known to integrate to 1.

    A Potential may belong to the prior, and a transform of the user's, such as an ordering, may cut
    off part of it.
    """
    return not model.potentials and not any(
        isinstance(rv.owner.op, IMPROPER)
        or type(model.rvs_to_transforms[rv]) not in (type(None), type(default_transform(rv)))
        for rv in model.free_RVs
    )


def drawing(
    given: Sequence[Any], wanted: Sequence[Any], data: Mapping[Any, Any] | None = None
) -> Callable[[np.random.Generator, Values], Arrays]:
    """A function that draws the variables `wanted`, from a generator and the values of `given`.

    It reads `data` in place of the model's own, and leaves the model's generators as they are.
    """
    inputs = [rv.type() for rv in given]
    own = {old: pytensor.shared(np.random.default_rng(0)) for old in graphs.generators(wanted)}
    swaps = {**dict(zip(given, inputs, strict=True)), **own, **(data or {})}
    outputs = graphs.plain(graph_replace(list(wanted), swaps, strict=False))
    function = pm.compile(inputs, outputs, mode=PYTHON, on_unused_input="ignore")

    def draw(rng: np.random.Generator, values: Values) -> Arrays:
        for stream, child in zip(own.values(), rng.spawn(len(own)), strict=True):
            stream.set_value(child, borrow=True)
        with np.errstate(all="ignore"):
            arrays = function(*(np.asarray(values[rv.name], rv.dtype) for rv in given))
        return {rv.name: array for rv, array in zip(wanted, arrays, strict=True)}

    return draw


def draws(
    free: Sequence[Any],
    start: Values,
    data: Mapping[Any, Any],
    count: int,
    rng: np.random.Generator,
) -> list[Arrays]:
    """Up to `count` draws of the prior. A variable that cannot be drawn stays at `start`."""

    def attempts(given: Sequence[Any], wanted: Sequence[Any], tries: int) -> list[Arrays]:
        found = []
        with suppress(NotImplementedError):
            draw = drawing(given, wanted, data)
            for _ in range(tries):
                # Far out in a vague prior, each distribution fails in a way of its own.
                try:
                    found.append({**start, **draw(rng, start)})
                except NotImplementedError:
                    raise
                except Exception:
                    continue
        return found

    if found := attempts([], free, count):
        return found
    drawable = [rv for rv in free if attempts([v for v in free if v is not rv], [rv], 1)]
    return attempts([v for v in free if v not in drawable], drawable, count) if drawable else []
