"""A PyMC model as a log density of one flat vector: the sampler's own view of it."""

import math
import pickle
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.gradient import disconnected_grad
from pytensor.graph import graph_replace
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.scan.op import Scan

from bayestwin.arrays import Booleans, Floats, Values, scalar_names
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.layout import Layout
from bayestwin.model import Model, end_to_end
from bayestwin.models.backends.pymc import distributions, functions, graphs, priors
from bayestwin.models.backends.pymc.functions import PYTHON, Density, OfRows
from bayestwin.models.backends.pymc.private import chained, stabilised

__all__ = ["PYTHON", "PyMCModel"]

SCAN_WORK = 100_000  # what a scan is taken to cost, in numbers computed
MOST_NUMBERS = 2_000_000  # in one array of a vectorised graph
RANDOM = (
    "The model's log density is itself random, as under a Minibatch, a Simulator or an unnamed "
    "`.dist()` in a parameter, so it defines no one posterior."
)


class PyMCModel(Model):
    """The model's free variables, as PyMC transforms them, laid end to end.

    Each function is compiled when it is first used, so hand one object to all who need it.

    Args:
        pymc: the model. A later `pm.set_data` changes no result here, unless `live` is true.
        mode: that of `logp_and_grad`. `PYTHON` is quicker for up to some thousands of calls.
        leaving_out: free variables that nothing depends on, to drop with their own terms. The
            default is the imputed counts, which would otherwise have to be enumerated.

    Attributes:
        vector: the symbolic vector, of which `of_vector` makes graphs.
    """

    def __init__(
        self,
        pymc: pm.Model,
        *,
        mode: Mode | None = None,
        leaving_out: Collection[Any] | None = None,
        live: bool = False,
    ) -> None:
        if leaving_out is None:
            counts = [rv for rv in imputed(pymc) if not rv.dtype.startswith("float")]
            leaving_out = counts if len(counts) < len(pymc.free_RVs) else []
        self.pymc, self.mode = pymc, mode
        self._left_out = set(leaving_out)
        self._free = [rv for rv in pymc.free_RVs if rv not in self._left_out]
        if not self._free:
            raise InputError("The model has no free variables.")
        self._observed = list(pymc.observed_RVs)
        self._factors = [*self._free, *self._observed, *pymc.potentials]
        self._deterministics = list(pymc.deterministics)
        self._labels = dict(pymc.named_vars_to_dims), dict(pymc.coords)
        held = [*pymc.named_vars.values(), *pymc.rvs_to_values.values()]
        self._copies = {} if live else {each: _copy(each) for each in graphs.shared_data(held)}

        values = [pymc.rvs_to_values[rv] for rv in self._free]
        try:
            with np.errstate(all="ignore"):
                initial = pymc.initial_point(random_seed=0)
        except Exception as error:
            raise functions.refusal("PyMC cannot give the model's initial point", error) from error
        by_variable = dict(zip(pymc.free_RVs, initial.values(), strict=True))
        parts = [np.asarray(by_variable[rv]) for rv in self._free]
        start = np.concatenate([part.ravel() for part in parts], dtype=float)
        # Without an initval, PyMC may start outside what an ordering or an interval allows.
        self.start = np.where(np.isfinite(start), start, 0.0)
        self.slices = end_to_end({rv.name: p.size for rv, p in zip(self._free, parts, strict=True)})
        if any(part.dtype == np.float32 for part in parts):
            self.epsilon = float(np.finfo(np.float32).eps)
        self.vector = pt.tensor("x", dtype="float64", shape=(self.dim,))
        self._pieces = {}
        for value, place, part in zip(values, self.slices.values(), parts, strict=True):
            piece = self.vector[place].reshape(part.shape)
            if part.dtype.kind != "f":  # an Op that reads only such variables needs no gradient
                piece = disconnected_grad(piece)
            self._pieces[value] = graphs.like(value, piece)

    def __getstate__(self) -> bytes:
        """All that is cached is built again on use. A model may hold lambdas, hence cloudpickle."""
        cached = {n for n in dir(type(self)) if isinstance(getattr(type(self), n), cached_property)}
        return bytes(cloudpickle.dumps({n: v for n, v in vars(self).items() if n not in cached}))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    # The graphs.

    def of_vector(self, outputs: Sequence[Any]) -> list[Any]:
        """Graphs of the model's value variables, as plain tensors that depend on `vector`."""
        return graphs.plain(graph_replace(list(outputs), self._pieces | self._copies, strict=False))

    def batched(self, outputs: Sequence[Any]) -> Callable[[Floats], list[Floats]]:
        """Graphs of `vector`, as a function of any number of points, shaped `(..., dim)`."""
        return functions.batched(self.vector, outputs)

    @cached_property
    def variables(self) -> Mapping[str, Any]:
        """The free variables and the Deterministics, as graphs of `vector`."""
        known = (v for v in self._deterministics if self._left_out.isdisjoint(ancestors([v])))
        wanted = [*self._free, *known]
        outputs = self.of_vector(self.pymc.replace_rvs_by_values(wanted))
        pairs = zip(wanted, outputs, strict=True)
        return {variable.name: graph for variable, graph in pairs if not graphs.generators([graph])}

    @cached_property
    def logp_graph(self) -> Any:
        """The log density, Jacobian included, as a graph of `vector`."""
        [logp] = self.of_vector([_logp_of(self.pymc, self._factors)])
        if graphs.generators([logp]):
            raise NoAnswerError(RANDOM)
        return self._precise(logp).astype("float64")

    @cached_property
    def log_jacobians(self) -> Mapping[str, Any]:
        """What each transformed variable claims for its Jacobian, as a graph of `vector`."""
        pymc = self.pymc
        terms = {
            rv.name: transform.log_jac_det(pymc.rvs_to_values[rv], *rv.owner.inputs)
            for rv in self._free
            if (transform := pymc.rvs_to_transforms[rv]) is not None
        }
        outputs = self.of_vector(pymc.replace_rvs_by_values([*terms.values()])) if terms else []
        return {name: graph.sum() for name, graph in zip(terms, outputs, strict=True)}

    def _given_parents(self, rv: Any, graph: Any = None) -> Any:
        """`rv`, or a graph of its parameters, with the variables above it as graphs of `vector`."""
        graph, named = rv if graph is None else graph, set(self.pymc.basic_RVs)
        parents = [each for each in ancestors(rv.owner.inputs, blockers=named) if each in named]
        if parents:
            values = self.pymc.replace_rvs_by_values(parents)
            graph = graph_replace(graph, dict(zip(parents, values, strict=True)), strict=False)
        return self.of_vector([graph])[0]

    def keeps_support(self, rv: Any) -> bool:
        """Whether the transform is known to cut off none of the prior, as an ordering would."""
        transform, given = self.pymc.rvs_to_transforms[rv], self._given_parents(rv)
        own, usual = distributions.kind(transform), distributions.default_kind(given)
        if own is None:
            return usual in (None, "circular", *distributions.MONOTONE)
        if own == usual and own not in ("interval", "own"):
            return True
        if own not in distributions.MONOTONE or usual not in ("circular", *distributions.MONOTONE):
            return False
        shape = self.layout.shapes[rv.name]
        far = (graphs.like(rv, pt.full(shape, end)) for end in (-np.inf, np.inf))
        reach = [self._given_parents(rv, transform.backward(x, *rv.owner.inputs)) for x in far]
        ends = [pt.broadcast_to(end, shape) for end in distributions.support(given)]
        # Either pair of ends may move with other variables, so they are compared at several points.
        scatter = np.random.default_rng(0).normal(0, 3, (16, self.dim))
        points = self.start + np.where(self.discrete, np.round(scatter), scatter)
        one, other, low, high = self.batched([*reach, *ends])(points)
        return bool(np.all((np.minimum(one, other) <= low) & (np.maximum(one, other) >= high)))

    def _precise(self, graph: Any) -> Any:
        return graphs.in_double(graph) if self.epsilon == np.finfo(float).eps else graph

    # The model interface.

    @cached_property
    def layout(self) -> Layout:  # type: ignore[override]
        values = self._constrain(self.start[None], tuple(self.variables))
        return Layout({name: value.shape[1:] for name, value in values.items()}, *self._labels)

    @cached_property
    def left_out(self) -> Mapping[str, str]:  # type: ignore[override]
        random = (v.name for v in self._deterministics if v.name not in self.variables)
        imputed = [v.name for v in self._deterministics if self._left_out & set(ancestors([v]))]
        imputed += [rv.name for rv in self._left_out]
        return dict.fromkeys(random, "it is random") | dict.fromkeys(imputed, "it is imputed")

    @cached_property
    def obstacle(self) -> str | None:  # type: ignore[override]
        for rv in self._free:
            if distributions.has_point_mass(self._given_parents(rv)):
                return (
                    f"The prior of {rv.name} has a point mass, which no density can describe: it "
                    "is censored, rounded or mixed with a constant."
                )
            steps = chained(self.pymc.rvs_to_transforms[rv])
            if "circular" in map(distributions.kind, steps):
                return f"{rv.name} is an angle under a second transform, so it has no one period."
        try:
            _ = self._gradient
        except NoAnswerError as reason:
            return str(reason)
        return None

    @cached_property
    def normalised(self) -> bool:  # type: ignore[override]
        """A Potential may belong to the prior. An observed CustomDist is the user's likelihood."""
        if len(self._factors) > len(self._free) + len(self._observed) or self.obstacle:
            return False
        observed = map(self._given_parents, self._observed)
        return all(distributions.is_proper(rv, trust_custom=True) for rv in observed) and all(
            distributions.is_proper(self._given_parents(rv)) and self.keeps_support(rv)
            for rv in self._free
        )

    @cached_property
    def discrete(self) -> Booleans:
        return self._marked(lambda rv: not rv.dtype.startswith("float"))

    @cached_property
    def transformed(self) -> Booleans:
        return self._marked(lambda rv: self.pymc.rvs_to_transforms[rv] is not None)

    @cached_property
    def periodic(self) -> Booleans:
        transforms = self.pymc.rvs_to_transforms
        return self._marked(lambda rv: distributions.kind(transforms[rv]) == "circular")

    @cached_property
    def bounds(self) -> Floats:
        bounds = np.where(self.periodic, np.pi, np.inf) * [[-1], [1]]
        for rv in self._free:
            if self.pymc.rvs_to_transforms[rv] is not None:
                continue
            for side, end in enumerate(distributions.support(self._given_parents(rv))):
                graph = pt.as_tensor(end)
                if self.vector not in graphs.read_by([graph]):  # a bound that moves is none
                    [value] = self.batched([graph])(self.start)
                    value = np.broadcast_to(value, self.layout.shapes[rv.name])
                    bounds[side, self.slices[rv.name]] = value.ravel()
        return bounds

    @cached_property
    def data(self) -> Mapping[str, Floats]:
        named = {each.name: each for each in self.pymc.data_vars}
        named |= {rv.name: self.pymc.rvs_to_values[rv] for rv in self._observed}
        fixed = {name: each for name, each in named.items() if not graphs.generators([each])}
        arrays = self.batched(self.of_vector([*fixed.values()]))(self.start) if fixed else []
        return dict(zip(fixed, arrays, strict=True))

    def logp_and_grad(self, points: Floats, jacobian: bool = True) -> tuple[Floats, Floats]:
        """A sampler asks for one point at a time, and handling many would double its cost."""
        points = np.asarray(points, float)
        if points.shape != self.start.shape or not math.isfinite(np.vdot(points, points)):
            return super().logp_and_grad(points, jacobian)
        with np.errstate(all="ignore"):
            logp, grad = self._density(points, jacobian)
        return logp, grad

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        logp, grad = self._in_batches(lambda part: self._density(part, jacobian), rows)
        return logp, grad

    def logp(self, points: Floats, jacobian: bool = True) -> Floats:
        """It needs no gradient, and waits for no compiler."""
        if "_density" in vars(self) and self.mode is not PYTHON:
            return super().logp(points, jacobian)
        logp, log_jacobian = self._in_batches(self._logp, points)
        logp = logp if jacobian else logp - log_jacobian
        return np.where(np.isfinite(points).all(axis=-1), logp, np.nan)

    def terms(self, points: Floats) -> dict[str, Floats]:
        names = [factor.name for factor in self._factors]
        return dict(zip(names, self._in_batches(self._terms, points), strict=True))

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        """Just these variables, since a Deterministic may be as long as the data."""
        if names not in self._constrainers:
            self._constrainers[names] = self.batched([self.variables[name] for name in names])
        return dict(zip(names, self._constrainers[names](rows), strict=True))

    def unconstrain(self, values: Values) -> Floats:
        shapes, first = self.layout.shapes, self.free[0]
        lead = np.shape(values[first])[: np.ndim(values[first]) - len(shapes[first])]
        rows = [np.reshape(values[name], (*lead, math.prod(shapes[name]))) for name in self.free]
        return self._unconstrain(np.concatenate(rows, axis=-1, dtype=float))[0]

    def prior_points(self, count: int, rng: np.random.Generator) -> Floats:
        start = self.constrain(self.start, self.free)
        drawn = priors.draws(self._free, start, self._copies, count, rng)
        if not drawn:
            return np.empty((0, self.dim))
        points = self.unconstrain({name: np.array([d[name] for d in drawn]) for name in self.free})
        return points[np.isfinite(points).all(axis=1)]

    @cached_property
    def has_single_constants(self) -> bool:
        """Before 6.5, PyMC turns a Gamma's rate of 3 into its scale in float32, and the like."""
        return self.epsilon == np.finfo(float).eps and graphs.computes_in_single(self._factors)

    @cached_property
    def work(self) -> float:
        """NumPy runs a scan one step at a time, and for one point at a time."""
        scans = {
            v.owner
            for v in ancestors([self.logp_graph])
            if v.owner and isinstance(v.owner.op, Scan)
        }
        return self._numbers + SCAN_WORK * len(scans)

    @cached_property
    def has_solver(self) -> bool:
        return graphs.has_solver(self._factors)

    @cached_property
    def may_fork(self) -> bool:
        return not graphs.has_solver([self.logp_graph, *self.variables.values()])

    def fingerprint(self) -> object | None:
        if self.obstacle or not self.may_fork:
            return None
        names = [each.name for each in self._factors], list(self.variables), self.slices
        outline = graphs.outline([self.logp_graph, *self.variables.values()])
        return outline, names, repr(self._labels), self.start.tolist()

    def interpreted(self) -> "PyMCModel":
        if self.mode is PYTHON or "_density" in vars(self):
            return self
        twin = object.__new__(PyMCModel)  # `copy` would pickle it
        vars(twin).update(vars(self), mode=PYTHON)
        return twin

    def without_imputed(self) -> Model:
        missing = imputed(self.pymc)
        if self._left_out.issuperset(missing) or len(missing) == len(self.pymc.free_RVs):
            return self
        smaller = PyMCModel(self.pymc, mode=self.mode, leaving_out=missing)
        smaller._copies = self._copies
        return smaller

    @cached_property
    def entry_names(self) -> tuple[str, ...]:
        return tuple(
            name
            for value, at in zip(self._pieces, self.slices.values(), strict=True)
            for name in scalar_names(value.name, (at.stop - at.start,) if value.ndim else ())
        )

    @cached_property
    def jax_logp(self) -> Callable[[Any], Any] | None:  # type: ignore[override]
        return functions.in_jax(self.vector, self.logp_graph)

    def _marked(self, test: Callable[[Any], bool]) -> Booleans:
        sizes = [place.stop - place.start for place in self.slices.values()]
        return np.repeat([test(rv) for rv in self._free], sizes)

    def _in_batches(self, function: OfRows, points: Floats) -> list[Floats]:
        """A vectorised graph holds numbers for each point, and compiled code is deaf to Ctrl-C."""
        if np.ndim(points) == 2 and len(points) <= self._batch:
            return function(np.asarray(points, float))
        rows, size = np.asarray(points, float).reshape(-1, self.dim), self._batch
        parts = [function(rows[at : at + size]) for at in range(0, max(len(rows), 1), size)]
        joined = map(np.concatenate, zip(*parts, strict=True))
        return [array.reshape(np.shape(points)[:-1] + array.shape[1:]) for array in joined]

    @cached_property
    def _batch(self) -> int:
        return max(MOST_NUMBERS // self._numbers, 1)

    @cached_property
    def _numbers(self) -> int:
        held = (each.get_value() for each in graphs.shared_data([self.logp_graph]))
        fixed = (getattr(each, "data", ()) for each in graph_inputs([self.logp_graph]))
        return self.dim + sum(map(np.size, [*held, *fixed]))

    # The compiled functions.

    @cached_property
    def _log_jacobian(self) -> Any:
        return sum(self.log_jacobians.values(), pt.constant(0.0, dtype="float64"))

    @cached_property
    def _gradient(self) -> tuple[Any, list[Any]]:
        """The share of the log Jacobian to take out, and the log density and gradient given it."""
        dropped = pt.dscalar("dropped")
        logp = self.logp_graph - dropped * self._log_jacobian
        return dropped, functions.with_gradient(logp, self.vector)

    @cached_property
    def _density(self) -> Density:
        return functions.density(self.vector, *self._gradient, self.start, self.mode)

    @cached_property
    def _logp(self) -> OfRows:
        if "_gradient" not in vars(self):
            return self.batched([stabilised(self.logp_graph), self._log_jacobian])
        dropped, (stable, _) = self._gradient
        logp = graph_replace(stable, {dropped: pt.constant(0.0, dtype="float64")}, strict=False)
        return self.batched([logp, self._log_jacobian])

    @cached_property
    def _terms(self) -> OfRows:
        terms = self.of_vector(self.pymc.logp(vars=self._factors, jacobian=False, sum=False))
        return self.batched([stabilised(self._precise(term.sum())) for term in terms])

    @cached_property
    def _constrainers(self) -> dict[tuple[str, ...], OfRows]:
        return {}

    @cached_property
    def _unconstrain(self) -> OfRows:
        shapes = self.layout.shapes
        places = end_to_end({name: math.prod(shapes[name]) for name in self.free})
        row = pt.tensor("values", dtype="float64", shape=(places[self.free[-1]].stop,))
        given = {
            rv: graphs.like(rv, row[places[rv.name]].reshape(shapes[rv.name])) for rv in self._free
        }
        parts = []
        for rv, value in given.items():
            transform = self.pymc.rvs_to_transforms[rv]
            parts.append(value if transform is None else transform.forward(value, *rv.owner.inputs))
        # A transform's bounds may be other variables, or data.
        parts = self.of_vector(graph_replace(parts, given, strict=False))
        return functions.batched(row, [pt.concatenate([p.ravel().astype(float) for p in parts])])


def imputed(pymc: pm.Model) -> list[Any]:
    """The missing observations that nothing else depends on, whose terms integrate to 1."""
    missing = [rv for rv in pymc.free_RVs if rv.name.endswith("_unobserved")]
    rest = [each for each in (*pymc.basic_RVs, *pymc.potentials) if each not in missing]
    if not missing or not rest:
        return []
    needed = set(ancestors([_logp_of(pymc, rest)]))
    return [rv for rv in missing if pymc.rvs_to_values[rv] not in needed]


def _logp_of(pymc: pm.Model, factors: Sequence[Any]) -> Any:
    try:
        return pymc.logp(vars=list(factors))
    except Exception as error:  # a CustomDist's own function may raise anything
        if "Random variables detected" in str(error):
            raise NoAnswerError(RANDOM) from error
        raise functions.refusal("PyMC cannot give the model's density", error) from error


def _copy(shared: Any) -> Any:
    if graphs.has_dims(shared):
        copy = pytensor.shared(shared.get_value(), shared.name, shape=shared.type.shape)
        return graphs.like(shared, copy)
    return type(shared)(shared.type, shared.get_value(), strict=False, name=shared.name)
