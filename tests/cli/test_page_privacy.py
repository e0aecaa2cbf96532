"""A report is passed on, so its words hold no value of the user's file."""

import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    "words",
    [
        ["regression", "--formula", "y ~ x + log(z) + g"],
        ["regression", "--y", "y", "--x", "x", "--x", "z"],
    ],
    ids=["formula", "columns"],
)
@pytest.mark.slow
def test_the_page_its_figures_and_its_code_print_no_cell(bayestwin, words):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(100, 900, (15, 3)).round(4), columns=["y", "x", "z"])
    table.assign(g=list("abc") * 5).to_csv("data.csv", index=False)
    # On such unscaled data, plain nutpie now and then has a chain that never warms up.
    options = "--sampler", "nutpie-laplace", "--report", "page.html", "--alpha", 1e-6
    result = bayestwin("compare", *words, "--data", "data.csv", *options)
    assert result.status == 0, result.err

    page = Path("page.html").read_text(encoding="utf-8")
    figures = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]*)"', page)]
    labels = [text for figure in figures for text in re.findall(r">([^<]+)</text>", figure)]
    assert any("y[0]" in label for label in labels)
    shown = " ".join([re.sub(r'base64,[^"]*', "", page), *labels])
    numbers = np.array(re.findall(r"\d+\.\d{3,}", shown), float)
    assert np.abs(numbers[:, None] - table.to_numpy().ravel()).min() > 5e-4
    assert f"y[0] at x = {round(table.x.mean(), -1):g}," in shown


def test_the_rows_that_stand_in_for_the_users_own_keep_each_categorys_share(bayestwin):
    table = pd.DataFrame({"y": np.sqrt(np.arange(12)), "x": [10, 30] * 6, "g": list("abcc") * 3})
    table.to_csv("data.csv", index=False)

    def predicted(formula):
        result = bayestwin("exact", "regression", "--formula", formula, "--data", "data.csv")
        return " ".join(result.out.split())

    shares = "g[b] = 0.25, g[c] = 0.5"
    assert f"y[0] at x = 20, {shares}; y[1] at x = 30, {shares} " in predicted("y ~ x + g")
    assert f"y[0] at {shares} quantity" in predicted("y ~ g")
