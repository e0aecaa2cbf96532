import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray
from scipy import signal

from bayestwin import limits
from bayestwin.compare import read_draws
from bayestwin.compare.io.readers.netcdf import write_draws
from bayestwin.compare.io.tables import delimited
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.sources import as_draws
from tests.files.samples import saved, workbook

ROWS = [["chain", "draw", "beta[0]"], [0, 0, 1.5], [0, 1, 2], [1, 0, 3], [1, 1, 4]]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
# As tidybayes' gather_draws(a, A, b[i]) writes it. A value's digits are its scalar, chain and draw.
LONG = ".variable,.chain,.iteration,.draw,i,.value\n" + "".join(
    f"{name},{chain},{step},{2 * chain + step - 2},{i},{k}{chain}{step}\n"
    for k, (name, i) in enumerate([("a", "NA"), ("A", "NA"), ("b", 1), ("b", 2)], 1)
    for chain in (1, 2)
    for step in (1, 2)
)
WIDE = {
    "a": [[111, 112], [121, 122]],
    "A": [[211, 212], [221, 222]],
    "b": [[[311, 411], [312, 412]], [[321, 421], [322, 422]]],
}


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
        (".chain .iteration draw chain iter", {"draw": 2, "chain": 3, "iter": 4}),
        ("chain iteration draw lp", {"draw": 2}),
        ("chain draw variable value", {"variable": 2, "value": 3}),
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
        (CLEAN.replace("1,0", "1,"), "line 4.*missing"),
        ("mu,draw\n0.1,40\n0.2,7\n0.3,912\n", "'draw' is out of order.*Rename"),
        (LONG + "a,1,3,5,NA,7\n", "chain '1' has 3 draws and chain '2' has 2"),
        (LONG + "c,1,1,1,NA,7\nc,2,1,3,NA,7\n", "'c' does not have the same draws as 'a'"),
        (LONG + "a,1,1,1,NA,7\n", "line 18: .iteration 1 is duplicated.*line 2"),
        (".chain,.iteration,i,b\n1,1,1,5\n1,1,2,6\n", "duplicated.*gather_draws"),
        (LONG + ",1,1,1,NA,7\n", "line 18: the .variable is missing"),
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
    np.testing.assert_equal(vars(read_draws(tmp_path / "run.nc")), vars(run) | {"predicted": True})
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


def listed(draws):
    return {name: values.tolist() for name, values in draws.values.items()}


def test_a_long_table_gives_the_draws_of_the_wide_one(tmp_path):
    frame = pd.read_csv(io.StringIO(LONG))
    shuffled = frame.sample(frac=1, random_state=0).assign(model="m", lp=frame[".draw"] / 7)
    named = frame[".variable"] + frame["i"].map("[{:.0f}]".format, na_action="ignore").fillna("")
    ggmcmc = frame[[".iteration", ".chain", ".value"]].set_axis(
        ["Iteration", "Chain", "value"], axis="columns"
    )
    for table in (frame, shuffled, ggmcmc.assign(Parameter=named)):
        assert listed(read_draws(table)) == WIDE
        assert listed(read_draws(saved(tmp_path, table.to_csv()))) == WIDE
    assert listed(read_draws(saved(tmp_path, LONG), layout=Layout({"a": (), "b": (2,)}))) == WIDE
    with_a_gap = read_draws(saved(tmp_path, LONG.replace("211", "NA")), layout=Layout({"a": ()}))
    np.testing.assert_equal(listed(with_a_gap), WIDE | {"A": [[np.nan, 212], [221, 222]]})


def test_the_samplers_statistics_in_a_long_table_are_no_variables(tmp_path):
    places = [(chain, step) for chain in (1, 2) for step in (1, 2)]
    rows = (f"{n},{c},{s},0,NA,{int(c == 2)}\n" for n in ("lp__", "divergent__") for c, s in places)
    draws = read_draws(saved(tmp_path, LONG + "".join(rows)))
    assert (listed(draws), draws.divergences) == (WIDE, 2)


def test_posteriordbs_json_plain_and_zipped(tmp_path):
    chains = [{"a": [111, 112], "b[2]": [411, 412], "b[1]": [311, 312]}]
    chains.append({name: [value + 10 for value in each] for name, each in chains[0].items()})
    (tmp_path / "m.json").write_text(json.dumps(chains))
    with zipfile.ZipFile(tmp_path / "m.json.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "m.json", "m.json")
    for name in ("m.json", "m.json.zip"):
        assert listed(read_draws(tmp_path / name)) == {"a": WIDE["a"], "b": WIDE["b"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"a": [1, 2]}, {"a": [1', "not readable JSON.*line 1"),
        ('[{"a": [1, 2]}, {"a": [1]}]', "'a' is not an equally long list"),
        ('[{"a": [1, 2]}, {"a": [1, 2], "b": [1, 2]}]', "'b' is not"),
        ('[{"a": [1, 2], "b": [1]}]', "'b' is not"),
        ('[{"a": 1}, {"a": 2}]', "'a' is not"),
        ('{"a": [[1, 2], [3, 4]]}', "'a' is not"),
        ("[1, 2]", "must hold a list of chains"),
    ],
)
def test_other_json_is_refused(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_draws(tmp_path / "m.json")


@pytest.mark.parametrize("name", ["draw", "step", "iter", "chain", "walker", "diverging"])
def test_a_stan_variable_may_have_any_name(tmp_path, name):
    text = f"# method = sample\nlp__,divergent__,mu,{name}\n-1,0,0.5,3\n-1,0,0.7,1\n-1,0,0.6,2\n"
    draws = read_draws(saved(tmp_path, text))
    assert (listed(draws), draws.divergences) == ({"mu": [[0.5, 0.7, 0.6]], name: [[3, 1, 2]]}, 0)


def test_a_column_of_fractions_counts_no_draws(tmp_path):
    text, values = "mu,step\n1,0.7\n2,0.1\n", {"mu": [[1, 2]], "step": [[0.7, 0.1]]}
    assert listed(read_draws(saved(tmp_path, text))) == values
    assert listed(read_draws(pd.read_csv(io.StringIO(text)))) == values


@pytest.mark.parametrize("gap", ["NA", ""])
def test_a_missing_cell_is_refused_only_where_it_would_be_judged(tmp_path, gap):
    path = saved(tmp_path, f"chain,mu,extra,unused\n0,1.5,{gap},{gap}\n0,2.5,7,{gap}\n")
    for layout in (None, Layout({"mu": ()})):
        draws = read_draws(path, layout=layout)
        np.testing.assert_equal(draws.values, {"mu": [[1.5, 2.5]], "extra": [[np.nan, 7]]})
        assert "'extra'" in draws.notes[0]
        assert "line 2" in draws.notes[0]
    with pytest.raises(InputError, match=r"line 2, column 'extra'.*missing"):
        read_draws(path, layout=Layout({"extra": ()}))


@pytest.mark.parametrize(("flags", "count"), [([0, np.nan, 1], 1), ([np.nan] * 3, None)])
def test_a_divergence_that_is_not_known_is_not_counted(tmp_path, flags, count):
    frame = pd.DataFrame({"mu": [1, 2, 3], "diverging": flags})
    groups = {"posterior": {"mu": [[1, 2, 3]]}, "sample_stats": {"diverging": [flags]}}
    for source in (frame, frame.astype({"diverging": "boolean"}), groups):
        assert read_draws(source).divergences == count
    for gap in ("", "NA", "NaN"):
        assert read_draws(saved(tmp_path, frame.to_csv(na_rep=gap))).divergences == count


def test_an_ensemble_may_have_hundreds_of_walkers(tmp_path):
    values = np.arange(1200.0).reshape(300, 4)
    frame = pd.DataFrame({"walker": np.repeat(range(300), 4), "mu": values.ravel()})
    write_draws(tmp_path / "run.nc", Draws({"mu": values}, walkers=True))
    for source in (frame, saved(tmp_path, frame.to_csv()), tmp_path / "run.nc"):
        draws = read_draws(source, warmup=0)
        assert (listed(draws), draws.walkers) == ({"mu": values.tolist()}, True)


def test_chains_that_are_joined_keep_their_log_densities_and_must_share_their_data():
    def chain(first, y):
        mu = np.arange(first, first + 3.0)[None]
        return Draws({"mu": mu}, data={"y": np.array([y, np.nan])}, logp=-mu)

    both = read_draws(chain(0, y=1), chain(3, y=1), warmup=1)
    assert both.logp.tolist() == [[-1, -2], [-4, -5]]
    with pytest.raises(InputError, match="different data, in 'y'"):
        read_draws(chain(0, y=1), chain(3, y=2))


@pytest.mark.parametrize("shape", [(300, 3), (3, 300)])
def test_threads_that_share_a_block_lose_no_row_however_long(tmp_path, monkeypatch, shape):
    monkeypatch.setattr(delimited, "cores", lambda: 16)
    monkeypatch.setattr(delimited, "_LEAST_PART", 64)
    values, path = np.random.default_rng(0).normal(size=shape), tmp_path / "draws.csv"
    pd.DataFrame(values, columns=[f"b[{i}]" for i in range(shape[1])]).to_csv(path, index=False)
    assert np.array_equal(read_draws(path).values["b"], values[None])
