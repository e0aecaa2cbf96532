"""Probes of how quantities move together.

Pairs grow with the square of the quantities, so one matrix product ranks them all, and only the
most suspicious are tested in full. Every pair still counts towards the number of tests.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.references.base import Dependence, Family, Scored
from bayestwin.compare.draws.statistics.mixing import Probe

SUSPECTS = 24
MEAN_SIZE = np.sqrt(2 / np.pi)  # E|z|
# Two quantities that are functions of each other leave only the error of their score maps.
LEAST_SD = 0.01
SIZE_GAIN = 3  # what blurs a score blurs its size by 1 / (1 − 2/π) as much, as a share of variance
SQUARE_VARIANCE = 8  # of the square of a product of two independent normals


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
    def of(cls, names: tuple[str, ...], series: Iterable[Floats], ess: float) -> "PairTable":
        rows = _rows(series, np.float32)  # its error is far below LEAST_SD
        r, squares = _correlations(rows), rows**2
        fourth, lopsided = _mean_products(squares), (squares * rows) @ rows.T / rows.shape[1]
        own = np.diag(fourth)
        # The mean square of `_influence`, multiplied out.
        variance = (
            fourth - r * (lopsided + lopsided.T) + r**2 * (own[:, None] + own + 2 * fourth) / 4
        )
        return cls(names, r, np.sqrt(np.maximum(variance, 0)), np.broadcast_to(ess, r.shape))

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
    every = [*scores.values(), *(given or {}).values()]
    names, own, count = [*scores, *(given or {})], len(scores), len(every)
    features = _with_sizes(every)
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
    return Dependence((Family("conditional", tuple(probes), 2 * count**2),))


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


def against_draws(exact: Columns, scored: Mapping[str, Scored], ess: float) -> Dependence:
    """Test how every two scores, and their sizes, correlate, against exact draws of this `ess`."""
    names, count = tuple(exact), len(exact)
    known = PairTable.of(names * 2, _with_sizes(exact.values()), ess)
    features = _with_sizes(scored[name].scores for name in names)
    gaps = _gaps(known, _correlations(_rows(features, np.float32)) - known.correlation, scored)
    between_scores = _suspects(gaps[:count, :count])
    gaps[:count, :count] = gaps[range(count), range(count, 2 * count)] = -1
    probe, pair_count = partial(_of_pair, known, features, scored), count * (count - 1) // 2
    families = (
        Family("correlation", tuple(probe(i, j) for i, j in between_scores), pair_count),
        Family("size", tuple(probe(i, j, SIZE_GAIN) for i, j in _suspects(gaps)), 3 * pair_count),
    )
    return Dependence(families, ((names, known.correlation[:count, :count]),))


def against_table(known: PairTable, scored: Mapping[str, Scored]) -> Dependence:
    """Test against what a snapshot keeps of each pair: a correlation, and the sd of its estimate.

    That sd tells of dependence in size. For uncorrelated scores, its square is E[x²y²].
    """
    names, scores = known.names, [scored[name].scores for name in known.names]
    seen, probe = PairTable.of(names, scores, np.nan), partial(_of_pair, known, scores, scored)
    correlations = _suspects(_gaps(known, seen.correlation - known.correlation, scored))
    sizes = []
    scale = np.maximum(known.sd, 1) ** 2  # no smaller, since the rare events in it may be missed
    for i, j in _suspects(_gaps(replace(known, sd=scale), seen.sd**2 - known.sd**2, scored)):
        pair = probe(i, j, SIZE_GAIN)
        mean, variance = known.sd[i, j] ** 2, SQUARE_VARIANCE * scale[i, j] ** 2
        sizes.append(replace(pair, series=pair.series**2, mean=mean, variance=variance))
    pair_count = len(names) * (len(names) - 1) // 2
    families = (
        Family("correlation", tuple(probe(i, j) for i, j in correlations), pair_count),
        Family("size", tuple(sizes), pair_count),
    )
    return Dependence(families, ((names, known.correlation),))


def _with_sizes(scores: Iterable[Floats]) -> list[Floats]:
    """The scores, and then their absolute values, standardised."""
    scores = list(scores)
    return [*scores, *((np.abs(z) - MEAN_SIZE) / np.sqrt(1 - MEAN_SIZE**2) for z in scores)]


def _gaps(known: PairTable, differences: Floats, scored: Mapping[str, Scored]) -> Floats:
    """About how many standard errors each is, so that a slow pair's noise hides no other."""
    ess = np.array([scored[name].ess for name in known.names], np.float32)
    errors = np.sqrt(1 / np.minimum.outer(ess, ess) + 1 / np.asarray(known.ess, np.float32))
    return np.asarray(np.abs(differences) / np.maximum(known.sd, LEAST_SD) / errors)


def _of_pair(
    known: PairTable,
    features: Sequence[Floats],
    scored: Mapping[str, Scored],
    i: int,
    j: int,
    gain: float = 1,
) -> Probe:
    subject, sd = (known.names[i], known.names[j]), max(float(known.sd[i, j]), LEAST_SD)
    # What blurs two scores lowers their correlation, however near 1 that is.
    blur = gain * sum(scored[name].allowance + scored[name].blur for name in subject)
    series = _influence(features[i], features[j], float(known.correlation[i, j]))
    return Probe(subject, "dependence", series, 0.0, sd**2, known.ess[i, j], blur / min(sd, 1))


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
    return np.asarray(
        2 * products / np.maximum(squares[:, None] + squares, np.finfo(rows.dtype).tiny)
    )


def _rows(series: Iterable[Floats], dtype: Any = float) -> Floats:
    return np.stack([each.ravel() for each in series], dtype=dtype)


def _mean_products(rows: Floats) -> Floats:
    return np.asarray(rows @ rows.T / rows.shape[1])
