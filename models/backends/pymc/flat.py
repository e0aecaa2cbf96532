"""A PyMC model as a log density of one flat vector: the sampler's own view of it."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import rewrite_pregrad
from pytensor import config
from pytensor.compile.mode import Mode
from pytensor.graph import graph_replace, rewrite_graph
from pytensor.graph.traversal import ancestors
from pytensor.xtensor.type import XTensorType, as_xtensor

from bayestwin.arrays import Floats, Shapes, Values
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.models.backends.pymc.batch import PYTHON, batched
from bayestwin.models.backends.pymc.cache import compiling
from bayestwin.models.backends.pymc.precision import in_double

__all__ = ["PYTHON", "FlatModel", "of", "without_imputed"]

_KEEP, _DROP = np.array(0.0), np.array(1.0)  # the share of the log Jacobian to take out


class FlatModel:
    """The model's free variables, as PyMC transforms them, laid end to end.

    Each function is compiled when it is first used, so hand one `FlatModel` to all who need it.
    `mode` is that of `logp_and_grad`: `PYTHON` is quicker for up to some thousands of calls.
    `leaving_out` lists free variables that nothing depends on, to drop with their own terms.

    Attributes:
        start: PyMC's initial point.
        slices: each free variable's place in the vector.
        discrete: marks the entries that hold whole numbers. Their gradient is 0.
        transformed: marks the entries that go through a transform.
        epsilon: the relative rounding error of the model's arithmetic.
        vector: the symbolic vector, of which `of_vector` makes graphs.
    """

    def __init__(
        self, model: pm.Model, *, mode: Mode | None = None, leaving_out: Collection[Any] = ()
    ) -> None:
        self.mode = mode
        self._left_out = set(leaving_out)
        self._free = free = [rv for rv in model.free_RVs if rv not in self._left_out]
        if not free:
            raise InputError("The model has no free variables.")
        self.model = model
        expressions = make_initial_point_expression(
            free_rvs=free,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=model.rvs_to_initial_values,
            return_transformed=True,
        )
        parts = pm.compile([], _tensors(expressions), mode=PYTHON, random_seed=0)()
        sizes = [np.size(part) for part in parts]
        self.start: Floats = np.concatenate([np.ravel(part) for part in parts], dtype=float)
        self.dim = len(self.start)
        self.slices = _slices([rv.name for rv in free], sizes)
        self.discrete = np.repeat([part.dtype.kind != "f" for part in parts], sizes)
        transforms = (model.rvs_to_transforms[rv] for rv in free)
        self.transformed = np.repeat([each is not None for each in transforms], sizes)
        single = any(part.dtype == np.float32 for part in parts)
        self.epsilon = float(np.finfo(np.float32 if single else float).eps)
        self.vector = pt.tensor("x", dtype="float64", shape=(self.dim,))
        self._pieces = {
            value: _like(value, self.vector[place].reshape(np.shape(part)))
            for value, place, part in zip(
                [model.rvs_to_values[rv] for rv in free], self.slices.values(), parts, strict=True
            )
        }

    def of_vector(self, graphs: Sequence[Any]) -> list[Any]:
        """Graphs of the model's value variables, as plain tensors that depend on `vector`."""
        return _tensors(graph_replace(list(graphs), self._pieces, strict=False))

    def batched(self, graphs: Sequence[Any]) -> Callable[[Floats], list[Floats]]:
        """Graphs of `vector`, as a function of any number of points, shaped `(..., dim)`."""
        return batched(self.vector, graphs)

    @cached_property
    def variables(self) -> Mapping[str, Any]:
        """The free variables and the Deterministics, as graphs of `vector`."""
        known = (v for v in self.model.deterministics if self._left_out.isdisjoint(ancestors([v])))
        wanted = [*self._free, *known]
        graphs = self.of_vector(self.model.replace_rvs_by_values(wanted))
        return {variable.name: graph for variable, graph in zip(wanted, graphs, strict=True)}

    @cached_property
    def shapes(self) -> Shapes:
        """Of the free variables and the Deterministics, on their own scales."""
        return {name: value.shape for name, value in self.constrain(self.start).items()}

    @property
    def layout(self) -> Layout:
        return Layout(self.shapes, self.model.named_vars_to_dims, self.model.coords)

    @cached_property
    def logp(self) -> Any:
        """The log density, Jacobian included, as a graph of `vector`."""
        model = self.model
        terms = [*self._free, *model.observed_RVs, *model.potentials] if self._left_out else None
        [logp] = self.of_vector([model.logp(vars=terms)])
        return in_double(logp) if self.epsilon == np.finfo(float).eps else logp

    @cached_property
    def log_jacobians(self) -> Mapping[str, Any]:
        """What each transformed variable claims for its Jacobian, as a graph of `vector`."""
        model = self.model
        terms = {
            rv.name: transform.log_jac_det(model.rvs_to_values[rv], *rv.owner.inputs)
            for rv in self._free
            if (transform := model.rvs_to_transforms[rv]) is not None
        }
        graphs = self.of_vector(model.replace_rvs_by_values([*terms.values()])) if terms else []
        return {name: graph.sum() for name, graph in zip(terms, graphs, strict=True)}

    @cached_property
    def log_jacobian(self) -> Any:
        """Their sum, which is a part of `logp`."""
        return sum(self.log_jacobians.values(), pt.constant(0.0, dtype="float64"))

    def logp_and_grad(self, x: Floats, jacobian: bool = True) -> tuple[float, Floats]:
        """The log density and its gradient at one point. NaN where the model cannot be computed."""
        evaluate = self.compiled
        try:
            value, slope = evaluate(np.ascontiguousarray(x, float), _KEEP if jacobian else _DROP)
        except np.linalg.LinAlgError:  # far out, a matrix in the model may be singular
            return math.nan, np.full(self.dim, np.nan)
        return float(value), slope

    def logps(self, points: Floats) -> Floats:
        """The log density at each row of `points`. Give it few enough to fit in memory at once."""
        if self.mode is PYTHON:
            return self._logps(points)[0].astype(float)
        return np.array([self.logp_and_grad(point)[0] for point in points])

    def constrain(self, points: Floats) -> dict[str, Floats]:
        """The free variables and the Deterministics at `points`, shaped `(..., dim)`."""
        return dict(zip(self.variables, self._constrain(points), strict=True))

    def unconstrain(self, values: Values) -> Floats:
        """The points that give the free variables these values; not finite if a transform can't."""
        first = next(iter(self.slices))
        lead = np.shape(values[first])[: np.ndim(values[first]) - len(self.shapes[first])]
        sizes = {name: math.prod(self.shapes[name]) for name in self.slices}
        rows = [np.reshape(values[name], (*lead, size)) for name, size in sizes.items()]
        return self._unconstrain(np.concatenate(rows, axis=-1, dtype=float))[0]

    def prior_points(self, count: int, seed: int) -> Floats:
        """Draws from the prior, as points. There are none if PyMC cannot draw from it."""
        try:
            drawn = pm.draw(_tensors(self._free), count, random_seed=seed, mode=PYTHON)
        except (NotImplementedError, ValueError):
            return np.empty((0, self.dim))
        return self.unconstrain(dict(zip(self.slices, drawn, strict=True)))

    @cached_property
    def compiled(self) -> Any:
        dropped = pt.dscalar("dropped")
        logp = rewrite_pregrad(self.logp - dropped * self.log_jacobian)
        slope = pt.grad(logp, self.vector, disconnected_inputs="ignore")

        def build() -> Any:
            function = pm.compile(
                [self.vector, dropped],
                [logp, slope],
                mode=self.mode,
                on_unused_input="ignore",
                trust_input=True,
            )
            with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
                function(self.start, _KEEP)  # Numba compiles at the first call
            return function

        return compiling(build)

    @cached_property
    def _logps(self) -> Callable[[Floats], list[Floats]]:
        return self.batched([rewrite_pregrad(self.logp)])

    @cached_property
    def _constrain(self) -> Callable[[Floats], list[Floats]]:
        return self.batched(list(self.variables.values()))

    @cached_property
    def _unconstrain(self) -> Callable[[Floats], list[Floats]]:
        model, sizes = self.model, [math.prod(self.shapes[name]) for name in self.slices]
        row = pt.tensor("values", dtype="float64", shape=(sum(sizes),))
        given = {
            model[name]: _like(model[name], row[place].reshape(self.shapes[name]))
            for name, place in _slices(list(self.slices), sizes).items()
        }
        transforms = (model.rvs_to_transforms[rv] for rv in given)
        parts = [
            value if transform is None else transform.forward(value, *rv.owner.inputs)
            for (rv, value), transform in zip(given.items(), transforms, strict=True)
        ]
        # A transform's bounds may be other variables.
        parts = _tensors(graph_replace(parts, given, strict=False))
        return batched(row, [pt.concatenate([part.ravel().astype("float64") for part in parts])])


def of(model: pm.Model | FlatModel, mode: Mode | None = None) -> FlatModel:
    """Flatten `model`, unless that has been done."""
    return model if isinstance(model, FlatModel) else FlatModel(model, mode=mode)


def without_imputed(model: pm.Model | FlatModel) -> FlatModel:
    """The same with its imputed values integrated out, where nothing else depends on them."""
    whole = model.model if isinstance(model, FlatModel) else model
    imputed = [rv for rv in whole.free_RVs if rv.name.endswith("_unobserved")]
    if not imputed:
        return of(model, PYTHON)
    rest = [each for each in (*whole.basic_RVs, *whole.potentials) if each not in imputed]
    needed = set(ancestors([whole.logp(vars=rest)]))
    return FlatModel(
        whole,
        mode=PYTHON,
        leaving_out=[rv for rv in imputed if whole.rvs_to_values[rv] not in needed],
    )


def _slices(names: Sequence[str], sizes: Sequence[int]) -> dict[str, slice]:
    ends = np.cumsum(sizes).tolist()
    return {n: slice(end - size, end) for n, size, end in zip(names, sizes, ends, strict=True)}


def _like(variable: Any, array: Any) -> Any:
    """`array` with the type of `variable`, which under `pymc.dims` has named dimensions."""
    array = array.astype(variable.dtype)
    return as_xtensor(array, dims=variable.dims) if _has_dims(variable) else array


def _tensors(graphs: Sequence[Any]) -> list[Any]:
    plain = [graph.values if _has_dims(graph) else graph for graph in graphs]
    if not any(map(_has_dims, ancestors(plain))):
        return plain
    lowered: Any = rewrite_graph(plain, include=("lower_xtensor",))
    # The next rewrite clears what is left of the dims, and also folds constants.
    exact = lowered if config.floatX == "float32" else [in_double(graph) for graph in lowered]
    cleared: Any = rewrite_graph(exact, include=("lower_xtensor", "canonicalize"))
    return list(cleared)


def _has_dims(variable: Any) -> bool:
    return isinstance(variable.type, XTensorType)
