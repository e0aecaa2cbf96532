"""A PyMC model lined up with an exact posterior: from its coordinates to ours, and back."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.model.chart import Chart
from bayestwin.compare.model.space import Space
from bayestwin.layout import Layout, MismatchError
from bayestwin.models.backends.pymc.model import PyMCModel
from bayestwin.names import NameMap, StandIn, match

MAX_STEPS = 80
# In posterior sds, or far out as a share of the way there. Both densities are read where a
# search ends, so it need only come close.
CLOSE_ENOUGH = 1e-4


class Alignment:
    """Raises MismatchError if the two cannot be compared.

    Attributes:
        chart: from the sampler's coordinates to our scalars.
        direct: the model's free variables stand for our scalars, with no Deterministic between.
            A point that `locate` then cannot reach is one that the model rules out.
    """

    def __init__(
        self, density: PyMCModel, ours: Layout, space: Space, names: NameMap | None
    ) -> None:
        self._density, self._space = density, space
        free = density.slices
        self._matching = match(ours, density.layout, None, names, prefer=free, holder="the model")
        self._stand_ins = [self._matching.stand_ins[name] for name in space.names]
        used = list(dict.fromkeys(v for each in self._stand_ins for v, _ in each.inputs))
        self._require_one_to_one(used)
        values = density.batched([density.variables[name] for name in used])
        plain = {name: at.start for name, at in free.items() if not density.transformed[at].any()}
        self.chart = self._chart(
            lambda points: dict(zip(used, values(points), strict=True)),
            plain,
            space.independent,
            density.transformed.astype(float),
        )
        self._search, self._start = self.chart, density.start
        self.direct = False
        if set(used) == set(free):
            self._search_among_free_values()
        self._spread = np.subtract(*np.quantile(space.bulk, [0.84, 0.16], axis=0)) / 2

    def locate(self, rows: Floats, *, beyond_support: bool = False) -> Floats:
        """The sampler's coordinates for each row. Not finite where none were found."""
        return self._coordinates(self._invert(rows, self._home, beyond_support))

    def _coordinates(self, found: Floats) -> Floats:
        if self._search is self.chart:
            return found
        points = np.full((len(found), self._density.dim), np.nan)
        usable = np.isfinite(found).all(axis=1)
        if usable.any():
            points[usable] = self._density.unconstrain(self._free_values(found[usable]))
        return points

    def _search_among_free_values(self) -> None:
        """Transforms know their own inverses, which leaves only the user's functions to invert."""
        density = self._density
        sizes = [math.prod(density.layout.shapes[name]) for name in density.slices]
        starts = dict(zip(density.slices, np.cumsum([0, *sizes]).tolist(), strict=False))
        every = np.ones(len(self._stand_ins), bool)
        chart = self._chart(self._free_values, starts, every, np.zeros(sum(sizes)))
        if len(chart.moving) == len(chart.solved):
            initial = density.constrain(density.start)
            self._search, self.direct = chart, True
            self._start = np.concatenate([initial[n].ravel() for n in density.slices], dtype=float)

    def _free_values(self, points: Floats) -> dict[str, Floats]:
        shapes = {name: self._density.layout.shapes[name] for name in self._density.slices}
        parts = np.split(points, np.cumsum([*map(math.prod, shapes.values())])[:-1], axis=1)
        pairs = zip(shapes.items(), parts, strict=True)
        return {name: part.reshape(len(points), *shape) for (name, shape), part in pairs}

    def _chart(self, values: Any, starts: Mapping[str, int], wanted: Any, units: Floats) -> Chart:
        """`starts` gives the first coordinate of each variable that is coordinates unchanged."""

        def read(points: Floats) -> Floats:
            found = self._matching.read(values(points))
            return np.stack([found[n] for n in self._space.names], -1, dtype=float)[
                :, self._space.mirror
            ]

        def place(stand_in: StandIn) -> int:
            variable, index = stand_in.inputs[0]
            if stand_in.function or variable not in starts:
                return -1
            within = (
                np.ravel_multi_index(index, self._density.layout.shapes[variable]) if index else 0
            )
            return starts[variable] + int(within)

        places = np.array([place(each) for each in self._stand_ins])
        copied = np.flatnonzero(wanted & (places >= 0))
        moving = np.setdiff1d(np.arange(len(units)), places[copied])
        solved = np.flatnonzero(wanted & (places < 0))
        return Chart(read, (places[copied], copied), moving, solved, units, self._density.epsilon)

    def _require_one_to_one(self, used: list[str]) -> None:
        density, dimension = self._density, int(self._space.independent.sum())
        plain = [each.inputs[0] for each in self._stand_ins if not each.function]
        if len(set(plain)) < len(plain):
            twice = next(
                variable for variable, index in plain if plain.count((variable, index)) > 1
            )
            raise MismatchError(f"The model's {twice!r} is matched to two parameters.")
        if density.dim != dimension:
            extra = ", ".join(name for name in density.slices if name not in used)
            raise MismatchError(
                f"The model has {density.dim} free dimensions, but the exact posterior has "
                f"{dimension}" + (f"; nothing is matched to its free {extra}." if extra else ".")
            )

    def _invert(self, rows: Floats, start: Floats, beyond_support: bool = False) -> Floats:
        space = self._space
        # Within a matrix, only the straight path is sure to stay positive definite.
        logged = (space.low == 0) & ~space.in_matrix & (not beyond_support)
        reach = np.maximum(self._spread, np.abs(rows - space.bulk[0]))
        scale = np.where(logged, np.minimum(reach, rows), reach)
        slack = CLOSE_ENOUGH * scale + 256 * self._density.epsilon * np.abs(rows)
        return self._search.invert(rows, start, slack, logged, 6 if beyond_support else MAX_STEPS)

    @cached_property
    def _home(self) -> Floats:
        """A point in the bulk, from which the other searches start."""
        search, typical = self._search, self._space.bulk[:1]
        # The initial point itself is often zero, where a product has no gradient.
        jitter = np.random.default_rng(0).uniform(0.05, 0.15, len(self._start))
        [home] = self._invert(typical, self._start + jitter)
        if not np.isfinite(home).all():
            raise MismatchError(
                "No values of the model's free variables were found that give a typical draw "
                "of the exact posterior."
            )
        if len(search.moving):
            [other] = self._invert(typical, -home)
            allowed = np.isfinite(self._density.logp_and_grad(self._coordinates(other[None])[0])[0])
            # Were the map one to one, so long a move would have changed some parameter.
            change = np.abs(search.slopes(home[None])[0] @ (other - home)[search.moving])
            if np.any(change > self._spread[search.solved]) and allowed:
                raise MismatchError(
                    "Different values of the model's free variables give the same parameters, "
                    "so its density cannot be converted to theirs."
                )
        return np.asarray(home)
