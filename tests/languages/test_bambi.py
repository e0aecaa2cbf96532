import bambi as bmb
import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayestwin import assert_agrees, check, derive
from bayestwin.compare.draws import align
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.models.backends import as_model
from bayestwin.sources import as_draws
from tests.languages.problems import (
    ALPHA,
    assert_agrees_until_shifted,
    assert_consistent,
    near,
    table,
    values_of,
)

DATA = pd.DataFrame(table()).assign(
    group=lambda rows: np.array(list("abcdef"))[rows.group],
    kind=np.repeat(["oak", "elm", "ash"], 40),
    pair=np.tile(np.repeat(["left", "right"], 12), 5),
)
SAMPLING = {"chains": 4, "cores": 1, "random_seed": 1, "progressbar": False}


@pytest.fixture(scope="module")
def regression():
    model = bmb.Model("y ~ x + kind", DATA)
    return model, model.fit(2000, **SAMPLING)


@pytest.mark.slow
def test_a_regression_is_judged_by_its_raw_intercept_and_its_labels(regression):
    model, idata = regression
    report = assert_agrees_until_shifted(idata, model, "Intercept")
    assert "kind[oak]" in [row.title for row in report.parameters]


@pytest.mark.slow
def test_a_logistic_model():
    model = bmb.Model("hit ~ x", DATA, family="bernoulli")
    idata = model.fit(2000, **SAMPLING, include_response_params=True)
    assert_agrees_until_shifted(idata, model, "x")
    assert_agrees(idata, model)


@pytest.mark.slow
def test_group_effects_are_judged_without_their_offsets():
    model = bmb.Model("grouped ~ x + (1|group)", DATA)
    idata = model.fit(3000, **SAMPLING, target_accept=0.95)
    assert "1|group_offset" not in idata.posterior
    assert_agrees_until_shifted(idata, model, "1|group_sigma")
    assert check(idata, model.backend.model, alpha=ALPHA).verdict == "agree"


@pytest.mark.slow
def test_the_inner_model_takes_bambis_draws_and_its_own(regression):
    model, idata = regression
    exact, values = derive(model.backend.model), values_of(idata)
    own = exact.sample((4, 2000), seed=1)
    for draws in (idata, values, own):
        report = check(draws, exact, alpha=ALPHA)
        assert report.verdict == "agree", report
        assert any("converted" in note for note in report.notes) == (draws is not own)
    assert check(values | {"Intercept": values["Intercept"] + 0.1}, exact).verdict == "disagree"


@pytest.mark.slow
def test_an_inner_model_that_has_lost_its_bambi_model_is_refused(regression):
    model, idata = regression
    with pytest.raises(InputError, match="give the Bambi model itself"):
        check(idata, cloudpickle.loads(cloudpickle.dumps(model.backend.model)))


def aliased():
    model = bmb.Model("y ~ x + (1|group)", DATA)
    model.set_alias({"Intercept": "a", "x": "b", "1|group": "u", "sigma": "s"})
    return model


@pytest.mark.parametrize(
    "make",
    [
        lambda: bmb.Model("y ~ x * pair + (x|group) + (0 + kind|pair)", DATA),
        lambda: bmb.Model("kind ~ x + pair + (1|group)", DATA, family="categorical"),
        lambda: bmb.Model(bmb.Formula("y ~ bs(x, df=4)", "sigma ~ x"), DATA),
        lambda: bmb.Model("y ~ x + (1|group)", DATA, center_predictors=False, noncentered=False),
        aliased,
    ],
    ids=["slopes", "categorical", "distributional", "plain", "aliased"],
)
@pytest.mark.slow
def test_the_variables_are_what_bambi_makes_of_the_inner_models(make):
    bambi = make()
    model = as_model(bambi)
    inner, points = as_model(bambi.backend.model), near(model)[None]
    sampled = Draws(inner.constrain(points), dims=inner.layout.dims, coords=inner.layout.coords)
    # What `fit` does to the result of pm.sample, which is too slow to run for each of these.
    theirs = as_draws(bambi.backend._clean_results(sampled.to_datatree(), True, False))
    assert set(theirs.values) - set(model.left_out) == set(model.layout.shapes)
    values = align.stacked(align.columns(theirs, model.layout)[0], model.layout.shapes)
    for name, ours in model.constrain(points).items():
        np.testing.assert_allclose(ours, values[name], atol=1e-12)
    np.testing.assert_allclose(model.unconstrain(values), points, atol=1e-12)


def test_the_terms_are_those_of_the_group_effects_themselves():
    model = as_model(bmb.Model("grouped ~ x + (1|group)", DATA))
    assert_consistent(model)
    points = near(model)
    values = model.constrain(points)
    known = stats.norm(0, values["1|group_sigma"][:, None]).logpdf(values["1|group"]).sum(axis=1)
    np.testing.assert_allclose(model.terms(points)["1|group"], known)
