"""The model interface. Whatever derives or judges takes a `Model`, and knows no language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.arrays import Booleans, Floats, Indices, Values, element_name
from bayestwin.layout import Layout


class Model(ABC):
    """A posterior as a log density of one flat float64 vector, and the variables made from it.

    A point is one such vector, on the scale that a sampler moves. Every method takes any number of
    points, shaped `(..., dim)`. A back end sets the first three attributes and writes the abstract
    methods. The rest is optional, and each default claims nothing.

    Attributes:
        layout: the free variables and the Deterministics, with their shapes and labels.
        slices: each free variable's place in the vector.
        start: the language's own initial point.
        epsilon: the relative rounding error of the model's arithmetic.
        normalised: the density is known to be a prior that integrates to 1 times a likelihood,
            with all their constants, so that its integral is the evidence.
        obstacle: why this is no ordinary density with a gradient, as a sentence, if it is not: it
            has a point mass, say, or is itself random. Nothing is then derived from it.
        left_out: variables that draws may have and `layout` has not, each with the reason.
        jax_logp: the log density of one point as a function that JAX can trace, if there is one.
    """

    layout: Layout
    slices: Mapping[str, slice]
    start: Floats
    epsilon: float = float(np.finfo(float).eps)
    normalised: bool = False
    obstacle: str | None = None
    left_out: Mapping[str, str] = {}
    jax_logp: Callable[[Any], Any] | None = None

    @abstractmethod
    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        """`logp_and_grad`, for finite points shaped `(count, dim)`."""

    @abstractmethod
    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        """`constrain`, for points shaped `(count, dim)`."""

    @abstractmethod
    def unconstrain(self, values: Values) -> Floats:
        """The points that give the free variables these values; not finite where there is none."""

    def logp_and_grad(self, points: Floats, jacobian: bool = True) -> tuple[Floats, Floats]:
        """The log density and its gradient, which is 0 in a discrete entry.

        The log density is −inf where there is none, and NaN where it cannot be computed. Without
        the `jacobian` of the transforms it is a density of the variables as they were declared;
        a back end that cannot give that raises NoAnswerError.
        """
        rows = np.asarray(points, float).reshape(-1, self.dim)
        finite = np.isfinite(rows).all(axis=1)
        with np.errstate(all="ignore"):
            if len(rows) and finite.all():
                both = self._logp_and_grad(rows, jacobian)
                logp, grad = (np.require(each, float, "W") for each in both)
            else:
                logp, grad = np.full(len(rows), np.nan), np.full(rows.shape, np.nan)
                if finite.any():
                    logp[finite], grad[finite] = self._logp_and_grad(rows[finite], jacobian)
        return logp.reshape(np.shape(points)[:-1]), grad.reshape(np.shape(points))

    def logp(self, points: Floats, jacobian: bool = True) -> Floats:
        """The log density alone, which a back end may have a cheaper way to."""
        return self.logp_and_grad(points, jacobian)[0]

    def constrain(self, points: Floats, names: Sequence[str] | None = None) -> dict[str, Floats]:
        """The variables in `names`, or else all, each shaped `(..., *shape)`."""
        shapes = self.layout.shapes
        wanted = tuple(shapes if names is None else names)
        with np.errstate(all="ignore"):
            values = self._constrain(np.asarray(points, float).reshape(-1, self.dim), wanted)
        lead = np.shape(points)[:-1]
        return {name: np.reshape(values[name], lead + shapes[name]) for name in wanted}

    def terms(self, points: Floats) -> dict[str, Floats]:
        """The parts of `logp(points, jacobian=False)` by name: priors, likelihoods and factors."""
        return {}

    def prior_points(self, count: int, rng: np.random.Generator) -> Floats:
        """Up to `count` finite points from the prior. An improper variable stays at its start."""
        return np.empty((0, self.dim))

    def without_imputed(self) -> "Model":
        """The model of the rest, once the missing data that nothing depends on are integrated."""
        return self

    def interpreted(self) -> "Model":
        """The same model, for too few gradients to be worth a wait for a compiler."""
        return self

    @cached_property
    def work(self) -> float:
        """About how many numbers it takes to compute the density at one point."""
        return self.dim + sum(map(np.size, self.data.values()))

    @cached_property
    def has_solver(self) -> bool:
        """Whether the density is known to go through a solver, or through code that may be one."""
        return False

    @cached_property
    def may_fork(self) -> bool:
        """Whether forks may evaluate it side by side. Unknown code may use a file or a pipe."""
        return False

    def fingerprint(self) -> object | None:
        """It equals another's only if the two have the same density and variables, as of now.

        It is None where code that cannot be seen into may have changed between two calls.
        """
        return None

    @cached_property
    def has_single_constants(self) -> bool:
        """Whether a constant was worked out in float32, though the rest is in float64."""
        return False

    @property
    def data(self) -> Mapping[str, Floats]:
        """The observations and the other named data that the density was made with."""
        return {}

    @cached_property
    def discrete(self) -> Booleans:
        """Marks the entries that hold whole numbers."""
        return np.zeros(self.dim, bool)

    @cached_property
    def transformed(self) -> Booleans:
        """Marks the entries that go through a transform on the way to their variable."""
        return np.zeros(self.dim, bool)

    @cached_property
    def bounds(self) -> Floats:
        """The least and the greatest value of each entry, as far as known, shaped `(2, dim)`.

        They are finite for a discrete entry of finite support, for a bounded variable that has no
        transform, and for a periodic entry, where they are the ends of one turn.
        """
        return np.array([np.full(self.dim, -np.inf), np.full(self.dim, np.inf)])

    @cached_property
    def periodic(self) -> Booleans:
        """Marks the entries in which the density repeats beyond `bounds`, as in an angle."""
        return np.zeros(self.dim, bool)

    @property
    def dim(self) -> int:
        return len(self.start)

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the free variables."""
        return tuple(self.slices)

    @cached_property
    def coordinates(self) -> tuple[str, ...]:
        """For each entry, the scalar that it is mostly about."""
        return tuple(
            element_name(variable, index)
            for variable, at in self.slices.items()
            for index in _free_elements(self.layout.shapes[variable], at.stop - at.start)
        )

    @cached_property
    def entry_names(self) -> tuple[str, ...]:
        """The language's own name for each entry, which may tell of a transform: `sigma_log__`."""
        return self.coordinates

    def listed(self, entries: Sequence[int] | Indices) -> str:
        """Some entries of the vector, in words."""
        names = [self.layout.shown(self.coordinates[entry]) for entry in entries]
        if len(names) > 5:
            return f"{', '.join(names[:4])} and {len(names) - 4:,} more"
        return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _free_elements(shape: tuple[int, ...], count: int) -> list[tuple[int, ...]]:
    """The `count` elements that a transform leaves free, as far as their number tells.

    A simplex loses its last element. A covariance matrix or its factor keeps its lower triangle,
    and a correlation matrix loses the diagonal too.
    """
    every = list(np.ndindex(shape))
    if len(shape) > 1 and count < len(every):
        for kept in (
            [index for index in every if index[-1] < index[-2]],
            [index for index in every if index[-1] <= index[-2]],
            [index for index in every if index[-1] < shape[-1] - 1],
        ):
            if len(kept) == count:
                return kept
    return every[:count]


def end_to_end(sizes: Mapping[str, int]) -> dict[str, slice]:
    """`Model.slices`, for variables that take this many entries each."""
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}
