"""The linear model's textbook formulas in 500 digits, where forming XᵀX does no harm.

The evidence comes from the n × n marginal law of y, a route that shares nothing with the product's.
"""

from types import SimpleNamespace

import mpmath as mp
import numpy as np

from bayestwin import priors


@mp.workdps(500)
def solve(X, y, prior, sigma=None, intercept=True, X_new=()):
    """Means and sds of the coefficients and of new responses, the mean of σ², and the evidence."""
    D, y = _design(X, intercept), mp.matrix(list(map(float, y)))
    n, k = D.rows, D.cols
    m, precision, evidence = mp.zeros(k, 1), mp.zeros(k), None
    if isinstance(prior, priors.Normal | priors.NormalInverseGamma):
        m = mp.matrix(np.broadcast_to(prior.mean, k).tolist())
        V = mp.matrix(prior.cov) if np.ndim(prior.cov) else mp.eye(k) * prior.cov
        V /= mp.mpf(sigma or 1) ** 2
        precision, evidence = V**-1, _evidence(y - D * m, mp.eye(n) + D * V * D.T, prior, sigma)
    unit = (precision + D.T * D) ** -1
    mean = unit * (precision * m + D.T * y)
    squares = (y.T * y + m.T * precision * m - mean.T * (precision + D.T * D) * mean)[0]
    if sigma:
        variance = mp.mpf(sigma) ** 2
    elif isinstance(prior, priors.NormalInverseGamma):
        variance = (2 * prior.scale + squares) / (2 * prior.shape + n - 2)
    else:
        variance = squares / (n - k - 2 - isinstance(prior, priors.Flat))
    rows = [_design([row], intercept) for row in X_new]
    return SimpleNamespace(
        means=np.array([float(value) for value in mean]),
        sds=np.array([float(mp.sqrt(variance * unit[j, j])) for j in range(k)]),
        new_means=[float((row * mean)[0]) for row in rows],
        new_sds=[float(mp.sqrt(variance * (1 + (row * unit * row.T)[0]))) for row in rows],
        variance=float(variance),
        log_evidence=evidence,
    )


def moments(law, variable):
    """The product's means and sds of every scalar in `variable`."""
    marginals = [law.marginal(name) for name in law.names if name.partition("[")[0] == variable]
    return np.array([[m.mean() for m in marginals], [m.std() for m in marginals]])


def assert_evidence(exact, truth, rtol):
    if truth.log_evidence is None:
        assert exact.log_evidence is None
    else:
        np.testing.assert_allclose(exact.log_evidence, truth.log_evidence, rtol=rtol)


def _design(X, intercept):
    return mp.matrix([[1.0] * intercept + np.atleast_1d(row).astype(float).tolist() for row in X])


def _evidence(errors, spread, prior, sigma):
    n, distance = errors.rows, (errors.T * mp.lu_solve(spread, errors))[0]
    common = -(n * mp.log(2 * mp.pi) + mp.log(mp.det(spread))) / 2
    if sigma:
        return float(common - n * mp.log(sigma) - distance / (2 * mp.mpf(sigma) ** 2))
    a, b, half = mp.mpf(prior.shape), mp.mpf(prior.scale), mp.mpf(n) / 2
    gammas = mp.loggamma(a + half) - mp.loggamma(a)
    return float(common + gammas + a * mp.log(b) - (a + half) * mp.log(b + distance / 2))
