from dataclasses import replace

import pytest

from bayestwin.app.sweep.fit import Fitter
from bayestwin.app.sweep.records import Job, SweepSettings
from bayestwin.errors import InputError
from bayestwin.models.samplers import Prepared
from tests.sweep import samplers
from tests.sweep.running import fitted, own

SETTINGS = SweepSettings(seed=7, alpha=1e-6)


def fit(sampler, replicate=0, settings=SETTINGS):
    return fitted(Fitter(settings), Job("coin", sampler, replicate))


@pytest.mark.slow
def test_nutpie_compiles_once_and_a_refit_is_the_same_as_a_first_fit(monkeypatch):
    compilations, compile_for = [], Prepared.of
    monkeypatch.setattr(
        Prepared, "of", lambda *args, **more: compilations.append(1) or compile_for(*args, **more)
    )
    fitter = Fitter(SETTINGS)
    results = [fitted(fitter, Job("coin", "nutpie", replicate)) for replicate in range(4)]
    assert len(compilations) == 1
    assert {result.outcome for result in results} == {"agree"}
    assert len({result.error for result in results}) == 4
    assert replace(results[3], seconds=0) == replace(fit("nutpie", 3), seconds=0)


def test_samplers_meet_the_same_data_with_seeds_of_their_own(monkeypatch):
    seen = []

    def spy(model, *, draws, chains, seed):
        seen.append((model["flips"].get_value().sum(), seed))

    for name in ("right", "narrow"):
        monkeypatch.setattr(samplers, name, spy)
        for replicate in range(6):
            fit(own(name), replicate)
    heads, seeds = zip(*seen, strict=True)
    assert heads[:6] == heads[6:]
    assert len(set(heads)) > 1
    assert len(set(seeds)) == 12


def test_half_the_spread_is_an_error_of_half_an_sd():
    result = fit(own("narrow"))
    assert result.outcome == "disagree"
    assert result.error == pytest.approx(0.5, abs=0.05)
    assert any("too small" in finding for finding in result.findings)


def test_the_settings_reach_the_sampler_and_the_verdict():
    assert fit(own("right")).outcome == "agree"
    for change in ({"draws": 60}, {"draws": 300, "chains": 1}, {"resolution": 0.01}):
        assert fit(own("right"), settings=replace(SETTINGS, **change)).outcome == "inconclusive"


def test_smc_gives_the_error_of_its_evidence():
    result = fit("smc", settings=replace(SETTINGS, draws=300, chains=2))
    assert 0 < abs(result.evidence_error) < 0.7  # the log evidence itself is near -25


@pytest.mark.parametrize(
    ("name", "outcome", "words"),
    [
        ("misnamed", "crashed", "theta"),
        ("not_finite", "inconclusive", "not finite"),
    ],
)
def test_a_failure_is_recorded_with_its_cause(name, outcome, words):
    result = fit(own(name))
    assert (result.outcome, result.error, result.ess) == (outcome, None, None)
    assert words in result.problems[0]


def test_a_sampler_that_a_worker_lacks_is_no_finding():
    with pytest.raises(InputError, match="Cannot load"):
        fit(own("absent"))
