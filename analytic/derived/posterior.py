"""A derived posterior, with what every other exact answer offers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.analytic.derived import describe, mode, plans, survey
from bayestwin.analytic.derived.climb import state_numbers
from bayestwin.analytic.derived.describe import Marginals
from bayestwin.analytic.derived.draws import Rejection
from bayestwin.analytic.derived.problem import Integrand
from bayestwin.analytic.derived.refine import Integral
from bayestwin.analytic.derived.withdrawal import withdrawal
from bayestwin.analytic.law import LARGEST_SCORE, Marginal, Posterior, as_shape, normal_scores
from bayestwin.arrays import Floats, Seed, Shapes, Values, element
from bayestwin.draws import Draws
from bayestwin.errors import NoAnswerError
from bayestwin.layout import Coords, Dims, Layout

MOST_ROWS = 30  # of the printed table


@dataclass(frozen=True, eq=False, repr=False)
class DerivedPosterior(Posterior):
    """A posterior found from its log density alone. Print it for a table.

    Attributes:
        left_out: the Deterministics, or their elements, that are not among `names`, each with the
            reason. `sample` has them all, and `marginal` works out any that was merely too large.
    """

    integral: Integral
    left_out: Mapping[str, str]
    model: Any = None
    _further: Marginals = field(default_factory=dict, init=False)

    @property
    def _integrand(self) -> Integrand:
        return self.integral.reduction.effort.integrand

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.integral.description.marginals)

    @cached_property
    def shapes(self) -> Shapes:
        layout = self._integrand.layout
        named = {*self.free, *(layout.scalar(name)[0] for name in self.names)}
        return {variable: shape for variable, shape in layout.shapes.items() if variable in named}

    @property
    def dims(self) -> Dims:
        return self._integrand.layout.dims

    @property
    def coords(self) -> Coords:
        return self._integrand.layout.coords

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.shapes, self.dims, self.coords)

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the free variables."""
        return self._integrand.free

    @property
    def error(self) -> float:
        """A measured bound on the error of any mean or sd, in posterior sds, and of `log_mass`."""
        return self.integral.error

    @property
    def log_mass(self) -> float:
        """The log of the integral of the density as it was given."""
        return self.integral.rule.log_mass

    @property
    def log_evidence(self) -> float | None:
        return self.log_mass if self._integrand.normalised else None

    @cached_property
    def method(self) -> str:
        """How it was solved, in one sentence."""
        reduction, rule, peaks = self.integral.reduction, self.integral.rule, self.integral.peaks
        heavy = peaks.points[peaks.log_masses > peaks.log_masses[0] - 7, : len(reduction.discrete)]
        return plans.sentence(reduction, rule, int(np.bincount(state_numbers(heavy)).max()))

    def marginal(self, name: str) -> Marginal:
        """The distribution of one scalar, such as `a[3]` or `a[Aitkin]`. It has its own `error`."""
        name = self._integrand.layout.resolve(name)
        known = self.integral.description.marginals
        if name not in known and name not in self._further:
            self._further[name] = self._worked_out(name)
        return known.get(name) or self._further[name]

    def sample_flat(self, size: int | tuple[int, ...], seed: Seed = None) -> Floats:
        """Independent draws of the flat, unconstrained vector, shaped `(*size, dim)`."""
        shape, dim = as_shape(size), self._integrand.dim
        limits.require_at_most(math.prod(shape) * dim, 4 * limits.MAX_DRAWN_VALUES, "drawn values")
        with np.errstate(all="ignore"):
            points = self._sampler.draw(math.prod(shape), np.random.default_rng(seed))
        return points.reshape(*shape, dim)

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        """Independent draws of the free variables and all the Deterministics.

        >>> exact.sample((4, 1000), seed=1)["sigma"].shape  # doctest: +SKIP
        (4, 1000)
        """
        shapes = self._integrand.layout.shapes
        count = math.prod(as_shape(size)) * sum(map(math.prod, shapes.values()))
        limits.require_at_most(count, 4 * limits.MAX_DRAWN_VALUES, "drawn values")
        points = self.sample_flat(size, seed)
        values = self._integrand.constrain(points.reshape(-1, points.shape[-1]), tuple(shapes))
        return {name: values[name].reshape(points.shape[:-1] + shapes[name]) for name in shapes}

    def to_datatree(self, size: tuple[int, int] = (4, 1000), seed: Seed = None) -> Any:
        """As `sample`, in the form of `pm.sample`'s result, for ArviZ and for PyMC's predictions.

        >>> pm.sample_posterior_predictive(exact.to_datatree(seed=1), model)  # doctest: +SKIP
        """
        return Draws(self.sample(size, seed), dims=self.dims, coords=self.coords).to_datatree()

    def logpdf(self, values: Values) -> Floats:
        """A density of the free variables. Of a simplex it leaves out the last element."""
        points = self._integrand.unconstrain(values)
        rows = points.reshape(-1, points.shape[-1])
        heights, sound = np.full(len(rows), -np.inf), np.isfinite(rows).all(axis=1)
        heights[sound] = self._integrand.declared(rows[sound])[0] - self.log_mass
        return np.where(np.isnan(heights), -np.inf, heights).reshape(points.shape[:-1])

    def mode(self) -> dict[str, Floats]:
        integral = self.integral
        with np.errstate(all="ignore"):
            point = mode.find(integral.reduction, integral.rule, integral.peaks, integral.sample)
        values = self._integrand.constrain(point[None], tuple(self.shapes))
        return {name: np.asarray(values[name][0], float) for name in self.shapes}

    @cached_property
    def outer_names(self) -> tuple[str, ...]:
        """The scalars on which `conditional_scores` are conditional."""
        integrand, reduction = self._integrand, self.integral.reduction
        names = (integrand.coordinates[entry] for entry in reduction.outer)
        return tuple(name for name in names if name in self.names)

    def conditional_scores(self, values: Values) -> dict[str, Floats]:
        """Independent N(0, 1) scores of the Gaussian or group parameters, given the others."""
        reduction = self.integral.reduction
        if not len(reduction.inner):
            return {}
        points = self._integrand.unconstrain(values)
        rows = points.reshape(-1, points.shape[-1])
        inner = rows[:, reduction.inner]
        with np.errstate(all="ignore"):
            if len(reduction.outer):
                laws = reduction.given(rows[:, reduction.outer])
                scores = np.concatenate([law.scores(inner[at, None])[:, 0] for at, law in laws])
            else:
                scores = reduction.condition(reduction.base[None]).scores(inner[None])[0]
        scores = np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE).T.reshape(-1, *points.shape[:-1])
        names = (self._integrand.coordinates[entry] for entry in reduction.inner)
        return dict(zip(names, scores, strict=True))

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        """Empty if two or more parameters are integrated jointly: see `conditional_scores`."""
        reduction = self.integral.reduction
        if len(reduction.outer) > 1 or len(reduction.discrete) or not len(reduction.inner):
            return {}
        scores = self.conditional_scores(values)
        for name in self.outer_names:
            variable, index = self.layout.scalar(name)
            own = element(np.asarray(values[variable], float), index)
            # Under a transform that mixes entries, as an ordering does, it is no outer scalar.
            if name not in self.integral.description.outer_only:
                return {}
            scores[name] = normal_scores(self.marginal(name).cdf(own))
        return scores

    def withdrawal(self, values: Values) -> str | None:
        """Why this answer cannot stand, if draws of the free variables found mass that it lacks."""
        return self.withdrawal_flat(self._integrand.unconstrain(values))

    def withdrawal_flat(self, points: Floats) -> str | None:
        """As `withdrawal`, for points shaped `(..., dim)`."""
        rows = np.reshape(points, (-1, self._integrand.dim))
        with np.errstate(all="ignore"):
            return withdrawal(self._sampler, self.integral.peaks, rows)

    def __repr__(self) -> str:
        shown = self.names[:MOST_ROWS]
        width = max(len(self.layout.shown(name)) for name in shown)
        lines = [
            " " * width + "".join(f"{head:>13}" for head in ("mean", "sd", "2.5%", "50%", "97.5%"))
        ]
        for name in shown:
            law = self.marginal(name)
            numbers = law.mean(), law.std(), *law.ppf([0.025, 0.5, 0.975])
            lines.append(
                self.layout.shown(name).ljust(width) + "".join(f"{x:13.5g}" for x in numbers)
            )
        if len(self.names) > len(shown):
            lines.append(f"and {len(self.names) - len(shown):,} more")
        lines += ["", self.method, f"The error of any mean or sd is at most {self.error:.1e} sd."]
        if self.log_evidence is not None:
            lines.append(f"Log evidence: {self.log_evidence:z.6f}")
        return "\n".join([*lines, *self.notes])

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each reason for which Deterministics were left out."""
        by_reason: dict[str, dict[str, None]] = {}
        for name, why in self.left_out.items():
            variable = (self._integrand.layout.locate(name) or (name,))[0]
            by_reason.setdefault(why, {})[
                f"part of {variable}" if variable in self.shapes else variable
            ] = None
        return tuple(
            f"Left out, since {why}: {', '.join(names)}." for why, names in by_reason.items()
        )

    @cached_property
    def _sampler(self) -> Rejection:
        return Rejection(self.integral.reduction, self.integral.rule)

    def _worked_out(self, name: str) -> Marginal:
        integral, rng = self.integral, np.random.default_rng(0)
        reduction, rule, why = integral.reduction, integral.rule, self.left_out.get(name)
        if why is None:
            scalars = survey.Scalars.of(self._integrand, self._integrand.layout.scalar(name)[:1])
            scalars = replace(scalars, columns=np.array([scalars.names.index(name)]))
            with np.errstate(all="ignore"):
                looked = survey.survey(scalars, reduction, rule.proposal, integral.sample, rng)
                found = describe.from_rule(looked, reduction, rule)
                description = describe.completed(looked, reduction, rule, found, rng)
            if (why := description.left_out.get(name)) is None:
                return description.marginals[name]
        raise NoAnswerError(f"{self._integrand.layout.shown(name)} has no marginal, since {why}.")
