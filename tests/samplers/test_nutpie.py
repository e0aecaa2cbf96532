import signal

import numpy as np
import nutpie
import pymc as pm
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayestwin import from_density
from bayestwin.analytic import regression
from bayestwin.compare import assert_agrees
from bayestwin.compare.comparison.run import compare
from bayestwin.compare.comparison.twin import compare_case
from bayestwin.compare.twins import TWINS
from bayestwin.errors import InputError
from bayestwin.models import regression as regression_twin
from bayestwin.models import samplers
from bayestwin.models.backends import as_model
from tests.models import awkward
from tests.samplers import target


@pytest.mark.parametrize("name", ["nutpie", "pymc"])
@pytest.mark.slow
def test_a_density_that_is_nowhere_finite_is_an_error(name):
    hopeless = target.model()
    hopeless["data"].set_value(np.array([np.nan, 0.0]))
    with pytest.raises(RuntimeError, match=r"(?i)initial"):
        samplers.find(name).prepare(hopeless).sample(draws=10, chains=2, seed=1)


def test_divergences_at_a_wall_are_counted():
    with pm.Model() as model:
        pm.HalfNormal("x", default_transform=None)
    draws = samplers.find("nutpie").prepare(model).sample(draws=300, chains=2, seed=1)
    assert 0 < draws.sample_stats.diverging.sum() <= 600
    assert draws.posterior["x"].min() >= 0


def test_blas_has_one_thread_while_the_chains_run_and_no_longer(monkeypatch):
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    prepared, seen, sample = target.prepared("nutpie"), [], nutpie.sample
    monkeypatch.setattr(nutpie, "sample", lambda *a, **k: seen.append(threads()) or sample(*a, **k))
    with threadpool_limits(2, "blas"):
        prepared.sample(draws=10, chains=2, seed=1)
        assert [*seen, threads()] == [{1}, {2}]


@pytest.mark.parametrize("name", ["nutpie", "metropolis"])
@pytest.mark.slow
def test_ctrl_c_ends_a_long_run_with_no_partial_trace(name):
    fractions = []

    def interrupt(fraction):
        fractions.append(fraction)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        target.prepared(name).sample(draws=10**5, chains=20, seed=1, progress=interrupt)
    assert fractions[0] < 1


@pytest.mark.parametrize(
    ("problem", "name"),
    [
        ("line", "nutpie"),
        ("years", "nutpie-laplace"),
        ("1e9 ± 1", "nutpie-laplace"),
        ("1e-9", "nutpie-laplace"),
    ],
)
@pytest.mark.slow
def test_awkward_data_is_met_by_a_tuned_sampler_chosen_from_the_density(problem, name):
    arguments = awkward.problems()[problem]
    density = as_model(regression_twin.model(**arguments))
    sampler, reason = samplers.suited(density, shortcut=True)
    assert (sampler.name, bool(reason)) == (name, name != "nutpie")
    prepared = sampler.prepare(density)

    def sample(seed, draws):
        return prepared.sample(draws=draws, chains=4, seed=seed)

    assert_agrees(sample, regression.posterior(**arguments), seed=0)


def test_the_catalogues_shortcut_is_reported_as_what_it_is():
    found = compare_case(TWINS["coin"].example(), seed=1)
    assert "bayestwin's own log density" in found.to_dict()["sampler_call"]
    assert "compile_pymc_model" not in str(found)
    assert "compile_pymc_model" in samplers.suited(as_model(target.model()))[0].call


def test_a_model_outside_pymc_is_sampled_on_its_density():
    model = from_density(lambda x: (3 * x[0] - np.exp(x[0]), 3 - np.exp(x)), names=["log_rate"])
    found = compare(model, seed=1, alpha=1e-6)
    assert found.verdict == "agree"
    assert "nutpie.sample(density)" in found.to_dict()["sampler_call"]
    with pytest.raises(InputError, match="slice needs a PyMC model"):
        compare(model, sampler="slice")


def test_draws_on_the_density_keep_labels_that_are_tuples():
    cells = [("a", 1), ("a", 2), ("b", 1)]
    with pm.Model(coords={"cell": cells}) as model:
        pm.Normal("x", dims="cell")
    draws = samplers.find("nutpie-laplace").prepare(model).sample(draws=10, chains=2, seed=1)
    assert draws["posterior"]["cell"].values.tolist() == cells
