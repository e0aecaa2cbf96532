"""Find, by probing the gradient, which entries are Gaussian given the rest and which interact.

Nothing here is trusted: the method that uses a finding tests it again, at draws of the posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from bayestwin.analytic.derived.budget import Budget
from bayestwin.arrays import Booleans, Floats, Indices
from bayestwin.errors import NoAnswerError

PRIOR_STARTS = 256
STEPS = (1.0, 0.3, 3.0, 1.0)  # the length of the probes at each of as many points
LINE_LENGTHS = np.geomspace(1, 1e7, 32)  # a Huber loss, say, is quadratic only nearby


@dataclass(frozen=True, eq=False)
class Structure:
    """What the probes found.

    Attributes:
        starts: the model's initial point, and then draws of its prior.
        bases: generic points where the density and its gradient are finite.
        linked: whether the gradient in one continuous entry changes with another.
        gaussian: entries in which the log density is jointly quadratic.
    """

    starts: Floats
    bases: Floats
    linked: Booleans
    gaussian: Indices


def probe(budget: Budget, rng: np.random.Generator) -> Structure:
    model, settings = budget.model, budget.settings
    starts = np.concatenate([model.start[None], model.prior_points(PRIOR_STARTS, rng)])
    bases, continuous = _bases(budget, starts, rng), np.flatnonzero(~model.discrete)
    linked, linear = np.zeros((model.dim, model.dim), bool), np.ones(len(continuous), bool)
    own = np.arange(len(continuous)), continuous
    for base, length in zip(bases, STEPS, strict=False):
        steps = np.eye(model.dim)[continuous] * length * rng.uniform(0.5, 1.5, (len(continuous), 1))
        middle, ahead, behind = map(budget.grad, (base, base + steps, base - 2 * steps))
        linear &= _on_a_line(behind[own], middle[continuous], ahead[own], settings.linear)
        for moved in (ahead, behind):
            linked[continuous] |= np.abs(moved - middle) > settings.unmoved * np.abs(middle)
    linked |= linked.T
    linked[model.discrete] = linked[:, model.discrete] = False
    np.fill_diagonal(linked, False)

    def grown(block: Indices, more: Indices) -> Indices:
        """`block` with as many of `more` as leave it quadratic."""
        together = np.concatenate([block, more])
        if not len(more) or _quadratic(budget, starts, bases[:8], together, rng):
            return together
        if len(more) == 1:
            return block
        first, second = np.array_split(more, 2)
        return grown(grown(block, first), second)

    candidates = continuous[linear]
    # Of a·b only one factor can be Gaussian. The one with fewer links is one of many.
    candidates = candidates[np.argsort(linked[candidates].sum(axis=1), kind="stable")]
    return Structure(starts, bases, linked, np.sort(grown(candidates[:0], candidates)))


def separate(linked: Booleans, entries: Indices, size: int) -> tuple[Indices, list[Indices]]:
    """Hubs among `entries`, given which the others fall into groups of at most `size`.

    Both are returned as places in `entries`.
    """
    graph = linked[np.ix_(entries, entries)]
    degrees, left = graph.sum(axis=1), np.ones(len(entries), bool)
    while len(entries) and degrees.max() >= size:
        hub = np.argmax(degrees)
        left[hub] = False
        degrees -= graph[hub]
        degrees[hub] = -1
    rest, groups = np.flatnonzero(left), []
    count, labels = csgraph.connected_components(graph[np.ix_(rest, rest)], directed=False)
    for members in (rest[labels == label] for label in range(count)):
        if len(members) <= size:
            groups.append(members)
        else:
            left[members] = False
    return np.flatnonzero(~left), groups


def _bases(budget: Budget, starts: Floats, rng: np.random.Generator) -> Floats:
    """Near the start, where nothing has saturated yet, and failing that further off."""
    discrete = budget.model.discrete
    near, others = np.tile(starts[0], (64, 1)), starts[rng.integers(len(starts), size=64)]
    near[1::2, discrete] = others[1::2, discrete]
    has_density = False

    def finite(points: Floats) -> Floats:
        nonlocal has_density
        logp, grad = budget.logp_and_grad(points)
        has_density |= bool(np.isfinite(logp).sum() >= len(STEPS))
        return points[np.isfinite(logp) & np.isfinite(grad).all(axis=1)]

    for origins, scale in ((near, 0.7), (others, 0.01), (near, 1e-3), (near, 5.0), (near, 100.0)):
        found = finite(origins + scale * ~discrete * rng.standard_normal(origins.shape))
        if len(found) >= len(STEPS):
            return np.concatenate([found[:8], finite(starts[1:17])])
    raise NoAnswerError(
        f"The {'gradient of the ' if has_density else ''}log density is not finite near the "
        "starting point or anywhere else that was tried. Check the data and the priors, or give a "
        "better starting point."
    )


def _on_a_line(
    behind: Floats, middle: Floats, ahead: Floats, tolerance: float, slack: Floats | float = 0
) -> Booleans:
    """Whether values at −2, 0 and 1 lie on a line. NaN does not."""
    bend = np.abs(behind + 2 * ahead - 3 * middle)
    return np.asarray(bend <= slack + tolerance * (np.abs(behind) + np.abs(middle) + np.abs(ahead)))


def _quadratic(
    budget: Budget, starts: Floats, bases: Floats, block: Indices, rng: np.random.Generator
) -> bool:
    """Along steps of every size, and then along steps to the starts, where other modes may lie."""
    origins = bases[np.arange(len(LINE_LENGTHS)) % len(bases)]
    steps = LINE_LENGTHS[:, None] * rng.standard_normal((len(origins), len(block)))
    if not _parabolas(budget, origins, block, steps, budget.settings.linear)[0].all():
        return False
    origins = bases[np.arange(len(starts)) % len(bases)]
    steps = (starts - origins)[:, block]
    parabolic, finite = _parabolas(budget, origins, block, steps, budget.settings.nearly_linear)
    return bool(np.all(parabolic | ~finite))


def _parabolas(
    budget: Budget, origins: Floats, block: Indices, moves: Floats, tolerance: float
) -> tuple[Booleans, Booleans]:
    """Whether the log density is a parabola along each move, and whether all is finite there."""
    steps = np.zeros(origins.shape)
    steps[:, block] = moves
    logp, grad = budget.logp_and_grad(np.stack([origins - 2 * steps, origins, origins + steps]))
    behind, middle, ahead = grad = grad[..., block]
    # A step in the density has no gradient, so the values must bear the gradient out.
    rise = np.sum((middle + ahead) / 2 * moves, axis=1)
    borne_out = np.abs(logp[2] - logp[1] - rise) <= tolerance * np.abs(logp).sum(axis=0)
    # An entry of the gradient may be a small difference of terms as large as the largest.
    slack = 1e-4 * tolerance * np.abs(grad).max(axis=(0, 2))[:, None]
    linear = _on_a_line(behind, middle, ahead, tolerance, slack).all(axis=1)
    return linear & borne_out, np.isfinite(logp).all(axis=0) & np.isfinite(grad).all(axis=(0, 2))
