"""Integrate out, exactly, the entries that are Gaussian given the rest.

Their gradient is linear, so its differences give the precision matrix. Most large models have small
groups that meet only through a few hubs, and then that matrix and its Cholesky factor are

    [D  C]     [L_D  0  ]     with D block diagonal, E = L_D⁻¹ C
    [Cᵀ A]     [Eᵀ   L_S]     and L_S L_Sᵀ = A − EᵀE.

One difference then serves every group at once (Curtis, Powell and Reid, 1974). A dense matrix
is the case with no groups.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from bayestwin.analytic.derived import audit, structure
from bayestwin.analytic.derived.answer import Answer, Integrate
from bayestwin.analytic.derived.budget import Budget
from bayestwin.analytic.derived.problem import Conditional, Problem
from bayestwin.arrays import Booleans, Floats, Indices

LARGEST_GROUP = 4
NEWTON_STEPS = 6  # the first is exact but for rounding, which the others take out
LEAST_GAIN = 1e-4  # they end when a step would gain less log density, which is then added
STRIDE = 4096.0  # a long difference is as exact as a short one, and loses fewer digits
WORST_PIVOT = 1e14  # a pivot this many times smaller than its diagonal entry is mostly rounding
LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


def rank(problem: Problem) -> float | None:
    settings, count = problem.settings, len(problem.structure.gaussian)
    most = settings.most_joint if count < settings.many_inner else settings.most_shared
    fits = count and len(problem.continuous) - count <= most
    return 1 if fits and not len(problem.inner) and problem.modes is None else None


def answers(problem: Problem, rest: Integrate) -> Iterator[Answer]:
    """One, whose audit holds the Gaussian against the true density, nearby and far out."""
    answer = rest(problem := reduced(problem))
    problem.budget.begin("checking")
    outer = answer.rule.typical(min(problem.affordable(64), len(answer.rule.points)))
    audit.require_one_mode(problem, outer[::8], partial(_far, problem), partial(_above, problem))
    yield answer.worse_by(audit.misfit(problem, outer))


def reduced(problem: Problem) -> Problem:
    inner, linked = problem.structure.gaussian, problem.structure.linked
    sizes = range(1, LARGEST_GROUP + 1)
    arrows = (_arrow(*structure.separate(linked, inner, size)) for size in sizes)
    arrow = min(arrows, key=lambda each: each.width + each.hubs)
    directions, names = arrow.directions, problem.model.listed(inner)
    given = " given the rest" if len(inner) < problem.model.dim else ""
    return replace(
        problem,
        steps=(f"integrating {names} exactly, as Gaussian{given}",),
        inner=inner,
        condition=partial(_condition, problem.budget, inner, arrow, directions),
        cost=len(directions) + 2,
        size=3 * (len(directions) + 2) * problem.model.dim,
        directions=directions,
        if_no_mode=(
            f"The posterior looks improper: wherever it was tried, the density of {names} is flat "
            "along a ridge, or too nearly flat for floating point. A firmer prior would mend it."
        ),
    )


def _far(problem: Problem, law: Conditional) -> Floats:
    """From 2 to 1,000 sds out: half of them in every entry, and half in one or two."""
    rng, size = problem.rng, len(problem.inner)
    normals = rng.standard_normal((len(law.log_mass), audit.FAR_POINTS, size))
    normals[:, ::2] *= rng.random(normals[:, ::2].shape) < 1.5 / size
    return law.draw(normals * np.geomspace(2, 1000, audit.FAR_POINTS)[:, None])


def _above(problem: Problem, outer: Floats, law: Conditional, inner: Floats) -> Booleans:
    """Whether the true density stands above the Gaussian by more than rounding explains."""
    logp, assumed = problem.budget.logp(problem.whole(outer, inner)), law.logpdf(inner)
    slack = 0.1 + problem.settings.misfit * np.abs(assumed) + problem.settings.linear * np.abs(logp)
    return np.full(inner.shape[-1], np.any(logp - law.log_mass[:, None] - assumed > slack))


@dataclass(frozen=True, eq=False)
class Arrow:
    """Each entry's slot: first `groups` blocks of `width`, some with gaps, then the hubs."""

    slots: Indices
    groups: int
    width: int
    hubs: int

    @property
    def split(self) -> int:
        return self.groups * self.width

    def spread(self, values: Floats) -> tuple[Floats, Floats]:
        """Values (point, draw, entry) as (point, group, width, draw) and (point, hub, draw)."""
        count, draws, _ = values.shape
        slotted = np.zeros((count, self.split + self.hubs, draws))
        slotted[:, self.slots] = values.mT
        blocks = slotted[:, : self.split].reshape(count, self.groups, self.width, draws)
        return blocks, slotted[:, self.split :]

    def gather(self, blocks: Floats, hubs: Floats) -> Floats:
        return np.concatenate([_flat(blocks), hubs], axis=1)[:, self.slots].mT

    @property
    def directions(self) -> Floats:
        """One for each place in a group, moving all groups at once, and one for each hub."""
        colours = np.where(
            self.slots < self.split, self.slots % self.width, self.slots - self.split + self.width
        )
        return np.asarray(colours == np.arange(self.width + self.hubs)[:, None], float)


@dataclass(frozen=True, eq=False)
class GaussianGiven:
    """`blocks` and `core` are L_D⁻¹ and L_S⁻¹, and `coupling` is E."""

    arrow: Arrow
    blocks: Floats
    coupling: Floats
    core: Floats
    mean: Floats
    log_mass: Floats

    @property
    def log_peak(self) -> Floats:
        """The normalised log density at the mean."""
        logs = (np.log(np.diagonal(each, 0, -2, -1)) for each in (self.blocks, self.core))
        total = sum(each.sum(axis=tuple(range(1, each.ndim))) for each in logs)
        return np.asarray(-total - len(self.arrow.slots) * LOG_ROOT_TWO_PI)

    def offsets(self, normals: Floats) -> Floats:
        """L⁻ᵀ times `normals`."""
        blocks, hubs = self.arrow.spread(normals)
        hubs = self.core.mT @ hubs
        blocks = blocks - (self.coupling @ hubs).reshape(blocks.shape)
        return self.arrow.gather(self.blocks.mT @ blocks, hubs)

    def whitened(self, grad: Floats) -> Floats:
        """L⁻¹ times `grad`."""
        blocks, hubs = self.arrow.spread(grad)
        blocks = self.blocks @ blocks
        return self.arrow.gather(blocks, self.core @ (hubs - self.coupling.mT @ _flat(blocks)))

    def draw(self, normals: Floats) -> Floats:
        return self.mean[:, None] + self.offsets(normals)

    def scores(self, inner: Floats) -> Floats:
        blocks, hubs = self.arrow.spread(inner - self.mean[:, None])
        shared = (self.coupling @ hubs).reshape(blocks.shape)
        return self.arrow.gather(
            _inverse(self.blocks).mT @ blocks + shared, _inverse(self.core).mT @ hubs
        )

    def quantiles(self, scores: Floats) -> Floats:
        directions = self.arrow.directions
        moves = self.offsets(np.broadcast_to(directions, (len(self.mean), *directions.shape)))
        return self.mean[:, None] + scores[:, None] * np.linalg.norm(moves, axis=1, keepdims=True)

    def logpdf(self, inner: Floats) -> Floats:
        return np.asarray(self.log_peak[:, None] - np.sum(self.scores(inner) ** 2, axis=-1) / 2)


def _arrow(hubs: Indices, groups: list[Indices]) -> Arrow:
    width = max(map(len, groups), default=1)
    slots = np.empty(len(hubs) + sum(map(len, groups)), np.intp)
    for place, members in enumerate(groups):
        slots[members] = place * width + np.arange(len(members))
    slots[hubs] = len(groups) * width + np.arange(len(hubs))
    return Arrow(slots, len(groups), width, len(hubs))


def _condition(
    budget: Budget, inner: Indices, arrow: Arrow, directions: Floats, points: Floats
) -> GaussianGiven:
    stride = STRIDE * 2 ** np.ceil(np.log2(1 + np.abs(points[:, inner]).max()))
    moves = np.zeros((len(directions) + 1, points.shape[1]))
    moves[1:, inner] = stride * directions
    logp, grad = budget.logp_and_grad(points[:, None] + moves)
    grad = grad[..., inner]
    law = _factorised(arrow, (grad[:, :1] - grad[:, 1:]) / stride)
    points, log_mass = points.copy(), np.full(len(points), np.nan)
    pull, waiting = law.whitened(grad[:, :1]), np.ones(len(points), bool)
    for _ in range(NEWTON_STEPS):
        points[:, inner] += law.offsets(pull)[:, 0]
        top, left = budget.logp_and_grad(points[waiting])
        pull = np.zeros(pull.shape)
        pull[waiting, 0] = left[:, inner]
        pull = law.whitened(pull)
        gain = np.sum(pull[waiting, 0] ** 2, axis=1) / 2
        log_mass[waiting] = np.where(gain < LEAST_GAIN, top + gain, np.nan)
        waiting[waiting] = gain >= LEAST_GAIN
        if not waiting.any():
            break
    log_mass = np.where(logp[:, 0] == -np.inf, -np.inf, log_mass - law.log_peak)
    return replace(law, mean=points[:, inner] + law.offsets(pull)[:, 0], log_mass=log_mass)


def _factorised(arrow: Arrow, columns: Floats) -> GaussianGiven:
    """`columns` is the precision matrix times each direction."""
    width, count = arrow.width, len(columns)
    in_blocks, in_hubs = arrow.spread(columns)
    gaps = np.ones(arrow.split + arrow.hubs)
    gaps[arrow.slots] = 0
    diagonal = in_blocks[..., :width] + gaps[: arrow.split].reshape(-1, width, 1) * np.eye(width)
    blocks = _inverse_factor(diagonal, diagonal)
    coupling = _flat(blocks @ in_blocks[..., width:])
    corner = in_hubs[..., width:]
    core = _inverse_factor(corner - coupling.mT @ coupling, corner)
    return GaussianGiven(arrow, blocks, coupling, core, np.empty((count, 0)), np.empty(count))


def _inverse_factor(matrices: Floats, before: Floats) -> Floats:
    """L⁻¹, or NaN if a matrix is not positive definite beyond the rounding of those `before`."""
    try:
        factors = np.sqrt(matrices) if matrices.shape[-1] == 1 else np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        factors = np.full(matrices.shape, np.nan)
        for point, matrix in enumerate(matrices):
            with contextlib.suppress(np.linalg.LinAlgError):
                factors[point] = np.linalg.cholesky(matrix)
    sound = np.diagonal(factors, 0, -2, -1) ** 2 * WORST_PIVOT > np.diagonal(before, 0, -2, -1)
    factors[~sound.all(axis=-1)] = np.nan
    return _inverse(factors)


def _inverse(lower: Floats) -> Floats:
    size = lower.shape[-1]
    if size > 24:  # from here LAPACK on each is quicker than NumPy on all
        return np.stack([lapack.dtrtri(matrix, lower=True)[0] for matrix in lower])
    inverse = np.zeros(lower.shape)
    for row in range(size):  # forward substitution, on all the matrices at once
        known = np.einsum("...i,...ij->...j", lower[..., row, :row], inverse[..., :row, :])
        inverse[..., row, :] = (np.eye(size)[row] - known) / lower[..., row, row, None]
    return inverse


def _flat(blocks: Floats) -> Floats:
    count, groups, width, draws = blocks.shape
    return blocks.reshape(count, groups * width, draws)
