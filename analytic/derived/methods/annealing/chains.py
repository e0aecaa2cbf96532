"""Chains that adapt their steps as they go. They serve for tuning, and never count."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayestwin.analytic.derived.methods.annealing import hmc
from bayestwin.analytic.derived.methods.annealing.transport import (
    Density,
    Layer,
    Points,
    before,
    pulled_back,
)
from bayestwin.arrays import Booleans, Floats, Indices

ACCEPTANCE = 0.8


@dataclass(frozen=True, eq=False)
class Chains:
    """Where each is, in the model's own vector, and the step that it has come to take."""

    points: Points
    steps: Floats

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: Indices | Booleans) -> "Chains":
        return Chains(self.points[rows], self.steps[rows])

    def run(
        self,
        density: Density,
        layer: Layer,
        length: int,
        rng: np.random.Generator,
        count: int | None = None,
        finer: tuple[int, ...] = (),
    ) -> "Window":
        """`length` transitions in the z of `layer`, each of `count` steps or of a whole path."""
        of_z, here = pulled_back(density, layer), before(layer, self.points)
        steps, states = self.steps, []
        for _ in range(length):
            longest, usual = hmc.path(float(np.median(steps)))
            taken = np.minimum(steps, 1.2 * longest)
            here, _, prob = hmc.transition(of_z, here, taken, count or usual, rng, finer=finer)
            steps = np.minimum(steps * np.exp(prob - ACCEPTANCE), 2 * taken)
            states.append(here)
        z = Points.joined(states)
        x = Points.at(density, layer.forward(z.x)[0])
        ends = x[len(x) - len(self) :]
        # Rounding in the map may leave a chain that is far out with no place at all.
        ends.put(lost := ~ends.finite, self.points[lost])
        return Window(Chains(ends, steps), x, z)


@dataclass(frozen=True, eq=False)
class Window:
    """The states of some chains, one transition after another."""

    ends: Chains
    x: Points
    z: Points

    def by_chain[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        """Shaped (transition, chain, ...)."""
        return values.reshape(-1, len(self.ends), *values.shape[1:])
