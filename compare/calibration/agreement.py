"""Whether simulated values follow the model's density. It needs no sampler.

Of a pair that were equally likely to be put first, let the first be the one that was drawn, or that
gave the data, and let d be its log density less the other's. If draws follow the density, then of
the two orders the true one has probability expit(d), as in Barker's (1965) rule of acceptance.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from bayestwin.arrays import Floats
from bayestwin.compare.calibration import source
from bayestwin.compare.calibration.experiment import Experiment
from bayestwin.models.backends.pymc.generative import Arrays, GenerativeModel

TRIALS = 600
CHANCE = 1e-4  # of blaming a variable whose draws are right
TELLING = 1.5  # the |d| that steps are tuned to: far less or more says little
CLIP = 4.0  # of d, as a weight
PACE = 0.2  # of that tuning, in log step size


class Misfits(NamedTuple):
    """The variable, if any, whose values do not follow its term."""

    observed: str | None
    free: str | None


def misfits(experiment: Experiment) -> Misfits:
    """Observations come from the model's own `random`, and parameters from the experiment."""
    generative, rng = experiment.generative, np.random.default_rng([experiment.seed])
    truths = []
    for _ in range(TRIALS if generative.can_replicate else 0):
        with suppress(Exception):  # the calibration has counted such failures
            truths.append(source.simulate(generative, experiment.simulator, rng))
    if not truths:
        return Misfits(None, None)
    density = generative.density
    points = density.unconstrain({name: [each[name] for each in truths] for name in density.free})
    usable = np.isfinite(points).all(axis=1)
    truths, points = [each for each, ok in zip(truths, usable, strict=True) if ok], points[usable]
    steps = rng.normal(size=points.shape) * stats.iqr(points, axis=0) * ~density.discrete
    with np.errstate(all="ignore"):
        return Misfits(
            _of_data(generative, truths, points, steps, rng),
            _of_prior(generative, truths, points, steps),
        )


def _of_data(
    generative: GenerativeModel,
    truths: list[Arrays],
    points: Floats,
    steps: Floats,
    rng: np.random.Generator,
) -> str | None:
    """Data are drawn a step to one side of each point, and held against a step to the other."""
    density, names = generative.density, [rv.name for rv in generative.model.observed_RVs]
    gaps, size = np.full((len(points), len(names)), np.nan), 0.1
    for at, truth in enumerate(truths):
        pair = points[at] + size * np.array([steps[at], -steps[at]])
        with suppress(Exception):  # as where a distribution has no `random`
            generative.observe(truth)
            generative.observe(generative.replicate(density.constrain(pair[0], density.free), rng))
            terms = density.terms(pair)
            gaps[at] = [terms[name][0] - terms[name][1] for name in names]
            size = min(size * np.exp(PACE if abs(gaps[at].sum()) < TELLING else -PACE), 1)
    total = gaps.sum(axis=1)
    found = {name: _misfit(total, gap, steps) for name, gap in zip(names, gaps.T, strict=True)}
    return max(found, key=found.__getitem__) if max(found.values(), default=0) > 1 else None


def _of_prior(
    generative: GenerativeModel, truths: list[Arrays], points: Floats, steps: Floats
) -> str | None:
    """Each variable in turn takes a step from each point.

    A wrong prior also spoils the variables above it, given it, so the last that fails is named.
    """
    density = generative.density
    moves = np.zeros((1 + len(density.free), density.dim))
    for row, place in enumerate(density.slices.values(), start=1):
        moves[row, place] = (place.stop - place.start) ** -0.5
    log_jacobians = density.batched([*density.log_jacobians.values(), 0 * density.vector[0]])
    gaps = np.full((len(points), len(density.free)), np.nan)
    for at, truth in enumerate(truths):
        with suppress(Exception):
            generative.observe(truth)  # a simulator may give data that a prior reads
            moved = points[at] + moves * steps[at]
            terms = density.terms(moved)
            logp = np.sum([*(terms[name] for name in density.free), *log_jacobians(moved)], axis=0)
            gaps[at] = logp[0] - logp[1:]
    wrong = None
    for name, gap in zip(density.free, gaps.T, strict=True):
        if _misfit(gap, gap, steps[:, density.slices[name]]) > 1:
            wrong = name
    return wrong


def _misfit(total: Floats, own: Floats, steps: Floats) -> float:
    """The largest of some z-scores, as a share of the most that chance allows.

    Weighting by the variable's `own` part of d shows a wrong spread, and by a step's sign a shift.
    """
    known = ~np.isnan(total)
    prob = special.expit(total[known])
    # A sum over all the steps shows a shift that each element has too little of.
    signs = np.sign([*steps[known].T, steps[known].sum(axis=1)]) * (own[known] != 0)
    weights = np.vstack([np.clip(own[known], -CLIP, CLIP), signs])
    # The last term keeps one rare event from counting for much.
    scores = weights @ (1 - prob) / np.sqrt(weights**2 @ (prob * (1 - prob)) + 1)
    return float(np.abs(scores).max() / -special.ndtri(CHANCE / 2 / len(weights)))
