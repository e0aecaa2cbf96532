"""The rules by which other projects' test suites fail a sampler, applied to a report's draws."""

import numpy as np
from arviz_stats.base import array_stats
from scipy import stats

from bayestwin.analytic.law import Law, Marginal
from bayestwin.compare.draws.report import Parameter, Report

NAMES = ("PyMC", "NumPyro", "BlackJAX", "Turing", "Inference Gym")


def flags(report: Report, exact: Law) -> list[bool]:
    """Whether each rule fails any parameter."""
    rows = [_flags(row, exact.marginal(row.name)) for row in report.parameters]
    return [any(column) for column in zip(*rows, strict=True)]


def _flags(row: Parameter, marginal: Marginal) -> list[bool]:
    found = np.array([row.draws.mean(), row.draws.std()])
    true = np.array([row.exact.mean, row.exact.sd])
    errors = [array_stats.mcse(row.draws, method=method) for method in ("mean", "sd")]
    in_errors = np.max(np.abs(found - true) / errors)
    thinned = stats.ks_1samp(row.draws[:, ::5].ravel(), marginal.cdf, method="asymp")
    moments_close = np.allclose(found ** [1, 2], true ** [1, 2], rtol=0.1, atol=0.05)
    return [
        not moments_close or thinned.pvalue < 0.001,
        not np.allclose(found, true, rtol=0.07, atol=0),
        in_errors > 2.326,
        abs(found[0] - true[0]) > 0.1,
        in_errors > 5,
    ]
