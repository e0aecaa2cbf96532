"""A map from independent normals z to the model's vector x, made of a few invertible layers.

The better it is, the nearer the posterior of z is to N(0, I), and the less there is to anneal.
No answer depends on its being right.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bayestwin.arrays import Booleans, Floats, Indices

type Density = Callable[[Floats], tuple[Floats, Floats]]  # rows to logp and grad
# Points, the log determinant there, and a function that takes a gradient back through the layer.
type Pushed = tuple[Floats, Floats | float, Callable[[Floats], Floats]]


@dataclass(frozen=True, eq=False)
class Points:
    """Rows `x`, with the log density and its gradient at each."""

    x: Floats
    logp: Floats
    grad: Floats

    @classmethod
    def at(cls, density: Density, x: Floats) -> "Points":
        return cls(x, *density(x))

    @classmethod
    def joined(cls, parts: "list[Points]") -> "Points":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    @property
    def finite(self) -> Booleans:
        return np.asarray(np.isfinite(self.logp + self.grad.sum(axis=1)))

    def put(self, rows: Indices | Booleans, others: "Points") -> None:
        self.x[rows], self.logp[rows], self.grad[rows] = others.x, others.logp, others.grad

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Indices | Booleans | slice) -> "Points":
        return Points(self.x[rows], self.logp[rows], self.grad[rows])


class Layer(Protocol):
    def forward(self, z: Floats) -> Pushed: ...

    def inverse(self, x: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Transport:
    """Its layers run from the normals to the model's vector."""

    layers: tuple[Layer, ...] = ()

    def forward(self, z: Floats) -> Pushed:
        log_det, pulls = np.zeros(len(z)), list[Callable[[Floats], Floats]]()
        for layer in self.layers:
            z, more, pull = layer.forward(z)
            log_det, pulls = log_det + more, [pull, *pulls]

        def pull_through_all(grad: Floats) -> Floats:
            for pull in pulls:
                grad = pull(grad)
            return grad

        return z, log_det, pull_through_all

    def inverse(self, x: Floats) -> Floats:
        for layer in reversed(self.layers):
            x = layer.inverse(x)
        return x


def pulled_back(density: Density, layer: Layer) -> Density:
    """The density of z."""
    if isinstance(layer, Transport) and not layer.layers:
        return density

    def of_z(z: Floats) -> tuple[Floats, Floats]:
        x, log_det, pull = layer.forward(z)
        logp, grad = density(x)
        return logp + log_det, pull(grad)

    return of_z


def before(layer: Layer, points: Points) -> Points:
    """The same points as z, with no new evaluation of the density."""
    z = layer.inverse(points.x)
    return Points.at(pulled_back(lambda _: (points.logp, points.grad), layer), z)


@dataclass(frozen=True, eq=False)
class Affine:
    """x = centre + scale ∘ y, where y is z stretched by `factors` along orthonormal `axes`."""

    centre: Floats
    scale: Floats
    axes: Floats
    factors: Floats

    @classmethod
    def diagonal(cls, centre: Floats, scale: Floats) -> "Affine":
        return cls(centre, scale, np.empty((scale.shape[-1], 0)), np.empty(0))

    def forward(self, z: Floats) -> Pushed:
        log_det = np.log(self.scale).sum(axis=-1) + np.log(self.factors).sum()
        x = self.centre + self.scale * self._stretched(z, self.factors)
        return x, log_det, lambda grad: self._stretched(grad * self.scale, self.factors)

    def inverse(self, x: Floats) -> Floats:
        return self._stretched((x - self.centre) / self.scale, 1 / self.factors)

    def _stretched(self, rows: Floats, factors: Floats) -> Floats:
        if not len(factors):
            return rows
        axes = self._axes
        return rows + (rows.astype(axes.dtype) @ axes * (factors - 1).astype(axes.dtype)) @ axes.T

    @cached_property
    def _axes(self) -> Floats:
        """In single precision, which is twice as fast, if they are many and shrink nothing much."""
        rough = self.axes.size > 5000 and self.factors.min() > 0.01
        return self.axes.astype(np.float32) if rough else self.axes


@dataclass(frozen=True, eq=False)
class Tails:
    """In some `entries`, x = centre + scale (z + skew z² + weight z √(1 + z²)).

    With weight ≥ |skew| that rises. Its tails are exponential, as those of a log scale are.
    """

    entries: Indices
    centre: Floats
    scale: Floats
    skew: Floats
    weight: Floats

    def forward(self, z: Floats) -> Pushed:
        own, x = z.take(self.entries, axis=1), z.copy()
        bent, slope, bend = self._curve(own)
        x[:, self.entries] = self.centre + self.scale * bent

        def pull(grad: Floats) -> Floats:
            own, grad = grad.take(self.entries, axis=1), grad.copy()
            grad[:, self.entries] = own * self.scale * slope + bend / slope
            return grad

        return x, np.log(slope).sum(axis=1) + np.log(self.scale).sum(), pull

    def inverse(self, x: Floats) -> Floats:
        goal, z = (x[:, self.entries] - self.centre) / self.scale, x.copy()
        own = 2 * goal / (1 + np.sqrt(1 + 4 * (self.weight * np.abs(goal) + self.skew * goal)))
        for _ in range(6):  # Newton's method, from the root with |z| for √(1 + z²)
            bent, slope, _ = self._curve(own)
            own = own + (goal - bent) / slope
        z[:, self.entries] = own
        return z

    def _curve(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """What is in the brackets, and its first two derivatives."""
        root = np.sqrt(1 + z * z)
        sine = z / root
        factor, rise = 1 + self.skew * z + self.weight * root, self.skew + self.weight * sine
        return z * factor, factor + z * rise, 2 * rise + self.weight * sine * (1 - sine * sine)


@dataclass(frozen=True, eq=False)
class Bend:
    """The others' location follows a curve in one `entry`, as along a curved ridge.

    With t that entry standardised, the curve has an even and an odd term, which are straight in
    the tails. `shapes` has what each adds to every entry, and is 0 in this one.
    """

    entry: int
    centre: float
    scale: float
    shapes: Floats

    def forward(self, z: Floats) -> Pushed:
        terms, slopes = self.terms(z)

        def pull(grad: Floats) -> Floats:
            grad = grad.copy()
            grad[:, self.entry] += np.sum(grad @ self.shapes.T * slopes, axis=1)
            return grad

        return z + terms @ self.shapes, 0.0, pull

    def inverse(self, x: Floats) -> Floats:
        return np.asarray(x - self.terms(x)[0] @ self.shapes)

    def terms(self, points: Floats) -> tuple[Floats, Floats]:
        """The two, and their derivatives in the entry."""
        t = (points[:, self.entry] - self.centre) / self.scale
        root = np.sqrt(1 + t**2)
        return np.stack([root, t / root], 1), np.stack([t / root, root**-3], 1) / self.scale


@dataclass(frozen=True, eq=False)
class Basis:
    """In some `entries`, x = z @ vectors."""

    entries: Indices
    vectors: Floats
    duals: Floats  # the inverse of `vectors`
    log_det: float

    def forward(self, z: Floats) -> Pushed:
        x = self._times(z, self.vectors)
        return x, self.log_det, lambda grad: self._times(grad, self.vectors.T)

    def inverse(self, x: Floats) -> Floats:
        return self._times(x, self.duals)

    def _times(self, rows: Floats, matrix: Floats) -> Floats:
        rows = rows.copy()
        rows[:, self.entries] = rows.take(self.entries, axis=1) @ matrix
        return rows


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """Each of `children` has the location and the scale that its `parents` give it.

    Under a normal prior and a normal likelihood, centred or not, an effect has the precision
    a (1 + r²), where r is a power of its prior's scale. With w = 1 / (1 + r²) it is exactly

        x = limit + w (level + r peak) + z √w.

    Here log r = offset + parents @ slopes. So one form follows a funnel down its neck, and stops
    widening where the data take over. With a `power` of −½ in the place of ½, it is the other way
    about: there is a least width and no greatest.
    """

    parents: Indices
    children: Indices
    slopes: Floats
    offset: Floats
    power: Floats
    limit: Floats
    level: Floats
    peak: Floats

    def forward(self, z: Floats) -> Pushed:
        w, bump, shift, log_scale = self._terms(z)
        scale, x = np.exp(log_scale), z.copy()
        spread = scale * z.take(self.children, axis=1)
        x[:, self.children] = self.limit + shift + spread

        def pull(grad: Floats) -> Floats:
            own, grad = grad.take(self.children, axis=1), grad.copy()
            # The derivative of log w in log r is 2 (w − 1).
            in_log_r = 2 * (w - 1) * (self.power * (1 + own * spread) + own * shift) + own * bump
            grad[:, self.children] = own * scale
            grad[:, self.parents] += in_log_r @ self.slopes.T
            return grad

        return x, log_scale.sum(axis=1), pull

    def inverse(self, x: Floats) -> Floats:
        (_, _, shift, log_scale), z = self._terms(x), x.copy()
        z[:, self.children] = (x[:, self.children] - self.limit - shift) * np.exp(-log_scale)
        return z

    def widths(self, points: Floats) -> Floats:
        """The factor by which each child is stretched there."""
        return np.exp(self._terms(points)[3])

    def _terms(self, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        r = np.exp(self.offset + points[:, self.parents] @ self.slopes)
        w = 1 / (1 + r * r)
        bump = w * r * self.peak
        return w, bump, w * self.level + bump, self.power * np.log(w)
