"""Annealed importance sampling, and then more moves of the same particles.

Each particle starts as a draw of N(0, I), and moves through densities that come ever nearer to the
posterior. Its weight makes up for whatever it has not caught up with, so no warm-up is left in.
A move that keeps the posterior keeps the weights right too, and costs less than a new particle.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.analytic.derived.budget import batches
from bayestwin.analytic.derived.methods.annealing import hmc
from bayestwin.analytic.derived.methods.annealing.kernel import Kernel
from bayestwin.analytic.derived.methods.annealing.transport import Points, before
from bayestwin.analytic.derived.problem import Problem
from bayestwin.arrays import Booleans, Floats

ISLAND = 8  # particles that are resampled among themselves, and with no others
# Moves before the first node, where there are several modes. Particles then make few others, and
# the ridges between modes hold a little mass that no map has, and that takes time to fill.
SETTLING = 32
BLOCK = 32_768  # numbers in an array that stays in the processor's cache
LEAST_BLOCK = 16  # rows, for a matrix product to pay
STEP_WORK = 2e5  # of a block's step: Python's share is then small, and more blocks suit more cores


@dataclass(frozen=True, eq=False)
class Islands:
    """Some finished ones, of one mode.

    Attributes:
        log_weights: of the particles, (island, particle). Their mean weight is the mode's mass.
        nodes: where they were later, (island, time, particle, entry). An island's weigh alike.
        acceptance: the chance of the move that was tried from each of those.
    """

    log_weights: Floats
    nodes: Floats
    acceptance: Floats


@dataclass(frozen=True, eq=False)
class Territory:
    """A kernel, kept to the part of the space where its claim beats those of its `rivals`."""

    kernel: Kernel
    rivals: Sequence[Kernel]

    def islands(self, problem: Problem, count: int, stages: int, length: int) -> Iterator[Islands]:
        """A few at a time, on every core. Each particle gives `length` nodes."""
        rows = min(problem.budget.evaluations_for(STEP_WORK), BLOCK / self.kernel.dim)
        parts = batches(count, 2 ** round(math.log2(max(rows, LEAST_BLOCK) / ISLAND)))
        pieces = [(part.stop - part.start, problem.rng.integers(2**63)) for part in parts]
        return problem.budget.shared(lambda piece: self._islands(stages, length, *piece), pieces)

    def _islands(self, stages: int, length: int, count: int, seed: np.int64) -> Islands:
        dim, rng = self.kernel.dim, np.random.default_rng(seed)
        here, log_weights = self._annealed(count * ISLAND, stages, rng)
        log_weights = log_weights.reshape(-1, ISLAND)
        here = here[_resampled(log_weights, rng)]
        for _ in range(SETTLING if self.rivals and length else 0):
            here = self._moved(here, rng)[0]
        nodes = np.empty((count, length, ISLAND, dim))
        acceptance = np.empty(nodes.shape[:-1])
        for time in range(length):
            for _ in range(self.kernel.thinning - 1):
                here = self._moved(here, rng)[0]
            nodes[:, time] = self.kernel.transport.forward(here.x)[0].reshape(-1, ISLAND, dim)
            here, prob, _ = self._moved(here, rng)
            acceptance[:, time] = prob.reshape(-1, ISLAND)
        return Islands(log_weights, nodes, acceptance)

    def moved(self, x: Floats, rng: np.random.Generator) -> Floats:
        """After one transition."""
        transport = self.kernel.transport
        here = before(transport, Points.at(self.kernel.density, x))
        there = self._moved(here, rng)[0].x
        return np.where(np.any(there != here.x, axis=1)[:, None], transport.forward(there)[0], x)

    def _annealed(self, count: int, stages: int, rng: np.random.Generator) -> tuple[Points, Floats]:
        here = Points.at(self.kernel.of_z, rng.standard_normal((count, self.kernel.dim)))
        log_weights = np.where(self._owns(here.x), 0.0, -np.inf)
        # The first stages are close together, since a normal's draws may lie beyond a cliff.
        betas = (np.arange(stages + 1) / stages) ** 2
        for beta, rise in zip(betas[1:], np.diff(betas), strict=True):
            log_weights += rise * hmc.log_ratio(here)
            here = self._moved(here, rng, beta)[0]
        return here, log_weights

    def _moved(self, here: Points, rng: np.random.Generator, beta: float = 1) -> hmc.Move:
        kernel = self.kernel
        # The kicks, and so their error, grow with beta.
        count = max(math.ceil(kernel.count * beta**0.5), hmc.FEWEST_STEPS)
        step = kernel.step * kernel.count / count
        move = hmc.transition(kernel.of_z, here, step, count, rng, beta)
        move.points.put(abroad := ~self._owns(move.points.x), here[abroad])
        return move

    def _owns(self, z: Floats) -> Booleans:
        if not self.rivals:
            return np.ones(len(z), bool)
        x = self.kernel.transport.forward(z)[0]
        return np.asarray(
            self.kernel.claim(x) > np.max([each.claim(x) for each in self.rivals], axis=0)
        )


def _resampled(log_weights: Floats, rng: np.random.Generator) -> np.typing.NDArray[np.intp]:
    """Systematically, within each row. The result counts through all the rows."""
    count = len(log_weights)
    ends = np.nan_to_num(special.softmax(log_weights, axis=1)).cumsum(axis=1)[:, None, :-1]
    marks = (np.arange(ISLAND) + rng.random((count, 1))) / ISLAND
    return np.ravel(np.sum(marks[..., None] >= ends, axis=-1) + ISLAND * np.arange(count)[:, None])
