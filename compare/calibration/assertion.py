"""`assert_calibrated`, for test suites."""

from typing import Any

from bayestwin.compare.calibration.report import CalibrationReport
from bayestwin.compare.calibration.run import calibrate
from bayestwin.compare.testing.retest import FALSE_ALARM


def assert_calibrated(
    model: Any, *, alpha: float = FALSE_ALARM, **options: Any
) -> CalibrationReport:
    """Fail unless `calibrate(model, ...)` agrees.

    Simulations are independent and their tests exact, so one run can be held to a tiny `alpha`,
    and needs no retesting. It makes as many simulations as the resolution needs, about 800.

    Args:
        model, options: as for `calibrate`.
        alpha: the most that the chance of calling a correct model and sampler wrong may be.

    Returns:
        The report, if it agrees.

    Example:
        >>> import pymc as pm
        >>> with pm.Model() as model:
        ...     y = pm.Poisson("y", pm.Gamma("rate", 3, 1), observed=[2, 5, 3])
        >>> report = assert_calibrated(model, resolution=0.5, workers=0)
    """
    __tracebackhide__ = True
    report = calibrate(model, alpha=alpha, **options)
    if not report:
        repeat = f"To repeat this, pass seed={report.seed}."
        raise AssertionError(f"{report.headline()}\n\n{report}\n{repeat}")
    return report
