"""Assertions for test suites. Only "agree" passes, but for `assert_no_fault`."""

import logging
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bayestwin.analytic.derived.settings import Settings
from bayestwin.compare.draws.check import check, reusable
from bayestwin.compare.draws.report import Report
from bayestwin.compare.model.check import ModelReport, check_model
from bayestwin.compare.testing.retest import FALSE_ALARM, history, retest
from bayestwin.errors import InputError
from bayestwin.names import NameMap, Subset
from bayestwin.verdict import ALPHA, RESOLUTION, Verdict

RETEST_LOG = "bayestwin.retest"


def assert_agrees(
    draws: Any,
    exact: Any,
    *,
    alpha: float | None = None,
    resolution: float = RESOLUTION,
    names: NameMap | None = None,
    only: Subset = None,
    exclude: Subset = None,
    seconds: float = Settings.seconds,
    n_draws: int = 1000,
    seed: int | None = None,
) -> Report:
    """Fail unless the draws agree with `exact`. The first arguments are those of `check`.

    Args:
        draws: draws, or a function `sample(seed, n_draws)`. With a function, a suspicious run is
            repeated, fresh and longer, and a correct sampler is called wrong with a chance under
            1e-6. An impossible or non-finite draw fails at once.
        n_draws: the draws per chain of the first run.
        seed: makes the whole sequence of runs repeatable.

    Returns:
        The last run's Report. If that was a retest, its notes say so, and so does the log.

    Example:
        >>> from scipy import stats
        >>> def sample(seed, n_draws):
        ...     return {"x": stats.norm.rvs(size=(4, n_draws), random_state=seed)}
        >>> assert_agrees(sample, {"x": stats.norm()}, seed=1).verdict
        'agree'
    """
    __tracebackhide__ = True
    options: dict[str, Any] = {"resolution": resolution, "names": names, "seconds": seconds}
    options |= {"only": only, "exclude": exclude, "alpha": alpha, "n_draws": n_draws, "seed": seed}
    return _asserted(bool, draws, exact, **options)


def assert_no_fault(draws: Any, model: Any, **options: Any) -> Report:
    """As `assert_agrees`, but a model that is out of reach passes if no fault is found.

    That is a weaker claim: the score identities cannot see a missed mode or the neck of a funnel.
    The run must still be healthy, and long enough for the `resolution`.

    Args:
        draws, model, options: as for `assert_agrees`.

    Returns:
        The last run's Report, whose verdict is "agree" only if the model was within reach.

    Example:
        >>> import numpy as np
        >>> from bayestwin import from_density
        >>> large = from_density(lambda x: (-x @ x / 2, -x), dim=2001)
        >>> x = np.random.default_rng(1).normal(size=(4, 500, 2001))
        >>> assert_no_fault(x, large, only="x[0]").verdict
        'inconclusive'
    """
    __tracebackhide__ = True
    return _asserted(_nothing_found, draws, model, **options)


def _nothing_found(report: Report) -> bool:
    tested = report.against == "model" and report.final
    return bool(report) or (tested and not report.findings and not report.problems)


def _asserted(
    passes: Callable[[Report], bool],
    draws: Any,
    exact: Any,
    *,
    alpha: float | None = None,
    only: Subset = None,
    exclude: Subset = None,
    n_draws: int = 1000,
    seed: int | None = None,
    **options: Any,
) -> Report:
    __tracebackhide__ = True
    options |= {"only": reusable(only), "exclude": reusable(exclude)}
    if not callable(draws):
        report = check(draws, exact, alpha=ALPHA if alpha is None else alpha, **options)
        runs = ""
    elif alpha is not None:
        raise InputError(
            f"Retesting has its own false-alarm rate, {FALSE_ALARM:g}: leave out alpha."
        )
    else:
        seed = secrets.randbelow(2**31) if seed is None else seed
        *earlier, last = stages = retest(draws, exact, draws=n_draws, seed=seed, **options)
        report, runs = last.report, f"Runs: {history(stages)}. To repeat them, pass seed={seed}."
        if earlier and passes(report):
            note = f"Passed on a retest. The first run gave {earlier[0].report.headline()}. {runs}"
            # Not a warning: a suite that makes errors of those would flake again.
            logging.getLogger(RETEST_LOG).warning(note)
            report = replace(report, notes=(*report.notes, note))
    if not passes(report):
        raise AssertionError(f"{report.headline()}\n\n{report}\n{runs}".rstrip())
    return report


def assert_model_agrees(model: Any, reference: Any, *, names: NameMap | None = None) -> ModelReport:
    """Fail unless `model` is the same as another model, or a closed form. Nothing is sampled.

    Args:
        model, reference, names: as for `check_model`.

    Returns:
        The ModelReport.

    Example:
        >>> import pymc as pm
        >>> from scipy import stats
        >>> with pm.Model() as model:
        ...     _ = pm.Binomial("y", 10, pm.Beta("p", 2, 3), observed=7)
        >>> assert_model_agrees(model, {"p": stats.beta(9, 6)}).verdict
        'agree'
    """
    __tracebackhide__ = True
    report = check_model(model, reference, names=names)
    if report.verdict is not Verdict.AGREE:
        raise AssertionError(f"{report.headline()}\n\n{report}")
    return report
