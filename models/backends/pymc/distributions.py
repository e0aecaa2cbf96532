"""What is known of a variable's distribution: its support, its total mass, its point masses.

Each function takes a variable whose parents have been given values, so that all the randomness
in its graph is its own.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.scalar import basic as scalar
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.random.op import RNGConsumerOp
from pytensor.tensor.shape import SpecifyShape

from bayestwin.models.backends.pymc import graphs, private

# Those whose density in PyMC integrates to 1, if that of each of their components does. CAR
# and ICAR lack a constant, and Flat and HalfFlat have none.
_PROPER = """
    AsymmetricLaplace Beta Cauchy ExGaussian Exponential Gamma Gumbel HalfCauchy HalfNormal
    HalfStudentT Interpolated InverseGamma Kumaraswamy Laplace LogNormal Logistic LogitNormal Moyal
    Normal Pareto Rice SkewNormal SkewStudentT StudentT Triangular TruncatedNormal Uniform VonMises
    Wald Weibull
    Bernoulli BetaBinomial Binomial Categorical DiracDelta DiscreteUniform DiscreteWeibull Geometric
    HyperGeometric NegativeBinomial Poisson
    Dirichlet DirichletMultinomial KroneckerNormal MatrixNormal Multinomial MvNormal MvStudentT
    StickBreakingWeights Wishart ZeroSumNormal
    AR Censored EulerMaruyama GARCH11 Mixture RandomWalk Truncated
"""
PROPER = tuple(getattr(pm, name) for name in _PROPER.split())
_BY_NAME = ["_HurdleRV", "PartialObservedRV"]  # PyMC exports no class for these
# In PyMC 6.3 the constant of the LKJ distributions is wrong.
if tuple(map(int, re.findall(r"\d+", pm.__version__)[:3])) >= (6, 5, 1):
    _BY_NAME += ["LKJCorrRV", "_LKJCholeskyCovRV"]

# The ends of each discrete distribution's support, from its parameters.
_COUNTS: dict[Any, Callable[..., tuple[Any, Any]]] = {
    pm.Bernoulli: lambda p: (0, 1),
    pm.Binomial: lambda n, p: (0, n),
    pm.BetaBinomial: lambda n, alpha, beta: (0, n),
    pm.Categorical: lambda p: (0, p.shape[-1] - 1),
    pm.DiracDelta: lambda c: (c, c),
    pm.DiscreteUniform: lambda lower, upper: (lower, upper),
    pm.HyperGeometric: lambda good, bad, n: (pt.maximum(n - bad, 0), pt.minimum(good, n)),
    pm.Multinomial: lambda n, p: (0, n[..., None]),
    pm.DirichletMultinomial: lambda n, a: (0, n[..., None]),
    pm.Geometric: lambda p: (1, np.inf),
    pm.Poisson: lambda mu: (0, np.inf),
    pm.NegativeBinomial: lambda n, p: (0, np.inf),
    pm.DiscreteWeibull: lambda q, beta: (0, np.inf),
}
_RANGES = {"log": (0, np.inf), "logodds": (0, 1), "circular": (-np.pi, np.pi)}
# The transforms that map the line onto an interval, one element at a time.
MONOTONE = ("log", "log_exp_m1", "logodds", "interval")
# Each of these maps a whole interval to one value.
_FLATTENING = (
    *(scalar.Clip, scalar.Maximum, scalar.Minimum, scalar.Sign, scalar.Floor, scalar.Ceil),
    *(scalar.Trunc, scalar.RoundHalfToEven, scalar.RoundHalfAwayFromZero),
)


def default_transform(rv: Any) -> Any:
    """What PyMC gives a variable of this distribution when its author names no transform."""
    scratch, copy = pm.Model(model=None), rv.owner.clone().outputs[rv.index]
    with warnings.catch_warnings(action="ignore"):  # the author has had PyMC's advice already
        return scratch.rvs_to_transforms[scratch.register_rv(copy, "copy")]


def kind(transform: Any) -> str | None:
    """The name of one of PyMC's own transforms, with or without dims. A user's is "own"."""
    if transform is None:
        return None
    return str(transform.name) if type(transform).__module__.startswith("pymc.") else "own"


def default_kind(rv: Any) -> str | None:
    return kind(default_transform(_bare(rv)))


def support(rv: Any) -> tuple[Any, Any]:
    """Bounds on each element of `rv`, as graphs of its parameters; infinite where not known."""
    op, inputs = rv.owner.op, rv.owner.inputs
    if isinstance(op, DimShuffle):
        low, high = (op(pt.broadcast_to(end, _shape(inputs[0]))) for end in support(inputs[0]))
        return low, high
    if isinstance(op, SpecifyShape):
        return support(inputs[0])
    for family, ends in _COUNTS.items():
        if isinstance(op, family):
            return ends(*op.dist_params(rv.owner))
    if isinstance(op, pm.Censored):
        low, high = (pt.clip(end, *inputs[1:]) for end in support(inputs[0]))
        return low, high
    if isinstance(op, pm.Truncated):
        low, high = support(private.untruncated(rv))
        return pt.maximum(low, inputs[-2]), pt.minimum(high, inputs[-1])
    if isinstance(op, pm.Mixture) and not rv.dtype.startswith("float"):
        lows, highs = zip(*map(support, inputs[2:]), strict=True)
        return pt.min([pt.min(end) for end in lows]), pt.max([pt.max(end) for end in highs])
    transform = default_transform(rv)
    if kind(transform) == "interval":
        return private.interval_ends(transform, rv)
    return _RANGES.get(kind(transform) or "", (-np.inf, np.inf))


def is_proper(rv: Any, *, trust_custom: bool = False) -> bool:
    """Whether its density is known to integrate to 1, or else is the user's own, if trusted."""
    if not isinstance(_bare(rv).owner.op, RNGConsumerOp):
        return False  # such as a likelihood that is scaled by `total_size`
    ops = (each.owner.op for each in _pieces(rv))
    return all(
        isinstance(op, PROPER)
        or type(op).__name__ in _BY_NAME
        or (_is_custom(op) and (trust_custom or private.has_derived_logp(op)))
        for op in ops
        if isinstance(op, RNGConsumerOp)
    )


def has_point_mass(rv: Any) -> bool:
    """Whether a variable that PyMC holds as a real number takes some one value with a chance."""
    if not rv.dtype.startswith("float"):
        return False
    pieces = list(_pieces(rv))
    random = set(pieces)
    for piece in pieces:
        op, inputs = piece.owner.op, piece.owner.inputs
        operation = getattr(op, "scalar_op", None)
        if isinstance(op, pm.Censored | pm.DiracDelta) or type(op).__name__ == "DimCensoredRV":
            return True
        if isinstance(operation, _FLATTENING):
            return True
        if isinstance(operation, scalar.Switch) and not random.issuperset(inputs[1:]):
            return True
    draws = [piece for piece in pieces if isinstance(piece.owner.op, RNGConsumerOp)]
    bases = [piece for piece in draws if not _is_custom(piece.owner.op)]
    return bool(bases) and not any(piece.dtype.startswith("float") for piece in bases)


def _pieces(rv: Any) -> Iterator[Any]:
    """The random values that `rv` is made of: itself, its components, and all between them."""
    used = set(graphs.read_by([rv]))
    sources = {each for each in used if isinstance(getattr(each.owner, "op", 0), RNGConsumerOp)}
    for each in used:
        if not hasattr(each, "dtype") or sources.isdisjoint(graphs.read_by([each])):
            continue
        yield each
        op = each.owner.op
        if isinstance(op, pm.Truncated):
            yield from _pieces(private.untruncated(each))
        elif _is_custom(op) and hasattr(op, "inner_outputs"):
            yield from _pieces(op.inner_outputs[each.index])


def _is_custom(op: Any) -> bool:
    modules = (base.__module__ for base in type(op).__mro__)
    return any(module.startswith("pymc.") and module.endswith(".custom") for module in modules)


def _bare(rv: Any) -> Any:
    """`rv` without the transposition that named dimensions may leave on it."""
    while isinstance(rv.owner.op, DimShuffle | SpecifyShape):
        rv = rv.owner.inputs[0]
    return rv


def _shape(rv: Any) -> Any:
    """The shape of `rv`, with no draw of it."""
    return pm.distributions.distribution.support_point(rv).shape
