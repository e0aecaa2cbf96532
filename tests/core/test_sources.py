import numpy as np
import pytest
import xarray

from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.sources import as_draws

VALUES = np.arange(6.0).reshape(2, 3)


def tree(**groups):
    return xarray.DataTree.from_dict({k: xarray.Dataset(v) for k, v in groups.items()})


def test_groups_dimension_order_and_divergences():
    source = tree(
        posterior={"mu": (("draw", "chain"), VALUES.T)},
        posterior_predictive={"y": (("chain", "draw"), -VALUES)},
        sample_stats={"diverging": (("chain", "draw"), VALUES > 3)},
    )
    np.testing.assert_equal(as_draws(source).values, {"mu": VALUES})
    np.testing.assert_equal(as_draws(source, "predictive").values, {"y": -VALUES})
    assert as_draws(source).divergences == 2


def test_plain_lists():
    draws = as_draws({"mu": VALUES.tolist()})
    np.testing.assert_equal(draws.values, {"mu": VALUES})
    assert (draws.divergences, draws.particles) == (None, False)


@pytest.mark.parametrize(
    "stages",
    [
        np.array([[np.nan, -1], [np.nan, -2]]),
        np.array([[np.nan, -1], [np.nan, -2]], object),
        np.array([[[np.nan, -1], [np.nan, np.nan, -2]]], object),
    ],
    ids=["floats", "objects", "ragged"],
)
def test_the_evidence_is_each_chains_last_stage(stages):
    source = {"posterior": {"mu": VALUES}, "sample_stats": {"log_marginal_likelihood": stages}}
    assert as_draws(source).log_evidence.tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (VALUES, "mapping from names"),
        ({"mu": [[1, 2], [3]]}, "differ in length"),
        (tree(prior={"mu": 1}), "no posterior group"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        as_draws(source)


def test_a_run_comes_back_whole_from_a_datatree():
    run = Draws(
        {"cov": np.ones((2, 3, 2, 2))},
        *(5, False, np.array([-1.0, -2.0]), 1.5, {"cov": ["k", "k"]}, {"k": ["A", "B"]}),
        notes=("Warm-up was left out.",),
        digits=6,
    )
    back = as_draws(run.to_datatree())
    for field in (
        "values",
        "divergences",
        "particles",
        "log_evidence",
        "seconds",
        "notes",
        "digits",
    ):
        np.testing.assert_equal(getattr(back, field), getattr(run, field))
    assert back.layout.shown("cov[0,1]") == "cov[A,B]"


def test_stacked_draws_and_a_single_chain_get_their_axes_back():
    dataset = Draws({"a": np.arange(12.0).reshape(2, 3, 2)}).to_datatree()["posterior"].dataset
    assert np.array_equal(as_draws(dataset.stack(sample=("chain", "draw"))).values["a"], dataset.a)
    assert as_draws(dataset.sel(chain=1)).values["a"].shape == (1, 3, 2)


@pytest.mark.parametrize("wrap", [np.ma.array, list])
def test_a_mask_is_kept_so_that_a_check_can_refuse_it(wrap):
    run = as_draws({"mu": wrap(np.ma.masked_equal(VALUES, 4))})
    assert np.ma.count_masked(run.values["mu"]) == 1
