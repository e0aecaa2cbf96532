"""The inverse Wishart law, Σ ~ IW(ν, Ψ) in d dimensions, through Bartlett's decomposition.

With Ψ = LLᵀ and Σ = CCᵀ, both factors lower triangular, the entries of A = C⁻¹L are independent:
Aᵢᵢ² ~ χ²(ν − d + 1 + i), counting i from 0, and Aᵢⱼ ~ N(0, 1) below the diagonal. Hence

    Σᵢᵢ ~ InverseGamma((ν − d + 1) / 2, Ψᵢᵢ / 2)
    Σᵢⱼ / Σᵢᵢ ~ t(ν − d + 2) about Ψᵢⱼ / Ψᵢᵢ, independent of Σᵢᵢ
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special, stats

from bayestwin.analytic.law import Marginal, normal_scores
from bayestwin.analytic.numerics.rising import log_rising
from bayestwin.analytic.numerics.spline import ScoreSpline, of_tail
from bayestwin.arrays import Booleans, Floats

NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)
PANEL_TAILS = special.ndtr(-np.array([9, 8, 7, 6, 4.8, 3.6, 2.4, 1.2]))
TINY = 1e-150


@dataclass(frozen=True, eq=False)
class InverseWishart:
    """`root` is L, the lower Cholesky factor of the scale matrix."""

    df: float
    root: Floats

    @cached_property
    def scale(self) -> Floats:
        return self.root @ self.root.T

    @property
    def _chi_dfs(self) -> Floats:
        size = len(self.root)
        return self.df - size + 1 + np.arange(size, dtype=float)

    @property
    def log_normaliser(self) -> float:
        """The log of the integral of |Σ|^−(ν + d + 1)/2 exp(−tr(ΨΣ⁻¹) / 2) over one triangle."""
        size = len(self.root)
        volume = self.df * (size * np.log(2) / 2 - np.log(np.diag(self.root)).sum())
        return float(volume + special.multigammaln(self.df / 2, size))

    def log_gain(self, after: "InverseWishart", count: int, rows: Floats) -> float:
        """How much `log_normaliser` grows on the way to `after`, IW(ν + count, Ψ + rowsᵀ·rows).

        Under a firm prior the two normalisers share most of their digits, so neither is formed.
        """
        logs = np.log(np.diag(after.root))
        whitened = linalg.solve_triangular(self.root, rows.T, lower=True)
        if np.abs(whitened).max() < 1:
            growth = np.log1p(linalg.svdvals(whitened) ** 2).sum() / 2
        else:
            growth = (logs - np.log(np.diag(self.root))).sum()
        gammas = sum(log_rising(df / 2, count / 2) for df in self._chi_dfs)
        return float(gammas + count * (np.log(2) / 2 - logs).sum() - self.df * growth)

    def sample_roots(self, shape: tuple[int, ...], generator: np.random.Generator) -> Floats:
        """Draws of C."""
        size = len(self.root)
        chi = np.sqrt(np.maximum(generator.chisquare(self._chi_dfs, (*shape, size)), TINY))
        below = np.tril(generator.standard_normal((*shape, size, size)), -1)
        return self.root @ _inverse_of_lower(below + chi[..., None] * np.eye(size))

    def bartlett(self, cov: Floats) -> tuple[Floats, Booleans]:
        """A, from the upper triangle of each Σ, and whether that Σ is positive definite."""
        identity = np.eye(len(self.root))
        cov = np.triu(cov) + np.triu(cov, 1).mT
        sds = np.sqrt(np.maximum(np.diagonal(cov, axis1=-2, axis2=-1), np.finfo(float).tiny))
        correlation = np.clip(
            cov / sds[..., :, None], -2 * sds[..., None, :], 2 * sds[..., None, :]
        )
        correlation = correlation / sds[..., None, :]
        valid = np.linalg.eigvalsh(correlation)[..., 0] > identity.size * np.finfo(float).eps
        factor = np.linalg.cholesky(np.where(valid[..., None, None], correlation, identity))
        factor = factor * np.where(valid[..., None], sds, np.diag(self.root))[..., None]
        return _inverse_of_lower(factor) @ self.root, valid

    def scores(self, bartlett: Floats) -> Floats:
        """Independent normal scores, in the upper triangle, each rising with its entry of Σ."""
        squares = np.diagonal(bartlett, axis1=-2, axis2=-1) ** 2
        diagonal = normal_scores(special.chdtrc(self._chi_dfs, squares))
        return np.asarray(diagonal[..., None] * np.eye(len(self.root)) - np.triu(bartlett.mT, 1))

    def marginal(self, row: int, column: int) -> Marginal:
        shape = self._chi_dfs[0] / 2
        if row == column:
            return stats.invgamma(shape, scale=self.scale[row, row] / 2)
        # From the factor's rows, the part of one that the other misses needs no subtraction.
        (own, shared), (_, apart) = linalg.qr(self.root[[row, column]].T, mode="economic")[1]
        product = _GammaRatio(shape, own * shared / 2, abs(own * apart) / 2)
        return product.table.distribution(*self._moments(row, column))

    def _moments(self, row: int, column: int) -> tuple[float, float]:
        spare, entry = self.df - len(self.root), self.scale[row, column]
        if spare <= 1:
            return np.nan, np.nan
        mean = entry / (spare - 1)
        if spare <= 3:
            return mean, np.inf
        diagonals = self.scale[row, row] * self.scale[column, column]
        top = (spare + 1) * entry**2 + (spare - 1) * diagonals
        return mean, top / (spare * (spare - 1) ** 2 * (spare - 3))


@dataclass(frozen=True)
class _GammaRatio:
    """(middle + width·T / √k) / G, for independent G ~ Gamma(shape) and T ~ t(k = 2·shape + 1)."""

    shape: float
    middle: float
    width: float

    @property
    def _df(self) -> float:
        return 2 * self.shape + 1

    @property
    def _t_scale(self) -> float:
        return float(self.width / np.sqrt(self._df))

    @cached_property
    def table(self) -> ScoreSpline:
        typical = special.gammaincinv(self.shape, 0.5)
        spread = np.hypot(self._t_scale, self.middle / np.sqrt(self.shape + 1))
        return of_tail(self._tail, self.middle / typical, spread / typical)

    @cached_property
    def _gamma_edges(self) -> Floats:
        low = special.gammaincinv(self.shape, np.append(PANEL_TAILS, 0.5))
        high = special.gammainccinv(self.shape, PANEL_TAILS[::-1])
        quantiles = np.maximum(np.append(low, high), np.finfo(float).tiny)
        return np.asarray(np.log(quantiles / self.shape))

    @cached_property
    def _numerator_edges(self) -> Floats:
        heavy = self.shape < 4
        # A heavy tail's panels are wide, so they are cut again, as is the slow approach to 0.
        tails = np.append(PANEL_TAILS, special.ndtr([-4.2, -3, -1.8]) if heavy else [])
        small = self._t_scale * np.exp([0, -1, -2.5, -5, -9, -15] if heavy else [])
        reach = self._t_scale * special.stdtrit(self._df, tails)
        return np.hstack([self.middle + reach, self.middle, self.middle - reach, small, -small])

    def _tail(self, offset: Floats, side: Floats) -> Floats:
        """Integrate over log(G / shape), in panels cut wherever either factor changes."""
        x = (self.table.link.centre + offset)[:, None] * self.shape
        fixed = self._gamma_edges
        with np.errstate(divide="ignore", invalid="ignore"):  # the wrong sign gives no edge
            moving = np.fmin(np.fmax(np.log(self._numerator_edges / x), fixed[0]), fixed[-1])
        edges = np.sort(np.hstack([np.tile(fixed, (len(x), 1)), moving]))
        point, panel = np.nonzero(np.diff(edges))
        low, high = edges[point, panel, None], edges[point, panel + 1, None]
        nodes = low + (high - low) * (NODES + 1) / 2
        weights = (high - low) * WEIGHTS * np.exp(self.shape * (nodes - np.expm1(nodes)))
        t = side[point, None] * (self.middle - x[point] * np.exp(nodes)) / self._t_scale
        beyond = np.bincount(point, (weights * special.stdtr(self._df, t)).sum(axis=1))
        return beyond / np.bincount(point, weights.sum(axis=1))


def _inverse_of_lower(lower: Floats) -> Floats:
    """On an upper triangle, LU does not pivot: it is back substitution, over a whole stack."""
    return np.asarray(np.linalg.inv(lower.mT).mT)
