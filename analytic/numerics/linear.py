"""The algebra of y ~ N(Xβ, σ²), shared by the normal model and regression.

A prior β | σ ~ N(m, σ²V), with V = LLᵀ, acts as the extra rows [L⁻¹ | L⁻¹m] under [X | y].
With R the triangular factor of the stack, β̂ its least-squares solution, r its residual norm,
n the rows of data and k the coefficients:

    β | σ, y ~ N(β̂, σ² (RᵀR)⁻¹)
    σ² | y   ~ InverseGamma(a + n/2, b + r²/2)     under NormalInverseGamma(m, V, a, b)
               InverseGamma((n − k)/2, r²/2)       under Jeffreys, which adds no rows
               InverseGamma((n − k − 1)/2, r²/2)   under Flat, which adds no rows
               InverseGamma((n − 1)/2, r²/2)       under Zellner, which adds the centred X / √g
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayestwin import priors
from bayestwin.analytic.law import Estimate, Marginal
from bayestwin.analytic.numerics import factor as factors
from bayestwin.analytic.numerics.factor import Factor
from bayestwin.analytic.numerics.noise import KnownNoise, UnknownNoise
from bayestwin.analytic.numerics.rising import log_rising
from bayestwin.arrays import Floats
from bayestwin.errors import InputError, NoAnswerError

type ConjugatePrior = (
    priors.Normal | priors.NormalInverseGamma | priors.Zellner | priors.Jeffreys | priors.Flat
)


@dataclass(frozen=True, eq=False)
class LinearSolution:
    """β | σ ~ N(centre, σ² (rootᵀ root)⁻¹), the law of σ, and the log evidence.

    Its methods measure β from `centre`. For `rows` D and `noise` s, they describe Dβ + s σ ε, with
    ε ~ N(0, I). `log_bayes_factor` is against the intercept alone, under Zellner's prior.
    """

    centre: Floats
    root: Floats
    noise: KnownNoise | UnknownNoise
    log_evidence: float | None
    log_bayes_factor: float | None = None

    def combination(self, row: Floats, noise: float, shift: float = 0.0) -> Marginal:
        spread = np.hypot.reduce(self._leverage(row), initial=noise)
        return self.noise.averaged(shift + float(row @ self.centre), spread)

    def describe(self, rows: Floats, noise: Floats, probs: Floats) -> Floats:
        """For each row: the mean, the sd, and the quantiles at `probs`."""
        spreads = np.hypot(np.hypot.reduce(self._leverage(rows.T), initial=0.0), noise)
        unit, centres = self.noise.averaged(0.0, 1.0), rows @ self.centre
        quantiles = centres[:, None] + np.outer(spreads, unit.ppf(probs))
        return np.column_stack([centres + unit.mean(), spreads * unit.std(), quantiles])

    def standardise(self, offsets: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """β given σ² as independent N(0, 1), and the log of that map's determinant."""
        sigmas = np.sqrt(variances)
        stretch = log_det(self.root) - len(self.root) * np.log(sigmas)
        return offsets @ self.root.T / sigmas[..., None], stretch

    def offsets(self, standard: Floats, variances: Floats) -> Floats:
        """The inverse of `standardise`, for draws in rows."""
        offsets: Floats = linalg.solve_triangular(self.root, standard.T).T
        return offsets * np.sqrt(variances)[:, None]

    def peak(self, power: int) -> tuple[Floats, float]:
        """β and σ^power at the mode of the density in those two."""
        noise = self.noise
        if isinstance(noise, KnownNoise):
            return self.centre.copy(), noise.sigma**power
        variance = noise.scale / (noise.shape + len(self.root) / 2 + power / 2)
        return self.centre.copy(), variance ** (power / 2)

    def scores(self, rows: Floats, noise: Floats, residuals: Floats) -> Floats:
        """Independent normal scores along the last axis, each given those before it."""
        root = np.linalg.qr(np.vstack([self._leverage(rows.T), np.diag(noise)]), mode="r")
        return self.noise.scores(residuals @ linalg.solve_triangular(root, np.eye(len(rows))))

    def _leverage(self, columns: Floats) -> Floats:
        return np.asarray(linalg.solve_triangular(self.root, columns, trans="T"))


def solve(
    data: Factor, prior: ConjugatePrior, sigma: float | None, words: list[str]
) -> LinearSolution:
    """The posterior. `words` names each coefficient, for messages."""
    if isinstance(prior, priors.Jeffreys | priors.Flat):
        return _solve_improper(data, prior, sigma, words)
    if isinstance(prior, priors.Zellner):
        return _solve_zellner(data, prior.g or data.rows, sigma, words)
    solution = _solve_proper(data, prior, sigma)
    if data.intercept and 1000 * abs(solution.centre[0]) < abs(data.origin):
        # The prior holds the intercept far below the mean of y, which would swamp its digits.
        return _solve_proper(factors.moved(data, 0.0), prior, sigma)
    return solution


def _solve_proper(
    data: Factor, prior: priors.Normal | priors.NormalInverseGamma, sigma: float | None
) -> LinearSolution:
    mean, cov = prior.sized(data.size)
    mean[0] -= data.origin
    rows = linalg.solve_triangular(
        np.linalg.cholesky(cov), np.column_stack([np.eye(data.size), mean]), lower=True
    )
    rows *= sigma or 1.0  # a Normal prior's covariance is σ²V already
    stack = factors.with_rows(data.triangle, rows)
    half_square = stack[-1, -1] ** 2 / 2
    evidence = log_det(rows) - log_det(stack[:-1]) - data.rows / 2 * np.log(2 * np.pi)
    evidence += data.log_weight
    noise: KnownNoise | UnknownNoise
    if isinstance(prior, priors.NormalInverseGamma):
        noise = UnknownNoise(prior.shape + data.rows / 2, prior.scale + half_square)
        evidence += log_rising(prior.shape, data.rows / 2)
        evidence -= prior.shape * np.log1p(half_square / prior.scale)
        evidence -= data.rows / 2 * np.log(noise.scale)
    else:
        assert sigma is not None
        noise = KnownNoise(sigma)
        evidence -= data.rows * np.log(sigma) + half_square / sigma**2
    return LinearSolution(
        _coefficients(stack, data.origin), stack[:-1, :-1], noise, float(evidence)
    )


def _solve_zellner(data: Factor, g: float, sigma: float | None, words: list[str]) -> LinearSolution:
    """Below its first row, the triangle is that of the centred data, which the prior scales."""
    if not data.intercept:
        raise InputError(
            "Zellner's prior is on the slopes beside an intercept: keep the intercept."
        )
    require_full_rank(data, words, "Zellner's prior does not exist")
    explained = np.hypot.reduce(data.triangle[1:-1, -1], initial=0.0)
    residual = data.triangle[-1, -1]
    stack, stretch = data.triangle.copy(), np.sqrt(1 + 1 / g)
    stack[1:-1, :-1] *= stretch
    stack[1:-1, -1] /= stretch
    centre, root = _coefficients(stack, data.origin), stack[:-1, :-1]
    penalty = (data.size - 1) / 2 * np.log1p(g)
    if sigma:
        gain = (explained / stretch / sigma) ** 2 / 2
        return LinearSolution(centre, root, KnownNoise(sigma), None, float(gain - penalty))
    left = np.hypot(residual, explained / np.sqrt(1 + g))
    if data.rows < 2 or left <= factors.least_residual(data, centre):
        raise NoAnswerError("The posterior under Zellner's prior is improper: y never varies.")
    gain = (data.rows - 1) / 2 * np.log1p((explained / stretch / left) ** 2)
    noise = UnknownNoise((data.rows - 1) / 2, left**2 / 2)
    return LinearSolution(centre, root, noise, None, float(gain - penalty))


def maximum_likelihood(
    data: Factor, sigma: float | None, names: tuple[str, ...], words: list[str], labelled: bool
) -> Estimate:
    """β̂ by least squares and σ̂² = r²/n. The standard errors are σ̂ √diag (XᵀX)⁻¹ and σ̂ / √(2n)."""
    require_full_rank(data, words, "There is no single MLE")
    centre = _coefficients(data.triangle, data.origin)
    values = dict(zip(names, centre.tolist(), strict=True))
    labels = dict(zip(names, words, strict=True)) if labelled else {}
    if sigma is None and factors.fits_perfectly(data, centre):
        note = "The fit is perfect: the likelihood grows without bound as σ goes to 0."
        unknown = dict.fromkeys([*names, "sigma"], np.nan)
        return Estimate(values | {"sigma": 0.0}, unknown, note, labels)
    noise = sigma or float(abs(data.triangle[-1, -1]) / np.sqrt(data.rows))
    errors = dict(zip(names, (noise * spreads(data.triangle[:-1, :-1])).tolist(), strict=True))
    if sigma is None:
        values["sigma"], errors["sigma"] = noise, noise / (2 * data.rows) ** 0.5
    return Estimate(values, errors, "", labels)


def spreads(root: Floats) -> Floats:
    """√diag (rootᵀ root)⁻¹: each coefficient's sd when σ is 1."""
    inverse = linalg.solve_triangular(root, np.eye(len(root)))
    return np.asarray(np.hypot.reduce(inverse, axis=1, initial=0.0))


def log_det(triangle: Floats) -> float:
    return float(np.log(np.abs(np.diag(triangle))).sum())


def _solve_improper(
    data: Factor, prior: priors.Jeffreys | priors.Flat, sigma: float | None, words: list[str]
) -> LinearSolution:
    refusal = f"The posterior under the {type(prior).__name__} prior is improper"
    advice = " A proper prior gives an answer."
    lost = data.size + isinstance(prior, priors.Flat)
    needed = data.size if sigma else lost + 1
    if data.rows < needed:
        raise NoAnswerError(f"{refusal}: it needs {needed} or more rows, not {data.rows}.{advice}")
    require_full_rank(data, words, refusal, advice)
    centre, root = _coefficients(data.triangle, data.origin), data.triangle[:-1, :-1]
    if sigma:
        return LinearSolution(centre, root, KnownNoise(sigma), None)
    if factors.fits_perfectly(data, centre):
        raise NoAnswerError(
            f"{refusal}: the fit is perfect, so no noise is left to measure.{advice}"
        )
    noise = UnknownNoise((data.rows - lost) / 2, data.triangle[-1, -1] ** 2 / 2)
    return LinearSolution(centre, root, noise, None)


def require_full_rank(data: Factor, words: list[str], refusal: str, advice: str = "") -> None:
    if data.rows < (size := max(data.size, 1)):
        raise NoAnswerError(f"{refusal}: {data.rows} rows cannot fix {size} parameters.")
    columns = factors.dependent_columns(data.triangle[:-1, :-1]) if data.size else []
    if not columns:
        return
    if len(columns) == 1 or (len(columns) == 2 and data.intercept and columns[0] == 0):
        reason = f"{words[columns[-1]]} is constant"
    else:
        reason = f"{', '.join(words[column] for column in columns)} are collinear"
    raise NoAnswerError(f"{refusal}: {reason}. Leave a column out.{advice}")


def _coefficients(triangle: Floats, origin: float) -> Floats:
    coefficients: Floats = linalg.solve_triangular(triangle[:-1, :-1], triangle[:-1, -1])
    coefficients[:1] += origin
    return coefficients
