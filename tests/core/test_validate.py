import numpy as np
import pandas as pd
import pytest

from bayestwin import limits, validate
from bayestwin.arrays import pick, scalar_names, split_name
from bayestwin.errors import InputError


@pytest.mark.parametrize(
    "values",
    [
        [1, 0],
        (True, False),
        np.array([[1], [0]], np.uint8),
        pd.Series([1, 0], index=["a", "b"], dtype="Int64"),
        pd.DataFrame({"flip": [True, False]}),
    ],
)
def test_containers_become_float_vectors(values):
    found = validate.flips(values)
    assert (found.tolist(), found.dtype) == ([1, 0], np.float64)


def test_a_float_array_is_not_copied():
    X = np.ones((3, 2))
    assert validate.matrix(X, "X") is X


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, np.nan], r"y\[1\] is nan: a missing value"),
        ([1, None], r"y\[1\].*missing"),
        (pd.Series([1, None], dtype="Int64"), r"y\[1\].*missing"),
        ([1, -np.inf], r"y\[1\] is -inf"),
        ([1e101], "within"),
        ([10**400], "real numbers"),
        (["tall"], "real numbers"),
        ([1j], "real numbers"),
        (pd.to_datetime(["2020-01-01"]), "real numbers"),
        ([[1, 2], [3]], "real numbers"),
        (np.ma.array([1, 2], mask=[0, 1]), "masked"),
        (np.ones((2, 2)), "one column"),
        (3.0, "one column"),
    ],
)
def test_bad_vectors(values, message):
    with pytest.raises(InputError, match=message):
        validate.vector(values, "y")


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(InputError, match="rows in y is more than the limit"):
        validate.vector(np.broadcast_to(1.0, limits.MAX_ROWS + 1), "y")
    with pytest.raises(InputError, match="columns in X is more than the limit"):
        validate.matrix(np.ones((1, limits.MAX_PREDICTORS + 1)), "X")


def test_new_rows():
    assert validate.new_rows([1, 2], 1).tolist() == [[1], [2]]
    assert validate.new_rows([1, 2], 2).tolist() == [[1, 2]]
    frame = pd.DataFrame({"b": [2], "a": [1]})
    assert validate.new_rows(frame, 2, ("a", "b")).tolist() == [[1, 2]]
    with pytest.raises(InputError, match="the model has"):
        validate.new_rows(frame, 2, ("a", "c"))


def test_each_scalar_name_picks_its_own_entry():
    values = {"cov": np.arange(12).reshape(2, 2, 3)}
    assert [pick(values, name)[0] for name in scalar_names("cov", (2, 3))] == list(range(6))
    assert split_name("beta[height]") == ("beta[height]", ())
