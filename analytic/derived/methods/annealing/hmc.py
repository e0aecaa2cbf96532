"""One Hamiltonian transition of many chains, for a density that is near N(0, I).

The normal part of the motion is a rotation, which is made exactly. Only what is left of the density
gives kicks, so a good transport map allows a quarter turn in two or three steps.

Where the map is poor, as in a rare tail, such steps fail. The path is then made again with finer
ones. That keeps the target, provided that the way back would have been made with just those too.
"""

import math
from typing import NamedTuple

import numpy as np

from bayestwin.analytic.derived.methods.annealing.transport import Density, Points
from bayestwin.arrays import Booleans, Floats

TURN = (
    1.8  # radians: π/2 takes a normal to an independent one, and the rest makes up for rejections
)
JITTER = (0.7, 1.3)  # of each step, so that no path is periodic
FINER = (4, 16)  # times as many steps, where fewer fail
WORST_ERROR = 2.0  # of the energy, beyond which a path has failed
FEWEST_STEPS, MOST_STEPS = 2, 24


def log_ratio(points: Points) -> Floats:
    """The log of the density over that of N(0, I); −inf where either it or its gradient is lost."""
    squares = np.einsum("ni,ni->n", points.x, points.x)
    ratio = points.logp + (squares + points.x.shape[1] * np.log(2 * np.pi)) / 2
    return np.where(points.finite, ratio, -np.inf)


def path(step: float) -> tuple[float, int]:
    """A step no longer than this one, and how many of them make the turn."""
    count = int(np.clip(math.ceil(TURN / step), FEWEST_STEPS, MOST_STEPS))
    return min(step, TURN / count), count


class Move(NamedTuple):
    """Where each chain is now, the chance that it had of moving, and that with the first steps."""

    points: Points
    prob: Floats
    first_prob: Floats


def transition(
    density: Density,
    here: Points,
    step: Floats | float,
    count: int,
    rng: np.random.Generator,
    beta: float = 1.0,
    finer: tuple[int, ...] = FINER,
) -> Move:
    """`count` steps, towards N(0, I) times the `beta`-th power of the ratio to it."""
    angle, start = step * rng.uniform(*JITTER, len(here)), rng.standard_normal(here.x.shape)
    there, _, gain = _path(density, here, start, angle, count, beta)
    first_prob, rows = _prob(gain), np.flatnonzero(_failed(gain) & np.isfinite(here.logp))
    for level, times in enumerate(finer):
        if not len(rows):
            break
        end, momentum, gain[rows] = _path(
            density, here[rows], start[rows], angle[rows] / times, count * times, beta
        )
        there.put(rows, end)
        done = np.flatnonzero(~_failed(gain[rows]))
        waiting = np.delete(rows, done)
        for fewer in (1, *finer[:level]) if len(done) else ():
            steps = angle[rows[done]] / fewer
            back = _path(density, end[done], -momentum[done], steps, count * fewer, beta)[2]
            gain[rows[done[~_failed(back)]]] = -np.inf
        gain[rows := waiting] = -np.inf
    prob = _prob(gain)
    stay = np.flatnonzero(rng.random(len(here)) >= prob)
    there.put(stay, here[stay])
    return Move(there, prob, first_prob)


def _path(
    density: Density, here: Points, momentum: Floats, angle: Floats, count: int, beta: float
) -> tuple[Points, Floats, Floats]:
    """Its end, the momentum there, and by how much the energy has fallen."""
    cos, sin, kick = (each[:, None] for each in (np.cos(angle), np.sin(angle), beta * angle))
    energy = _energy(here, momentum, beta)
    for done in range(count):
        momentum = momentum + (kick if done else kick / 2) * (here.grad + here.x)
        z, momentum = cos * here.x + sin * momentum, cos * momentum - sin * here.x
        here = Points.at(density, z)
    momentum += kick / 2 * (here.grad + here.x)
    return here, momentum, energy - _energy(here, momentum, beta)


def _failed(gain: Floats) -> Booleans:
    return np.asarray(~(np.abs(gain) < WORST_ERROR))


def _prob(gain: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.exp(np.minimum(gain, 0))))


def _energy(points: Points, momentum: Floats, beta: float) -> Floats:
    squares = np.einsum("ni,ni->n", points.x, points.x)
    kinetic = np.einsum("ni,ni->n", momentum, momentum)
    return np.asarray((kinetic + (1 - beta) * squares) / 2 - beta * points.logp)
