"""A grid's nodes, and its cells as a proposal.

The grid is even in t, where the outer point is centre + scale @ (4 sinh(t / 4)), so a heavy tail is
crossed in few steps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin.analytic.derived.modes import moved, state_numbers
from bayestwin.arrays import Booleans, Floats, Indices, log_sum

STRETCH = 4.0
KEY_BITS = 48  # of a key, for its places on the axes; the rest are for its patch


@dataclass(frozen=True, eq=False)
class Chart:
    """One patch of grid for each state. A node's key packs its patch and its place on each axis."""

    centres: Floats
    scales: Floats
    step: float
    shift: Floats

    @property
    def size(self) -> int:
        return int(self.scales.shape[1])

    @cached_property
    def strides(self) -> Indices:
        """What one step along each axis, and then to the next patch, adds to a key."""
        return np.asarray(2 ** (KEY_BITS // max(self.size, 1) * np.arange(self.size + 1)))

    def keys(self, patches: Indices, t: Floats) -> Indices:
        half = self.strides[1:] // self.strides[:-1] // 2
        places = np.clip(np.nan_to_num(np.rint(t / self.step - self.shift)), 1 - half, half - 1)
        return np.asarray(
            patches * self.strides[-1] + (places.astype(np.intp) + half) @ self.strides[:-1]
        )

    def places(self, keys: Indices) -> tuple[Indices, Indices]:
        base = self.strides[1:] // self.strides[:-1]
        return keys // self.strides[-1], keys[:, None] // self.strides[:-1] % base - base // 2

    def positions(self, keys: Indices) -> tuple[Indices, Floats]:
        patches, places = self.places(keys)
        return patches, (places + self.shift) * self.step

    def points(self, patches: Indices, t: Floats) -> Floats:
        steps = np.einsum("nij,nj->ni", self.scales[patches], STRETCH * np.sinh(t / STRETCH))
        return moved(self.centres[patches], steps)

    def log_volumes(self, patches: Indices, t: Floats) -> Floats:
        stretching = np.log(self.step * np.cosh(t / STRETCH)).sum(axis=1)
        return np.asarray(np.linalg.slogdet(self.scales)[1][patches] + stretching)

    def locate(self, points: Floats) -> tuple[Indices, Floats]:
        """Each point's patch, or −1 if its state has none, and its t."""
        discrete, count = points.shape[1] - self.size, len(self.centres)
        states = state_numbers(np.concatenate([self.centres, points]), self.size)
        patch_of = np.full(states.max() + 1, -1)
        patch_of[states[:count]] = np.arange(count)
        patches = patch_of[states[count:]]
        gaps = (points - self.centres[patches])[:, discrete:]
        whitened = np.einsum("nij,nj->ni", np.linalg.inv(self.scales)[patches], gaps)
        return patches, STRETCH * np.arcsinh(whitened / STRETCH)


@dataclass(frozen=True, eq=False)
class Lattice:
    """The nodes, in order of key."""

    chart: Chart
    keys: Indices
    log_weights: Floats

    def find(self, keys: Indices) -> tuple[Indices, Booleans]:
        rows = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return rows, self.keys[rows] == keys

    def log_weights_at(self, keys: Indices) -> Floats:
        rows, known = self.find(keys)
        return np.where(known, self.log_weights[rows], -np.inf)


@dataclass(frozen=True, eq=False)
class Cells:
    """A proposal that picks a cell of the lattice, or one next to it, and a point within."""

    lattice: Lattice

    @cached_property
    def _table(self) -> Lattice:
        """The cells with their log probabilities, which are a mixture of three laws.

        The first is a little flatter than the weights, so that no cell's far corner outweighs it.
        The others give each cell its highest neighbour's weight, for a step or a wall within it,
        and the last is much flatter, for the tails.
        """
        own = spread = self.lattice
        for stride in own.chart.strides[:-1]:
            keys = np.unique(spread.keys[:, None] + [-stride, 0, stride])
            highest = spread.log_weights_at(keys[:, None] + [-stride, 0, stride]).max(axis=1)
            spread = Lattice(own.chart, keys, highest)
        laws = (
            (0.75, 0.85 * own.log_weights_at(spread.keys)),
            (0.2, spread.log_weights),
            (0.05, 0.3 * spread.log_weights),
        )
        logs = [np.log(share) + weights - log_sum(weights) for share, weights in laws]
        return Lattice(own.chart, spread.keys, np.logaddexp.reduce(logs))

    def draw(self, uniforms: Floats) -> tuple[Floats, Floats]:
        table, chart = self._table, self.lattice.chart
        probs = np.exp(table.log_weights)
        below = np.cumsum(probs) - probs
        rows = np.searchsorted(below, uniforms[:, 0], "right") - 1
        patches, t = chart.positions(table.keys[rows])
        # What is left of the first uniform goes along the first axis, which keeps the strata.
        left = np.minimum((uniforms[:, 0] - below[rows]) / probs[rows], 1 - 1e-9)
        t += (np.column_stack([left, uniforms[:, 1:]])[:, : chart.size] - 0.5) * chart.step
        return chart.points(patches, t), table.log_weights[rows] - chart.log_volumes(patches, t)

    def logpdf(self, points: Floats) -> Floats:
        chart = self.lattice.chart
        patches, t = chart.locate(points)
        return self._table.log_weights_at(chart.keys(patches, t)) - chart.log_volumes(patches, t)
