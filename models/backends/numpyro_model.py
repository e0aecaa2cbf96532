"""A NumPyro function as a model.

JAX works in float64 only inside our own calls, so the user's setting stays as it was.
"""

import math
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters.partial_eval import dce_jaxpr
from numpyro import distributions, handlers
from numpyro.distributions import biject_to, constraints
from numpyro.infer import init_to_feasible
from numpyro.infer.util import compute_log_probs
from numpyro.ops.provenance import eval_provenance

from bayestwin import extras
from bayestwin.arrays import Booleans, Floats, Values, digest
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.layout import Layout
from bayestwin.model import Model, end_to_end

# JAX compiles for each shape, so points go one at a time, or in blocks of this many.
_BLOCK = 64
# The distributions whose `log_prob` is known to integrate to 1 over their `support`.
_PROPER = """
    BernoulliLogits BernoulliProbs Beta BetaBinomial BetaProportion BinomialLogits BinomialProbs
    CategoricalLogits CategoricalProbs Cauchy Chi2 Dirichlet DirichletMultinomial DiscreteUniform
    Exponential Gamma GammaPoisson GaussianRandomWalk GeometricLogits GeometricProbs Gumbel
    HalfCauchy HalfNormal InverseGamma Laplace LeftTruncatedDistribution LKJCholesky Logistic
    LogNormal MultinomialLogits MultinomialProbs MultivariateNormal MultivariateStudentT
    NegativeBinomial2 NegativeBinomialLogits NegativeBinomialProbs Normal OrderedLogistic Pareto
    Poisson RightTruncatedDistribution StudentT TwoSidedTruncatedDistribution Uniform VonMises
    Weibull
"""

type Sites = dict[str, Any]


class NumPyroModel(Model):
    """NumPyro's own unconstrained values, end to end. An angle stays as it is."""

    def __init__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
        self._given = (function, args, kwargs)
        self._compiled: dict[Any, Callable[..., Any]] = {}
        self._compiled_as: object = None  # what is compiled keeps the numbers that it was made with
        with jax.enable_x64(True):
            args, kwargs = jax.tree.map(_in_double, (args, kwargs))
            self._program = lambda: function(*args, **kwargs)
            self._integer: type = np.int64
            try:
                trace = self._trace(substitute_fn=init_to_feasible)
            except TypeError:  # a `scan` may carry a discrete site in JAX's default type
                self._integer = np.int32
                trace = self._trace(substitute_fn=init_to_feasible)
            self._describe(trace)

    def __reduce__(self) -> tuple[Any, ...]:
        return NumPyroModel, self._given

    def _describe(self, trace: Sites) -> None:
        sampled = {name: site for name, site in trace.items() if site["type"] == "sample"}
        latent = {name: site for name, site in sampled.items() if not site["is_observed"]}
        self._summed = [name for name, site in latent.items() if site["infer"].get("enumerate")]
        self._free = {
            name: site
            for name, site in latent.items()
            if name not in self._summed and site["value"].size
        }
        if not self._free:
            raise InputError("The NumPyro model has no latent site that is not summed out.")
        if self._summed:
            extras.require("numpyro", "An enumerated site", "funsor")
        frames = [frame for site in sampled.values() for frame in site["cond_indep_stack"]]
        self._nesting = max((-frame.dim for frame in frames if frame.dim is not None), default=0)
        self._parts = {name: _unconstrained(site) for name, site in self._free.items()}
        self.slices = end_to_end({name: part.size for name, part in self._parts.items()})
        self.start = np.concatenate([np.ravel(part) for part in self._parts.values()], dtype=float)

        values = {name: site["value"] for name, site in latent.items()}
        causes = eval_provenance(lambda **given: _facts(self._trace(given)), **values)
        self._moving = {fact for fact, names in causes.items() if names}
        random = self._random(values)
        computed = [name for name, site in trace.items() if site["type"] == "deterministic"]
        self.left_out = dict.fromkeys(self._summed, "it is summed out") | {
            name: "it may be random even when the parameters are given"
            for name in computed
            if name in random or causes[name, "value"].intersection(self._summed)
        }
        kept = [*self._free, *(name for name in computed if name not in self.left_out)]
        self.layout = Layout({name: np.shape(trace[name]["value"]) for name in kept})
        self._observed = {
            name: np.asarray(site["value"], float)
            for name, site in sampled.items()
            if name not in latent and (name, "value") not in self._moving
        }
        self.normalised = all(
            _is_proper(site) and (name in latent or name in self._observed)
            for name, site in sampled.items()
        )
        self._no_gradient = self._gradient_failure()
        self.obstacle = self._obstacle(trace, random & set(sampled)) or self._no_gradient

    def _random(self, values: Sites) -> set[str]:
        """The sites whose term or value changes with the seed."""

        def outcome(seed: int) -> Sites:
            terms, trace = compute_log_probs(handlers.seed(self._program, seed), (), {}, values)
            computed = {n: s["value"] for n, s in trace.items() if s["type"] == "deterministic"}
            return {**computed, **terms}

        one, other = map(jax.jit(outcome), (0, 1))
        return {name for name in one if not np.array_equal(one[name], other[name], equal_nan=True)}

    def _obstacle(self, trace: Sites, random: set[str]) -> str | None:
        plates = (site for site in trace.values() if site["type"] == "plate")
        if random or any(len(plate["value"]) < plate["args"][0] for plate in plates):
            return "The density is itself random, as under subsampling. Give it all the data."
        for name, site in self._free.items():
            if isinstance(_base(site), distributions.Delta):
                return f"{name} is a point mass. Write it with numpyro.deterministic."
        return None

    def _gradient_failure(self) -> str | None:
        jax.eval_shape(self._logp, self.start, 1.0)  # a fault of the model's is no mere obstacle
        try:
            jax.eval_shape(jax.grad(self._logp), self.start, 1.0)
        except (ValueError, NotImplementedError) as error:
            return f"JAX cannot differentiate the density: {error}"
        return None

    def _trace(self, data: Sites | None = None, seed: Any = 0, substitute_fn: Any = None) -> Sites:
        def whole_number(site: Sites) -> Any:
            if site["type"] == "sample" and site["value"] is None and _support(site).is_discrete:
                return site["fn"](**site["kwargs"]).astype(self._integer)
            return None

        program = handlers.substitute(handlers.seed(self._program, seed), None, whole_number)
        return dict(handlers.trace(handlers.substitute(program, data, substitute_fn)).get_trace())

    # From here to `_map`, each function is of one point, and is only ever traced by JAX.

    def _split(self, point: Any) -> Sites:
        return {
            name: point[self.slices[name]].reshape(part.shape).astype(part.dtype)
            for name, part in self._parts.items()
        }

    def _values(self, point: Any, names: tuple[str, ...]) -> Sites:
        parts = self._split(point)

        def value(site: Sites) -> Any:
            if site["name"] not in parts or site["type"] != "sample":
                return None
            part = parts[site["name"]]
            if (step := site["infer"].get("_scan_current_index")) is not None:
                part = part[step]
            if _support(site) is constraints.circular:
                return (part + math.pi) % math.tau - math.pi
            return _transform(site)(part)

        trace = self._trace(substitute_fn=value)
        return {name: trace[name]["value"] for name in names}

    def _terms(self, point: Any) -> Sites:
        program = handlers.seed(self._program, 0)
        return dict(compute_log_probs(program, (), {}, self._values(point, self.free))[0])

    def _logp(self, point: Any, jacobian: Any) -> Any:
        values = self._values(point, self.free)
        if self._summed:
            from numpyro.contrib.funsor import enum, log_density

            program = enum(handlers.seed(self._program, 0), -self._nesting - 1)
            logp = log_density(program, (), {}, values)[0]
        else:
            logp = sum(self._terms(point).values())
        trace = self._trace(values)
        for name, part in self._split(point).items():
            site = trace[name]
            if _support(site).is_discrete:
                logp = jnp.where(jnp.all(site["fn"].support(part)), logp, -jnp.inf)
            else:
                logp += jacobian * _transform(site).log_abs_det_jacobian(part, values[name]).sum()
        return logp

    def _with_grad(self, point: Any, jacobian: Any) -> Any:
        return jax.value_and_grad(self._logp)(point, jacobian)

    def _point(self, trace: Sites) -> Any:
        return jnp.concatenate([_unconstrained(trace[name]).ravel() for name in self.free])

    def _point_of(self, values: Sites) -> Any:
        typed = {name: values[name].astype(part.dtype) for name, part in self._parts.items()}
        trace = self._trace(typed)
        return jnp.where(_inside(trace, values), self._point(trace), jnp.nan)

    def _drawn(self, seed: Any) -> Any:
        fixed = {
            name: site["value"]
            for name, site in self._free.items()
            if isinstance(_base(site), distributions.ImproperUniform)
        }
        return self._point(self._trace(fixed, seed))

    def _map(self, function: Callable[..., Any], *rows: Any, **fixed: Any) -> Any:
        """`function` at each row of its arguments. It is compiled once for each `fixed`."""
        key = (function.__name__, *fixed.values())
        if key not in self._compiled:
            self._compiled[key] = jax.jit(jax.vmap(partial(function, **fixed)))
        count = len(jax.tree.leaves(rows)[0])
        size = 1 if 0 < count < 8 else _BLOCK
        total = max(math.ceil(count / size), 1) * size
        padded = jax.tree.map(lambda each: np.resize(each, (total, *each.shape[1:])), rows)
        with jax.enable_x64(True):
            blocks = [
                self._compiled[key](*jax.tree.map(lambda x, at=at: x[at : at + size], padded))
                for at in range(0, total, size)
            ]
        return jax.tree.map(lambda *parts: np.concatenate(parts, dtype=float)[:count], *blocks)

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        if self._no_gradient:
            raise NoAnswerError(self._no_gradient)
        logp, grad = self._map(self._with_grad, rows, np.full(len(rows), float(jacobian)))
        return logp, grad

    def logp(self, points: Floats, jacobian: bool = True) -> Floats:
        if not self._no_gradient:  # one compiled function then serves both
            return super().logp(points, jacobian)
        rows = np.asarray(points, float).reshape(-1, self.dim)
        logp = self._map(self._logp, rows, np.full(len(rows), float(jacobian)))
        return np.where(
            np.isfinite(points).all(axis=-1), logp.reshape(np.shape(points)[:-1]), np.nan
        )

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        wanted = self.free if set(names) <= set(self.free) else tuple(self.layout.shapes)
        return dict(self._map(self._values, rows, names=wanted))

    def unconstrain(self, values: Values) -> Floats:
        shapes, first = self.layout.shapes, self.free[0]
        lead = np.shape(values[first])[: np.ndim(values[first]) - len(shapes[first])]
        rows = {n: np.asarray(values[n], float).reshape(-1, *shapes[n]) for n in self.free}
        return np.reshape(self._map(self._point_of, rows), (*lead, self.dim))

    def terms(self, points: Floats) -> dict[str, Floats]:
        if self._summed:  # a sum over sites does not split by site
            return {}
        terms = self._map(self._terms, np.asarray(points, float).reshape(-1, self.dim))
        return {name: term.reshape(np.shape(points)[:-1]) for name, term in terms.items()}

    def prior_points(self, count: int, rng: np.random.Generator) -> Floats:
        try:
            points: Floats = self._map(self._drawn, rng.integers(2**31, size=count))
        except NotImplementedError:  # a distribution that cannot be drawn from
            return np.empty((0, self.dim))
        return points[np.isfinite(points).all(axis=1)]

    @cached_property
    def has_solver(self) -> bool:
        """An adaptive solver is a loop of no fixed length. So is many a draw that goes unused."""
        with jax.enable_x64(True):
            traced = jax.make_jaxpr(self._logp)(self.start, 1.0)
            return " while[" in str(dce_jaxpr(traced.jaxpr, [True])[0])

    def fingerprint(self) -> object | None:
        """What JAX would compile, with the numbers that the function has closed over."""

        def everything(point: Any) -> Any:
            return self._logp(point, 1.0), self._values(point, tuple(self.layout.shapes))

        with jax.enable_x64(True):
            traced = jax.jit(everything).trace(self.start)
            code = traced.lower().as_text()
            numbers = digest([np.asarray(each) for each in traced.jaxpr.consts])
        now = digest(code), numbers, self.layout.shapes, self.free
        if not self._compiled:
            self._compiled_as = now
        return now if now == self._compiled_as and "callback" not in code else None

    @property
    def data(self) -> Mapping[str, Floats]:
        return {name: values for name, values in self._observed.items() if values.size}

    @cached_property
    def discrete(self) -> Booleans:
        return self._marks(lambda support: support.is_discrete)

    @cached_property
    def periodic(self) -> Booleans:
        return self._marks(lambda support: support is constraints.circular)

    @cached_property
    def transformed(self) -> Booleans:
        bounded = self._marks(lambda support: support is not constraints.real)
        return bounded & ~self.discrete & ~self.periodic

    @cached_property
    def bounds(self) -> Floats:
        ends: Floats = np.where(self.periodic, math.pi, math.inf) * np.array([[-1], [1]])
        for (name, fact), value in _facts(self._free).items():
            if fact != "value" and (name, fact) not in self._moving:
                end = np.broadcast_to(value, self.layout.shapes[name])
                ends[int(fact == "high"), self.slices[name]] = end.ravel()
        return ends

    def _marks(self, holds: Callable[[Any], bool]) -> Booleans:
        marks = [holds(_support(site)) for site in self._free.values()]
        return np.repeat(marks, [part.size for part in self._parts.values()])


def _in_double(given: Any) -> Any:
    """A copy of an argument. One in float32 would round whatever is computed from it alone."""
    if not isinstance(given, np.ndarray | jax.Array):
        return given
    return given.astype(float if jnp.issubdtype(given.dtype, jnp.floating) else given.dtype)


def _facts(trace: Sites) -> dict[tuple[str, str], Any]:
    """What may or may not depend on the latent sites: values, and the ends of discrete supports."""
    facts: dict[tuple[str, str], Any] = {}
    for name, site in trace.items():
        if site["type"] in ("sample", "deterministic"):
            facts[name, "value"] = jnp.asarray(site["value"])
        if site["type"] == "sample" and not site["is_observed"] and _support(site).is_discrete:
            most = 1 if _support(site) is constraints.boolean else math.inf
            least = 0 if most == 1 else -math.inf
            facts[name, "low"] = getattr(site["fn"].support, "lower_bound", least)
            facts[name, "high"] = getattr(_support(site), "upper_bound", most)
    return facts


def _base(site: Sites) -> Any:
    """A site's distribution, without the wrappers that only give it a shape."""
    law = site["fn"]
    while isinstance(law, distributions.ExpandedDistribution | distributions.Independent):
        law = law.base_dist
    return law


def _support(site: Sites) -> Any:
    support = site["fn"].support
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    return support


def _transform(site: Sites) -> Any:
    support = _support(site)
    is_plain = support.is_discrete or support is constraints.circular
    return biject_to(constraints.real if is_plain else support)


def _unconstrained(site: Sites) -> Any:
    return jnp.asarray(_transform(site).inv(site["value"]))


def _inside(trace: Sites, values: Sites) -> Any:
    """Whether the values are in their supports, where the inverse transform would not show it."""
    inside: Any = True
    for name, value in values.items():
        site = trace[name]
        if _support(site).is_discrete:
            inside &= jnp.all(site["fn"].support(value))
        elif _support(site) is not constraints.circular:
            back = _transform(site)(_unconstrained(site))
            inside &= jnp.max(jnp.abs(back - value)) <= 1e-2 * jnp.max(jnp.abs(value)) + 1e-12
    return inside


def _is_proper(site: Sites) -> bool:
    kind = type(_base(site))
    is_listed = kind.__module__.startswith("numpyro.") and kind.__name__ in _PROPER.split()
    return is_listed and site["scale"] is None
