"""Each undocumented call and the public route behind it give the same result."""

import sys
from functools import partial
from unittest.mock import Mock

import numpy as np
import nutpie
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import view_op
from pytensor.tensor.blockwise import Blockwise

from bayestwin.models.backends.pymc import private
from bayestwin.models.backends.pymc.functions import PYTHON, batched

RUN = {"draws": 50, "chains": 2, "seed": 1, "progress_bar": False}


def logp_and_grad(z):
    return -np.sum((z - 3) ** 2) / 2, 3 - z


@pytest.mark.parametrize("gone", [False, True])
def test_the_compiled_loop_gives_the_very_numbers_of_pytensors_own_call(gone, monkeypatch):
    x, data = pt.dvector("x"), pytensor.shared(np.array([1.0, 2.0]))
    logp = -pt.sum((x - data) ** 4)
    function = pytensor.function([x], [logp, pt.grad(logp, x)], mode="NUMBA")
    rows = np.random.default_rng(0).normal(size=(private.MANY_ROWS, 2))
    function(rows[0])
    private._loop_by_pointer.cache_clear()
    if gone:
        monkeypatch.delattr("pytensor.link.numba.cache.CACHED_SRC_FUNCTIONS")
    quick = private.over_rows(function)
    public = private.over_rows(Mock(wraps=function, spec=["vm"], vm=None))
    for values in ([1.0, 2.0], [5.0, -1.0]):
        data.set_value(np.array(values))
        np.testing.assert_equal(quick(rows), public(rows))
        np.testing.assert_equal(quick(rows[:3]), public(rows[:3]))
    assert private._compiled_loop(function.vm.jit_fn, rows, (data.get_value(),)) != private._loop


def test_both_rewrites_make_a_gradient_stable(monkeypatch):
    x = pt.dscalar("x")

    def far_out(rewrite):
        return pt.grad(rewrite(pt.log(1 + pt.exp(x))), x).eval({x: 1000.0}, mode=PYTHON)

    assert far_out(private.stabilised) == 1
    monkeypatch.delattr("pymc.pytensorf.rewrite_pregrad")
    assert far_out(private.stabilised) == 1
    with np.errstate(all="ignore"):
        assert np.isnan(far_out(lambda graph: graph))


@pytest.mark.parametrize("gone", [False, True])
def test_assignments_give_the_same_values_with_or_without_a_call_for_each_point(gone, monkeypatch):
    x, rows = pt.tensor("x", shape=(3,)), np.random.default_rng(0).normal(size=(50, 3))
    corner = pt.zeros((2, 2))[np.tril_indices(2)].set(x)
    outputs = [corner, corner[0, 1].inc(x[2]), x[[0, 0]].inc(x[1:]), view_op(x[1:].set(x[0]))]
    expected = zip(*map(pytensor.function([x], outputs, mode=PYTHON), rows), strict=True)
    if gone:
        monkeypatch.delattr("pytensor.tensor.rewriting.subtensor.local_blockwise_inc_subtensor")
    calls, perform = [], Blockwise.perform
    monkeypatch.setattr(Blockwise, "perform", lambda *given: calls.append(perform(*given)))
    np.testing.assert_equal(batched(x, outputs)(rows), list(map(np.array, expected)))
    assert bool(calls) == gone


@pytest.mark.parametrize("gone", [False, True])
def test_nutpie_samples_a_density_by_either_route(monkeypatch, gone):
    if gone:
        monkeypatch.setitem(sys.modules, "nutpie.compiled_pyfunc", None)
    target = private.nutpie_model(logp_and_grad, 2)
    assert (type(target).__name__ == "CompiledPyMCModel") == gone
    trace = nutpie.sample(target, **RUN | {"draws": 1000})
    z = trace["posterior"]["z"].values
    assert trace["sample_stats"]["logp"].values == pytest.approx(-((z - 3) ** 2).sum(axis=2) / 2)
    assert (z.mean(), z.std()) == pytest.approx((3, 1), abs=0.15)


def test_the_bare_trace_is_that_of_the_arviz_data():
    sample = partial(nutpie.sample, private.nutpie_model(logp_and_grad, 2), **RUN)
    quick = private.bare_trace(sample, {"z": (2,)}, 50)
    public = private.bare_trace(lambda **options: sample(), {"z": (2,)}, 50)
    np.testing.assert_array_equal(quick[0]["z"], public[0]["z"])
    np.testing.assert_array_equal(quick[1], public[1])
