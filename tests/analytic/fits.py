"""Tests of draws against a law. Each fails by chance about once in a million."""

import numpy as np
from scipy import stats

from bayestwin.arrays import pick

CHANCE = 1e-6


def marginals_fit(law, draws):
    """The DKW bound on the empirical CDF, which holds for counts too."""
    for name in law.names:
        values = np.sort(pick(draws, name))
        below = np.searchsorted(values, values, side="right") / len(values)
        bound = np.sqrt(np.log(2 * len(law.names) / CHANCE) / (2 * len(values)))
        if not np.abs(below - law.marginal(name).cdf(values)).max() < bound:
            return False
    return True


def scores_fit(law, draws):
    """Each joint score is normal, and is uncorrelated with the others in value and in size."""
    scores = np.array(list(law.joint_scores(draws).values()))
    features = np.vstack([scores, np.abs(scores)])
    pairs = np.corrcoef(features)[np.triu_indices(len(features), 1)]
    chances = [stats.kstest(score, "norm").pvalue for score in scores]
    chances += list(2 * stats.norm.sf(np.abs(pairs) * np.sqrt(scores.shape[1])))
    return min(chances) * len(chances) > CHANCE
