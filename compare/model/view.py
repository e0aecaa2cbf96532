"""A model seen as a density of the scalars that it shares with another."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from bayestwin.arrays import Booleans, Floats, Indices, element_name
from bayestwin.compare.model import maps
from bayestwin.compare.model.latents import Integral
from bayestwin.layout import Layout, MismatchError, listed
from bayestwin.model import Model, end_to_end
from bayestwin.names import Matching, StandIn

EXTREME = 1e140  # a model may square a value, or its reciprocal
NUDGE = 4  # in units of the last bit
SINGLE_NOISE = 6e-8  # of a constant in float32: the same at every point, so no nudge shows it
ROUND_TRIP = 1e-6  # how near a point must come to its row, as a share of the way there
MARGIN = 64  # a measurement of rounding error can fall well below its usual size
ABNORMAL = 50  # times the noise that the size of a log density would explain


@dataclass(frozen=True, eq=False)
class Densities:
    """One model at some rows of the shared scalars.

    Attributes:
        points: the model's own coordinates; NaN where none were found.
        logp: as a density of the rows; −inf where there is none, and NaN if that is not known.
        noise: the measured rounding error of `logp`.
        depth: how many nats the density that a sampler sees is below its value in the bulk.
    """

    rows: Floats
    points: Floats
    logp: Floats
    noise: Floats
    depth: Floats

    def __getitem__(self, at: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[at] for each in fields(self)))

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    @property
    def located(self) -> Booleans:
        return np.asarray(np.isfinite(self.points).all(axis=1))


class Reader:
    """From a model's points to a row of scalars, each of which has a stand-in in that model.

    Attributes:
        variables: those of the model that are read.
        given: for each free variable, the column that each of its elements is, or else −1.
    """

    def __init__(self, model: Model, stand_ins: Mapping[str, StandIn]) -> None:
        self._model, shapes = model, model.layout.shapes
        self.variables = tuple({v: 0 for each in stand_ins.values() for v, _ in each.inputs})
        places = end_to_end({name: math.prod(shapes[name]) for name in self.variables})
        self.given = {name: np.full(shapes[name], -1) for name in model.free}
        self._sources, computed = np.zeros(len(stand_ins), int), {}
        for column, each in enumerate(stand_ins.values()):
            variable, index = each.inputs[0]
            if each.function:
                computed[str(column)] = each
                continue
            within = np.ravel_multi_index(index, shapes[variable]) if index else 0
            self._sources[column] = places[variable].start + within
            if variable in self.given:
                if self.given[variable][index] >= 0:
                    raise MismatchError(f"The model's {variable!r} is matched to two parameters.")
                self.given[variable][index] = column
        self._computed = Matching(computed)

    def __call__(self, points: Floats) -> Floats:
        flat = points.reshape(-1, self._model.dim)
        if not len(flat):
            return np.empty((*points.shape[:-1], len(self._sources)))
        values = self._model.constrain(flat, self.variables)
        arrays = [value.reshape(len(flat), -1) for value in values.values()]
        rows = np.concatenate(arrays, axis=1, dtype=float).take(self._sources, axis=1)
        for column, value in self._computed.read(values).items():
            rows[:, int(column)] = value
        return rows.reshape(*points.shape[:-1], -1)

    def changes(self, point: Floats, variables: Iterable[str]) -> sparse.sparray:
        """A rough Jacobian, in the entries of some free variables."""
        entries = np.arange(self._model.dim)
        groups = [entries[self._model.slices[name]] for name in variables]
        steps = np.random.default_rng(0).uniform(1e-3, 2e-3, len(point))
        return maps.changes(self, point, steps * scale(self._model, point, point), groups)


def scale(model: Model, points: Floats, home: Floats) -> Floats:
    """A transform bends on a length of 1. Of any other entry only its own size is known."""
    sizes = np.abs(points) + np.abs(home) / 8
    return np.where(model.transformed | (sizes == 0), 1.0, sizes)


def generic_point(model: Model) -> Floats:
    """Near the initial point, which itself is often zero, where a product has no gradient."""
    jitter = np.random.default_rng(0).uniform(0.05, 0.15, model.dim)
    return model.start + np.where(model.discrete, 0, jitter)


class View:
    """Raises MismatchError unless the rows determine the entries that they depend on.

    Call `settle` before it is read.

    Args:
        independent: the columns that the density is a density of. The others are discrete, or
            follow from these, as the last share of a simplex does.

    Attributes:
        latent: marks the entries that the rows do not depend on. They are integrated out.
        direct: the rows hold all the others, so a row that has no point is ruled out.
        home: a point in the bulk, from which searches start.
    """

    def __init__(self, model: Model, read: Reader, independent: Indices) -> None:
        self.model, self.read, self.home = model, read, generic_point(model)
        jacobian = read.changes(self.home, model.free)
        self.latent = np.asarray(abs(jacobian).sum(axis=0) == 0)
        for name, at in model.slices.items():
            if model.discrete[at].any():
                self.latent[at] = read.given[name].ravel() < 0
        shared = [name for name, at in model.slices.items() if not self.latent[at].all()]
        self.direct = all(np.all(read.given[name] >= 0) for name in shared)
        stages = maps.stages_of(
            jacobian, independent, np.flatnonzero(~model.discrete & ~self.latent)
        )
        moved = self.home + np.array([[0], [1], [-1]]) * self.latent
        if stages is None or np.ptp(read(moved), axis=0).any():
            raise MismatchError(
                "The variables that the two have in common are not a one-to-one function of the "
                f"free variables that they come from, which are among {listed(model.free)}."
            )
        self.map = maps.SmoothMap(read, stages, lambda x: scale(model, x, self.home), model.epsilon)

    def settle(self, typical: Floats, points: Floats | None = None) -> None:
        """Take in some rows of the bulk, and the model's points for them if those are known."""
        self._centre = np.median(typical, axis=0)
        self._spread = np.median(np.abs(typical - self._centre), axis=0)
        points = self.locate(typical[:8]) if points is None else points[:8]
        if len(points := points[np.isfinite(points).all(axis=1)]):
            self.home = points[np.argsort(-self.model.logp(points))[0]]
        elif not self.direct:
            raise MismatchError(
                "No values of one model's free variables were found that give a typical draw of "
                "the other."
            )
        if not self.direct:
            self._require_one_to_one()

    @cached_property
    def integral(self) -> Integral | None:
        return Integral(self.model, self.latent, self.home) if self.latent.any() else None

    @property
    def has_solver(self) -> bool:
        return self.model.has_solver

    @property
    def data(self) -> Mapping[str, Floats]:
        return self.model.data

    @property
    def free(self) -> tuple[str, ...]:
        return self.model.free

    def terms(self, at: Densities) -> dict[str, Floats]:
        """NaN where there is no point. An integral does not split into terms."""
        if self.latent.any():
            return {}
        terms = self.model.terms(np.where(at.located[:, None], at.points, self.home))
        return {name: np.where(at.located, term, np.nan) for name, term in terms.items()}

    def at_rows(self, rows: Floats) -> Densities:
        return self.at_points(self.locate(rows), rows, ruled_out=self.direct)

    def at_points(
        self, points: Floats, rows: Floats | None = None, *, ruled_out: bool = False
    ) -> Densities:
        """`ruled_out` says that a row with no point has no density."""
        rows = self.read(points) if rows is None else rows
        logp = np.full(len(points), -np.inf if ruled_out else np.nan)
        noise, depth = np.zeros(len(points)), np.full(len(points), np.inf)
        if (located := np.isfinite(points).all(axis=1)).any():
            here = points[located]
            own, error = self._logp(here)
            log_det, det_error = self.map.log_det(here)
            error += det_error + self.model.epsilon * np.abs(log_det)
            converted = np.where(np.isfinite(log_det + error), own - log_det, np.nan)
            # A sampler takes a density that cannot be computed for none.
            if (none := ~(own > -np.inf)).any():
                converted[none], error[none], own[none] = self._none_at(here[none]), 0, -np.inf
            logp[located], noise[located] = converted, error
            depth[located] = np.where(np.isfinite(error), np.fmax(self._level[0] - own, 0), np.inf)
        sizes = np.abs(rows)
        logp[~np.all((sizes < EXTREME) & ((sizes > 1 / EXTREME) | (rows == 0)), axis=1)] = np.nan
        return Densities(rows, points, logp, noise, depth)

    def locate(self, rows: Floats) -> Floats:
        """The model's point for each row; NaN where none is found."""
        model = self.model
        if not len(rows):
            return np.empty((0, model.dim))
        values = model.constrain(self.home, model.free)
        for name, columns in self.read.given.items():
            values[name] = np.where(columns >= 0, rows[:, columns], values[name])
        points = np.where(self.latent, self.home, model.unconstrain(values))
        if not self.direct:
            points = self.map.invert(rows, np.where(np.isfinite(points), points, self.home))
        slack = ROUND_TRIP * (self._spread + np.abs(rows - self._centre))
        close = np.abs(self.read(points) - rows) <= slack + 1024 * model.epsilon * np.abs(rows)
        inside = model.periodic | ((points >= model.bounds[0]) & (points <= model.bounds[1]))
        sound = close.all(axis=1) & (inside & np.isfinite(points)).all(axis=1)
        return np.where(sound[:, None], points, np.nan)

    def loses_digits(self, at: Densities, gap: float) -> bool:
        """Whether rounding may have made this gap, at one point.

        log(1 − p) is smooth, then noisy as p nears 1, and then −inf or flat, where no nudge shows
        anything. So the noise is measured all the way from the bulk, by fourth differences over
        tiny steps. Their median is proof against a kink.
        """
        model, [point] = self.model, at.points
        if not at.located[0]:
            return False
        if self.latent.any():  # too costly to follow; only a gap at some depth is in doubt
            return bool(at.depth[0] > 30)
        shares = np.geomspace(1e-4, 1, 60)[:, None] * (1 - 1e-5 * np.arange(13))
        path = np.where(model.discrete, point, self.home + shares[..., None] * (point - self.home))
        logp = model.logp(path)
        noise = np.median(np.abs(np.diff(logp, 4)), axis=1) / 8
        level, usual = self._level
        normal = model.epsilon * np.abs(logp[:, 0]) + usual * (1 + np.abs(level - logp[:, 0]))
        return bool(np.sum(noise > ABNORMAL * normal) > 1 or MARGIN * noise[-1] > gap)

    @cached_property
    def _level(self) -> tuple[float, float]:
        """The log density at home, and its noise."""
        [logp], [noise] = self._logp(self.home[None])
        return float(logp), float(noise)

    def _logp(self, points: Floats) -> tuple[Floats, Floats]:
        """With its noise, measured as the change when the last bits of each point move."""
        model = self.model
        single = SINGLE_NOISE if model.has_single_constants else 0.0
        if self.integral is not None:
            logp, error = self.integral(points)
            return logp, single + 2 * error / MARGIN + model.epsilon * np.abs(logp)
        # Moves of one sign cancel in a difference, and moves of both signs in a sum.
        signs = np.random.default_rng(0).choice([-1, 1], points.shape)
        nudge = NUDGE * model.epsilon * points * ~model.discrete
        logps = model.logp(np.array([points, points + nudge, points - signs * nudge]))
        return logps[0], single + np.ptp(logps, axis=0) + model.epsilon * np.abs(logps[0])

    def _none_at(self, points: Floats) -> Floats:
        """−inf, or NaN where the point is within rounding of one that has a density."""
        nudge = NUDGE**2 * self.model.epsilon * ~self.model.discrete
        around = self.model.logp(np.array([points * (1 - nudge), points * (1 + nudge)]))
        return np.where(np.any(around > -np.inf, axis=0), np.nan, -np.inf)

    def _require_one_to_one(self) -> None:
        model, home = self.model, self.home
        mirrored = np.where(model.discrete | model.periodic | self.latent, home, -home)
        [other] = self.map.invert(self.read(home[None]), mirrored[None])
        moved = np.any(np.abs(other - home) > 1e-2 * scale(model, home, home))
        if moved and np.isfinite(model.logp(other)):
            raise MismatchError(
                "Different values of a model's free variables give the same parameters, so its "
                "density cannot be converted to theirs."
            )


def themselves(layout: Layout, variables: Iterable[str]) -> dict[str, StandIn]:
    """The stand-ins for a model's own variables."""
    return {
        element_name(name, index): StandIn(((name, index),))
        for name in variables
        for index in np.ndindex(layout.shapes[name])
    }
