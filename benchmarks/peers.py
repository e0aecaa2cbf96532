"""The rules by which other projects' test suites fail a sampler, applied to a report's draws."""

from collections.abc import Callable

from scipy import stats

from bayestwin.analytic.law import Law, Marginal
from bayestwin.compare.judge.report import Parameter, Report


def _pymc(row: Parameter, marginal: Marginal) -> bool:
    """Mean and variance within rtol 0.1 and atol 0.05, and KS on every fifth draw."""
    pairs = (row.sampled.mean, row.exact.mean), (row.sampled.sd**2, row.exact.sd**2)
    if any(abs(found - true) > 0.05 + 0.1 * abs(true) for found, true in pairs):
        return True
    thinned = row.draws[:, ::5].ravel()
    return bool(stats.ks_1samp(thinned, marginal.cdf, method="asymp").pvalue < 0.001)


def _numpyro(row: Parameter, marginal: Marginal) -> bool:
    pairs = (row.sampled.mean, row.exact.mean), (row.sampled.sd, row.exact.sd)
    return any(abs(found - true) > 0.07 * abs(true) for found, true in pairs)


def _in_errors(row: Parameter) -> float:
    return max(abs(row.difference), abs(row.sampled.sd - row.exact.sd) / row.sampled.mcse_sd)


RULES: dict[str, Callable[[Parameter, Marginal], bool]] = {
    "PyMC": _pymc,
    "NumPyro": _numpyro,
    "BlackJAX": lambda row, marginal: _in_errors(row) > 2.326,
    "Turing": lambda row, marginal: abs(row.sampled.mean - row.exact.mean) > 0.1,
    "Inference Gym": lambda row, marginal: _in_errors(row) > 5,
}


def flags(report: Report, exact: Law) -> list[bool]:
    rows = [(row, exact.marginal(row.name)) for row in report.parameters]
    return [any(rule(*row) for row in rows) for rule in RULES.values()]
