"""The outer density on an even mesh over the prior's range, as fine as the narrowest mode found."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bayestwin.analytic.derived.modes import Modes
from bayestwin.analytic.derived.problem import Problem
from bayestwin.arrays import Floats

LINK_RANGE = 8.0  # with no prior draws, a log or a logit is scanned to ± this
BLIND_RANGE = 50.0  # and any other entry to this many sds about its modes
MOST_POINTS = 2_000_000


@dataclass(frozen=True, eq=False)
class Scan:
    """What one scan saw.

    Attributes:
        summits: the highest points that have no higher neighbour, to climb from.
        heavy: the points whose density is not negligible.
        spacing: along each continuous entry.
        complete: it covered the prior's range, in every state, as finely as was called for.
    """

    summits: Floats
    heavy: Floats
    spacing: Floats
    complete: bool


def spacing(problem: Problem, modes: Modes) -> Floats:
    """From each entry's sd given the others, so that a slanted ridge cannot slip through."""
    sds = 1 / np.linalg.norm(modes.whitening, axis=1)
    return np.asarray(problem.settings.scan_spacing * sds.min(axis=0))


def scan(problem: Problem, states: Floats, modes: Modes, *, thorough: bool) -> Scan:
    """A quick scan is of the heaviest state, and is thinned to what a side task may cost."""
    settings, size = problem.settings, modes.size
    low, high, covers = _box(problem, modes)
    counts = np.minimum((high - low) / spacing(problem, modes) + 2, MOST_POINTS)
    most = min(problem.budget.evaluations_for(settings.patient_work) / problem.cost, MOST_POINTS)
    complete = thorough and covers and len(states) * counts.prod() <= most
    if not complete:
        states, thinning = modes.points[:1, :-size], problem.affordable(8192) / counts.prod()
        counts = np.maximum(counts * min(thinning, 1) ** (1 / size), 2)
    ticks = map(np.linspace, low, high, counts.astype(int))
    mesh = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)
    points = np.empty((len(states), *mesh.shape[:-1], len(problem.outer)))
    points[..., :-size], points[..., -size:] = states.reshape(len(states), *[1] * size, -1), mesh
    logp = np.fmax(problem.logp(points), -np.inf)
    summits = (logp == ndimage.maximum_filter(logp, (1, *[3] * size))) & (logp > -np.inf)
    highest = np.argsort(-logp[summits])[: 128 if complete else 8]
    heavy = points[logp > modes.logp[0] - settings.negligible]
    return Scan(points[summits][highest], heavy, (high - low) / (counts - 1), bool(complete))


def _box(problem: Problem, modes: Modes) -> tuple[Floats, Floats, bool]:
    """Its two corners, and whether it is known to cover the prior."""
    prior = problem.structure.starts[:, problem.continuous]
    drawn = np.array([len(np.unique(column)) > len(prior) / 2 > 8 for column in prior.T])
    linked = problem.model.transformed[problem.continuous] & ~drawn
    margin = np.where(linked, LINK_RANGE, np.ptp(prior, axis=0) / 10)
    reach = np.where(drawn | linked, 5, BLIND_RANGE) * np.linalg.norm(modes.scales, axis=2)
    centres = modes.points[:, -modes.size :]
    low = np.minimum(prior.min(axis=0) - margin, np.min(centres - reach, axis=0))
    high = np.maximum(prior.max(axis=0) + margin, np.max(centres + reach, axis=0))
    return low, high, bool(np.all(drawn | linked))
