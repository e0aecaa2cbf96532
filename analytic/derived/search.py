"""Search for every mode of the outer density, in every state, or refuse a density too rugged.

Multistart climbs come first: from the prior, and then from all around the modes found. In few
dimensions a dense scan follows. The density is *rugged* if modes keep turning up, or if blind
climbs end all over the place and seldom on the highest. Only a complete scan then rules out a
higher one.
"""

from dataclasses import replace

import numpy as np
from scipy import spatial

from bayestwin.analytic.derived import propriety, scan
from bayestwin.analytic.derived.budget import Doubt, FinalRefusal
from bayestwin.analytic.derived.climbing import climbs, extended
from bayestwin.analytic.derived.modes import Modes
from bayestwin.analytic.derived.problem import Problem
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

ROUNDS = 4  # of looking around, or of scanning, before a search that still finds more is given up
CLIMB_COST = 50  # outer points, about
ABOUT_START = (0.3, 1.0, 3.0, 10.0)  # in the entries' own units
ABOUT_MODES = (3.0, 10.0, 30.0, 100.0, 1000.0)  # in sds
THIN = 1e5  # length over width
ABSURD = 1e12  # a log density of this size has no decimals left


def searched(problem: Problem, states: Floats) -> Problem:
    """The problem with its modes. `states` has a row for each combination of discrete values."""
    size, rng = len(problem.continuous), problem.rng
    if not size:
        every = Modes(states, problem.logp(states), np.empty((len(states), 0, 0)))
        return replace(problem, modes=_heaviest(problem, every[np.isfinite(every.logp)]))
    tries = max(problem.affordable(CLIMB_COST * 32) // CLIMB_COST, 12)  # climbs at a time
    given = np.concatenate([problem.structure.bases, problem.structure.starts])
    given = given[:, problem.continuous]
    scatter = rng.choice(ABOUT_START, (4 * tries, 1)) * rng.standard_normal((4 * tries, size))
    pool = np.concatenate([given, given[0] + scatter])

    def from_(pool: Floats, scale: Floats, known: Modes, states: Floats, count: int) -> Modes:
        starts = _promising(problem, pool, states, max(count // len(states), 1), known)
        return extended(problem, known, *climbs(problem, starts, scale, known)[:2], scale)

    # One mode first, whose scale the other climbs can use, and at which they can stop.
    modes, unit = Modes.none(len(problem.outer), size), np.eye(size)
    possible = np.unique(problem.structure.bases[:4, problem.discrete], axis=0)
    modes = from_(pool, unit, modes, possible if len(states) > 1 else states, 1)
    # Each other state climbs from its nearest neighbour's mode, or failing that from the pool.
    waiting = states
    for _ in range(ROUNDS if len(states) > 1 else 0):
        modes, waiting = _from_neighbours(problem, _heaviest(problem, modes), waiting)
        if not len(waiting) or len(more := from_(pool, unit, modes, waiting, 1)) == len(modes):
            break
        modes = more
    modes = from_(pool, unit, modes, _likeliest(problem, states, modes), tries // 2)
    modes = _heaviest(problem, modes)
    for _ in range(ROUNDS):
        propriety.require_falling_rays(problem, modes)
        before, around = modes, np.concatenate([given, _around(problem, modes, 8 * tries)])
        modes = from_(around, modes.scales[0], modes, _likeliest(problem, states, modes), tries)
        modes = _heaviest(problem, modes)
        if (settled := _same(problem, before, modes)) or _crowded(problem, modes):
            break
    rugged = not settled
    if settled:
        modes, rugged = _climbed_blindly(problem, pool, modes, tries)
    return _scanned(problem, states, modes, rugged or _crowded(problem, modes))


def _from_neighbours(problem: Problem, modes: Modes, states: Floats) -> tuple[Modes, Floats]:
    """More modes, and the states that have no density where their neighbour has its mode."""
    nearest = spatial.KDTree(modes.points[:, : -modes.size]).query(states)[1]
    starts = np.hstack([states, modes.points[nearest, -modes.size :]])
    ends, logp, _ = climbs(problem, starts, modes.scales[nearest], modes)
    return extended(problem, modes, ends, logp, modes.scales[0]), states[~np.isfinite(logp)]


def _scanned(problem: Problem, states: Floats, modes: Modes, rugged: bool) -> Problem:
    """Scan again while that finds more, since a narrower mode calls for a finer scan."""
    if modes.size > problem.settings.most_scanned:
        if rugged and _in_a_neck(modes):  # annealing may follow it, and has its own search
            raise NoAnswerError(
                f"The density of {problem.model.listed(problem.continuous)} has no peak: it rises "
                "along a thin ridge, as down the neck of a funnel."
            )
        if rugged:
            raise _too_rugged(problem)
        return replace(problem, modes=modes)
    for _ in range(ROUNDS):
        found = scan.scan(problem, states, modes, thorough=rugged)
        before, scale = modes, modes.scales[0]
        ends, logp, _ = climbs(problem, found.summits, scale, modes)
        modes = _heaviest(problem, extended(problem, modes, ends, logp, scale))
        if not rugged and _same(problem, before, modes):
            return replace(problem, modes=modes)
        if found.complete and np.all(scan.spacing(problem, modes) > found.spacing / 2):
            propriety.require_falling_rays(problem, modes)
            return replace(problem, modes=modes, scanned=found.heavy)
        if rugged and not found.complete:
            break
        rugged |= _crowded(problem, modes)
    raise _too_rugged(problem)


def _in_a_neck(modes: Modes) -> bool:
    """Whether the highest place is very thin, and yet lighter than a lower one."""
    scale = modes.scales[highest := np.argmax(modes.logp)]
    return bool(highest and np.linalg.cond(scale / np.linalg.norm(scale, axis=1)[:, None]) > THIN)


def _too_rugged(problem: Problem) -> NoAnswerError:
    """With the inner entries put back it would be as rugged, and that would be harder to see."""
    return (FinalRefusal if len(problem.inner) else Doubt)(
        f"The density of {problem.model.listed(problem.continuous)} is too rugged: the search kept "
        "finding new modes, or places along a curved ridge, so a higher one may be missing. "
        "A narrower prior, or a constraint that tells the modes apart, may bring it within reach."
    )


def _climbed_blindly(
    problem: Problem, pool: Floats, modes: Modes, tries: int
) -> tuple[Modes, bool]:
    """The modes, with any more that climbs from random starts reach, and whether it is rugged.

    The share of climbs that end where no other did estimates the share of the space that leads to
    modes not yet seen (Good, 1953).
    """
    settings, scale, known = problem.settings, np.eye(modes.size), len(modes)
    starts = np.tile(modes.points[0], (len(pool), 1))
    starts[:, -modes.size :] = problem.rng.permutation(pool)
    every, elsewhere = np.empty(0), np.empty(0)  # the log densities at which climbs came to rest
    for first in range(0, min(settings.most_climbs, len(starts)), tries):
        ends, logp, rested = climbs(problem, starts[first : first + tries], scale, modes)
        modes = _heaviest(problem, extended(problem, modes, ends, logp, scale))
        rested &= np.abs(logp) < ABSURD
        every = np.append(every, logp[rested])
        elsewhere = np.append(elsewhere, logp[rested & ~modes.hold(ends, logp, settings.same_mode)])
        # An ordinary draw of a normal lies this far below its mode.
        if np.sum(every > modes.logp[0] - 3 - modes.size) >= settings.least_hits:
            return modes, False
    gaps = np.diff(np.sort(elsewhere), prepend=-np.inf, append=np.inf)
    alone = np.sum(np.minimum(gaps[:-1], gaps[1:]) > settings.same_mode / 100) + len(modes) - known
    return modes, bool(alone > max(len(every) / 2, settings.least_hits))


def _same(problem: Problem, before: Modes, after: Modes) -> bool:
    return len(after) == len(before) and after.logp[0] < before.logp[0] + problem.settings.same_mode


def _crowded(problem: Problem, modes: Modes) -> bool:
    return modes.most_in_a_state() > problem.settings.most_modes


def _heaviest(problem: Problem, modes: Modes) -> Modes:
    """In order of mass, without the negligible."""
    if not len(modes):
        raise NoAnswerError(problem.if_no_mode)
    order = np.argsort(-modes.log_masses)
    heavy = modes.log_masses[order] > modes.log_masses.max() - problem.settings.negligible
    return modes[order[heavy]]


def _likeliest(problem: Problem, states: Floats, modes: Modes) -> Floats:
    """All the states or, if climbs in each would cost too much, the heaviest and some others."""
    if len(states) <= (most := problem.affordable(256)):
        return states
    heaviest = modes.points[np.argsort(-modes.log_masses)[: most // 2], : states.shape[1]]
    return np.unique(np.concatenate([heaviest, problem.rng.choice(states, most // 2)]), axis=0)


def _promising(problem: Problem, pool: Floats, states: Floats, each: int, known: Modes) -> Floats:
    """For each state, points of `pool` that are high and far from `known`, and others blindly."""
    rng, size = problem.rng, pool.shape[1]
    picks = rng.permuted(np.tile(np.arange(len(pool)), (len(states), 1)), axis=1)[:, : 16 * each]
    points = np.concatenate([np.repeat(states[:, None], picks.shape[1], 1), pool[picks]], axis=-1)
    logp, distances = problem.logp(points), np.full(picks.shape, 1e100)
    for mode in range(min(len(known), problem.settings.most_modes)):
        away = known.distances(points.reshape(picks.size, -1), mode).reshape(picks.shape)
        distances = np.minimum(distances, away)
    # How far the density stands above a heavy-tailed law about the known modes.
    promise = np.where(distances < 3, -np.inf, logp + (size + 3) * np.log(distances))
    ranks = np.argsort(np.argsort(-promise, axis=1), axis=1)
    merit = np.where(ranks < max(each // 3, 1), 2.0, rng.random(ranks.shape)) * np.isfinite(logp)
    chosen = np.take_along_axis(points, np.argsort(-merit, axis=1)[:, :each, None], axis=1)
    return chosen.reshape(-1, points.shape[-1])


def _around(problem: Problem, modes: Modes, count: int) -> Floats:
    """Points far from the modes, and the modes' mirror images, relabellings and hybrids."""
    size, rng = modes.size, problem.rng
    rows = rng.integers(min(len(modes), problem.settings.most_modes), size=count)
    centres = modes.points[rows, -size:]
    normals = rng.standard_normal((count, size)) * rng.choice(ABOUT_MODES, (count, 1))
    normals[::2] *= np.eye(size)[rng.integers(size, size=len(normals[::2]))]
    points = centres + np.einsum("nij,nj->ni", modes.scales[rows], normals)
    coins = rng.random(points.shape) < 0.5
    points[::4] = np.where(coins, centres, -centres)[::4]
    points[1::8] = rng.permuted(centres[1::8], axis=1)
    points[3::8] = np.where(coins, centres, rng.permutation(centres))[3::8]
    one_mirrored = centres[0] * (1 - 2 * np.eye(size))
    return np.asarray(np.unique(np.concatenate([points, one_mirrored, -centres[:1]]), axis=0))
