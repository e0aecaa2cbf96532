"""`from_density`: a user's own log density as a model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayestwin import validate
from bayestwin.arrays import Booleans, Floats, Values
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.layout import Layout
from bayestwin.model import Model, end_to_end


def from_density(
    logp_and_grad: Any,
    dim: int | None = None,
    *,
    names: Sequence[str] | None = None,
    start: ArrayLike | None = None,
    bounds: Sequence[tuple[float | None, float | None]] | None = None,
    discrete: Sequence[int] = (),
    periodic: Sequence[int] = (),
    vectorised: bool = False,
    normalised: bool = False,
) -> Model:
    """Make a model of a log density, for `derive`, `check` and the rest.

    Args:
        logp_and_grad: gives the log density, up to a constant, and its gradient at a vector. An
            object that has such a method and a `dim` will do too.
        dim: the length of the vector.
        names: one for each entry. Without them the one variable is the vector `x`.
        start: a point, or several in rows, to search for modes from. The default is 0.
        bounds: a pair (low, high) for each entry, with None for no bound, as in SciPy's `minimize`.
        discrete: the places of the entries that are whole numbers.
        periodic: the places of the entries, such as angles, whose `bounds` are one turn.
        vectorised: the function takes points shaped `(count, dim)`, which is much faster.
        normalised: the density is a proper prior times a likelihood, with all their constants, so
            that its integral is the evidence.

    Returns:
        The model.

    Example:
        >>> def log_gamma(x):  # the log of a Gamma(3, 1) variable
        ...     return 3 * x[0] - np.exp(x[0]), 3 - np.exp(x)
        >>> from_density(log_gamma, dim=1).coordinates
        ('x[0]',)
    """
    function = getattr(logp_and_grad, "logp_and_grad", logp_and_grad)
    if not callable(function):
        raise InputError(
            "from_density takes a function that gives a log density and its gradient, not "
            f"{type(logp_and_grad).__name__}."
        )
    if dim is None:
        dim = len(names) if names is not None else getattr(logp_and_grad, "dim", None)
    size = validate.whole(dim, "dim", least=1)
    if names is not None and not len(set(names)) == len(names) == size:
        raise InputError(f"names must be {size} different names, one for each entry.")
    ends = _ends(bounds, size)
    whole, turning = _marks(discrete, size, "discrete"), _marks(periodic, size, "periodic")
    if not np.isfinite(ends[:, turning]).all():
        raise InputError("A periodic entry needs bounds: the two ends of one turn.")
    given = _inside(ends, whole) if start is None else validate.numbers(start, "start")
    starts = np.atleast_2d(given)
    if starts.shape[1:] != (size,):
        raise InputError(f"start must have {size} entries in each row, not {np.shape(given)}.")
    model = OwnDensity(function, names, starts, vectorised)
    model.bounds, model.discrete, model.periodic = ends, whole, turning
    model.normalised = normalised
    return model


class OwnDensity(Model):
    """The entries are the variables themselves, with no transform."""

    def __init__(
        self,
        function: Callable[[Floats], Any],
        names: Sequence[str] | None,
        starts: Floats,
        vectorised: bool,
    ) -> None:
        self._function, self._starts, self._vectorised = function, starts, vectorised
        self.start = starts[0]
        self.layout = Layout({"x": (self.dim,)} if names is None else dict.fromkeys(names, ()))
        self.slices = end_to_end({"x": self.dim} if names is None else dict.fromkeys(names, 1))

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        rows = self._wrapped(rows)
        inside = np.all((rows >= self.bounds[0]) & (rows <= self.bounds[1]), axis=1)
        logp, grad = np.full(len(rows), -np.inf), np.zeros(rows.shape)
        if not self._vectorised:
            for row in np.flatnonzero(inside):
                logp[row], grad[row] = self._call(rows[row].copy())
        elif inside.any():
            logp[inside], grad[inside] = self._call(rows[inside])
        grad[:, self.discrete] = 0
        return logp, grad

    def _call(self, x: Floats) -> tuple[Any, Any]:
        try:
            both = self._function(x)
        except (ArithmeticError, ValueError) as error:
            # Far out, `math.exp` overflows, `math.log` meets 0, and a matrix may be singular.
            if np.all(x == self.start):
                raise _failure(error) from error
            if x.ndim == 1 or len(x) == 1:
                return np.full(x.shape[:-1], np.nan), np.full(x.shape, np.nan)
            logps, grads = zip(*map(self._call, np.array_split(x, 2)), strict=True)
            return np.concatenate(logps), np.concatenate(grads)
        except Exception as error:
            raise _failure(error) from error
        try:
            logp, grad = both
            return np.reshape(logp, x.shape[:-1]), np.reshape(grad, x.shape)
        except (TypeError, ValueError):
            raise InputError(
                f"At a point shaped {x.shape}, the function must give a pair: a log density shaped "
                f"{x.shape[:-1]} and a gradient shaped {x.shape}."
            ) from None

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        rows = self._wrapped(rows)
        return {name: rows[:, self.slices[name]] for name in names}

    def unconstrain(self, values: Values) -> Floats:
        parts = [np.asarray(values[name], float) for name in self.slices]
        return parts[0] if any(self.layout.shapes.values()) else np.stack(parts, axis=-1)

    def prior_points(self, count: int, rng: np.random.Generator) -> Floats:
        return self._starts[1 : count + 1]

    def _wrapped(self, rows: Floats) -> Floats:
        if not self.periodic.any():
            return rows
        low, high = self.bounds
        return np.where(self.periodic, low + (rows - low) % (high - low), rows)


def _failure(error: Exception) -> NoAnswerError:
    return NoAnswerError(f"The log density raised {type(error).__name__}: {error}")


def _ends(bounds: Sequence[tuple[float | None, float | None]] | None, dim: int) -> Floats:
    try:
        ends = np.array([(None, None)] * dim if bounds is None else bounds, float).T
    except (TypeError, ValueError):
        ends = np.empty(0)
    if ends.shape == (2, dim):
        ends = np.where(np.isnan(ends), [[-np.inf], [np.inf]], ends)
    if ends.shape != (2, dim) or np.any(ends[0] >= ends[1]):
        raise InputError(f"bounds must be {dim} pairs (low, high), each with low below high.")
    return ends


def _marks(places: Sequence[int], dim: int, what: str) -> Booleans:
    return np.isin(np.arange(dim), [validate.whole(at, what, most=dim - 1) for at in places])


def _inside(ends: Floats, whole: Booleans) -> Floats:
    """A point within the bounds: 0 if it can be, and otherwise one step in, or the middle."""
    step = np.minimum((ends[1] - ends[0]) / 2, 1)
    point = np.clip(0, ends[0] + step, ends[1] - step)
    return np.asarray(np.where(whole, np.floor(point), point))
