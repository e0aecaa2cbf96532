"""The MAP: the highest point of the density of the variables as they were declared."""

import numpy as np

from bayestwin import optimise
from bayestwin.analytic.derived.marginals import Marginals
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

MOST_STARTS = 16  # of the modes
FARTHEST = 1e-3  # sds from a stationary point, for a climb to count as finished
SAME_HEIGHT = 1e-7  # nats


def find(marginals: Marginals) -> Floats:
    """As a whole vector."""
    rule, problem = marginals.rule, marginals.rule.problem
    model, modes = problem.model, rule.peaks[:MOST_STARTS]
    # The rule's extremes show a density that is highest on a boundary, or down a funnel.
    extremes = np.unique([rule.points.argmin(axis=0), rule.points.argmax(axis=0)]).astype(int)
    outer = np.concatenate([modes, rule.points[extremes], rule.typical(problem.affordable(64))])
    starts = problem.completed(outer, np.zeros((len(outer), 1, len(problem.inner))))[:, 0]
    logp = np.nan_to_num(model.logp(starts, jacobian=False), nan=-np.inf, posinf=-np.inf)
    low, high = np.quantile(marginals.sample.reshape(-1, model.dim), [0.16, 0.84], axis=0)
    axes, tops = np.diag((high - low) / 2)[:, ~model.discrete], []
    for at in np.union1d(np.arange(len(modes)), np.argmax(logp)):
        end = optimise.newton(model, starts[at], axes, jacobian=False) if axes.size else None
        if end is None:
            tops.append((logp[at], starts[at], not axes.size))
        else:
            tops.append((end.logp, end.point, end.concave and end.distance < FARTHEST))
    (top, point, settled), *others = sorted(tops, key=lambda each: -each[0])
    if not settled:
        raise NoAnswerError(
            "The density has no smooth highest point: it may rise without bound, as in a funnel."
        )
    for other_top, other, _ in others:
        between = model.logp(np.where(model.discrete, point, (point + other) / 2), jacobian=False)
        apart = np.any((point != other)[model.discrete]) or not between > top - FARTHEST / 10
        if other_top > top - SAME_HEIGHT and apart:
            raise NoAnswerError("The posterior has several modes of the same height.")
    return np.asarray(point)
