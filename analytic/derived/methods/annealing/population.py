"""All the particles so far, to which more are added a round at a time."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bayestwin.analytic.derived.methods.annealing.kernel import Kernel
from bayestwin.analytic.derived.methods.annealing.particles import ISLAND, Territory
from bayestwin.analytic.derived.methods.annealing.sample import Sample
from bayestwin.analytic.derived.problem import Problem
from bayestwin.arrays import Floats, log_sum
from bayestwin.errors import NoAnswerError

LENGTHS = (8, 64)  # the fewest and the most nodes from one particle
NODES = 30  # about as many as an error takes, times its square
MOST_BYTES = 320e6
BESIDE = 64  # bytes for each node, besides its entries


class Population:
    """In one round, each replicate gets an island of particles in each heavy mode."""

    def __init__(
        self, problem: Problem, territories: Sequence[Territory], stages: Sequence[int]
    ) -> None:
        self.problem, self.territories, self.stages, self.rounds = problem, territories, stages, 0
        kernels, dim = [each.kernel for each in territories], problem.model.dim
        self.length = _length(problem, kernels, stages[0])
        masses = special.softmax([each.log_mass / 2 for each in kernels])  # they are rough
        self.shares = masses / masses.max()
        kind = np.dtype(np.float32 if _roughly_will_do(problem, kernels) else float)
        # Memory that is never written to costs nothing.
        self._points = np.empty((int(MOST_BYTES / (kind.itemsize * dim + BESIDE)), dim), kind)
        self._filled, self._territory = 0, list[int]()
        self._log_weights, self._acceptance = list[Floats](), list[Floats]()

    @property
    def room(self) -> int:
        """The further rounds that fit in memory."""
        each = self.problem.settings.replicates * ISLAND * self.length * len(self.territories)
        return (len(self._points) - self._filled) // each

    def grown(self, rounds: int) -> Sample:
        problem = self.problem
        if rounds > self.room:
            raise NoAnswerError("This model is out of reach: it has too many modes for its size.")
        for number, own in enumerate(self.territories):
            count = problem.settings.replicates * int(np.ceil(rounds * self.shares[number]))
            for islands in own.islands(problem, count, self.stages[number], self.length):
                nodes = islands.nodes.reshape(-1, problem.model.dim)
                self._points[self._filled : self._filled + len(nodes)] = nodes
                self._filled += len(nodes)
                self._log_weights.append(islands.log_weights)
                self._acceptance.append(islands.acceptance.ravel())
            self._territory += [number] * count
        self.rounds += rounds
        return self._sample()

    def _sample(self) -> Sample:
        replicates, size = self.problem.settings.replicates, ISLAND * self.length
        territory, places = np.array(self._territory), np.arange(self._filled)
        counts = ISLAND * np.bincount(territory)[territory, None]
        particles = np.concatenate(self._log_weights) - np.log(counts)
        return Sample(
            self.problem,
            points=self._points[: self._filled],
            log_weights=np.repeat(log_sum(particles.T) - np.log(size), size),
            replicate=places // size % replicates,
            replicates=replicates,
            fringe=np.zeros(self._filled),
            territories=self.territories,
            particles=particles.ravel(),
            territory=np.repeat(territory, size),
            acceptance=np.concatenate(self._acceptance),
            late=places % size >= size // 2,
        )


def _length(problem: Problem, kernels: Sequence[Kernel], stages: int) -> int:
    """Nodes that cost a few times as much as their particle, if the budget allows. It is even."""
    if len(kernels) > 1:  # no move changes a mode's mass, which only more particles make surer
        return LENGTHS[0]
    (kernel,), budget = kernels, problem.budget
    particles = problem.settings.replicates * ISLAND
    enough = NODES / problem.settings.sampled_error**2 / particles
    length = np.clip(min(4 * stages / kernel.thinning, enough), *LENGTHS)
    moves = budget.room(usable=False) / 2 / (particles * kernel.count)
    if (affordable := (moves - stages) / kernel.thinning) < length:
        length = max(affordable, LENGTHS[0])
        budget.hurried |= budget.room(usable=False) < budget.left
    return 2 * int(length / 2)


def _roughly_will_do(problem: Problem, kernels: Sequence[Kernel]) -> bool:
    """Whether the nodes are large, and single precision would be lost in every mode's spread."""
    for kernel in kernels:
        x = kernel.transport.forward(problem.rng.standard_normal((64, kernel.dim)))[0]
        low, middle, high = np.quantile(x, [0.16, 0.5, 0.84], axis=0)
        if kernel.dim < 100 or not np.all(np.abs(middle) < 100 * (high - low)):
            return False
    return True
