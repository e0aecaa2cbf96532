"""Means and sds with measured errors, from sums kept for each replicate and for the fringe.

Values come in standardised by the pilot. Besides the first two powers, two smoothed steps are
summed. They measure the error of the CDF, and exist however heavy the tails are.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayestwin.analytic.derived.budget import CHUNK, batches
from bayestwin.analytic.derived.rule import Rule, standard_errors
from bayestwin.arrays import Booleans, Floats, Indices

STEPS = (-0.7, 0.7)  # about the quartiles
FAR = 20.0  # sds: a fringe that lies this far out, as an rms, is no normal's
ERRATIC = 3.0  # times the CDF's error: an sd like that is a matter of a few far points
ENDLESS = 0.15  # a sum with this share in its fringe is still growing there


@dataclass(frozen=True, eq=False)
class Moments:
    """In standardised units, but `error` in sds. `cdf_error` is the part that the CDF has."""

    mean: Floats
    sd: Floats
    error: Floats
    cdf_error: Floats


def statistics(mean: Floats, variance: Floats | float = 0.0, width: float = 1.0) -> Floats:
    """What is summed, for normals or for points, along a new first axis."""
    mean = np.clip(mean, -1e100, 1e100)
    square, blur = mean**2 + variance, np.sqrt(width**2 + variance)
    # Scaled so that a shift of the whole law changes a step by about as much.
    gain = np.sqrt(2 * np.pi * (1 + width**2)) * np.exp(STEPS[1] ** 2 / (1 + width**2) / 2)
    steps = [gain * special.ndtr((mean - step) / blur) for step in STEPS]
    return np.stack([np.ones(mean.shape), mean, square, np.sqrt(square), *steps])


class Sums:
    """Over the replicates of `rule`, or else over so many `scrambles` of fresh points.

    `total` is shaped (statistic, replicate, scalar), with the fringe after the replicates.
    """

    def __init__(self, rule: Rule, scalars: int, scrambles: int | None = None) -> None:
        self.total = np.zeros((6, (scrambles or rule.replicates) + 1, scalars))
        self.settings, self.reaches_tails = (
            rule.problem.settings,
            rule.reaches_tails and not scrambles,
        )
        self.bound = partial(standard_errors, rule.problem) if scrambles else rule.bound
        self.rough = max(self.settings.most_error, rule.aim)

    def of(self, found: Floats, weights: Floats, replicate: Indices, fringe: Floats) -> Floats:
        """What some nodes add to `total`. `found` is `statistics`: (statistic, node, scalar)."""
        members = np.vstack([replicate == np.arange(self.total.shape[1] - 1)[:, None], fringe])
        lost = ~np.isfinite(found[2])
        share = (members * weights) @ (np.where(lost, 0.0, found) if lost.any() else found)
        share[0, -1] += weights @ lost  # a value that cannot be computed is as doubtful
        return np.asarray(share)

    def of_points(self, values: Floats, *nodes: Any) -> Floats:
        """The same from standardised `values`. `nodes` are the other arguments of `of`."""
        share = np.zeros(self.total.shape)
        for rows in batches(len(values), CHUNK / 8 / values.shape[1]):
            share += self.of(statistics(values[rows]), *(each[rows] for each in nodes))
        return share

    def moments(self, unseen: Floats | float = 0.0) -> Moments:
        """`unseen` is the mean of `statistics` over a tail that the nodes may have missed."""
        parts, bound = self.total[:, :-1], self.bound
        totals = parts.sum(axis=1)
        whole, fringe = totals / totals[0], self.total[:, -1] / totals[0] + unseen
        # Each replicate's pull on each ratio of sums.
        pulls = (parts - whole[:, None] * parts[0]) / totals[0] * parts.shape[1]
        mean, square = whole[1], whole[2]
        sd = np.sqrt(np.maximum(square - mean**2, 0))
        cdf_error = np.maximum(*(bound(pull) for pull in pulls[4:])) + 4 * fringe[0]
        mean_error = bound(pulls[1]) + fringe[3]
        sd_error = (bound(pulls[2] - 2 * mean * pulls[1]) + fringe[2]) / (2 * sd**2)

        def in_doubt(power: int, error: Floats, ratio: float) -> Booleans:
            far = fringe[2] > FAR**2 * fringe[0]
            noisy = (error > self.rough) & (error > ratio * cdf_error)
            return np.asarray(
                far & (fringe[power] > self.settings.tail_share * whole[power]) | noisy
            )

        no_sd = in_doubt(2, sd_error, ERRATIC)
        mean_error /= np.where(no_sd | (sd == 0), 1, sd)
        no_mean = no_sd & in_doubt(3, mean_error, 1)
        errors = [
            cdf_error,
            np.where(no_mean, 0, mean_error),
            np.where(no_sd | (sd == 0), 0, sd_error),
        ]
        endless = (fringe > ENDLESS * whole) & self.reaches_tails
        one_sided = endless[3] & (np.abs(fringe[1]) > 0.999 * fringe[3])
        return Moments(
            np.where(no_mean, np.where(one_sided, np.copysign(np.inf, mean), np.nan), mean),
            np.where(no_sd, np.where(endless[2], np.inf, np.nan), sd),
            np.nan_to_num(np.max(errors, axis=0), nan=np.inf),
            cdf_error,
        )
