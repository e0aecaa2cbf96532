import numpy as np
import pymc as pm
import pytest

from bayestwin.compare import derive
from bayestwin.compare.twins import TWINS
from tests.derive.conjugate import PAIRS
from tests.derive.quick import derived

CHANCES = np.array([0.001, 0.025, 0.25, 0.5, 0.75, 0.975, 0.999])


def moment_gap(found, truth):
    return max(abs(found.mean() - truth.mean()), abs(found.std() - truth.std())) / truth.std()


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.slow
def test_a_conjugate_pair_in_plain_pymc_is_matched_to_a_millionth(name):
    pair = PAIRS[name]
    with pm.Model() as model:
        pair.build()
    # PyTensor cannot vectorise the gradient of a simplex.
    exact = (derive if name in ("categorical", "multinomial") else derived)(model)
    assert set(exact.names) == set(pair.marginals)
    assert abs(exact.log_evidence - pair.log_evidence) <= exact.error < 1e-5
    assert exact.log_evidence == pytest.approx(pair.log_evidence, abs=1e-6)
    for scalar, truth in pair.marginals.items():
        found = exact.marginal(scalar)
        assert moment_gap(found, truth) <= min(exact.error, 1e-6)
        assert found.ppf(CHANCES) == pytest.approx(truth.ppf(CHANCES), abs=1e-6 * truth.std())
        low, high = truth.ppf(1e-9), truth.isf(1e-9)
        tails = [truth.cdf(low), truth.sf(high)]
        assert [found.cdf(low), found.sf(high)] == pytest.approx(tails, rel=0.02, abs=0)
        if hasattr(truth, "pdf"):
            assert found.support() == pytest.approx(truth.support())
            inside = truth.ppf(CHANCES)
            assert found.pdf(inside) == pytest.approx(truth.pdf(inside), rel=2e-3)


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.slow
def test_every_twin_matches_its_closed_form(name):
    case = TWINS[name].example()
    truth, exact = case.exact(), derive(case.model())
    assert exact.error < 0.003
    assert abs(exact.log_mass - truth.log_evidence) <= exact.error
    for scalar in truth.names:
        found, known = exact.marginal(scalar), truth.marginal(scalar)
        assert moment_gap(found, known) <= min(exact.error, 1e-6)
        assert found.cdf(known.ppf(CHANCES)) == pytest.approx(CHANCES, abs=exact.error + 1e-7)
    draws = truth.sample(5, seed=1)
    if set(exact.free) == set(truth.shapes):
        assert exact.logpdf(draws) == pytest.approx(truth.logpdf(draws), abs=1e-6)
    if not name.startswith("hierarchical"):
        for variable, value in truth.mode().items():
            assert exact.mode()[variable] == pytest.approx(value, rel=1e-6)
