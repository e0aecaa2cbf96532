"""The local modes of the outer density, each with its Laplace approximation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin.arrays import Booleans, Floats, Indices


@dataclass(frozen=True, eq=False)
class Modes:
    """About each, the continuous entries, which come last, are roughly point + scale @ N(0, I)."""

    points: Floats
    logp: Floats
    scales: Floats

    @classmethod
    def none(cls, width: int, size: int) -> "Modes":
        return cls(np.empty((0, width)), np.empty(0), np.empty((0, size, size)))

    @property
    def size(self) -> int:
        """How many entries are continuous."""
        return int(self.scales.shape[1])

    @cached_property
    def log_masses(self) -> Floats:
        volume = np.linalg.slogdet(self.scales)[1] + self.size * np.log(2 * np.pi) / 2
        return np.asarray(self.logp + volume)

    @cached_property
    def whitening(self) -> Floats:
        return np.asarray(np.linalg.inv(self.scales))

    @cached_property
    def states(self) -> Indices:
        return state_numbers(self.points, self.size)

    def most_in_a_state(self, fall: float = np.inf) -> int:
        """The count of modes, of those whose log mass is within `fall` of the heaviest's."""
        return int(np.bincount(self.states[self.log_masses > self.log_masses.max() - fall]).max())

    def distances(self, points: Floats, mode: int) -> Floats:
        """In that mode's sds, whatever the states."""
        gaps = (points - self.points[mode])[:, points.shape[1] - self.size :]
        return np.asarray(np.linalg.norm(gaps @ self.whitening[mode].T, axis=1))

    def hold(self, points: Floats, logp: Floats, slack: float) -> Booleans:
        """Whether each point is within an sd of a mode of its state, and not `slack` above it."""
        states = state_numbers(np.concatenate([points, self.points]), self.size)
        theirs, own = states[: len(points)], states[len(points) :]
        order = np.argsort(own)
        first, last = (np.searchsorted(own[order], theirs, side) for side in ("left", "right"))
        point = np.repeat(np.arange(len(points)), last - first)
        mode = order[np.arange(len(point)) + (last - np.cumsum(last - first))[point]]
        gaps = (points[point] - self.points[mode])[:, points.shape[1] - self.size :, None]
        near = np.linalg.norm(self.whitening[mode] @ gaps, axis=(1, 2)) < 1
        return np.isin(
            np.arange(len(points)), point[near & (logp[point] < self.logp[mode] + slack)]
        )

    def __len__(self) -> int:
        return len(self.logp)

    def __getitem__(self, rows: Indices | Booleans | slice) -> "Modes":
        return Modes(self.points[rows], self.logp[rows], self.scales[rows])

    def __add__(self, other: "Modes") -> "Modes":
        pairs = (self.points, other.points), (self.logp, other.logp), (self.scales, other.scales)
        return Modes(*map(np.concatenate, pairs))


def state_numbers(points: Floats, size: int) -> Indices:
    """The same number for outer points that differ only in their last `size` entries."""
    if size == points.shape[1]:
        return np.zeros(len(points), np.intp)
    return np.unique(points[:, : points.shape[1] - size], axis=0, return_inverse=True)[1]


def moved(points: Floats, steps: Floats) -> Floats:
    """`points` with `steps` added to their last entries, which are the continuous ones."""
    padding = [(0, 0)] * (steps.ndim - 1) + [(points.shape[-1] - steps.shape[-1], 0)]
    return points + np.pad(steps, padding)
