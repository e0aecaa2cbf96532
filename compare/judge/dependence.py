"""Probes of how quantities move together.

Pairs grow with the square of the quantities, so one matrix product ranks them all, and only the
most suspicious are tested in full. Every pair still counts towards the number of tests.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.judge.align import Columns
from bayestwin.compare.judge.probes import Probe
from bayestwin.compare.judge.reference import Dependence

SUSPECTS = 24
MEAN_SIZE = np.sqrt(2 / np.pi)  # E|z|
# Two quantities that are functions of each other leave only the error of their score maps.
LEAST_SD = 0.01


@dataclass(frozen=True)
class Pair:
    """Two scores' correlation, as estimated from `ess` draws with an error of sd/√ess."""

    first: str
    second: str
    correlation: float
    sd: float
    ess: float


def among_independent(scores: Columns) -> Dependence:
    """Test scores that should be independent N(0, 1): each one, and each pair's values and sizes.

    Sizes show dependence that has no correlation, such as a mean's on its variance.
    """
    names = list(scores)
    sizes = [(np.abs(score) - MEAN_SIZE) / np.sqrt(1 - MEAN_SIZE**2) for score in scores.values()]
    features = [*scores.values(), *sizes]
    first, second = np.triu_indices(len(features), 1)
    apart = second - first != len(names)
    first, second = first[apart], second[apart]
    gaps = np.abs(_mean_products(features)[first, second])
    probes = [
        Probe((name,), "dependence", series, mean, variance)
        for name, score in scores.items()
        for series, mean, variance in ((score, 0.0, 1.0), (score**2, 1.0, 2.0))
    ]
    count = len(probes) + len(gaps)
    for suspect in np.argsort(-gaps)[:SUSPECTS]:
        i, j = first[suspect], second[suspect]
        subject = names[i % len(names)], names[j % len(names)]
        probes.append(Probe(subject, "dependence", features[i] * features[j], 0.0, 1.0))
    return Dependence(tuple(probes), count)


def pairs(scores: Columns, ess: float | Callable[[Floats], float]) -> tuple[Pair, ...]:
    """Every pair's correlation. `ess` is a number, or a way to estimate it for a series."""
    names, correlations = list(scores), _correlations(list(scores.values()))
    found = []
    for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
        series = _influence(scores[names[i]], scores[names[j]], correlations[i, j])
        size = ess(series) if callable(ess) else ess
        found.append(Pair(names[i], names[j], float(correlations[i, j]), float(series.std()), size))
    return tuple(found)


def against(known: tuple[Pair, ...], scores: Columns) -> Dependence:
    """Test correlations against ones that were estimated from other draws."""
    place = {name: index for index, name in enumerate(scores)}
    usable = [pair for pair in known if pair.first in place and pair.second in place]
    observed = _correlations(list(scores.values()))

    def gap(pair: Pair) -> float:
        difference = observed[place[pair.first], place[pair.second]] - pair.correlation
        return float(abs(difference) / max(pair.sd, LEAST_SD))

    probes = (
        Probe(
            (pair.first, pair.second),
            "dependence",
            _influence(scores[pair.first], scores[pair.second], pair.correlation),
            mean=0.0,
            variance=max(pair.sd, LEAST_SD) ** 2,
            reference_ess=pair.ess,
        )
        for pair in sorted(usable, key=gap, reverse=True)[:SUSPECTS]
    )
    return Dependence(tuple(probes), len(usable))


def _influence(first: Floats, second: Floats, correlation: float) -> Floats:
    """Has mean 0 at the right correlation, and unlike the bare product, little noise near ±1."""
    return first * second - correlation * (first**2 + second**2) / 2


def _correlations(scores: list[Floats]) -> Floats:
    """The values at which each `_influence` has mean 0."""
    products = _mean_products(scores)
    squares = np.diag(products)
    return np.asarray(2 * products / np.maximum(squares[:, None] + squares, np.finfo(float).tiny))


def _mean_products(series: list[Floats]) -> Floats:
    rows = np.stack([each.ravel() for each in series])
    return np.asarray(rows @ rows.T / rows.shape[1])
