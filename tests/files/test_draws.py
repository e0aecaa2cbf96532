import numpy as np
import pytest
import xarray
from scipy import signal

from bayestwin import limits
from bayestwin.compare import read_draws
from bayestwin.compare.io.readers.netcdf import write_draws
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.sources import as_draws
from tests.files.samples import saved, workbook

ROWS = [["chain", "draw", "beta[0]"], [0, 0, 1.5], [0, 1, 2], [1, 0, 3], [1, 1, 4]]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "Run 7\n\n" + CLEAN.upper().replace(",", ";").replace(".", ","),
        "draw,chain,beta[0],note,lp__\n10,10,4,a,1\n9,2,1.5,,1\n9,10,3,7,1\n10,2,2,b,1\n",
        workbook(Sheet=ROWS),
    ],
    ids=["clean", "saved abroad", "shuffled, with notes", "workbook"],
)
def test_tables(tmp_path, content):
    draws = read_draws(saved(tmp_path, content), layout=Layout({"beta": (1,)}))
    assert {k: v.tolist() for k, v in draws.values.items()} == {"beta": [[[1.5], [2]], [[3], [4]]]}
    assert draws.divergences is None


def table_of(folder, header, **options):
    """A table of one draw, in which each column holds its own place."""
    names = header.split()
    text = "\t".join(names) + "\n" + "\t".join(map(str, range(len(names))))
    return {
        k: v[0, 0].tolist() for k, v in read_draws(saved(folder, text), **options).values.items()
    }


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Z.1.1 Z.2.1 Z.1.2 Z.2.2 Z.1.3 Z.2.3", {"Z": [[0, 2, 4], [1, 3, 5]]}),
        ("Z[1,1] Z[2,1] Z[1,2] Z[2,2]", {"Z": [[0, 2], [1, 3]]}),
        ("b.2. b.1.", {"b": [1, 0]}),
        ("b.0 b.1", {"b": [0, 1]}),
        ("a[0] b[1] b[2]", {"a": [0], "b[1]": 1, "b[2]": 2}),
        (".chain b[2] b[3]", {"b[1]": 1, "b[2]": 2}),
        ("a[2019] a[2020] a[x]", {"a[2019]": 0, "a[2020]": 1, "a[x]": 2}),
        ("sigma.2 x x.1", {"sigma.2": 0, "x": 1, "x.1": 2}),
        ("iteration chain x[1] x[2] lp n_steps", {"x": [2, 3]}),
        ("chain__ iter__ draw__ lp__ x[1] step", {"x": [4], "step": 5}),
        ("chain draw lp", {"lp": 2}),
    ],
)
def test_each_tools_columns_become_our_variables(tmp_path, header, values):
    assert table_of(tmp_path, header) == values


@pytest.mark.parametrize(
    ("header", "layout", "names", "values"),
    [
        ("b[1] b[2]", Layout({"b": (2,)}), None, {"b": [0, 1]}),
        ("a b[1]", Layout({"b": (2,)}), {"b[0]": "a"}, {"a": 0, "b[1]": 1}),
        ("b[0] c", Layout({"b": (2,)}), {"b[1]": "c"}, {"b[0]": 0, "c": 1}),
        ("w[1] w[2]", Layout({"b": ()}), {"b": "exp(w[1])"}, {"w[1]": 0, "w[2]": 1}),
        ("w.1 w.2", Layout({"b": ()}), {"b": "w.2"}, {"w.1": 0, "w.2": 1}),
        ("w.1 w.2", Layout({"b": ()}), {"b": "w[1]"}, {"w[1]": 0, "w[2]": 1}),
        ("b[1] b[2]", Layout({"b": (2,)}, {"b": "g"}, {"g": [2, 1]}), None, {"b[1]": 0, "b[2]": 1}),
        ("draw chain", Layout({"chain": ()}), None, {"chain": 1}),
    ],
)
def test_what_is_sought_settles_what_a_column_means(tmp_path, header, layout, names, values):
    assert table_of(tmp_path, header, layout=layout, names=names) == values


def test_chains_that_take_turns_are_not_read_as_one(tmp_path):
    noise = np.random.default_rng(0).normal(size=(300, 8))
    sticky, antithetic = (signal.lfilter([1], [1, -rho], noise, axis=0) for rho in (0.8, -0.6))
    for chains in (noise, sticky.T, antithetic.T):
        path = saved(tmp_path, "mu\n" + "\n".join(map(str, chains.ravel())))
        assert read_draws(path).values["mu"].shape == (1, 2400)
    with pytest.raises(InputError, match="the one 8 rows before it"):
        read_draws(saved(tmp_path, "mu\n" + "\n".join(map(str, sticky.ravel()))))


def test_stan_draws_match_numpys_reading(reference_data):
    path = reference_data / "earnings_stan_draws.csv"
    draws, table = read_draws(path), np.loadtxt(path, delimiter=",", skiprows=1)
    assert list(draws.values) == ["beta", "sigma"]
    assert np.array_equal(draws.values["sigma"][3], table[table[:, 0] == 3, 4])


@pytest.mark.parametrize(("name", "no", "yes"), [("divergent__", 0, 1), ("diverging", False, True)])
def test_divergences_and_broken_draws_reach_the_verdict(tmp_path, name, no, yes):
    text = f"chain,draw,mu,{name}\n0,0,NaN,{yes}\n0,1,-inf,{no}\n0,2,1,{yes}\n"
    draws = read_draws(saved(tmp_path, text))
    np.testing.assert_equal(draws.values, {"mu": [[np.nan, -np.inf, 1]]})
    assert draws.divergences == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1,1,5\n", "line 6.*duplicated in chain '1'.*line 5"),
        (CLEAN + "1,2,5\n", "chain '1' has 3 draws and chain '0' has 2"),
        (CLEAN.replace(",3", ",3x"), "line 4.*not a number"),
        (CLEAN.replace(",3", ","), "line 4.*missing"),
        (CLEAN + ",2,5\n", "line 6.*chain"),
        ("draw,mu\n0,1\n0,2\n", "line 3: draw 0 is duplicated.*add a column 'chain'"),
        ("1.5,2\n2.5,3\n", "no header.*coda"),
        (".chain,.log_weight,mu\n1,0,1\n", "weighted"),
        ("mu 1 2\n", "coda index"),
        ("chain,draw,mu\n", "no draws"),
        ("chain,draw,note\n0,0,a\n", "no column of draws"),
        ("chain,draw,mu,mu\n0,0,1,2\n", "'mu' is duplicated"),
        (b"\x89HDF\r\n\x1a\n cut short", "not a readable ArviZ"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_draws(saved(tmp_path, content))


@pytest.mark.parametrize(
    "extras",
    [
        {},
        {"divergences": 0, "seconds": 1.5},
        {"divergences": 3},
        {"particles": True},
        {"particles": True, "log_evidence": np.array([-1.5, -1.25])},
    ],
)
def test_netcdf_round_trip(tmp_path, extras):
    rng = np.random.default_rng(0)
    run = Draws({"beta": rng.normal(size=(2, 5, 3)), "sigma": rng.random((2, 5))}, **extras)
    predictive = Draws({"y": rng.normal(size=(2, 4, 2))})
    write_draws(tmp_path / "run.nc", run, predictive)
    np.testing.assert_equal(vars(read_draws(tmp_path / "run.nc")), vars(run))
    with xarray.open_datatree(tmp_path / "run.nc", engine="h5netcdf") as tree:
        assert tree.posterior["beta"].dims == ("chain", "draw", "beta_dim_0")
        assert as_draws(tree).divergences == run.divergences
        np.testing.assert_equal(as_draws(tree, "predictive").values, predictive.values)


def test_netcdf_without_a_posterior_or_past_the_limit(tmp_path, monkeypatch):
    xarray.DataTree.from_dict({"prior": xarray.Dataset({"mu": 1})}).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(InputError, match=r"no posterior group.*prior"):
        read_draws(tmp_path / "a.nc")
    write_draws(tmp_path / "b.nc", Draws({"mu": np.zeros((2, 5))}))
    monkeypatch.setattr(limits, "MAX_DRAWS", 4)
    with pytest.raises(InputError, match="limit of 4"):
        read_draws(tmp_path / "b.nc")


def test_a_sought_column_of_text_is_named_and_not_passed_over(tmp_path):
    path = tmp_path / "draws.csv"
    path.write_text("chain,draw,mu,sigma\n0,0,(1.5),2\n0,1,(1.2),3\n")
    with pytest.raises(InputError, match="line 2, column 'mu'"):
        read_draws(path, layout=Layout({"mu": (), "sigma": ()}))
