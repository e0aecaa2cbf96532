"""Verdicts on draws and on models. Each name loads on first use, so importing this is free."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayestwin.verdict import Verdict

if TYPE_CHECKING:
    from bayestwin.compare.calibration.assertion import assert_calibrated
    from bayestwin.compare.calibration.run import calibrate
    from bayestwin.compare.comparison.run import compare
    from bayestwin.compare.derivation import derive
    from bayestwin.compare.draws.checking import check
    from bayestwin.compare.draws.report import Report
    from bayestwin.compare.io.readers.draws import read_draws
    from bayestwin.compare.kernel.check import check_kernel
    from bayestwin.compare.model.check import check_model
    from bayestwin.compare.testing.assertions import assert_agrees, assert_model_agrees
    from bayestwin.compare.testing.snapshot.record import Snapshot

__all__ = [
    "Report",
    "Snapshot",
    "Verdict",
    "assert_agrees",
    "assert_calibrated",
    "assert_model_agrees",
    "calibrate",
    "check",
    "check_kernel",
    "check_model",
    "compare",
    "derive",
    "read_draws",
]

_HOMES = {
    "Report": "draws.report",
    "Snapshot": "testing.snapshot.record",
    "assert_agrees": "testing.assertions",
    "assert_calibrated": "calibration.assertion",
    "assert_model_agrees": "testing.assertions",
    "calibrate": "calibration.run",
    "check": "draws.checking",
    "check_kernel": "kernel.check",
    "check_model": "model.check",
    "derive": "derivation",
    "read_draws": "io.readers.draws",
    "compare": "comparison.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
