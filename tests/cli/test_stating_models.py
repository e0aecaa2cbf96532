"""Formulas, predictions and the further ways to state a model, through the commands."""

import csv
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from bayestwin import priors
from bayestwin.analytic import formula
from bayestwin.app.cli import prior_text
from tests.compare.stated import COMBINATIONS, VARIANTS

RNG = np.random.default_rng(0)
SURVEY = pd.DataFrame(
    {
        "age": RNG.integers(20, 65, 40),
        "hours": RNG.normal(38, 6, 40).round(1),
        "region": RNG.choice(["north", "south", "east"], 40),
        "income": RNG.lognormal(10, 0.5, 40).round(),
    }
)
FORMULA = "log(income) ~ age * hours + region"
SURVEYED = "exact regression --data survey.csv"
FACTOR = "exact regression --data factor.csv"
BARS = "exact regression --data error_bars.csv --se sd --prior flat"


@pytest.fixture
def run(bayestwin):
    shutil.copytree(Path(__file__).parents[1] / "files" / "cases", ".", dirs_exist_ok=True)
    SURVEY.to_csv("survey.csv", index=False)
    Path("five.csv").write_text("y\n4.1\n5.2\n6.3\n4.8\n5.5\n")
    return lambda command, *more: bayestwin(*shlex.split(command), *more)


def means(result):
    assert result.status == 0, result.err
    found = [*result.first["parameters"], *result.first["aliases"]]
    return {each["label"] or each["name"]: each["exact_mean"] for each in found}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"{FACTOR} --y y --x group", {"intercept": 4.1, "group[b]": 2.1}),
        (f"{FACTOR} --formula 'y ~ group'", {"intercept": 4.1, "group[b]": 2.1}),
        (f"{FACTOR} --formula 'Y ~ . - 1'", {"group[a]": 4.1, "group[b]": 6.2}),
        (f"{FACTOR} --formula 'y ~ 1'", {"intercept": 5.15}),
        (f"{BARS} --y y --x x", {"intercept": 0.19680, "x": 1.99064}),
        (f"{BARS} --formula 'y ~ .'", {"intercept": 0.19680, "x": 1.99064}),
        (
            "exact normal --data five.csv --prior "
            "'independently(normal(0, sd=10), sigma=uniform(0, 5))'",
            {"mu": 5.1595, "sigma": 1.2455},
        ),
        ("exact normal --data five.csv --mu 5", {"sigma2": 2.83 / 3}),
        (
            "exact coins --heads 20 --tails 180 --heads 34 --tails 176",
            {"A": 21 / 202, "B": 35 / 212},
        ),
    ],
)
def test_posterior_means(run, command, expected):
    found = means(run(f"{command} --json"))
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("command", "mean", "variance"),
    [
        ("coin --data binomial_rows.csv --y passed --out-of sat", 29 / 48, 29 * 19 / 48**2 / 49),
        ("poisson --data exposure.csv --y events --exposure years --prior flat", 14 / 6, 14 / 36),
    ],
)
def test_counts_with_trials_or_exposure(run, command, mean, variance):
    [found] = run(f"exact {command} --json").first["parameters"]
    assert (found["exact_mean"], found["exact_sd"] ** 2) == pytest.approx((mean, variance))


def test_the_baseline_is_named_and_sigma_is_in_both_tables(run):
    shown = run(f"{FACTOR} --y y --x group").out
    assert "The baseline of group is a." in shown
    assert shown.count("\nsigma ") == 2


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (f"--formula '{FORMULA}'", f"np.{FORMULA}"),
        ("--y income --x age --x region", "income ~ age + region"),
    ],
)
def test_predictions_are_statsmodels_whatever_the_new_files_form(run, options, text):
    Path("new.csv").write_text("id;Region;hours;AGE\nx;SOUTH;40,5;30\ny;north;20;61\n")
    result = run(f"{SURVEYED} {options} --predict new.csv --save-predictions out.csv --json")
    new = pd.DataFrame({"region": ["south", "north"], "hours": [40.5, 20], "age": [30, 61]})
    theirs = smf.ols(text, SURVEY).fit().get_prediction(new).summary_frame()
    expected = theirs[["mean", "obs_ci_lower", "obs_ci_upper", "mean_ci_lower", "mean_ci_upper"]]
    columns = ["mean", "2.5%", "97.5%", "line 2.5%", "line 97.5%"]
    np.testing.assert_allclose(pd.DataFrame(result.first["predictions"]["rows"])[columns], expected)
    assert pd.read_csv("out.csv")["line in the file"].tolist() == [2, 3]
    of = result.first["predictions"]["of"]
    np.testing.assert_allclose(pd.read_csv("out.csv")[[f"{c} of {of}" for c in columns]], expected)


def test_new_rows_take_their_own_error_bars_or_say_which_was_assumed(run):
    Path("own.csv").write_text("x,sd\n3,100\n")
    Path("none.csv").write_text("x\n3\n")
    [row] = run(f"{BARS} --y y --x x --predict own.csv --json").first["predictions"]["rows"]
    assert row["sd"] == pytest.approx(100, rel=1e-5)
    assert "error bar of 0.4" in " ".join(run(f"{BARS} --y y --x x --predict none.csv").out.split())


def test_formulas_are_compared_on_the_same_rows_under_a_stated_prior(run):
    SURVEY.assign(hours=SURVEY.hours.mask(SURVEY.index == 3)).to_csv("survey.csv", index=False)
    texts = ["income ~ age", "income ~ age + hours"]
    command = f"{SURVEYED} --formula '{texts[0]}' --formula '{texts[1]}'"
    assert "line 5" in run(command).err
    result = run(f"{command} --drop-incomplete --json")
    assert [(r["rows"], r["dropped"], r["prior"]) for r in result.data["results"]] == [
        (39, 1, "Zellner()")
    ] * 2
    expected = formula.compare(texts, SURVEY.drop(3))["log_bayes_factor"].tolist()
    assert result.data["log_bayes_factors"] == pytest.approx(expected)
    assert "same 39 rows" in run(f"{command} --drop-incomplete").out


def test_zellners_prior_is_never_weighed_against_a_proper_one(run):
    proper = "--prior 'normal-inverse-gamma(0, sd=9, shape=1, scale=1)'"
    for both in (f"--prior zellner {proper}", f"{proper} --prior zellner"):
        assert run(f"{FACTOR} --y y --x group {both} --json").data["log_bayes_factors"] == [0, None]


@pytest.mark.slow
def test_names_and_labels_stay_text_in_a_saved_table_and_a_page(run):
    name, labels = "=cmd|' <b>$x$ {0}", ["+1;=2", "@SUM(A1)", "<script>$\\frac$"]
    renamed = dict(zip(["east", "north", "south"], labels, strict=True))
    table = SURVEY.assign(region=SURVEY.region.map(renamed), age=-SURVEY.age)
    table.rename(columns={"region": name, "age": "__import__"}).to_csv("odd.csv", index=False)
    model = ("regression", "--data", "odd.csv", "--formula", f"log(income) ~ `{name}` + __import__")
    assert run("exact --predict odd.csv --save-predictions out.csv", *model).status == 0
    header, *rows = csv.reader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert header[:2] == [f"'{name}", "__import__"]
    assert {row[0] for row in rows} == {"'+1;=2", "'@SUM(A1)", labels[2]}
    assert [float(row[1]) for row in rows] == table.age.tolist()
    assert run("compare --seed 1 --alpha 1e-5 --report page.html", *model).status == 0
    page = Path("page.html").read_text()
    assert "<script>" not in page
    assert "Jeffreys(), with log(income) ~" in page
    assert "<b>$x$" not in page
    assert "&lt;script&gt;$\\frac$" in page


@pytest.mark.slow
def test_coins_from_a_grouping_column_exact_and_sampled(run):
    Path("ab.csv").write_text("arm,won,seen\nold,12,120\nnew,34,210\nOld,8,80\n")
    options = "coins --data ab.csv --y won --out-of seen --group arm --json"
    result = run(f"compare {options} --seed 1 --alpha 1e-5 --report page.html")
    rows = {row["name"]: row for row in result.first["comparisons"]}
    assert result.status == 0
    assert rows["P(theta[new] is the largest)"]["exact"]["mean"] == pytest.approx(0.9673, abs=1e-4)
    assert rows["theta[old] - theta[new]"]["exact"]["mean"] == pytest.approx(21 / 202 - 35 / 212)
    for row in rows.values():
        assert row["sampled"] == pytest.approx(row["exact"], abs=0.02)
    assert "P(theta[new] is the largest)" in Path("page.html").read_text()


def test_draws_are_checked_against_a_formula_with_independent_priors(run):
    prior = priors.Independently(priors.Normal(0, sd=10), sigma=priors.Exponential(1))
    draws = formula.posterior("y ~ group", pd.read_csv("factor.csv"), prior=prior).sample(6000, 0)
    columns = {
        "beta.1": draws["beta"][:, 0],
        "beta.2": draws["beta"][:, 1],
        "sigma": draws["sigma2"] ** 0.5,
    }
    pd.DataFrame(columns).to_csv("draws.csv", index=False)
    command = "check regression --data factor.csv --formula y~group --draws draws.csv --alpha 1e-5"
    assert run(command, "--prior", prior).status == 0
    assert run(command, "--prior", str(prior).replace("rate=1", "rate=5")).status == 1


@pytest.mark.parametrize("case", (VARIANTS | COMBINATIONS).values(), ids=VARIANTS | COMBINATIONS)
def test_a_printed_prior_can_be_typed(case):
    assert prior_text.parse(str(case.prior), case.twin.priors) == case.prior


def test_list_shows_the_new_ways(run):
    shown = " ".join(run("list").out.split())
    assert all(
        word in shown for word in ("--formula", "--out-of", "zellner(g)", "half-cauchy(scale)")
    )


@pytest.mark.parametrize(
    ("text", "command", "message"),
    [
        ("y,x\n1,1\n2,n/k\n3,4\n5,6\n", "regression --y y --x x", "line 3"),
        ("y,x\n1,1\n2,n/k\n3,4\n5,6\n", "regression --formula y~x", "line 3"),
        (
            "y,x\n1,1\n\n0,2\n3,4\n",
            "regression --formula log(y)~x",
            "log(0) is not a finite number, in line 4",
        ),
        ("y,x\n1,a\n2,a\n3,a\n", "regression --y y --x x", "two or more categories"),
        ("y,x\n1,1\n2,3\n4,4\n", "regression --formula y~x --formula log(y)~x", "one response"),
        ("y,x\n1,1\n2,3\n4,4\n", "regression --formula y~z", "no column 'z'"),
        ("y,x\n1,1\n2,3\n4,4\n", "regression --formula y~x --y y", "does not go with --formula"),
        ("y,x\n1,1\n2,3\n4,4\n", "regression --formula y~x --at 2", "--predict"),
        (
            "y,x\n1,1\n2,3\n4,4\n",
            "regression --formula y~x --save-predictions p.csv",
            "needs --predict",
        ),
        (
            "y,x\n1,1\n2,3\n4,4\n",
            "regression --formula y~x --predict d.csv --save-predictions d.csv",
            "uses that file",
        ),
        ("y,x\n1,1\n2,3\n4,4\n", "normal --y y --predict d.csv", "for a regression"),
        ("y,x\n1,1\n2,0\n4,4\n", "normal --y y --se x", "line 3, column 'x': 0 must be above 0"),
        ("y,x\n1,1\n2,3\n4,4\n", "normal --y y --se x --sigma 2", "not both"),
        ("y,n\n1,1\n5,3\n", "coin --y y --out-of n", "line 3, column 'y': 5 is more than"),
        ("y,n\n1,1\n2,3\n", "coin --y y --prior 'beta(1, 1)' --trials n", "--out-of"),
        ("y\n1\n2\n", "normal --prior 'independently(flat, half-normal(1))'", "sigma=NOISE"),
        ("y\n1\n2\n", "normal --prior 'independently(flat, sigma=open(1))'", "half-cauchy(scale)"),
        (
            "group\nb\nc\n",
            "",
            "line 3, column 'group': 'c' is a category that the fitted data lacks",
        ),
        ("group,z\nb,1\n,2\n", "", "missing value"),
    ],
)
def test_refusals(run, text, command, message):
    Path("d.csv").write_text(text)
    predicting = f"{FACTOR} --formula y~group --predict d.csv"
    result = run(f"exact {command} --data d.csv" if command else predicting)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("--help", {"scipy", "pandas", "formulaic"}),
        (f"{FACTOR} --y y --x group --predict factor.csv", {"pandas", "formulaic", "pymc"}),
        (f"{FACTOR} --formula y~group", {"pymc"}),
    ],
)
@pytest.mark.slow
def test_nothing_heavy_is_imported_without_need(run, command, absent):
    script = (
        "import sys; from bayestwin.app.cli.main import main\n"
        f"try: assert main({command.split()}) == 0\n"
        f"finally: assert not {absent} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
