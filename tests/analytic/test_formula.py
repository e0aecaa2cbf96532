"""Formulas against statsmodels, and against column names that would like to be code."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from bayestwin import priors
from bayestwin.analytic import formula
from bayestwin.errors import InputError

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "age": RNG.integers(20, 65, 80),
        "hours": RNG.normal(38, 6, 80),
        "region": RNG.choice(["north", "south", "east"], 80),
        "grade": RNG.integers(1, 4, 80),
        "income": RNG.lognormal(10, 0.5, 80),
        "bar": RNG.uniform(0.2, 2, 80),
    }
)
NEW = DATA.iloc[[7, 3]].drop(columns="income")


def means(text, data=DATA, **options):
    return formula.posterior(text, data, **options).summary()["mean"]


@pytest.mark.parametrize(
    "text",
    [
        "np.log(income) ~ age * hours + region",
        "income ~ region * C(grade) + np.sqrt(hours)",
        "income ~ 0 + region + region:age",
        "income ~ center(age) + I(center(age) ** 2) + standardize(hours)",
        "I(income / hours) ~ (age + hours + region) ** 2 - age:hours",
        "income ~ C(region, Treatment('south')) + C(grade, Sum) + I(age > 40)",
        "income ~ C(grade, Treatment(reference=2)) / age",
        "income ~ bs(age, df=5)",
        "income ~ 1",
    ],
)
def test_jeffreys_prior_is_statsmodels_least_squares(text):
    exact, theirs = formula.posterior(text, DATA), smf.ols(text, DATA).fit()
    ours = exact.summary().iloc[:-2].sort_values("mean")
    expected = np.column_stack([theirs.params, theirs.conf_int()])[np.argsort(theirs.params)]
    np.testing.assert_allclose(ours[["mean", "2.5%", "97.5%"]], expected, rtol=1e-8)
    # Two rows have other means, ranges and categories than the data, so fitted state must be kept.
    table, future = exact.predict(NEW), theirs.get_prediction(NEW).summary_frame()
    columns = ["mean", "obs_ci_lower", "obs_ci_upper", "mean_ci_lower", "mean_ci_upper"]
    np.testing.assert_allclose(table.drop(columns=["sd", "median"]), future[columns], rtol=1e-8)
    assert list(table.index) == [7, 3]
    assert formula.mle(text, DATA).values["sigma"] == pytest.approx(np.sqrt(theirs.ssr / 80))


def test_coefficients_carry_their_terms_names():
    text = "log(income) ~ age * region"
    exact, theirs = formula.posterior(text, DATA), smf.ols(f"np.{text}", DATA).fit().params
    assert exact.baselines == {"region": "east"}
    for term, value in theirs.items():
        name = f"beta[{term.replace('T.', '').replace('Intercept', 'intercept')}]"
        assert exact.marginal(name).mean() == pytest.approx(value)


def test_error_bars_are_weighted_least_squares_and_reach_the_new_rows():
    theirs = smf.wls("income ~ age", DATA, weights=DATA.bar**-2).fit(cov_type="fixed scale")
    exact = formula.posterior("income ~ age", DATA[:30], sigma="bar").update(DATA[30:])
    np.testing.assert_allclose(exact.summary()[["mean", "sd"]].T, [theirs.params, theirs.bse])
    line = theirs.get_prediction(NEW).se_mean
    np.testing.assert_allclose(exact.predict(NEW)["sd"], np.hypot(line, NEW.bar))


def test_other_spellings():
    expected = means("income ~ age + I(age**2) + region")
    for text in ("income ~ age + I(age^2) + region", "`income` ~ Q('age') + {age**2} + region"):
        np.testing.assert_allclose(means(text), expected)
    three = DATA[["income", "age", "region"]]
    np.testing.assert_allclose(means("income ~ .", three), means("income ~ age + region"))
    ordered = DATA.assign(region=pd.Categorical(DATA.region, ["west", "south", "north", "east"]))
    assert formula.posterior("income ~ region", ordered).baselines == {"region": "south"}


@pytest.mark.parametrize("units", [(1, 1, 0), (1e-8, 1e9, 0), (1e6, 1e-5, 1e9)])
def test_a_real_effect_is_favoured_in_any_units_and_a_useless_term_is_not(units):
    x, z, noise = np.linalg.qr(np.column_stack([np.ones(200), RNG.normal(size=(200, 3))]))[0].T[1:]
    y = 3.3 * x + np.sqrt(198) * noise
    data = pd.DataFrame({"y": y * units[0] + units[2], "x": x * units[1], "z": z})
    assert smf.ols("y ~ x", pd.DataFrame({"y": y, "x": x})).fit().tvalues["x"] == pytest.approx(3.3)
    table = formula.compare(["y ~ 1", "y ~ x", "y ~ x + z"], data)
    left = 198 / (198 + 3.3**2)  # 1 − R²
    expected = 198 / 2 * np.log(201) - 199 / 2 * np.log1p(200 * left)
    assert table["log_bayes_factor"].tolist() == pytest.approx(
        [0, expected, expected - np.log(201) / 2]
    )
    assert table["probability"].idxmax() == "y ~ x"
    assert table.loc["y ~ x", "bayes_factor"] > 10


def test_formulas_are_compared_on_the_same_rows_and_none_is_dropped_in_silence():
    texts, gaps = (
        ["income ~ age", "income ~ hours"],
        DATA.assign(hours=DATA.hours.mask(DATA.index == 5)),
    )
    with pytest.raises(InputError, match=r"'hours' is missing in row 5.*drop_incomplete=True"):
        formula.compare(texts, gaps)
    table = formula.compare(texts, gaps, drop_incomplete=True)
    pd.testing.assert_frame_equal(table, formula.compare(texts, DATA.drop(5)))
    assert "79 rows (1 incomplete dropped)" in repr(
        formula.posterior(texts[1], gaps, drop_incomplete=True)
    )
    with pytest.raises(InputError, match="one response"):
        formula.compare(["income ~ age", "log(income) ~ age"], DATA)
    with pytest.raises(InputError, match="improper"):
        formula.compare(texts, DATA, prior=priors.Jeffreys())


@pytest.mark.parametrize(
    "name",
    [
        "a b",
        'it\'s "x"',
        "{0}",
        "$x$",
        "__import__",
        "log",
        "C",
        "Sum",
        "np",
        "class",
        "True",
        "2",
        "a`b",
        "=1+1",
        "x:y[T.z]",
        "_c61_",
        "Intercept",
        "身長\n",
        "__import__('os').abort()",
    ],
)
def test_a_name_or_a_label_stays_text(name):
    quoted = f"`{name.replace('`', '``')}`"
    data = DATA.assign(region=DATA.region.replace("south", name)).rename(columns={"age": name})
    data["region"] = pd.Categorical(data["region"], ["east", "north", name])
    exact = formula.posterior(
        f"log(income) ~ {quoted} + log(center({quoted}) + 99) + C(region)", data
    )
    plain = formula.posterior("log(income) ~ age + log(center(age) + 99) + C(region)", DATA)
    assert exact.columns == (
        name,
        f"log(center({name}) + 99)",
        "C(region)[north]",
        f"C(region)[{name}]",
    )
    np.testing.assert_allclose(exact.predict(data), plain.predict(DATA))
    assert name in formula.design("income ~ .", data).X.columns


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("income ~ __import__('os')", "not one of the functions"),
        ("income ~ age.to_csv('x')", "not one of the functions"),
        ("income ~ I((age).T)", "out of place"),
        ("income ~ I([a for a in age])", "out of place"),
        ("income ~ log(age, hours)", "takes 1 value"),
        ("income ~ lag(age)", "not one of the functions"),
        ("income ~ hours worked", "backticks"),
        ("income ~ agee", "Did you mean 'age'"),
        ("income = age", "response ~ predictors"),
        ("~ age", "response ~ predictors"),
        ("income ~ log(age", "never closed"),
        ("income ~ age +", "In the formula"),
        ("income ~ I(age > 40 & hours > 30)", "each in its own brackets"),
        ("income ~ I(~grade)", "take comparisons"),
        ("income ~ age^2", r"inside I\(\)"),
        ("income ~ age + (1 | region)", "Varying effects"),
        ("income + age ~ hours", "one column of numbers"),
        ("region ~ hours", "one column of numbers"),
        ("income ~ log(region)", "In the formula"),
        ("income ~ log(grade - 1)", r"log\(0\) is not a finite number, in row \d+"),
        ("income ~ I(log(age - 40) > 0)", "not a finite number"),
        ("income ~ I(1 / (grade - 1))", r"is inf in row \d+"),
        ("income ~ I(region == 'North')", "no category 'North'"),
        ("income ~ C(region, levels=['north', 'south'])", "east"),
        ("income ~ C(hours):C(age)", "limit of 500"),
        ("income ~ " + "*".join(["age"] * 30), "terms is more than the limit"),
        ("income ~ (age + hours) ** 99", "terms is more than the limit"),
        ("income ~ " + "(" * 2000, "open brackets"),
    ],
    ids=lambda text: text[:40],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        formula.posterior(text, DATA)


def test_a_stray_word_among_numbers_and_dates_are_refused():
    with pytest.raises(InputError, match="row 4 has 'n/k'"):
        formula.posterior(
            "income ~ age", DATA.assign(age=DATA.age.astype(object).mask(DATA.index == 4, "n/k"))
        )
    with pytest.raises(InputError, match="real numbers only"):
        formula.posterior("income ~ age", DATA.assign(age=pd.to_datetime(DATA.age, unit="D")))


@pytest.mark.parametrize(
    ("text", "new", "message"),
    [
        ("income ~ region", {"region": ["east", "west"]}, "'west' in row 1, a category that"),
        ("income ~ C(grade)", {"grade": [2.0, 7]}, "'7' in row 1"),
        ("income ~ C(floor(age / 10))", {"age": [95]}, "categories beyond"),
        ("income ~ age", {"age": [30, None]}, "missing in row 1"),
        ("income ~ age", {"age": ["old"]}, "holds numbers"),
        ("income ~ age", {"hours": [30]}, "no column 'age'"),
        ("income ~ bs(age, df=4)", {"age": [200]}, "In the formula"),
    ],
)
def test_new_rows_that_cannot_be_predicted(text, new, message):
    with pytest.raises(InputError, match=message):
        formula.posterior(text, DATA).predict(new)


def test_the_manuals_example_runs():
    page, names = (Path(__file__).parents[2] / "docs" / "regression.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["exact"].baselines == {"region": "north"}


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I((x > 0) + (z > 0))", [0, 1, 1, 2]),
        ("I((x > 0) - (z > 0))", [0, 1, -1, 0]),
        ("I(-(x > 0))", [0, -1, 0, -1]),
        ("exp(x > 0)", [1, np.e, 1, np.e]),
        ("I((x > 0) & (z > 0))", [0, 0, 0, 1]),
        ("I(~(x > 0) | (z > 0))", [1, 0, 1, 1]),
        ("I(((x > 0) | (z > 0)) + (g == 'a'))", [1, 2, 1, 1]),
        ("I(maximum(x > 0, z > 0) + (x > 0))", [0, 2, 1, 2]),
        ("center(x > 0)", [-0.5, 0.5, -0.5, 0.5]),
        ("scale((x > 0) + (z > 0))", np.array([-1, 0, 0, 1]) * 1.5**0.5),
    ],
)
def test_a_comparison_counts_as_0_or_1_and_its_term_keeps_its_name(term, values):
    data = {"y": [1, 2, 3, 5], "x": [0, 1, 0, 1], "z": [0, 0, 1, 1], "g": list("aabb")}
    assert formula.design(f"y ~ {term}", data).X[term].tolist() == pytest.approx(values, rel=1e-14)
    assert formula.design("y ~ {I(x > 0) + I(z > 0)}", data).X.iloc[:, 0].tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "y ~ I(center(x) * (center(x) > 0))",
        "y ~ I(scale(x) * scale(x) * scale(x)) + scale(x)",
        "y ~ maximum(standardize(x), -standardize(x))",
        "y ~ I(center(center(x) ** 2) * center(x))",
        "y ~ I(poly(x, 1) * poly(x, 1))",
        "y ~ center(x) + center(x):I(center(x) > 0)",
        "I(center(y) + center(y)) ~ center(x)",
        "I(y - center(x)) ~ center(x)",
    ],
)
def test_a_transform_that_is_written_twice_learns_nothing_from_new_rows(text):
    data = pd.DataFrame({"x": np.arange(1.0, 21), "y": np.arange(20.0) ** 2})
    design = formula.design(text, data)
    assert design.predictors.matrix(data[-3:]) == pytest.approx(design.X.to_numpy()[-3:])
    assert design.response.matrix(data[-3:])[:, 0] == pytest.approx(design.y.to_numpy()[-3:])
    assert "_" not in "".join(design.X.columns)


def test_a_hinge_predicts_from_the_fitted_centre():
    x = np.arange(1.0, 21)
    data = {"x": x, "y": 3 * np.maximum(x - 10.5, 0)}
    exact = formula.posterior("y ~ I(center(x) * (center(x) > 0))", data, sigma=0.1)
    assert exact.predict({"x": [20]})["mean"].tolist() == pytest.approx([28.5])
