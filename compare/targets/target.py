"""A posterior as the author of a sampler wants it: a flat log density, with its exact truth."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bayestwin import limits, validate
from bayestwin.arrays import Floats, Seed
from bayestwin.draws import Draws
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.model import Model

if TYPE_CHECKING:
    from bayestwin.analytic.law import Posterior
    from bayestwin.compare.draws.report import Report

MOST_STARTS = 100  # tries at a point where the density is finite


@dataclass(frozen=True, eq=False)
class Target:
    """A density of one unconstrained float64 vector x. Nothing is built until it is first used.

    x holds the model's free variables as its language transforms them, and is not whitened. Every
    function of x takes one point, shaped `(dim,)`, or many, shaped `(..., dim)`. Given a JAX array,
    as inside `jax.jit` or `jax.grad`, the density and its gradient are computed by JAX.

    Attributes:
        strains: what is hard about it.
        dim: the length of x.

    Example:
        >>> from bayestwin.compare import targets
        >>> target = targets.find("normal")
        >>> target.dim, target.grad(target.start(seed=1)).shape
        (2, (2,))
        >>> target.check(target.sample(4000, seed=1).reshape(4, 1000, 2)).verdict
        'agree'
    """

    name: str
    dim: int
    strains: str
    _flatten: Callable[[], Model] = field(repr=False)
    _solve: Callable[[Model], "Posterior"] = field(repr=False)

    @cached_property
    def exact(self) -> "Posterior":
        """The posterior of the model's own variables, which `constrain` gives."""
        return self._solve(self._density)

    @property
    def model(self) -> Any:
        """The model that the density comes from: PyMC's own, for every ready target."""
        return getattr(self._density, "pymc", self._density)

    @property
    def coordinates(self) -> tuple[str, ...]:
        """The model's name for each entry of x, such as `sigma2_log__` or `beta[1]`."""
        return self._density.entry_names

    def logp(self, x: ArrayLike) -> Any:
        """The log density at `x`, up to a constant, with the transforms' Jacobians in it."""
        if _is_jax(x):
            return self._traced(self._checked(x))
        return self.logp_and_grad(x)[0]

    def grad(self, x: ArrayLike) -> Any:
        """The gradient of `logp`, shaped as `x` is."""
        return self.logp_and_grad(x)[1]

    def logp_and_grad(self, x: ArrayLike) -> tuple[Any, Any]:
        """Both, for the cost of the gradient."""
        if _is_jax(x):
            jax = sys.modules["jax"]
            value, pull_back = jax.vjp(self._traced, self._checked(x))
            return value, pull_back(jax.numpy.ones_like(value))[0]
        points = self._checked(np.asarray(x, float))
        logp, grad = self._density.logp_and_grad(points)
        return float(logp) if points.ndim == 1 else logp, grad

    def start(self, seed: Seed = None, chains: int | None = None) -> Floats:
        """Within ±1 of the model's initial point, as PyMC starts: it knows nothing of the truth.

        It is shaped `(dim,)`, or `(chains, dim)` if `chains` is given.
        """
        rng = np.random.default_rng(seed)
        count = 1 if chains is None else validate.whole(chains, "chains", least=1)
        points = np.empty((count, self.dim))
        bad = np.ones(count, bool)
        for _ in range(MOST_STARTS):
            points[bad] = self._density.start + rng.uniform(-1, 1, (bad.sum(), self.dim))
            bad = ~np.isfinite(self._density.logp(points))
            if not bad.any():
                return points[0] if chains is None else points
        raise NoAnswerError(f"The density of {self.name} is not finite near its initial point.")

    def sample(self, n: int, seed: Seed = None) -> Floats:
        """`n` independent exact draws of x, shaped `(n, dim)`."""
        count = validate.whole(n, "n", least=1, most=limits.MAX_DRAWN_VALUES // self.dim)
        if draw_flat := getattr(self.exact, "sample_flat", None):
            return np.asarray(draw_flat(count, seed))
        return self._density.unconstrain(self.exact.sample(count, seed))

    def constrain(self, x: ArrayLike) -> dict[str, Floats]:
        """The model's own variables at `x`, by name."""
        return self._density.constrain(self._checked(np.asarray(x, float)))

    def check(self, xs: ArrayLike, *, walkers: bool = False, **options: Any) -> "Report":
        """Judge draws of x, shaped `(chain, draw, dim)`, without their warm-up.

        Give `walkers=True` if the chains move by each other, as emcee's do. The other options and
        the report are those of `bayestwin.compare.check`, in the model's own variables.
        """
        from bayestwin.compare.draws.check import check

        return check(self.draws(xs, walkers=walkers), self.exact, **options)

    def draws(self, xs: ArrayLike, *, walkers: bool = False) -> Draws:
        """A run shaped `(chain, draw, dim)`, as `check` and `Draws.to_datatree` take it."""
        if np.ma.is_masked(xs):
            raise InputError("The draws have masked values: give whole chains.")
        if len(shape := np.shape(xs)) != 3 or shape[-1] != self.dim:
            raise InputError(
                f"Draws of {self.name} must be shaped (chain, draw, {self.dim}), not {shape}."
            )
        limits.require_at_most(int(np.prod(shape)), limits.MAX_DRAWN_VALUES, "drawn values")
        layout = self._density.layout
        return Draws(self.constrain(xs), dims=layout.dims, coords=layout.coords, walkers=walkers)

    def _checked(self, x: Any) -> Any:
        if x.shape[-1:] != (self.dim,):
            raise InputError(f"A point of {self.name} is shaped ({self.dim},), not {x.shape}.")
        return x

    @cached_property
    def _density(self) -> Model:
        return self._flatten()

    @cached_property
    def _traced(self) -> Callable[[Any], Any]:
        one = self._density.jax_logp or _called_back(self._density)
        many: Callable[[Any], Any] = sys.modules["jax"].numpy.vectorize(one, signature="(d)->()")
        return many


def _called_back(model: Model) -> Any:
    """A density that JAX cannot trace, as a function that it can still differentiate once."""
    jax = sys.modules["jax"]

    def both(x: Any) -> Any:
        def on_the_host(points: Any) -> tuple[Any, ...]:
            return tuple(each.astype(x.dtype) for each in model.logp_and_grad(np.asarray(points)))

        shapes = jax.ShapeDtypeStruct((), x.dtype), jax.ShapeDtypeStruct(x.shape, x.dtype)
        return jax.pure_callback(on_the_host, shapes, x, vmap_method="expand_dims")

    def derivative(primals: Any, tangents: Any) -> tuple[Any, Any]:
        value, grad = both(primals[0])
        return value, grad @ tangents[0]

    logp: Any = jax.custom_jvp(lambda x: both(x)[0])
    logp.defjvp(derivative)
    return logp


def _is_jax(x: Any) -> bool:
    return type(x) is not np.ndarray and isinstance(x, getattr(sys.modules.get("jax"), "Array", ()))
