"""Draws in memory. NumPyro's and emcee's are made here by the samplers themselves."""

import emcee
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayestwin.compare import Snapshot, check, read_draws
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.verdict import Verdict

EXACT = {"a": stats.norm(3, 2), "b": stats.norm(-1, 0.5)}
WRONG = {"a": stats.norm(3.6, 2), "b": stats.norm(-1, 0.5)}
NAMES = {"a": "x[0]", "b": "x[1]"}
SURELY = {"alpha": 1e-5, "resolution": 0.3}


def log_density(x):
    return -0.5 * (((x - [3, -1]) / [2, 0.5]) ** 2).sum(axis=-1)


def ensemble(steps, density=log_density, **options):
    """Started as emcee's manual advises, in a small ball, which here is far from the posterior."""
    sampler = emcee.EnsembleSampler(24, 2, density, **options)
    sampler.random_state = np.random.RandomState(0).get_state()
    sampler.run_mcmc(np.random.default_rng(0).normal(20, 1e-3, (24, 2)), steps)
    return sampler


@pytest.fixture(scope="module")
def sampler():
    return ensemble(10_000, vectorize=True)


@pytest.mark.slow
def test_emcee_is_judged_rightly_without_its_burn_in(sampler):
    report = check(sampler, EXACT, names=NAMES, **SURELY)
    assert report.verdict is Verdict.AGREE
    assert "5,000 steps, was left out" in str(report)
    assert check(sampler, WRONG, names=NAMES, **SURELY).verdict is Verdict.DISAGREE
    with_burn_in = read_draws(sampler, warmup=0)
    assert check(with_burn_in, EXACT, names=NAMES, **SURELY).verdict is not Verdict.AGREE


def test_emcees_coordinates_are_not_guessed(sampler):
    with pytest.raises(InputError, match=r"names=\{'a': 'x\[0\]', 'b': 'x\[1\]'\}"):
        check(sampler, EXACT)
    draws = read_draws(sampler, layout=Layout({"mu": (2,)}))
    assert draws.values["mu"].shape == (24, 5000, 2)
    assert draws.walkers
    assert "taken for mu" in draws.notes[0]


def test_emcees_arrays_get_the_call_that_works(sampler):
    with pytest.raises(InputError, match="Give emcee's sampler"):
        check(sampler.get_chain(), EXACT)
    flat = pd.DataFrame(sampler.get_chain(flat=True, discard=1000), columns=["a", "b"])
    with pytest.raises(InputError, match="24 rows before it"):
        check(flat, EXACT)
    assert check(flat.assign(walker=flat.index % 24), EXACT, **SURELY).verdict is Verdict.AGREE


def test_emcees_own_names():
    named = ensemble(
        4, lambda p: log_density(np.array([p["b"], p["a"]])), parameter_names=["b", "a"]
    )
    assert np.array_equal(read_draws(named).values["a"], named.get_chain()[2:, :, 1].T)


def test_emcees_file_of_a_run_that_was_stopped(tmp_path):
    backend = emcee.backends.HDFBackend(tmp_path / "run.h5")
    stopped = ensemble(6, backend=backend, vectorize=True)
    backend.grow(10, None)
    for source in (tmp_path / "run.h5", backend):
        expected = stopped.get_chain()[1:].swapaxes(0, 1)
        assert np.array_equal(read_draws(source, warmup=1).values["x"], expected)


@pytest.mark.slow
def test_numpyro_is_judged_rightly():
    numpyro = pytest.importorskip("numpyro")
    import jax

    def model():
        numpyro.sample("a", numpyro.distributions.Normal(3, 2))
        numpyro.sample("b", numpyro.distributions.Normal(-1, 0.5))

    lengths = {"num_warmup": 300, "num_samples": 1500, "num_chains": 4}
    kernel = numpyro.infer.NUTS(model)
    mcmc = numpyro.infer.MCMC(kernel, **lengths, chain_method="vectorized", progress_bar=False)
    with pytest.raises(InputError, match="no draws yet"):
        check(mcmc, EXACT)
    mcmc.run(jax.random.key(0))
    report = check(mcmc, EXACT, **SURELY)
    assert (report.verdict, report.divergences) == (Verdict.AGREE, 0)
    assert check(mcmc, WRONG, **SURELY).verdict is Verdict.DISAGREE
    assert Snapshot.from_draws(mcmc).chains == 4
    with pytest.raises(InputError, match="group_by_chain=True"):
        check(mcmc.get_samples(), EXACT)
    assert check(mcmc.get_samples(group_by_chain=True), EXACT, **SURELY).verdict is Verdict.AGREE


def test_a_fit_shaped_like_cmdstanpys():
    """CmdStanPy needs a C++ toolchain to sample, so this stands in for its CmdStanMCMC."""
    array = np.arange(24.0).reshape(3, 2, 4)  # (draw, chain, column)
    array[..., 1] = [[0, 1], [0, 0], [1, 0]]

    class CmdStanMCMC:
        __module__ = "cmdstanpy.stanfit.mcmc"
        column_names = ("lp__", "divergent__", "beta[1]", "beta[2]")
        num_draws_sampling = 3

        def draws(self, *, inc_warmup):
            return array

    draws = read_draws(CmdStanMCMC())
    np.testing.assert_equal(draws.values, {"beta": array[..., 2:].swapaxes(0, 1)})
    assert draws.divergences == 2
    with pytest.raises(InputError, match="not the result of CmdStanPy's sample"):
        read_draws(type("CmdStanMLE", (), {"__module__": "cmdstanpy.stanfit.mle"})())


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    chain, draw = np.divmod(np.arange(4000), 1000)
    columns = {name: law.rvs(4000, random_state=rng) for name, law in EXACT.items()}
    return pd.DataFrame({"chain": chain, "draw": draw, "note": "text", **columns})


@pytest.mark.parametrize(
    ("change", "chains"),
    [
        (lambda frame: frame, 4),
        (lambda frame: frame.sample(frac=1, random_state=0), 4),
        (lambda frame: frame.set_index(["chain", "draw"]), 4),
        (lambda frame: frame.rename(columns={"chain": "chain__", "draw": "iter__"}), 4),
        (lambda frame: frame.convert_dtypes(), 4),
        (lambda frame: frame[["a", "b"]], 1),
    ],
)
def test_a_data_frame(frame, change, chains):
    assert np.array_equal(
        read_draws(change(frame)).values["a"], frame["a"].values.reshape(chains, -1)
    )
    assert check(change(frame), EXACT, **SURELY).verdict is Verdict.AGREE


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[:-1], "equally long"),
        (lambda frame: frame.assign(a="x"), "'a' does not hold numbers"),
        (lambda frame: frame.assign(chain=np.nan), "row 0.*the chain is missing"),
        (lambda frame: frame.assign(draw=0), "row 1 of the DataFrame.*duplicated"),
    ],
)
def test_a_bad_data_frame(frame, change, message):
    with pytest.raises(InputError, match=message):
        check(change(frame), EXACT)
