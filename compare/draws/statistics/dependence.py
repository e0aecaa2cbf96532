"""Probes of how quantities move together.

Pairs grow with the square of the quantities, so one matrix product ranks them all, and only the
most suspicious are tested in full. Every pair still counts towards the number of tests.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.references.base import Dependence, Scored
from bayestwin.compare.draws.statistics.mixing import Probe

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


@dataclass(frozen=True, eq=False)
class PairTable:
    """What `Pair` holds, for every two of `names`, as matrices."""

    names: tuple[str, ...]
    correlation: Floats
    sd: Floats
    ess: Floats

    @classmethod
    def of(cls, scores: Columns, ess: float) -> "PairTable":
        rows = _rows(scores.values())
        r, squares = _correlations(rows), rows**2
        fourth, lopsided = _mean_products(squares), (squares * rows) @ rows.T / rows.shape[1]
        own = np.diag(fourth)
        # The mean square of `_influence`, multiplied out.
        variance = (
            fourth - r * (lopsided + lopsided.T) + r**2 * (own[:, None] + own + 2 * fourth) / 4
        )
        return cls(
            tuple(scores), r, np.sqrt(np.maximum(variance, 0)), np.broadcast_to(ess, r.shape)
        )

    @classmethod
    def from_pairs(cls, names: tuple[str, ...], pairs: Iterable[Pair]) -> "PairTable":
        place, table = {name: at for at, name in enumerate(names)}, np.ones((3, *[len(names)] * 2))
        for pair in pairs:
            if pair.first in place and pair.second in place:
                i, j = place[pair.first], place[pair.second]
                table[:, i, j] = table[:, j, i] = pair.correlation, pair.sd, pair.ess
        return cls(names, *table)


def among_independent(
    scores: Columns, allowance: float = 0.0, given: Columns | None = None
) -> Dependence:
    """Test scores that should be independent N(0, 1): each one, and each pair's values and sizes.

    Sizes show dependence that has no correlation, such as a mean's on its variance. The scores in
    `given` should be independent of the others, but may depend on each other.
    """
    own, names, every = (
        len(scores),
        [*scores, *(given or {})],
        [*scores.values(), *(given or {}).values()],
    )
    count = len(names)
    sizes = [(np.abs(score) - MEAN_SIZE) / np.sqrt(1 - MEAN_SIZE**2) for score in every]
    features = [*every, *sizes]
    gaps = np.abs(_mean_products(_rows(features, np.float32)))  # only to rank them
    gaps[range(count), range(count, 2 * count)] = -1  # a score and its own size
    others = np.flatnonzero(np.arange(2 * count) % count >= own)
    gaps[np.ix_(others, others)] = -1
    probe = partial(Probe, allowance=allowance)
    probes = [
        probe((name,), "dependence", series, mean, variance)
        for name, score in scores.items()
        for series, mean, variance in ((score, 0.0, 1.0), (score**2, 1.0, 2.0))
    ]
    for i, j in _suspects(gaps):
        subject = names[i % count], names[j % count]
        probes.append(probe(subject, "dependence", features[i] * features[j], 0.0, 1.0))
    return Dependence(tuple(probes), 2 * count**2)


def pairs(scores: Columns, ess: Callable[[Floats], float]) -> tuple[Pair, ...]:
    """Every pair's correlation, given a way to estimate the ESS of a series."""
    if len(scores) < 2:
        return ()
    names, correlations = list(scores), _correlations(_rows(scores.values()))
    found = []
    for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
        series = _influence(scores[names[i]], scores[names[j]], correlations[i, j])
        numbers = float(correlations[i, j]), float(series.std()), ess(series)
        found.append(Pair(names[i], names[j], *numbers))
    return tuple(found)


def against(known: PairTable, scored: Mapping[str, Scored]) -> Dependence:
    """Test correlations against ones that were estimated from other draws."""
    sides = [scored[name] for name in known.names]
    sd = np.maximum(known.sd, LEAST_SD)
    observed = _correlations(_rows(side.scores for side in sides))
    probes = (
        Probe(
            (known.names[i], known.names[j]),
            "dependence",
            _influence(sides[i].scores, sides[j].scores, known.correlation[i, j]),
            mean=0.0,
            variance=sd[i, j] ** 2,
            reference_ess=known.ess[i, j],
            # What blurs two scores lowers their correlation, however near 1 that is.
            allowance=sum(sides[at].allowance + sides[at].blur for at in (i, j)) / min(sd[i, j], 1),
        )
        for i, j in _suspects(np.abs(observed - known.correlation) / sd)
    )
    return Dependence(tuple(probes), len(sides) * (len(sides) - 1) // 2)


def _suspects(gaps: Floats) -> Sequence[tuple[int, int]]:
    """The places of the largest gaps above the diagonal, largest first. Negative ones are out."""
    flat = np.where(np.tri(len(gaps), dtype=bool), -1, gaps).ravel()
    largest = np.argpartition(flat, -min(SUSPECTS, flat.size))[-SUSPECTS:]
    ordered = largest[np.argsort(-flat[largest])]
    return [divmod(int(at), len(gaps)) for at in ordered if flat[at] >= 0]


def _influence(first: Floats, second: Floats, correlation: float) -> Floats:
    """Has mean 0 at the right correlation, and unlike the bare product, little noise near ±1."""
    return first * second - correlation * (first**2 + second**2) / 2


def _correlations(rows: Floats) -> Floats:
    """The values at which each `_influence` has mean 0."""
    products = _mean_products(rows)
    squares = np.diag(products)
    return np.asarray(2 * products / np.maximum(squares[:, None] + squares, np.finfo(float).tiny))


def _rows(series: Iterable[Floats], dtype: Any = float) -> Floats:
    return np.stack([each.ravel() for each in series], dtype=dtype)


def _mean_products(rows: Floats) -> Floats:
    return np.asarray(rows @ rows.T / rows.shape[1])
