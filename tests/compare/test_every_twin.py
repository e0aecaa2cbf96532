"""The product's own assertions, on every entry of the registry and every way to state it."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest

from bayestwin.compare import assert_agrees, assert_model_agrees, check
from bayestwin.compare.comparison import points
from bayestwin.compare.derivation import derive
from bayestwin.compare.twins import TWINS
from bayestwin.draws import Draws
from bayestwin.models import forecast, samplers
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel
from bayestwin.models.samplers.catalogue import on_the_density
from bayestwin.models.source import script
from tests.compare.stated import CASES, COMBINATIONS, VARIANTS, with_other_data
from tests.samplers import faults

# These exist to defeat NUTS: it cannot cross between two modes, or enter a funnel's neck.
BEYOND_NUTS = {"mixture-coin", "hierarchical-centred"}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
SIMULATED = {
    f"{name}-simulated": twin.simulate(np.random.default_rng(0)) for name, twin in TWINS.items()
}
DENSITIES = CASES | COMBINATIONS | SIMULATED


@pytest.mark.parametrize("name", DENSITIES)
@pytest.mark.slow
def test_the_densities_agree(name):
    model, exact = DENSITIES[name].model(), DENSITIES[name].exact()
    small = name in VARIANTS | COMBINATIONS  # quicker to evaluate than to compile
    report = assert_model_agrees(PyMCModel(model, mode=PYTHON) if small else model, exact)
    assert report.evidence_matches or exact.log_evidence is None


@pytest.mark.parametrize("name", [*VARIANTS, *COMBINATIONS, "coins"])
@pytest.mark.slow
def test_an_optimiser_finds_the_mode_and_the_mle(name):
    case = DENSITIES[name]
    assert points.compare_map(case.exact(), case.model()).verdict == "agree"
    uniform = replace(case, prior=case.twin.uniform_prior)
    assert points.compare_mle(case.mle(), uniform.model()).verdict == "agree"


@pytest.mark.parametrize("name", [*VARIANTS, *COMBINATIONS])
def test_the_script_that_is_shown_is_the_same_model(name):
    case, found = DENSITIES[name], {"__name__": "pasted"}
    exec(script(case.in_pymc().call).text, found)
    ours, shown = (PyMCModel(model, mode=PYTHON) for model in (case.model(), found["model"]))
    point = ours.start[None] + 0.3
    assert shown.logp(point) == pytest.approx(ours.logp(point))


@pytest.mark.parametrize(
    "name", ["uniform", "half-normal", "half-cauchy", "inverse-gamma", "known-mean"]
)
@pytest.mark.slow
def test_independent_priors_match_what_derive_finds(name):
    exact, derived = VARIANTS[name].exact(), derive(VARIANTS[name].model())
    assert derived.error < 1e-3
    for each in derived.names:
        ours, theirs = exact.marginal(each), derived.marginal(each)
        slack = (derived.error + 1e-7) * ours.std()
        assert (ours.mean(), ours.std()) == pytest.approx((theirs.mean(), theirs.std()), abs=slack)
    assert exact.log_evidence == pytest.approx(derived.log_evidence, abs=1e-4)


@every_case
@pytest.mark.slow
def test_exact_draws_agree_and_shifted_ones_do_not(case):
    exact = case.exact()
    assert_agrees(lambda seed, draws: exact.sample((4, draws), seed), exact, seed=0)
    scaled = {name: 0.8 * values for name, values in exact.sample((4, 1000), 0).items()}
    assert check(scaled, exact).verdict == "disagree"


@every_case
def test_pymcs_predictive_agrees(case):
    exact, side = case.exact(), case.in_pymc()

    def sample(seed, draws):
        generator = np.random.default_rng(seed)
        values = exact.sample((4, draws), generator)
        values |= {"sigma": np.sqrt(values["sigma2"])} if "sigma2" in values else {}
        return forecast.draw(side.model, side.predictive(), Draws(values), generator)

    assert_agrees(sample, case.predictive(), seed=0)


@every_case
@pytest.mark.slow
def test_nuts_agrees_except_where_it_is_known_to_fail(case):
    prepared = on_the_density(samplers.find("nutpie")).prepare(case.model())

    def sample(seed, draws):
        return prepared.sample(draws=draws, chains=4, seed=seed, cores=1)

    if case.twin.name in BEYOND_NUTS:
        assert check(sample(0, 1000), case.exact()).verdict != "agree"
    else:
        assert_agrees(sample, case.exact(), seed=0)


@every_case
@pytest.mark.slow
def test_a_sampler_that_never_reads_the_density_disagrees(case):
    assert (
        check(faults.blind(case.model(), draws=1000, chains=4, seed=0), case.exact()).verdict
        == "disagree"
    )


@every_case
def test_a_twin_is_plain_and_stands_alone(case):
    with pm.Model() as mine:
        model = case.model()
    assert not mine.named_vars
    assert set(model.rvs_to_initial_values.values()) == {None}
    transforms = filter(None, model.rvs_to_transforms.values())
    assert all(type(each).__module__.startswith("pymc.") for each in transforms)
    assert all(rv.name in model.named_vars_to_dims for rv in model.basic_RVs if rv.ndim)
    starts = (PyMCModel(each, mode=PYTHON).start for each in (model, with_other_data(case).model()))
    assert np.array_equal(*starts)
