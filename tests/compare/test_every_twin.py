"""The product's own assertions, on every entry of the registry."""

import numpy as np
import pytest

from bayestwin.compare import assert_agrees, assert_model_agrees, check
from bayestwin.compare.twins import TWINS
from bayestwin.draws import Draws
from bayestwin.models import forecast, samplers

# These exist to defeat NUTS: it cannot cross between two modes, or enter a funnel's neck.
BEYOND_NUTS = {"mixture-coin", "hierarchical-centred"}
every_twin = pytest.mark.parametrize("twin", TWINS.values(), ids=TWINS)


@every_twin
def test_the_densities_agree(twin):
    for case in (twin.case(), twin.case(twin.simulate(np.random.default_rng(0)))):
        assert assert_model_agrees(case.model(), case.exact()).evidence_matches


@every_twin
def test_exact_draws_agree_and_shifted_ones_do_not(twin):
    exact = twin.case().exact()
    assert_agrees(lambda seed, draws: exact.sample((4, draws), seed), exact, seed=0)
    scaled = {name: 0.8 * values for name, values in exact.sample((4, 1000), 0).items()}
    assert check(scaled, exact).verdict == "disagree"


@every_twin
def test_pymcs_predictive_agrees(twin):
    case = twin.case()
    exact, model = case.exact(), case.model()

    def sample(seed, draws):
        generator = np.random.default_rng(seed)
        parameters = Draws(exact.sample((4, draws), generator))
        return forecast.draw(model, case.model_predictive(model), parameters, generator)

    assert_agrees(sample, case.exact_predictive(exact), seed=0)


@every_twin
def test_nuts_agrees_except_where_it_is_known_to_fail(twin):
    case = twin.case()
    prepared = samplers.find("nutpie").prepare(case.model())

    def sample(seed, draws):
        return prepared.sample(draws=draws, chains=4, seed=seed, cores=1)

    if twin.name in BEYOND_NUTS:
        assert check(sample(0, 1000), case.exact()).verdict != "agree"
    else:
        assert_agrees(sample, case.exact(), seed=0)
