"""A derived posterior, with what every other exact answer offers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
from scipy import special

from bayestwin import limits
from bayestwin.analytic.derived import maximum
from bayestwin.analytic.derived.answer import Answer, Sampler
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.space import Unbounded
from bayestwin.analytic.law import LARGEST_SCORE, Marginal, Posterior, as_shape, normal_scores
from bayestwin.arrays import Floats, Seed, Shapes, Values, element
from bayestwin.draws import Draws
from bayestwin.layout import Coords, Dims, Layout
from bayestwin.model import Model

MOST_ROWS = 30  # of the printed table


@dataclass(frozen=True, eq=False, repr=False)
class DerivedPosterior(Posterior):
    """A posterior found from its log density alone. Print it for a table."""

    _space: Unbounded
    _answer: Answer

    @property
    def model(self) -> Model:
        """The model, with the data that it had when this was derived."""
        return self._space.inside

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self._answer.marginals.laws)

    @property
    def left_out(self) -> Mapping[str, str]:
        """The variables, or their elements, that are not among `names`, each with the reason.

        `sample` has all the Deterministics, and `marginal` works out any that was merely too large.
        """
        return {**self._answer.marginals.left_out, **self.model.left_out}

    @cached_property
    def shapes(self) -> Shapes:
        layout = self.model.layout
        named = {*self.free, *(layout.scalar(name)[0] for name in self.names)}
        return {variable: shape for variable, shape in layout.shapes.items() if variable in named}

    @property
    def dims(self) -> Dims:
        return self.model.layout.dims

    @property
    def coords(self) -> Coords:
        return self.model.layout.coords

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.shapes, self.dims, self.coords)

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the free variables."""
        return self.model.free

    @property
    def error(self) -> float:
        """A measured bound on the error of any mean or sd, in posterior sds."""
        return self._answer.error

    @property
    def log_mass_error(self) -> float:
        """That of `log_mass`, in nats. Only after annealing is it more than `error`."""
        return max(self.error, self._answer.rule.mass_error)

    @property
    def effective_draws(self) -> float:
        error, settings = self._answer.marginals.error, self._problem.settings
        if error <= settings.most_error:
            return math.inf
        return float((special.stdtrit(settings.replicates - 1, settings.chance / 2) / error) ** 2)

    @property
    def bias(self) -> float:
        return self.error if self.effective_draws == math.inf else self._answer.inner_error

    @property
    def log_mass(self) -> float:
        """The log of the integral of the density as it was given."""
        return self._answer.rule.log_mass

    @property
    def log_evidence(self) -> float | None:
        return self.log_mass if self.model.normalised else None

    @property
    def method(self) -> str:
        """How it was solved."""
        solved = f"Solved by {', and by '.join(self._answer.steps)}."
        if self._problem.budget.hurried:
            solved += (
                f" The time limit, seconds={self._problem.settings.seconds:g}, cut that short."
            )
        return solved

    def marginal(self, name: str) -> Marginal:
        """The distribution of one scalar, such as `a[3]` or `a[Aitkin]`. It has its own `error`."""
        return self._answer.marginals.law(self.model.layout.resolve(name))

    def sample_flat(self, size: int | tuple[int, ...], seed: Seed = None) -> Floats:
        """Independent draws of the flat, unconstrained vector, shaped `(*size, dim)`."""
        shape, dim = as_shape(size), self.model.dim
        limits.require_at_most(math.prod(shape) * dim, 4 * limits.MAX_DRAWN_VALUES, "drawn values")
        with np.errstate(all="ignore"):
            points = self._sampler.draw(math.prod(shape), np.random.default_rng(seed))
        return self._space.closed(points).reshape(*shape, dim)

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        """Independent draws of the free variables and all the Deterministics.

        >>> exact.sample((4, 1000), seed=1)["sigma"].shape  # doctest: +SKIP
        (4, 1000)
        """
        shapes = self.model.layout.shapes
        count = math.prod(as_shape(size)) * sum(map(math.prod, shapes.values()))
        limits.require_at_most(count, 4 * limits.MAX_DRAWN_VALUES, "drawn values")
        return self.model.constrain(self.sample_flat(size, seed))

    def to_datatree(self, size: tuple[int, int] = (4, 1000), seed: Seed = None) -> Any:
        """As `sample`, in the form of `pm.sample`'s result, for ArviZ and for PyMC's predictions.

        >>> pm.sample_posterior_predictive(exact.to_datatree(seed=1), model)  # doctest: +SKIP
        """
        return Draws(self.sample(size, seed), dims=self.dims, coords=self.coords).to_datatree()

    def logpdf(self, values: Values) -> Floats:
        """A density of the free variables. Of a simplex it leaves out the last element."""
        logp = self.model.logp(self.model.unconstrain(values), jacobian=False) - self.log_mass
        return np.where(np.isnan(logp), -np.inf, logp)

    def mode(self) -> dict[str, Floats]:
        with np.errstate(all="ignore"):
            values = self._space.constrain(maximum.find(self._answer.marginals), tuple(self.shapes))
        return {name: np.asarray(value, float) for name, value in values.items()}

    @cached_property
    def outer_names(self) -> tuple[str, ...]:
        """The scalars on which `conditional_scores` are conditional."""
        names = (self.model.coordinates[entry] for entry in self._problem.outer)
        return tuple(name for name in names if name in self.names)

    def conditional_scores(self, values: Values) -> dict[str, Floats]:
        """Independent N(0, 1) scores of the Gaussian or group parameters, given the others."""
        problem = self._problem
        if not len(problem.inner):
            return {}
        points = self._space.unconstrain(values)
        rows = points.reshape(-1, points.shape[-1])
        inner = rows[:, problem.inner]
        with np.errstate(all="ignore"):
            if len(problem.outer):
                parts = problem.over(
                    rows[:, problem.outer], lambda at, law: law.scores(inner[at, None])
                )
                scores = np.concatenate([*parts])[:, 0]
            else:
                scores = next(problem.given(np.empty((1, 0))))[1].scores(inner[None])[0]
        scores = np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE).T.reshape(-1, *points.shape[:-1])
        names = (self.model.coordinates[entry] for entry in problem.inner)
        return dict(zip(names, scores, strict=True))

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        """Empty if two or more parameters are integrated jointly: see `conditional_scores`."""
        problem = self._problem
        if len(problem.outer) > 1 or len(problem.discrete) or not len(problem.inner):
            return {}
        scores = self.conditional_scores(values)
        for name in self.outer_names:
            variable, index = self.layout.scalar(name)
            own = element(np.asarray(values[variable], float), index)
            # Under a transform that mixes entries, as an ordering does, it is no outer scalar.
            if name not in self._answer.marginals.outer_only:
                return {}
            scores[name] = normal_scores(self.marginal(name).cdf(own))
        return scores

    def withdrawal(self, values: Values) -> str | None:
        """Why this answer cannot stand, if draws of the free variables found mass that it lacks."""
        return self.withdrawal_flat(self.model.unconstrain(values))

    def withdrawal_flat(self, points: Floats) -> str | None:
        """As `withdrawal`, for points shaped `(..., dim)`."""
        rows = self._space.opened(np.reshape(points, (-1, self.model.dim)))
        rows = rows[np.isfinite(rows).all(axis=1)]
        with np.errstate(all="ignore"):
            where = self._sampler.missed(rows) if len(rows) else None
        return where and (
            f"The draws found posterior mass that the derived answer lacks ({where}), "
            "so that answer is withdrawn."
        )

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
            within = f" ± {self.log_mass_error:.1g}" if self.log_mass_error > self.error else ""
            lines.append(f"Log evidence: {self.log_evidence:z.6f}{within}")
        return "\n".join([*lines, *self.notes])

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each reason for which Deterministics were left out."""
        by_reason: dict[str, dict[str, None]] = {}
        for name, why in self.left_out.items():
            variable = (self.model.layout.locate(name) or (name,))[0]
            shown = f"part of {variable}" if variable in self.shapes else variable
            by_reason.setdefault(why, {})[shown] = None
        return tuple(
            f"Left out, since {why}: {', '.join(names)}." for why, names in by_reason.items()
        )

    def __getstate__(self) -> bytes:
        """The model may be a lambda, or hold classes made on the fly, which pickle cannot store."""
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    @property
    def _problem(self) -> Problem:
        return self._answer.rule.problem

    @cached_property
    def _sampler(self) -> Sampler:
        return self._answer.sampler(self.error)
