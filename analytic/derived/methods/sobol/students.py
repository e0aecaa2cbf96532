"""A mixture of Student t laws, fitted to weighted points by EM (Cappé and others, 2008)."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import special

from bayestwin.arrays import Floats, log_sum

EM_STEPS = 6
_SCORES = np.linspace(-7, 7, 28_001)


@dataclass(frozen=True, eq=False)
class StudentMixture:
    """Each component has the discrete entries of its centre."""

    shares: Floats
    centres: Floats
    scales: Floats
    dofs: Floats

    def points(self, uniforms: Floats) -> Floats:
        chosen = np.searchsorted(np.cumsum(self.shares)[:-1], uniforms[:, 0])
        normals, points = special.ndtri(uniforms[:, 1:]), self.centres[chosen]
        for component in np.unique(chosen):
            rows = chosen == component
            scale = np.exp(np.interp(normals[rows, -1], _SCORES, _log_scales(self.dofs[component])))
            steps = (normals[rows, :-1] * scale[:, None]) @ self.scales[component].T
            points[rows, -steps.shape[1] :] += steps
        return np.asarray(points)

    def logpdf(self, points: Floats) -> Floats:
        return log_sum(self.parts(points)[0])

    def parts(self, points: Floats) -> tuple[Floats, Floats]:
        """Each component's weighted log density, and squared distances, (component, point)."""
        size = self.scales.shape[1]
        squares = np.full((len(self.shares), len(points)), np.inf)
        for row, centre, matrix in zip(squares, self.centres, self.scales, strict=True):
            same = np.all(points[:, :-size] == centre[:-size], axis=1)
            whitened = (points[same, -size:] - centre[-size:]) @ np.linalg.inv(matrix).T
            row[same] = np.einsum("ni,ni->n", whitened, whitened)
        dofs = self.dofs[:, None]
        constant = special.gammaln((dofs + size) / 2) - special.gammaln(dofs / 2)
        constant += (np.log(self.shares) - np.linalg.slogdet(self.scales)[1])[:, None]
        logs = constant - size / 2 * np.log(dofs * np.pi)
        return logs - (dofs + size) / 2 * np.log1p(squares / dofs), squares


@cache
def _log_scales(dof: float) -> Floats:
    """The log of √(dof / χ²) at each of `_SCORES`: a table, since the inverse CDF is slow."""
    return np.asarray(-np.log(2 * special.gammainccinv(dof / 2, special.ndtr(_SCORES)) / dof) / 2)


def with_dof(core: StudentMixture, dof: float) -> StudentMixture:
    """The same covariances, with other tails."""
    factors = np.sqrt(core.dofs / (core.dofs - 2) * (dof - 2) / dof)[:, None, None]
    return replace(core, scales=core.scales * factors, dofs=np.full(len(core.dofs), dof))


def split(core: StudentMixture, points: Floats, weights: Floats) -> StudentMixture:
    """Halve the two heaviest components, each across the direction in which it is most skewed."""
    size = core.scales.shape[1]
    chosen = np.argsort(-core.shares)[:2]
    rows = np.append(np.arange(len(core.shares)), chosen)
    shares, centres = core.shares[rows], core.centres[rows]
    owned = np.nan_to_num(special.softmax(core.parts(points)[0], axis=0)) * weights
    for copy, row in enumerate(chosen, len(core.shares)):
        whitened = np.linalg.solve(core.scales[row], (points - centres[row])[:, -size:].T)
        skew = whitened @ (owned[row] * np.minimum(np.sum(whitened**2, axis=0), 10 * size)) + 1e-12
        step = 0.5 * core.scales[row] @ skew / np.linalg.norm(skew)
        centres[[row, copy], -size:] += [step, -step]
        shares[[row, copy]] /= 2
    return StudentMixture(shares, centres, core.scales[rows], core.dofs[rows])


def fitted(core: StudentMixture, points: Floats, weights: Floats) -> StudentMixture:
    """Steps of EM. A component with few effective points stays near where it was."""
    size = core.scales.shape[1]
    for _ in range(EM_STEPS):
        logs, squares = core.parts(points)
        owned = np.nan_to_num(special.softmax(logs, axis=0)) * weights
        pulls = owned * (core.dofs[:, None] + size) / (core.dofs[:, None] + squares)
        centres, scales = core.centres.copy(), core.scales.copy()
        for centre, matrix, own, pull in zip(centres, scales, owned, pulls, strict=True):
            if not (effective := own.sum() ** 2 / (own @ own)) > size:
                continue
            trust = effective / (effective + 2 * size)
            whitened = (points[:, -size:] - centre[-size:]) @ np.linalg.inv(matrix).T
            shift = trust * pull @ whitened / pull.sum()
            whitened -= shift
            scatter = trust * (whitened.T * pull) @ whitened / pull.sum()
            centre[-size:] += matrix @ shift
            matrix[:] = matrix @ np.linalg.cholesky(scatter + (1 - trust) * np.eye(size))
        shares = owned.sum(axis=1) + 1e-3 / len(owned)
        core = StudentMixture(shares / shares.sum(), centres, scales, core.dofs)
    return core
