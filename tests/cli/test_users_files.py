"""Files as tools and people save them, through the commands, each with its right answer."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

COIN = "check coin --heads 9 --tails 4"
LINE = "check regression --data line.csv --y y --x x --prior flat"


@pytest.fixture
def run(bayestwin):
    shutil.copytree(Path(__file__).parents[1] / "files" / "cases", ".", dirs_exist_ok=True)
    return lambda command, *more: bayestwin(*command.split(), *more)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f"{COIN} --draws cmdstan_1.csv cmdstan_2.csv", "2 × 600"),
        (f"{COIN} --draws cmdstan_1.csv --draws cmdstan_2.csv", "2 × 600"),
        (f"{COIN} --draws cmdstan_warmup.csv", "150 saved warm-up draws"),
        (f"{COIN} --draws r_draws_df.csv", "2 × 600"),
        (f"{COIN} --draws no_index.csv", "read as one chain"),
        (f"{COIN} --draws coda_index.txt coda_chain1.txt coda_chain2.txt", "2 × 600"),
        (f"{COIN} --draws repeat_right.csv --warmup 10", "first 10 draws"),
        (f"{LINE} --draws dotted.csv", "beta.1 is beta[0]"),
        (f"{LINE} --draws dotted.csv --name beta[0]=beta.1 --name beta[1]=beta.2", "2 × 600"),
        (f"{LINE} --draws precision.csv", "beta[0] = alpha, beta[1] = beta, sigma2 = 1/tau"),
        (f"{LINE} --draws precision.csv --name sigma2=1/tau", "beta[1] = beta."),
    ],
)
def test_draws_that_agree(run, command, said):
    result = run(command)
    assert result.status == 0, result.err
    assert said in " ".join(result.out.split())


def test_every_file_of_draws_is_judged(run):
    result = run(f"{COIN} --draws repeat_wrong.csv --draws repeat_right.csv --json")
    assert result.data["verdict"] != "agree"


def test_a_guess_at_names_never_gives_disagree(run):
    table = pd.read_csv("precision.csv")
    table.assign(tau=table["tau"] ** -0.5).to_csv("sd.csv", index=False)
    result = run(f"{LINE} --draws sd.csv")
    assert result.status == 2
    assert "guess" in result.err
    assert "--name sigma2=1/tau" in result.err
    mapped = f"{LINE} --draws sd.csv --name beta[0]=alpha --name beta[1]=beta --name"
    assert (run(mapped, "sigma2=1/tau").status, run(mapped, "sigma=tau").status) == (1, 0)


@pytest.mark.parametrize(("labels", "status"), [("pear apple fig", 0), ("apple fig pear", 1)])
def test_categories_are_matched_by_label(run, labels, status):
    theta = np.random.default_rng(0).dirichlet([13, 4, 9], (4, 1000))
    posterior = xarray.Dataset(
        {"theta": (("chain", "draw", "kind"), theta)}, {"kind": labels.split()}
    )
    xarray.DataTree.from_dict({"posterior": posterior}).to_netcdf("fruit.nc", engine="h5netcdf")
    command = "check categorical --data fruit.csv --y fruit --draws fruit.nc --alpha 1e-5"
    assert run(command).status == status


@pytest.mark.parametrize(
    ("command", "means"),
    [
        ("normal --data two_columns.txt --y 1", [36]),
        ("normal --data two_columns.txt --y 2", [168.6667]),
        ("normal --data two_columns_header.txt --y weight", [168.6667]),
        ("normal --data pandas_series.csv --y 0", [173.8]),
        ("poisson --data row_names.csv --y count --prior flat", [5.25]),
        ("regression --data no_header.txt --y 2 --x 1", [1955.19, -0.97]),
    ],
)
def test_data(run, command, means):
    parameters = run(f"exact {command} --json").first["parameters"]
    assert [each["exact_mean"] for each in parameters[: len(means)]] == pytest.approx(means)


def test_a_first_line_that_is_read_as_data_is_reported(run):
    assert "line 1 read as data" in run("exact normal --data two_columns.txt --y 1").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("exact normal --data two_columns.txt", "'column 1', 'column 2'. Choose one with --y"),
        ("exact normal --data two_columns_header.txt", "'age', 'weight'. Choose one with --y"),
        ("exact normal --data pandas_series.csv", "use its names, as in --y 0"),
        ("exact normal --data pandas_margins.csv --y sales", "'All' marks a total"),
        (f"{COIN} --draws no_index.csv --draws-sheet a", "--draws-sheet is for xlsx"),
        (f"{COIN} --draws no_index.csv --name theta=a --name theta=b", "theta twice"),
        (f"{COIN} --draws=--sheet.csv", "Cannot read --sheet.csv"),
        ("check absent.json --draws no_index.csv", "Cannot read the snapshot"),
        ("check absent.json --draws no_index.csv --prior flat", "--prior is for the catalogue"),
        ("snapshot --draws no_index.csv --output no_index.csv --replace", "uses that file"),
    ],
)
def test_refusals(run, command, message):
    result = run(command)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_draws_are_recorded_and_judged_against_a_snapshot(run):
    rng = np.random.default_rng(0)
    for name, length, shift in (("long", 20_000, 0), ("same", 3000, 0), ("moved", 3000, 0.3)):
        draws = rng.normal([0, 5 + shift], size=(length, 2))
        np.savetxt(f"{name}.txt", draws, header="b.1 b.2")
    record = "snapshot --draws long.txt --output b.json"
    assert run(f"{record} --json").data["quantities"] == ["b[0]", "b[1]"]
    assert run("check b.json --alpha 1e-5 --draws same.txt").status == 0
    assert run("check b.json --alpha 1e-5 --draws moved.txt").status == 1
    assert "--replace" in run(record).err
    assert run(f"{record} --replace").status == 0


MY_COIN = """
import pymc as pm

def model():
    with pm.Model() as coin:
        theta = pm.Beta("theta", 1, 1)
        pm.Deterministic("odds", theta / (1 - theta))
        pm.Binomial("heads", n=13, p=theta, observed={heads})
    return coin
"""


@pytest.mark.parametrize(("heads", "status"), [(9, 0), (8, 1)])
@pytest.mark.slow
def test_draws_are_judged_against_a_users_model(run, monkeypatch, heads, status):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MY_COIN.format(heads=heads))
    result = run("check mine.py:model --draws cmdstan_1.csv cmdstan_2.csv --json")
    assert result.status == status, result.err
    assert result.first["parameters"][0]["exact_mean"] == pytest.approx((heads + 1) / 15, abs=1e-4)
