"""A triangular transport map of independent normals: Sobol points do best on one smooth map.

Entry by entry, xⱼ = mⱼ(z) + sⱼ(z) gⱼ(zⱼ), where z are the normals of the entries before it. mⱼ is
quadratic, which follows a curved ridge; log sⱼ is linear, which follows a funnel; and gⱼ is a
rising table, which gives skew and tails.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.arrays import Floats, Indices

SCORES = np.linspace(-7, 7, 701)
FITTED = np.linspace(-3, 3, 25)  # the scores at which quantiles are fitted
TAIL_GROWTH = 0.12  # of the log derivative of g, per unit of score beyond the fitted ones
INFLATION = 1.02  # a proposal a little too wide costs less than one a little too narrow


@dataclass(frozen=True, eq=False)
class _Layer:
    """`mean` is a quadratic form, and `log_scale` a linear one, in (1, z)."""

    mean: Floats
    log_scale: Floats
    table: Floats

    def place(self, before: Floats) -> tuple[Floats, Floats]:
        return np.einsum("in,in->n", self.mean @ before, before), self.log_scale @ before

    def log_density(self, scores: Floats, log_scale: Floats) -> Floats:
        rates = np.log(np.diff(self.table) / (SCORES[1] - SCORES[0]) * np.sqrt(2 * np.pi))
        cells = ((scores - SCORES[0]) / (SCORES[1] - SCORES[0])).astype(np.intp)
        return np.asarray(-(scores**2) / 2 - log_scale - rates.take(cells, mode="clip"))


@dataclass(frozen=True, eq=False)
class Flow:
    """Its discrete entries are those of `centre`. `order` lists the continuous ones."""

    centre: Floats
    order: Indices
    layers: tuple[_Layer, ...]

    def points(self, uniforms: Floats) -> Floats:
        normals = np.ones((len(self.order) + 1, len(uniforms)))
        normals[1:] = special.ndtri(uniforms[:, 1:-1].T)
        points = np.tile(self.centre, (len(uniforms), 1))
        for at, (entry, layer) in enumerate(zip(self.order, self.layers, strict=True), 1):
            mean, log_scale = layer.place(normals[:at])
            points[:, entry] += mean + np.exp(log_scale) * np.interp(
                normals[at], SCORES, layer.table
            )
        return points

    def logpdf(self, points: Floats) -> Floats:
        discrete, gaps = len(self.centre) - len(self.order), (points - self.centre).T
        normals = np.ones((len(self.order) + 1, len(points)))
        total = np.where(np.any(gaps[:discrete], axis=0), -np.inf, 0.0)
        for at, (entry, layer) in enumerate(zip(self.order, self.layers, strict=True), 1):
            mean, log_scale = layer.place(normals[:at])
            normals[at] = np.interp((gaps[entry] - mean) / np.exp(log_scale), layer.table, SCORES)
            total += layer.log_density(normals[at], log_scale)
        return np.where(np.abs(normals).max(axis=0) < SCORES[-1], total, -np.inf)


def fit(centre: Floats, size: int, points: Floats, weights: Floats, *, skewed_first: bool) -> Flow:
    """By weighted regression. A skewed entry may be the others' scale, or the end of a curve."""
    gaps, weights = (points - centre).T, weights / weights.sum()
    entries = np.arange(len(centre) - size, len(centre))
    low, middle, high = np.array([_quantiles(gaps[entry], weights)[4:21:8] for entry in entries]).T
    skews = np.abs(low + high - 2 * middle) / (high - low)
    order = entries[np.argsort(-skews if skewed_first else skews)]
    normals, layers = np.ones((size + 1, len(points))), []
    for at, entry in enumerate(order, 1):
        layers.append(layer := _layer(normals[:at], gaps[entry], weights))
        mean, log_scale = layer.place(normals[:at])
        normals[at] = np.interp((gaps[entry] - mean) / np.exp(log_scale), layer.table, SCORES)
    return Flow(centre, order, tuple(layers))


def _layer(before: Floats, values: Floats, weights: Floats) -> _Layer:
    first, second = np.triu_indices(len(before))
    terms = before[first] * before[second]
    log_scale, scales = np.zeros(len(before)), np.ones(len(values))
    for turn in range(3):
        coefficients = _regression(terms, values, weights / scales**2)
        sizes = np.abs(values - coefficients @ terms)
        if not turn:
            log_scale[0] = np.log(weights @ sizes)
        for _ in range(2):  # Fisher scoring for the log of the mean size
            ratios = np.minimum(sizes / np.exp(log_scale @ before), 20)
            log_scale += _regression(before, ratios - 1, weights)
        scales = np.exp(log_scale @ before)
    mean = np.zeros((len(before), len(before)))
    mean[first, second] = coefficients
    return _Layer(mean, log_scale, _table((values - coefficients @ terms) / scales, weights))


def _regression(terms: Floats, values: Floats, weights: Floats) -> Floats:
    weighted = terms * (weights / weights.sum())
    return np.linalg.solve(weighted @ terms.T + 1e-6 * np.eye(len(terms)), weighted @ values)


def _quantiles(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values)
    below = weights[order].cumsum() - weights[order] / 2
    return np.asarray(np.interp(special.ndtr(FITTED), below, values[order]))


def _table(values: Floats, weights: Floats) -> Floats:
    """The quantile function, with a smooth log derivative that does not fall in the tails."""
    quantiles, middles = _quantiles(values, weights), (FITTED[1:] + FITTED[:-1]) / 2
    logs = np.log(np.maximum(np.diff(quantiles) / np.diff(FITTED), 1e-3))
    curve = np.polynomial.Polynomial.fit(middles, logs, 4, w=np.exp(-(middles**2) / 5))
    between = (SCORES[1:] + SCORES[:-1]) / 2
    inside = np.clip(between, -2.6, 2.6)
    growth = np.maximum((curve(inside) - curve(inside / 2)) / 1.3, 0)
    rates = np.exp(curve(inside) + (np.minimum(growth, 1) + TAIL_GROWTH) * np.abs(between - inside))
    table = INFLATION * np.append(0, np.cumsum(rates * np.diff(SCORES)))
    return np.asarray(table + np.mean((quantiles - np.interp(FITTED, SCORES, table))[8:17]))
