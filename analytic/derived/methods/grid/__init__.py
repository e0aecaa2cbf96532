"""The trapezoid rule in up to three dimensions, on a grid that grows for as far as there is mass.

For a smooth density its error falls exponentially as the step shrinks (Trefethen and Weideman,
2014). The 2ᵏ grids of twice the step that lie within it are its replicates. A density with steps or
walls converges slowly on any grid, so its cells then become the strata of importance sampling.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import special

from bayestwin.analytic.derived.answer import Answer, Integrate
from bayestwin.analytic.derived.methods.grid import lines
from bayestwin.analytic.derived.methods.grid.lattice import STRETCH, Cells, Chart, Lattice
from bayestwin.analytic.derived.modes import Modes
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.rule import FIRST_POINTS, ProposedRule, Tabulator
from bayestwin.arrays import Floats

FURTHEST = 180.0  # in t, which is 7e19 sds
MOST_NODES = 400_000
CHEAP_NODES = 30_000
LEAST_NODES = 1_500  # so that a narrow feature cannot lie between the nodes, while that is cheap


@dataclass(frozen=True)
class _Mesh:
    """How a grid in some number of dimensions is laid. Steps are in sds.

    Attributes:
        depth: the fall in log weight at which it ends.
        finest: a step so small that one bell would take `MOST_NODES`.
        shrink: the step's factor from one grid to the next, which about doubles the nodes.
        stride: nodes that are added in each direction at a time.
    """

    depth: float
    first: float
    finest: float
    shrink: float
    stride: int


MESHES = (
    _Mesh(depth=0, first=1, finest=0, shrink=1, stride=1),
    _Mesh(depth=100, first=0.25, finest=5e-4, shrink=0.5, stride=12),
    _Mesh(depth=50, first=0.5, finest=0.02, shrink=0.65, stride=3),
    _Mesh(depth=26, first=0.58, finest=0.15, shrink=0.75, stride=1),
)


@dataclass(frozen=True, eq=False)
class GridRule(ProposedRule):
    lattice: Lattice
    reaches_tails: ClassVar[bool] = True
    needs_smoothness: ClassVar[bool] = True

    def bound(self, deviations: Floats) -> Floats:
        return np.asarray(np.abs(deviations).max(axis=0))

    def error_of_part(self, error: Floats, share: float) -> Floats:
        """What was measured is the error of the worst part."""
        return error

    def importance_sample(self) -> tuple[Floats, Floats]:
        problem = self.problem
        shape = 4 * problem.affordable(4096), len(problem.continuous) + 2
        points, logq = self.proposal.draw(np.random.default_rng(0).random(shape))
        return points, np.nan_to_num(np.exp(problem.logp(points) - self.log_mass - logq))

    def tabulator(self, scalars: int) -> Tabulator:
        settings = self.problem.settings
        return partial(lines.tabulated, lines.of(self.lattice, scalars, settings), settings)


def rank(problem: Problem) -> float | None:
    return 0 if problem.modes is not None and len(problem.continuous) < len(MESHES) else None


def answers(problem: Problem, rest: Integrate) -> Iterator[Answer]:
    settings, size = problem.settings, len(problem.continuous)
    problem.budget.begin("integrating")
    growth, errors, rule = MESHES[size].shrink ** -size, [np.inf], None
    cheap = problem.budget.evaluations_for(settings.cheap_work)
    for rule in _rules(problem):
        nodes = len(rule.points)
        cost = nodes * growth * problem.cost
        answer = Answer.of(rule, f"on a grid of {nodes:,} points", rule.aim, cost)
        errors.append(error := answer.marginals.outer_error)
        # Where rounding sets the error, a finer grid gains little.
        stalled = settings.error / 100 > error > errors[-2] / 1.5
        if 0 < size <= 2 and nodes < LEAST_NODES and cost < cheap / 8:
            answer = replace(answer, goal=0.0)
        elif size <= 2 and nodes < CHEAP_NODES and cost < cheap and not stalled:
            answer = replace(answer, goal=settings.fine_error)
        yield answer
        if len(errors) > min(size + 1, 3) and error > settings.error:
            turns = np.log(settings.error / error) / np.log(min(error / errors[-2], 0.9))
            if turns > 1.5 and nodes * growth**turns > 4 * FIRST_POINTS * settings.scrambles:
                break
    if rule is not None and size and (size <= 2 or problem.scanned is not None):
        # A grid whose parts disagree on the mass has not followed it, and may lack some cells.
        shares = np.bincount(rule.replicate, rule.weights, rule.replicates) * rule.replicates
        if np.ptp(shares) < 0.5:
            yield from Answer.sampled(problem, rule.proposal, " in a grid's cells")


def _rules(problem: Problem) -> Iterator[GridRule]:
    """Ever finer grids, until one would be too large."""
    modes, size, mesh = problem.found, problem.found.size, MESHES[problem.found.size]
    mains = modes[np.unique(modes.states, return_index=True)[1]]
    scales, seeds, finest = _upright(mains.scales), modes.points, mesh.finest
    if problem.scanned is not None:  # the mass may be anywhere, so the grid is nearly even
        seeds, finest = np.concatenate([seeds, problem.scanned]), 0.0
        sds = np.maximum(np.linalg.norm(scales, axis=2), np.ptp(seeds, axis=0)[-size:] / 8)
        scales = sds[..., None] * np.eye(size)
    step = min(mesh.first, _resolving_step(Chart(mains.points, scales, 1, np.zeros(0)), modes))
    while step > finest:
        chart = Chart(mains.points, scales, step, problem.rng.uniform(-0.5, 0.5, size))
        if (rule := _filled(problem, chart, seeds)) is None:
            return
        yield rule
        if not size or len(rule.points) > MOST_NODES * mesh.shrink**size:
            return
        inside = rule.points[rule.log_weights > rule.log_weights.max() - mesh.depth]
        seeds, step = np.concatenate([modes.points, inside]), step * mesh.shrink


def _upright(scales: Floats) -> Floats:
    """The same ellipses, with axes as near as can be to the entries', along which tails lie."""
    if not scales.size:
        return scales
    sds = np.linalg.norm(scales, axis=2, keepdims=True)
    vectors, lengths, _ = np.linalg.svd(scales / sds)
    return np.asarray(sds * (vectors * lengths[:, None]) @ vectors.mT)


def _resolving_step(chart: Chart, modes: Modes) -> float:
    """A step of at most 1.5 sds at any mode with a billionth of the mass."""
    modes = modes[modes.log_masses > modes.log_masses[0] + np.log(1e-9)]
    patches, t = chart.locate(modes.points)
    cells = modes.whitening @ (chart.scales[patches] * np.cosh(t / STRETCH)[:, None])
    return float(1.5 / np.linalg.norm(cells, axis=1).max(initial=1e-9))


def _filled(problem: Problem, chart: Chart, seeds: Floats) -> GridRule | None:
    """Flood fill from the seeds. None if that takes too many nodes, or finds no density."""
    size, mesh = chart.size, MESHES[chart.size]
    sides = np.concatenate([chart.strides[:-1], -chart.strides[:-1]])
    moves = np.append(0, np.outer(np.arange(1, mesh.stride + 1), sides))
    fresh = np.unique(chart.keys(*chart.locate(seeds))[:, None] + np.append(0, sides))
    keys, logs = np.empty(0, np.intp), np.empty(0)
    while len(fresh):
        if len(keys) + len(fresh) > MOST_NODES:
            return None
        patches, t = chart.positions(fresh)
        found = problem.logp(chart.points(patches, t)) + chart.log_volumes(patches, t)
        found[np.any(np.abs(t) > FURTHEST, axis=1)] = np.nan
        places = np.searchsorted(keys, fresh)
        keys, logs = np.insert(keys, places, fresh), np.insert(logs, places, found)
        top = np.fmax.reduce(logs)
        fresh = np.unique(fresh[found > top - mesh.depth][:, None] + moves)
        fresh = fresh[~Lattice(chart, keys, logs).find(fresh)[1]]
    if not np.isfinite(top):
        return None
    # At a wall the last cell is in doubt. Where the density is unknown, some way beyond it is too.
    fringe = 1.0 * (logs < top - 0.75 * mesh.depth) * (size > 0)
    for blocked, doubt in ((logs == -np.inf, 1.0), (np.isnan(logs), STRETCH / chart.step)):
        fringe[np.isin(keys, keys[blocked, None] + sides)] = doubt
    kept = np.exp(logs - top) > 1e-260  # a weight times a square must not underflow
    lattice = Lattice(chart, keys[kept], logs[kept])
    return GridRule(
        problem,
        points=chart.points(*chart.positions(lattice.keys)),
        log_weights=lattice.log_weights,
        replicate=chart.places(lattice.keys)[1] % 2 @ 2 ** np.arange(size),
        replicates=2**size,
        fringe=fringe[kept] + _roughness(lattice),
        proposal=Cells(lattice),
        lattice=lattice,
    )


def _roughness(lattice: Lattice) -> Floats:
    """The size of any step in the log density, spread over the nodes about it.

    The replicates can miss two steps whose effects cancel. Tenth differences cannot, and they all
    but vanish where the density is smooth.
    """
    offsets, found = np.arange(-5, 6), np.zeros(len(lattice.keys))
    stencil = (-1.0) ** offsets * special.comb(10, offsets + 5) / 2**9
    for stride in lattice.chart.strides[:-1]:
        rows, known = lattice.find(lattice.keys[:, None] + stride * offsets)
        found += np.minimum(np.abs(lattice.log_weights[rows] @ stencil), 1) * known.all(axis=1)
    return found
