"""The examples of docs/targets.md, with the real BlackJAX and emcee."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bayestwin import from_density
from bayestwin.compare import targets

PAGE = (Path(__file__).parents[2] / "docs" / "targets.md").read_text()
EXAMPLES = dict(re.findall(r"```python\n# (\S+)\.py\n(.*?)```", PAGE, re.DOTALL))


def run(code):
    assert len(code.splitlines()) < 20
    exec(code, names := {})
    (test,) = (each for name, each in names.items() if name.startswith("test_"))
    test()


@pytest.fixture
def jax():
    module = pytest.importorskip("jax")
    before = module.config.jax_enable_x64
    yield module
    module.config.update("jax_enable_x64", before)


@pytest.mark.filterwarnings("ignore:Explicitly requested dtype")
def test_jax_traces_a_target_and_keeps_its_settings(jax):
    jax.config.update("jax_enable_x64", False)
    target = targets.find("normal")
    xs = target.sample(3, seed=1)
    assert jax.jit(target.logp)(xs) == pytest.approx(target.logp(xs), rel=1e-5)
    assert not jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    for traced in (jax.jit(target.grad), jax.vmap(jax.grad(target.logp))):
        assert np.asarray(traced(jax.numpy.asarray(xs))) == pytest.approx(target.grad(xs))


def test_a_target_that_is_not_from_pymc_works_under_jax(jax):
    jax.config.update("jax_enable_x64", True)
    model = from_density(lambda x: (3 * x[0] - np.exp(x[0]), 3 - np.exp(x)), names=["log_rate"])
    target, xs = targets.from_model(model), np.array([[0.2], [1.5]])
    assert target.coordinates == ("log_rate",)
    assert np.asarray(jax.jit(jax.vmap(jax.grad(target.logp)))(xs)) == pytest.approx(3 - np.exp(xs))
    assert np.exp(target.sample(4000, seed=1)).mean() == pytest.approx(3, abs=0.15)


@pytest.mark.slow
def test_pymc_on_jax_still_turns_double_precision_on_after_a_target_was_traced(jax):
    script = """
import jax
from bayestwin import from_density
from bayestwin.compare import targets
targets.find("normal").logp(jax.numpy.zeros(2))
print(jax.config.jax_enable_x64)
import pymc as pm, pymc.sampling.jax
with pm.Model() as model:
    pm.Normal("x")
print(jax.config.jax_enable_x64, pymc.sampling.jax.get_jaxified_logp(model)([0.5]).dtype)
"""
    printed = subprocess.check_output([sys.executable, "-W", "ignore", "-c", script], text=True)
    assert printed.split() == ["False", "True", "float64"]


@pytest.mark.slow
def test_blackjax(jax):
    pytest.importorskip("blackjax")
    run(EXAMPLES["test_blackjax"])


def test_emcee():
    run(EXAMPLES["test_emcee"])


@pytest.mark.slow
def test_hmc_by_hand_passes_and_fails_without_the_momenta():
    code = EXAMPLES["test_hmc"]
    run(code)
    with pytest.raises(AssertionError):
        run(code.replace(" + (first @ first - momentum @ momentum) / 2", ""))


def test_the_page_lists_every_target():
    for target in targets.ALL:
        assert f"| `{target.name}` | {target.dim} | {target.strains} |" in PAGE
