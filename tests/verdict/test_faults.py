"""Every fault of benchmarks/faults.py is caught."""

import numpy as np
import pytest

from benchmarks import faults

# Four times the length at which the benchmark finds 90% power, so that a miss is out of reach.
LENGTHS = {
    "missing Jacobian": 16_000,
    "draws pulled 5% towards their mean": 16_000,
    "rate given as scale": 8_000,
}
BEYOND_DRAWS = "variance given as sd"


@pytest.mark.parametrize(
    "fault",
    [fault for fault in faults.FAULTS if fault.draws and fault.title != BEYOND_DRAWS],
    ids=lambda fault: fault.title,
)
def test_draws_show_it(fault):
    length = LENGTHS.get(fault.title, 4000)
    assert faults.caught_by_draws(fault, length, np.random.default_rng(0)) == [True]


@pytest.mark.parametrize(
    "fault", [fault for fault in faults.FAULTS if fault.by], ids=lambda fault: fault.title
)
def test_it_shows_without_draws(fault):
    assert fault.without_draws(np.random.default_rng(0))
