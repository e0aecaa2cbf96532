"""Every fault of benchmarks/faults.py is caught."""

import numpy as np
import pytest

from benchmarks import faults

# Four times the length that gives about 90% power for all, so a miss is out of reach.
LENGTH = 8000


@pytest.mark.parametrize(
    "fault", [fault for fault in faults.FAULTS if fault.draws], ids=lambda fault: fault.title
)
def test_draws_show_it(fault):
    assert faults.caught_by_draws(fault, LENGTH, np.random.default_rng(0)) == [True]


@pytest.mark.parametrize(
    "fault", [fault for fault in faults.FAULTS if fault.by], ids=lambda fault: fault.title
)
@pytest.mark.slow
def test_it_shows_without_draws(fault):
    assert fault.without_draws(np.random.default_rng(0))
