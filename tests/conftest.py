import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the runs that our tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# PyTensor and Numba make millions of lasting objects, which each collection would walk again.
gc.set_threshold(200_000)
# xdist has a worker on every core, where a second thread of BLAS would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def no_reference_from_another_test():
    if recent := sys.modules.get("bayestwin.compare.draws.references.recent"):
        recent.KEPT.clear()


@pytest.fixture(scope="session")
def longley():
    """Longley's (1967) employment data, whose six predictors are nearly collinear."""
    from statsmodels.datasets import longley

    data = longley.load_pandas()
    return {"X": data.exog.to_numpy(), "y": data.endog.to_numpy()}


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets beside the checkout. None of them is ours to commit."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
