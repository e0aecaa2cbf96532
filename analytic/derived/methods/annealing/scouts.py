"""Find the modes, by chains from scattered starts, and give each a kernel.

One chain's copies tune a kernel. All the chains that this kernel brings home belong to its mode,
and one of the rest begins the next. A heavy mode that few chains reached may be one of many, of
which some were missed, and is a reason to refuse.
"""

from dataclasses import replace

import numpy as np

from bayestwin.analytic.derived.methods.annealing import fitting, necks
from bayestwin.analytic.derived.methods.annealing.chains import Chains
from bayestwin.analytic.derived.methods.annealing.kernel import Kernel, tuned
from bayestwin.analytic.derived.methods.annealing.transport import (
    Affine,
    Density,
    Points,
    Transport,
    before,
    pulled_back,
)
from bayestwin.analytic.derived.problem import Problem
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

SCOUTS = (32, 192)  # the fewest, and as many as a cheap density gets
COPIES = (48, 96)
DESCENT, DESCENT_STEPS = 20, 6  # transitions in which each chain has scales of its own
LENGTH, MOST_FITS = 8, 16  # transitions between two fits of a shared map
FIRST_STEP = 0.3
SHOWN = 512  # states, from which the funnels are found
LIGHT = 4.0  # nats below the heaviest mode, where one that few chains reached is no alarm


def kernels(problem: Problem, draws: Floats | None) -> list[Kernel]:
    """One for each mode that has mass. `draws` are those of an attempt that missed a neck."""
    density, rng = problem.budget.logp_and_grad, problem.rng
    many = problem.budget.evaluations_for(problem.settings.side_work) / (
        200 + 4 * problem.model.dim
    )
    problem.budget.begin("searching for modes")
    chains = _descended(density, _starts(problem, int(np.clip(many, *SCOUTS))), rng)
    chains, transport, states = _settled(density, chains, rng)
    rough = states if draws is None else draws
    outer = necks.non_centred(density, rough, rng, straight_too=draws is not None)
    inner = pulled_back(density, outer)
    if outer.layers:
        chains = Chains(before(outer, chains.points), np.full(len(chains), FIRST_STEP))
        chains, transport, _ = _settled(inner, chains, rng)
    return [
        replace(each, density=density, transport=Transport((*each.transport.layers, *outer.layers)))
        for each in _of_modes(problem, inner, chains, transport, int(np.clip(many, *COPIES)))
    ]


def _of_modes(
    problem: Problem, density: Density, chains: Chains, transport: Transport, count: int
) -> list[Kernel]:
    settings, rng = problem.settings, problem.rng
    problem.budget.begin("fitting a transport map")
    found, hits = list[Kernel](), list[int]()
    # The first is not the very highest, which may be stuck in the neck of a funnel.
    order = np.argsort(-np.fmax(before(transport, chains.points).logp, -np.inf))
    chains = chains[np.roll(order, -(len(order) // 4))]
    for _ in range(settings.most_modes + 1):
        copies = chains[np.zeros(count, np.intp)]
        kernel = tuned(density, transport, copies, found, rng)
        chains, homes = kernel.strays(chains[np.arange(1, len(chains))], rng)
        if kernel in found:
            hits[found.index(kernel)] += homes + 1
        else:
            found.append(kernel)
            hits.append(homes + 1)
        masses = np.array([each.log_mass for each in found])
        rare = (np.array(hits) < settings.least_hits) & ~(masses < masses.max() - LIGHT)
        if not len(chains) and not rare.any():
            heavy = masses > masses.max() + np.log(settings.least_missed)
            return [each for each, kept in zip(found, heavy, strict=True) if kept]
        if not len(chains) or rare.sum() > 2:
            break
    raise NoAnswerError(
        "Chains from scattered starts came to rest in many different places, or did not come to "
        "rest, so a mode may be missing. The posterior may have many modes, as when labels can be "
        "swapped, or be improper. A constraint or a firmer prior may bring it within reach."
    )


def _starts(problem: Problem, count: int) -> Points:
    """A quarter from the prior, and the rest about the initial point."""
    structure, rng = problem.structure, problem.rng
    reach = rng.choice([0.5, 2.0], (2 * count, 1))
    near = structure.starts[0] + reach * rng.uniform(-1, 1, (2 * count, problem.model.dim))
    pool = np.concatenate([structure.starts[1 : 1 + count // 4], near, structure.bases])
    points = Points.at(problem.budget.logp_and_grad, pool)
    return points[np.resize(np.flatnonzero(points.finite), count)]


def _descended(density: Density, here: Points, rng: np.random.Generator) -> Chains:
    """From far out, where no two chains see the same scales."""
    scale, chains = np.full(here.x.shape, 0.1), Chains(here, np.full(len(here), FIRST_STEP))
    for turn in range(DESCENT):
        here = chains.points
        for _ in range(1 if turn else 8):
            # Each entry's gradient should change by about 1 when all move by their scales.
            moved = density(here.x + scale * rng.choice([-0.3, 0.3], scale.shape))[1]
            change = np.nan_to_num(np.abs(moved - here.grad) * scale / 0.3, nan=np.inf)
            scale = scale * np.clip(change**-0.25, 1 / 4, 2)
        chains = chains.run(density, Affine.diagonal(here.x, scale), 1, rng, DESCENT_STEPS).ends
    return chains


def _settled(
    density: Density, chains: Chains, rng: np.random.Generator
) -> tuple[Chains, Transport, Floats]:
    """Run under a shared map, which is fitted to the leading chains, until those stop rising.

    With the chains and the map come some of the leaders' last states.
    """
    numbers = np.tile(np.arange(len(chains)), LENGTH)
    leaders = chains.points[chains.points.logp >= np.median(chains.points.logp)]
    scale = 1 / np.median(np.abs(leaders.grad) + 1e-6, axis=0)
    transport = Transport((Affine.diagonal(np.median(leaders.x, axis=0), scale),))
    noise = 1 + np.sqrt(len(scale) / 2)  # about the sd of a chain's log density
    for turn in range(MOST_FITS):
        window = chains.run(density, transport, LENGTH, rng)
        chains, heights = window.ends, np.fmax(window.by_chain(window.z.logp), -1e300)
        level = heights.mean(axis=0)
        leading = level >= np.quantile(level, 0.75) - 20 - 4 * noise
        rise = np.median((heights[-3:].mean(axis=0) - heights[:3].mean(axis=0))[leading])
        used = leading[numbers] & window.x.finite
        if turn and abs(rise) < noise / 3:
            break
        transport = fitting.fitted(density, window.x[used], transport, rng, numbers[used])
        chains = Chains(chains.points, 1.5 * np.fmax(chains.steps, np.median(chains.steps) / 4))
    return chains, transport, rng.permutation(window.x.x[used])[:SHOWN]
