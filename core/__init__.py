"""Is this MCMC answer right? Each name loads on first use, so importing this is free."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # editors and type checkers cannot follow `__getattr__`
    from bayestwin.compare.calibration.run import assert_calibrated, calibrate
    from bayestwin.compare.derivation import derive
    from bayestwin.compare.draws.check import check
    from bayestwin.compare.draws.report import Report
    from bayestwin.compare.io.readers.draws import read_draws
    from bayestwin.compare.kernel.check import check_kernel
    from bayestwin.compare.model.check import check_model
    from bayestwin.compare.testing.assertions import (
        assert_agrees,
        assert_model_agrees,
        assert_no_fault,
    )
    from bayestwin.compare.testing.snapshot.model import ModelSnapshot
    from bayestwin.compare.testing.snapshot.record import Snapshot
    from bayestwin.models.backends import from_numpyro
    from bayestwin.models.backends.stan_model import from_stan
    from bayestwin.own_density import from_density
    from bayestwin.verdict import Verdict

_HOMES = {
    "ModelSnapshot": "compare.testing.snapshot.model",
    "Report": "compare.draws.report",
    "Snapshot": "compare.testing.snapshot.record",
    "Verdict": "verdict",
    "assert_agrees": "compare.testing.assertions",
    "assert_calibrated": "compare.calibration.run",
    "assert_model_agrees": "compare.testing.assertions",
    "assert_no_fault": "compare.testing.assertions",
    "calibrate": "compare.calibration.run",
    "check": "compare.draws.check",
    "check_kernel": "compare.kernel.check",
    "check_model": "compare.model.check",
    "derive": "compare.derivation",
    "from_density": "own_density",
    "from_numpyro": "models.backends",
    "from_stan": "models.backends.stan_model",
    "read_draws": "compare.io.readers.draws",
}
if not TYPE_CHECKING:  # they cannot read a computed list either, and would take it as empty
    __all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
