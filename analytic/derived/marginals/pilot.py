"""A pilot run over a rough sample: each scalar's scale, its support, and what it depends on."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from bayestwin.analytic.derived.budget import CHUNK, batches
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.rule import ProposedRule, Rule
from bayestwin.analytic.numerics.spline import Link
from bayestwin.arrays import Booleans, Floats, Indices, scalar_names
from bayestwin.model import Model

POINTS = 2048
MOST_LEVELS = 256  # a scalar with no more values among those points is taken to be discrete
IQR_IN_SDS = 1.3489795
SAME = 1e-13  # relative: two values that differ by less differ by rounding
# In sds, the lines on which a scalar must be straight: many through its rare tails, and a few far.
LINES = np.append(np.full(58, 2.0), np.geomspace(1, 1e4, 6))
FLIPS = 24
CONSTANT = "it is constant"


class Route(IntEnum):
    """How a scalar's marginal is best found."""

    OUTER = 0  # it depends on no inner entry: from the nodes
    AFFINE = 1  # it is linear in Gaussian ones: a mixture of normals
    CURVE = 2  # it depends on just one: a mixture of that one's laws
    SAMPLED = 3  # any other: from points in all the entries


@dataclass(frozen=True, eq=False)
class Scalars:
    """Some scalars of some variables. `columns` counts through the variables laid end to end."""

    model: Model
    variables: tuple[str, ...]
    columns: Indices

    @classmethod
    def of(cls, model: Model, variables: tuple[str, ...]) -> "Scalars":
        count = sum(math.prod(model.layout.shapes[name]) for name in variables)
        return cls(model, variables, np.arange(count))

    @cached_property
    def _all_names(self) -> list[str]:
        shapes = self.model.layout.shapes
        return [name for each in self.variables for name in scalar_names(each, shapes[each])]

    @property
    def names(self) -> list[str]:
        return [self._all_names[column] for column in self.columns]

    def __call__(self, points: Floats) -> Floats:
        """From points shaped `(..., dim)` to values shaped `(..., scalar)`."""
        rows = points.reshape(-1, points.shape[-1])
        found = np.empty((len(rows), len(self.columns)))
        for part in batches(len(rows), min(CHUNK / len(self._all_names), 8192)):
            values = self.model.constrain(rows[part], self.variables)
            flat = [np.reshape(values[name], (len(rows[part]), -1)) for name in self.variables]
            found[part] = np.concatenate(flat, axis=1, dtype=float)[:, self.columns]
        return found.reshape(*points.shape[:-1], len(self.columns))


@dataclass(frozen=True, eq=False)
class Pilot:
    """What the rough sample shows. Each array's last axis runs over the scalars.

    Attributes:
        ordered: their values over the sample, in order.
        route: each one's `Route`.
        discrete: takes few values.
        enumerated: depends on discrete entries alone.
        unfit: why it can have no marginal, or "".
    """

    scalars: Scalars
    ordered: Floats
    links: np.typing.NDArray[np.object_]
    route: Indices
    discrete: Booleans
    enumerated: Booleans
    unfit: np.typing.NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.route)

    def __getitem__(self, chosen: Booleans) -> "Pilot":
        scalars = replace(self.scalars, columns=self.scalars.columns[chosen])
        arrays = self.ordered, self.links, self.route, self.discrete, self.enumerated, self.unfit
        return Pilot(scalars, *(array[..., chosen] for array in arrays))  # type: ignore[arg-type]

    @property
    def unfit_by_name(self) -> dict[str, str]:
        return {
            name: str(why) for name, why in zip(self.scalars.names, self.unfit, strict=True) if why
        }

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.ordered[len(self.ordered) // 2])

    @cached_property
    def spread(self) -> Floats:
        quartile_sd = np.where(self.discrete, self.ordered.std(axis=0), _quartile_sd(self.ordered))
        return np.where(quartile_sd > 0, quartile_sd, 1.0)


def rough_sample(rule: Rule) -> Floats:
    """Whole vectors, from the proposal and the conditional laws, shaped (point, draw, entry)."""
    problem, rng = rule.problem, rule.problem.rng
    count = 2 ** int(np.log2(problem.affordable(POINTS)))
    outer = rule.rough(count, rng)
    normals = rng.standard_normal((count, POINTS // count, len(problem.inner)))
    points = problem.completed(outer, normals)
    return points[np.isfinite(points).all(axis=(1, 2))]


def run(scalars: Scalars, rule: Rule, sample: Floats, rng: np.random.Generator) -> Pilot:
    problem = rule.problem
    points = sample.reshape(-1, sample.shape[-1])
    values = scalars(points)
    depends = _dependence(scalars, points, rng)
    inner_count = depends[problem.inner].sum(axis=0)
    # A function can be flat where it was probed, so the whole sample must bear the probes out.
    swapped = points.copy()
    swapped[:, problem.inner] = rng.permutation(points)[:, problem.inner]
    outer_only = (inner_count == 0) & _same(scalars(swapped), values)
    swapped[:, problem.continuous] = rng.permutation(points)[:, problem.continuous]
    enumerated = outer_only & _same(scalars(swapped), values) & bool(len(problem.discrete))
    # Fresh outer points cost nothing, and have none of the sample's repeats.
    swapped[:, problem.outer] = rule.rough(len(points), rng)
    ordered = np.sort(np.where(outer_only, scalars(swapped), values), axis=0)

    gaps = np.diff(ordered, axis=0)
    levels = 1 + np.sum(gaps > 0, axis=0)
    discrete = enumerated | (levels <= MOST_LEVELS)
    constant = ordered[-1] - ordered[0] <= SAME * np.abs(ordered[0])
    unfit = np.select(
        [  # a few points of a wide proposal overflow, or round to a bound
            np.mean(np.isfinite(ordered), axis=0) < 0.98,
            constant & ~(enumerated & depends.any(axis=0)),
            ~discrete & (levels < 0.97 * len(ordered)),
        ],
        ["it is not always finite", CONSTANT, "it has single values of real probability"],
        "",
    )
    affine = _affine(scalars, problem, sample[:8, 0], rng)
    curve = (inner_count == 1) & _single(scalars, points, values, depends, problem, rng)
    only_nodes = not isinstance(rule, ProposedRule)
    route = np.select(
        [outer_only & (enumerated | ~discrete | only_nodes), discrete, affine, curve],
        [Route.OUTER, Route.SAMPLED, Route.AFFINE, Route.CURVE],
        Route.SAMPLED,
    )
    ends = _support(scalars, points, ordered, depends[problem.discrete].any(axis=0), rng)
    links = np.array(list(map(_link, ordered.T, *ends)), object)
    return Pilot(scalars, ordered, links, route, discrete, enumerated, unfit)


def _quartile_sd(ordered: Floats) -> Floats:
    return np.asarray((ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]) / IQR_IN_SDS)


def _same(first: Floats, second: Floats) -> Booleans:
    return np.asarray(np.isclose(first, second, rtol=SAME, atol=0, equal_nan=True).all(axis=0))


def _dependence(scalars: Scalars, points: Floats, rng: np.random.Generator) -> Booleans:
    """Whether each scalar changes with each entry, shaped (entry, scalar)."""
    dim = points.shape[1]
    depends = np.zeros((dim, len(scalars.columns)), bool)
    for base in rng.choice(points, 2):
        for end in (points.min(axis=0) - 1, points.max(axis=0) + 1):
            end = np.where(scalars.model.discrete, np.clip(end, *_ends(points)), end)
            moved = np.where(np.eye(dim, dtype=bool), end, base)
            depends |= ~_same(scalars(moved)[None], scalars(base[None]))
    return depends


def _ends(points: Floats) -> tuple[Floats, Floats]:
    return points.min(axis=0), points.max(axis=0)


def _single(
    scalars: Scalars,
    points: Floats,
    values: Floats,
    depends: Booleans,
    problem: Problem,
    rng: np.random.Generator,
) -> Booleans:
    """Whether each scalar stays as it is when inner entries that it seems to ignore are changed."""
    single, inner = np.ones(values.shape[1], bool), problem.inner
    if not len(inner):
        return single
    own = depends[inner].argmax(axis=0)
    # Any two entries differ in some bit of their numbers, so each is changed without the other.
    for bit in 2 ** np.arange((len(inner) - 1).bit_length()):
        for side in (0, bit):
            changed, moved = inner[np.arange(len(inner)) & bit == side], points[::8].copy()
            moved[:, changed] = rng.permutation(points)[::8, changed]
            single &= (own & bit == side) | _same(scalars(moved), values[::8])
    return single


def _affine(
    scalars: Scalars, problem: Problem, points: Floats, rng: np.random.Generator
) -> Booleans:
    """Whether each is linear in the Gaussian entries, with a variance that `directions` gives."""
    if (directions := problem.directions) is None:
        return np.zeros(len(scalars.columns), bool)
    count, size = len(LINES), len(problem.inner)
    far = rng.standard_normal((len(points), count, size)) * LINES[:, None]
    shared = directions[directions.sum(axis=1) > 1]
    # A scalar that spans several groups feels their signs.
    signs = rng.choice([-1, 1], (len(points), FLIPS * len(shared), size))
    flipped = np.repeat(shared, FLIPS, axis=0) * signs
    normals = np.concatenate([0 * far[:, :1], far, -2 * far, flipped], axis=1)
    values = scalars(problem.completed(points[:, problem.outer], normals))
    moves, rounding = values[:, 1:] - values[:, :1], 1e-12 * np.abs(values[:, :1])
    ahead, behind, sizes = np.split(moves, [count, 2 * count], axis=1)
    allowed = problem.settings.linear * np.abs(ahead / LINES[:, None]).max(axis=1, keepdims=True)
    straight = np.abs(behind + 2 * ahead) <= allowed * LINES[:, None] + rounding
    sizes = np.abs(sizes).reshape(len(points), len(shared), FLIPS, values.shape[-1])
    steady = np.ptp(sizes, axis=2) <= allowed + rounding
    return np.asarray(straight.all(axis=(0, 1)) & steady.all(axis=(0, 1)))


def _support(
    scalars: Scalars, points: Floats, ordered: Floats, unknown: Booleans, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """An end of the support is a value at which a scalar comes to rest, far out in every entry."""
    far = rng.choice(points, 512)
    steps = rng.standard_normal(far.shape) * rng.choice([1e3, 1e5, 1e7], (len(far), 1))
    values = scalars(far + steps * ~scalars.model.discrete)
    ends = []
    for sign in (1, -1):
        end = np.fmin.reduce(sign * values, axis=0)
        rests = (np.sum(sign * values == end, axis=0) >= 3) & ~unknown
        ends.append(sign * np.where(rests & (end <= np.fmin.reduce(sign * ordered)), end, -np.inf))
    return ends[0], ends[1]


def _link(ordered: Floats, low: float, high: float) -> Link:
    linked = Link(low, high).standardised(ordered)
    return Link(float(low), float(high), linked[len(linked) // 2], float(_quartile_sd(linked)) or 1)
