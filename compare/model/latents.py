"""A model's density with its latent entries summed or integrated out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import special

from bayestwin.analytic.derived import audit, solve, structure
from bayestwin.analytic.derived.budget import Budget
from bayestwin.analytic.derived.methods import gaussian, groups
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.settings import Settings
from bayestwin.analytic.derived.space import Unbounded
from bayestwin.arrays import Booleans, Floats, Indices
from bayestwin.errors import NoAnswerError
from bayestwin.layout import MismatchError
from bayestwin.model import Model
from bayestwin.own_density import from_density
from bayestwin.progress import Watch

# From points to their log densities and a bound on each one's error: infinite if it is not known.
type Method = Callable[[Floats], tuple[Floats, Floats]]

# `derive` runs once for each point, so each run gets a small part of its usual budget.
EACH_POINT = Settings(cheap_work=2e6, patient_work=5e6, most_work=2e7, audit_points=256)
MOST_JOINT = 4  # latent entries that it is given
ENDLESS = 512  # how far a discrete entry is followed where it has no bound
NEGLIGIBLE = 40.0  # nats below an entry's likeliest value
MOST_NUMBERS = 2_000_000  # in one array of points
TRIALS = 8  # joint moves, which must bear out that discrete entries are independent


class Integral:
    """By the first method that works at `home`, or else raises MismatchError.

    Attributes:
        cost: about how many evaluations of the density one point takes.
    """

    def __init__(self, model: Model, latent: Booleans, home: Floats) -> None:
        self._model, self._entries, self._home = model, np.flatnonzero(latent), home
        whole = model.discrete[latent]
        makers = [self._by_sums] if whole.all() else []
        makers += [] if whole.any() else [self._as_gaussian, self._by_sweeps]
        makers += [self._by_derive] if len(whole) <= MOST_JOINT else []
        for make in makers:
            with suppress(NoAnswerError, NotImplementedError):
                self._method, self.cost = make()
                if self(home[None])[1][0] <= Settings.most_error:
                    return
        raise MismatchError(
            f"Only one of the two has {model.listed(self._entries)}, which could not be integrated "
            "out, so their densities were not compared. That takes latent variables that are "
            f"Gaussian given the rest, or independent given the rest, or at most {MOST_JOINT}."
        )

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        logp, error = self._method(points)
        known = np.isfinite(logp) & np.isfinite(error)
        return np.where(known, logp, 0.0), np.where(known, error, np.inf)

    @cached_property
    def _starts(self) -> Floats:
        """Whole points: home, with its discrete entries at their bounds, and prior draws."""
        model = self._model
        ends = np.where(model.discrete & np.isfinite(model.bounds), model.bounds, self._home)
        return np.vstack([self._home, ends, model.prior_points(8, np.random.default_rng(0))])

    def _whole(self, point: Floats, latent: Floats) -> Floats:
        points = np.tile(point, (len(latent), 1))
        points[:, self._entries] = latent
        return points

    # Many continuous entries, by the conditional laws of `derive`.

    @cached_property
    def _space(self) -> Unbounded:
        """Only the latent entries are unbounded, so the others get no Jacobian."""
        model, bounds = self._model, np.full((self._model.dim, 2), [-np.inf, np.inf])
        bounds[self._entries] = model.bounds.T[self._entries]
        discrete = np.flatnonzero(model.discrete).tolist()
        options: dict[str, Any] = {"start": self._starts, "bounds": bounds, "discrete": discrete}
        return Unbounded(from_density(model, vectorised=True, **options))

    @cached_property
    def _problem(self) -> Problem:
        budget = Budget(
            self._space, EACH_POINT, Watch(lambda *_: None, EACH_POINT.seconds), closed=True
        )
        rng = np.random.default_rng(0)
        found = replace(structure.probe(budget, rng), gaussian=self._entries)
        return Problem(budget, found, rng, inner=self._entries)

    def _outer(self, points: Floats) -> Floats:
        return self._space.opened(points)[:, self._problem.outer]

    def _as_gaussian(self) -> tuple[Method, float]:
        problem = gaussian.reduced(self._problem)

        def method(points: Floats) -> tuple[Floats, Floats]:
            """The error is the gap to the true density, at draws of each point's Gaussian."""
            outer, (logp, error) = self._outer(points), np.empty((2, len(points)))
            for rows, law in problem.given(outer):
                shape = len(law.log_mass), 4, len(self._entries)
                inner = law.draw(2 * problem.rng.standard_normal(shape))
                true = problem.budget.logp(problem.whole(outer[rows], inner))
                logp[rows] = law.log_mass
                error[rows] = np.abs(true - law.log_mass[:, None] - law.logpdf(inner)).max(axis=1)
            return logp, 16 * error

        audit.misfit(problem, self._outer(self._home[None]))
        return method, problem.cost + 4

    def _by_sweeps(self) -> tuple[Method, float]:
        coarse, fine = (
            groups.swept(self._problem, step) for step in (groups.FINE * 2, groups.FINE)
        )

        def method(points: Floats) -> tuple[Floats, Floats]:
            logp = fine.logp(outer := self._outer(points))
            return logp, np.abs(logp - coarse.logp(outer))

        audit.misfit(fine, self._outer(self._home[None]))
        return method, coarse.cost + fine.cost

    # A few entries of any kind.

    def _by_derive(self) -> tuple[Method, float]:
        return partial(_one_by_one, self._derived), np.inf

    def _derived(self, point: Floats) -> tuple[float, float]:
        model, entries = self._model, self._entries

        def logp_and_grad(latent: Floats) -> tuple[Floats, Floats]:
            logp, grad = model.logp_and_grad(self._whole(point, latent))
            return logp, grad[:, entries]

        given = from_density(
            logp_and_grad,
            len(entries),
            start=self._starts[:, entries],
            bounds=model.bounds.T[entries].tolist(),
            discrete=np.flatnonzero(model.discrete[entries]).tolist(),
            periodic=np.flatnonzero(model.periodic[entries]).tolist(),
            vectorised=True,
        )
        exact = solve.posterior(given, settings=EACH_POINT)
        return exact.log_mass, exact.log_mass_error

    # Many discrete entries.

    def _by_sums(self) -> tuple[Method, float]:
        widths = np.minimum(np.ptp(self._model.bounds[:, self._entries], axis=0), 64)
        return partial(_one_by_one, self._summed), float(widths.sum()) + 20

    def _summed(self, point: Floats) -> tuple[float, float]:
        """If the entries are independent, each adds its own log sum to the density of one state."""
        starts = self._whole(point, self._starts[:, self._entries])
        logps = _or_none(self._model.logp(starts))
        base, logp = starts[logps.argmax()], logps.max()
        if not np.isfinite(logp):
            return 0.0, np.inf
        moves, gains = self._single_moves(base, logp)
        rounding = 64 * self._model.epsilon * (1 + abs(logp)) * len(self._entries)
        # Half of the trials are draws of the entries' laws, and half are any possible state.
        noise = np.random.default_rng(0).gumbel(size=(TRIALS, *gains.shape))
        tempered = np.where(np.arange(TRIALS)[:, None, None] % 2, gains, gains / 1e3)
        picks = np.argmax(tempered + noise, axis=1)
        joint = self._model.logp(self._whole(base, base[self._entries] + moves[picks]))
        expected = logp + np.take_along_axis(gains, picks, axis=0).sum(axis=1)
        if not np.all(np.abs(joint - expected) <= rounding + 1e-12 * np.abs(joint)):
            return 0.0, np.inf
        return float(logp + special.logsumexp(gains, axis=0).sum()), rounding

    def _single_moves(self, base: Floats, logp: float) -> tuple[Floats, Floats]:
        """Moves of any one entry, and the gain of each for each entry, until no mass is left."""
        moves, gains = np.zeros(1), np.zeros((1, len(self._entries)))
        for side, ends in zip((-1, 1), self._model.bounds[:, self._entries], strict=True):
            room, reached = np.abs(ends - base[self._entries]), 0
            while np.any(room > reached):
                if reached > (ENDLESS if np.isinf(room).any() else Settings.most_states):
                    raise NoAnswerError("The sum has too many terms.")
                distances = np.arange(reached + 1, min(2 * reached + 16, room.max()) + 1)
                steps, places = np.nonzero(distances[:, None] <= room)
                more = np.full((len(distances), len(room)), -np.inf)
                more[steps, places] = self._moved(base, places, side * distances[steps]) - logp
                moves, gains = np.append(moves, side * distances), np.vstack([gains, more])
                spent = more[-8:].max(axis=0) < gains.max(axis=0) - NEGLIGIBLE
                room[spent & np.isinf(room)], reached = 0, int(distances[-1])
        return moves, gains

    def _moved(self, base: Floats, places: Indices, moves: Floats) -> Floats:
        found = []
        for at in np.array_split(np.arange(len(moves)), 1 + len(moves) * len(base) // MOST_NUMBERS):
            points = np.tile(base, (len(at), 1))
            points[np.arange(len(at)), self._entries[places[at]]] += moves[at]
            found.append(self._model.logp(points))
        return _or_none(np.concatenate(found))


def _one_by_one(
    integrate: Callable[[Floats], tuple[float, float]], points: Floats
) -> tuple[Floats, Floats]:
    found = np.tile([0.0, np.inf], (len(points), 1))
    for at, point in enumerate(points):
        with suppress(NoAnswerError):
            found[at] = integrate(point)
    return found[:, 0], found[:, 1]


def _or_none(logp: Floats) -> Floats:
    return np.where(np.isnan(logp), -np.inf, logp)
