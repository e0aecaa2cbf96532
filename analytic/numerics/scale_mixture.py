"""y ~ N(Xβ, σ²) with independent priors on β and σ: normal given σ, which leaves one integral.

Take the solution at one σ₀ near the posterior's. In its coordinates, the rows of the data and those
of the prior are the two halves of an orthogonal matrix, and its CS decomposition gives directions v
in which they say cⱼvⱼ = eⱼ ± σ and sⱼvⱼ = gⱼ ± σ₀, with cⱼ² + sⱼ² = 1. With q = σ/σ₀,
Dⱼ² = cⱼ² + q²sⱼ², and r the residual that no β can explain:

    vⱼ | σ, y ~ N((cⱼeⱼ + q²sⱼgⱼ) / Dⱼ², σ² / Dⱼ²)
    p(y | σ) ∝ σ^(k − n) exp(−r² / 2σ²) ∏ exp(−(sⱼeⱼ − cⱼgⱼ)² / 2σ₀²Dⱼ²) / Dⱼ

So each σ costs k operations, whatever the rows and however ill-conditioned X is.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special
from scipy.optimize import elementwise

from bayestwin import priors
from bayestwin.analytic.law import Marginal, normal_scores
from bayestwin.analytic.numerics import factor, linear
from bayestwin.analytic.numerics.spline import normal_mixture
from bayestwin.analytic.numerics.tabulated_noise import TabulatedNoise, scale_of
from bayestwin.arrays import Floats

PASSES = 5  # to bring σ₀ near the posterior
NEAR = 100.0
JOINT_ROWS = 20  # predictions whose dependence is tested: each costs a pass over every σ
BATCH = 1_000  # rows whose quantiles are sought at once


@dataclass(frozen=True, eq=False)
class Directions:
    """The terms above, with v = `turn` `root` (β − `centre`) and `root` triangular."""

    centre: Floats
    root: Floats
    turn: Floats
    sigma0: float
    c: Floats
    s: Floats
    e: Floats
    g: Floats
    residual: float
    rows: int
    constant: float

    def given(self, sigmas: Floats) -> tuple[Floats, Floats]:
        """The means and the sds of v, along a new last axis."""
        sigmas = np.asarray(sigmas)[..., None]
        q = sigmas / self.sigma0
        D = np.hypot(self.c, q * self.s)
        return self.c / D * (self.e / D) + q * self.s / D * (q * self.g / D), sigmas / D

    def log_likelihood(self, log_sigma: Floats) -> Floats:
        sigma = np.exp(log_sigma)
        total = self.constant + (len(self.c) - self.rows) * log_sigma
        total -= (self.residual / sigma) ** 2 / 2
        for c, s, gap in zip(self.c, self.s, self.s * self.e - self.c * self.g, strict=True):
            D = np.hypot(c, sigma / self.sigma0 * s)
            total -= np.log(D) + (gap / self.sigma0 / D) ** 2 / 2
        return np.asarray(total)


@dataclass(frozen=True, eq=False)
class MixedSolution:
    """What `LinearSolution` offers, as a mixture of normals over σ."""

    directions: Directions
    noise: TabulatedNoise
    log_evidence: float | None
    log_bayes_factor: None = None

    @property
    def centre(self) -> Floats:
        return self.directions.centre

    def combination(self, row: Floats, noise: float, shift: float = 0.0) -> Marginal:
        (offsets,), (sds,) = parts = self._parts(row[None], np.array([noise]))
        (mean,), (sd,) = self._moments(*parts, noisy=noise > 0)
        weights, centre = self.noise.table.weights, shift + float(row @ self.centre)
        middle, kept = offsets[np.argmax(weights)], weights > 1e-24
        law = normal_mixture(weights[kept], centre + middle, offsets[kept] - middle, sds[kept])
        return law.distribution(centre + mean, sd**2)

    def describe(self, rows: Floats, noise: Floats, probs: Floats) -> Floats:
        found = np.empty((len(rows), 2 + len(probs)))
        weights = self.noise.table.weights
        kept = weights > 1e-14
        for start in range(0, len(rows), BATCH):
            batch = slice(start, start + BATCH)
            offsets, sds = self._parts(rows[batch], noise[batch])
            mean, sd = self._moments(offsets, sds, noisy=bool(noise.any()))
            ends = [_quantiles(weights[kept], offsets[:, kept], sds[:, kept], p) for p in probs]
            centres = rows[batch] @ self.centre
            found[batch] = np.column_stack([centres + mean, sd, *(centres + end for end in ends)])
        return found

    def standardise(self, offsets: Floats, variances: Floats) -> tuple[Floats, Floats]:
        means, sds = self.directions.given(np.sqrt(variances))
        stretch = linear.log_det(self.directions.root) - np.log(sds).sum(axis=-1)
        return (offsets @ self.directions.root.T @ self.directions.turn.T - means) / sds, stretch

    def offsets(self, standard: Floats, variances: Floats) -> Floats:
        means, sds = self.directions.given(np.sqrt(variances))
        return np.asarray((means + sds * standard) @ self._inverse.T)

    def peak(self, power: int) -> tuple[Floats, float]:
        def more(log_sigma: Floats) -> Floats:
            sds = self.directions.given(np.exp(log_sigma))[1]
            return np.asarray(-np.log(sds).sum(axis=-1) - power * log_sigma)

        sigma = self.noise.peak(more)
        return self.centre + self._inverse @ self.directions.given(np.array(sigma))[0], sigma**power

    def scores(self, rows: Floats, noise: Floats, residuals: Floats) -> Floats:
        """Each row is a mixture too, whose weights the rows before it have changed."""
        loadings, residuals = rows[:JOINT_ROWS] @ self._inverse, residuals[..., :JOINT_ROWS]
        below = total = np.full(residuals.shape, -np.inf)
        nodes = zip(self.noise.table.weights, self.noise.sigmas, *self._given, strict=True)
        for weight, sigma, means, sds in (node for node in nodes if node[0] > 1e-14):
            parts = np.vstack([(loadings * sds).T, sigma * np.diag(noise[:JOINT_ROWS])])
            root = np.linalg.qr(parts, mode="r")
            root *= np.sign(np.diag(root))[:, None]
            errors = (residuals - loadings @ means) @ np.linalg.inv(root)
            fits = -(errors**2) / 2 - np.log(np.diag(root))
            before = np.log(weight) + fits.cumsum(axis=-1) - fits
            below = np.logaddexp(below, before + special.log_ndtr(errors))
            total = np.logaddexp(total, before)
        return normal_scores(np.exp(below - total))

    @cached_property
    def _inverse(self) -> Floats:
        """From v to β."""
        return np.asarray(linalg.solve_triangular(self.directions.root, self.directions.turn.T))

    @cached_property
    def _given(self) -> tuple[Floats, Floats]:
        return self.directions.given(self.noise.sigmas)

    def _parts(self, rows: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """The mean and the sd of each row's combination, at each σ."""
        (means, sds), loadings = self._given, rows @ self._inverse
        variances = loadings**2 @ sds.T**2 + np.outer(noise, self.noise.sigmas) ** 2
        return loadings @ means.T, np.sqrt(variances)

    def _moments(self, offsets: Floats, sds: Floats, *, noisy: bool) -> tuple[Floats, Floats]:
        # However large σ is, a normal prior keeps the coefficients' own spread bounded.
        order = 2 if noisy or self.log_evidence is None else 0
        mean = self.noise.expect(offsets, 0)
        sd = np.sqrt(self.noise.expect(sds**2 + (offsets - mean[:, None]) ** 2, order))
        return mean + (0.0 if order / 2 < self.noise.moments else np.nan), sd


def solve(data: factor.Factor, prior: priors.Noise, words: list[str]) -> MixedSolution:
    """The posterior. A bare `Noise` is for data with no coefficients."""
    location = prior.location if isinstance(prior, priors.Independently) else None
    if flat := isinstance(location, priors.Flat):
        refusal = "The posterior under a Flat prior on the location is improper"
        linear.require_full_rank(data, words, refusal, " A Normal prior gives an answer.")
    root_rows = np.sqrt(max(data.rows, 1))
    sigma0 = abs(data.triangle[-1, -1]) / root_rows if data.rows > data.size else 0.0
    sigma0 = sigma0 or scale_of(prior)
    for _ in range(PASSES):
        directions = _directions(data, location, sigma0, words)
        from_origin = directions.centre - data.origin * (np.arange(data.size) == 0)
        floor = factor.least_residual(data, from_origin) / root_rows
        decay = data.rows - flat * data.size
        noise = TabulatedNoise(prior, directions.log_likelihood, decay, sigma0, floor)
        if 1 / NEAR < noise.likeliest / sigma0 < NEAR:
            break
        sigma0 = noise.likeliest
    log_mass = noise.table.log_mass
    return MixedSolution(directions, noise, None if flat else log_mass)


def _directions(
    data: factor.Factor,
    location: priors.Normal | priors.Flat | None,
    sigma0: float,
    words: list[str],
) -> Directions:
    size, R, z = data.size, data.triangle[:-1, :-1], data.triangle[:-1, -1]
    rest = float(abs(data.triangle[-1, -1])), data.rows
    constant = -data.rows / 2 * np.log(2 * np.pi)
    if not isinstance(location, priors.Normal):
        centre = linear.solve(data, priors.Flat(), sigma0, words).centre if size else z
        c, s = np.ones(size), np.zeros(size)
        return Directions(centre, R, np.eye(size), sigma0, c, s, s, s, *rest, constant)
    at_sigma0 = linear.solve(data, location, sigma0, words)
    centre, (mean, cov) = at_sigma0.centre, location.sized(size)
    whiten = linalg.solve_triangular(np.linalg.cholesky(cov), np.eye(size), lower=True)
    stacked = np.vstack([R, sigma0 * whiten])
    halves = linalg.solve_triangular(at_sigma0.root, stacked.T, trans="T").T
    orthogonal, rounding = np.linalg.qr(halves, mode="complete")
    (for_data, for_prior), angles, (turn, _) = linalg.cossin(orthogonal, size, size, separate=True)
    triangle = rounding[:size] @ at_sigma0.root
    e = for_data.T @ (z - R @ (centre - data.origin * (np.arange(size) == 0)))
    g = for_prior.T @ (sigma0 * whiten @ (mean - centre))
    constant += linear.log_det(whiten) - linear.log_det(triangle)
    return Directions(
        centre, triangle, turn, sigma0, np.cos(angles), np.sin(angles), e, g, *rest, constant
    )


def _quantiles(weights: Floats, offsets: Floats, sds: Floats, prob: float) -> Floats:
    """For each row's mixture. It lies between the least and the greatest of its parts' own."""
    ends = offsets + special.ndtri(prob) * sds
    slack = 1e-6 * sds.min(axis=1) + np.finfo(float).tiny

    def excess(x: Floats, row: Floats) -> Floats:
        at = row.astype(int)
        with np.errstate(all="ignore"):  # a row of zeros has no spread
            below = special.ndtr((x[:, None] - offsets[at]) / sds[at]) @ weights
        return np.asarray(np.nan_to_num(below / weights.sum() - prob))

    bracket = ends.min(axis=1) - slack, ends.max(axis=1) + slack
    rows, close = np.arange(len(ends)), {"fatol": 1e-12 * min(prob, 1 - prob)}
    return np.asarray(elementwise.find_root(excess, bracket, args=(rows,), tolerances=close).x)
