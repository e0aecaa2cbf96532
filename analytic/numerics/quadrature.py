"""A distribution known only by its unnormalised log density, through Gauss-Legendre panels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, special

from bayestwin.analytic.law import Marginal
from bayestwin.analytic.numerics.marginals import Continuous, invert
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

PANELS = 256
NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
NEGLIGIBLE = 60.0  # a fall in log density, beyond which the mass is under 1e-26
STEEPEST = 12.0  # a change in log density across one panel that its nodes follow to 1e-15
MAX_EDGES = 10_000


@dataclass(frozen=True, eq=False)
class Quadrature:
    """A smooth density on `support`, whose mass lies between the first and last of `edges`."""

    log_density: Callable[[Floats], Floats]
    edges: Floats
    support: tuple[float, float]

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        nodes, weights = _panels(self.edges[:-1], self.edges[1:])
        return nodes, self.log_density(nodes) + np.log(weights)

    @cached_property
    def log_mass(self) -> float:
        """The log of the density's integral."""
        return float(special.logsumexp(self._rule[1]))

    @property
    def nodes(self) -> Floats:
        return self._rule[0].ravel()

    @cached_property
    def weights(self) -> Floats:
        """Such that `weights @ f(nodes)` is the expectation of f."""
        return np.asarray(special.softmax(self._rule[1].ravel()))

    @cached_property
    def _mass_below_edges(self) -> Floats:
        return np.append(0.0, self.weights.reshape(-1, len(NODES)).sum(axis=1).cumsum())

    def cdf(self, x: Floats) -> Floats:
        x = np.clip(x, self.edges[0], self.edges[-1])
        panel = np.searchsorted(self.edges[1:-1], x, side="right")
        nodes, weights = _panels(self.edges[panel], x)
        inside = np.sum(weights * np.exp(self.log_density(nodes) - self.log_mass), axis=-1)
        return np.asarray(np.minimum(self._mass_below_edges[panel] + inside, 1.0))

    def ppf(self, prob: Floats) -> Floats:
        panel = np.searchsorted(self._mass_below_edges[1:-1], prob)
        return invert(self.cdf, prob, self.edges[panel], self.edges[panel + 1])

    @cached_property
    def distribution(self) -> Marginal:
        """The same, as a frozen SciPy distribution."""
        table = self
        mean = self.weights @ self.nodes
        variance = self.weights @ (self.nodes - mean) ** 2

        class Tabulated(Continuous):
            moments = mean, variance
            recipe = _distribution, table.log_density, table.edges, table.support

            def _logpdf(self, x: Floats) -> Floats:
                return table.log_density(x) - table.log_mass

            def _cdf(self, x: Floats) -> Floats:
                return table.cdf(x)

            def _ppf(self, prob: Floats) -> Floats:
                return table.ppf(prob)

        return Tabulated(a=self.support[0], b=self.support[1], name="tabulated")()


def around_mode(
    log_density: Callable[[Floats], Floats], mode: float, support: tuple[float, float]
) -> Quadrature:
    """Lay the panels over the mass of a density with one peak, on a finite support."""
    floor = float(log_density(np.array(mode))) - NEGLIGIBLE

    def margin(x: float) -> float:
        return max(float(log_density(np.array(x))) - floor, -NEGLIGIBLE)

    low, high = (
        end if margin(end) >= 0 else optimize.brentq(margin, mode, end, xtol=1e-300, maxiter=2000)
        for end in support
    )
    return Quadrature(log_density, np.linspace(low, high, PANELS + 1), support)


def refined(log_density: Callable[[Floats], Floats], edges: Floats) -> tuple[Floats, Floats]:
    """Halve panels until every peak that may matter is found, and none holds a steep slope.

    `log_density` may have any number of peaks, however sharp, that `edges` tell apart.
    Returns the new edges, and the log density at them.
    """
    logp = log_density(edges)
    while len(edges) < MAX_EDGES:
        lowest = logp.max() - NEGLIGIBLE
        with np.errstate(invalid="ignore"):  # two values of −inf have no slope between them
            rises = np.nan_to_num(np.diff(logp), posinf=1e300, neginf=-1e300)
            before, after = np.append(0.0, rises), np.append(-rises, 0.0)
            # A peak may stand well above its highest edge, if the fall beside that is steep.
            fall = np.maximum(before, after)
            peak = (np.minimum(before, after) >= 0) & (fall > 2) & (logp + 16 * fall > lowest)
        steep = (np.abs(rises) > STEEPEST) & (np.maximum(logp[:-1], logp[1:]) > lowest)
        split = np.flatnonzero(steep | peak[:-1] | peak[1:])
        middles = (edges[split] + edges[split + 1]) / 2
        if not len(split):
            return edges, logp
        if np.any((middles <= edges[split]) | (middles >= edges[split + 1])):
            break
        edges = np.insert(edges, split + 1, middles)
        logp = np.insert(logp, split + 1, log_density(middles))
    raise NoAnswerError(
        "The prior and the data are so far apart that the posterior has finer detail than floating "
        "point can follow. Are they in the same units?"
    )


def _distribution(*fields: Any) -> Marginal:
    return Quadrature(*fields).distribution


def _panels(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    half = np.asarray(high - low)[..., None] / 2
    return np.asarray(low)[..., None] + half * (NODES + 1), half * WEIGHTS
