"""The samplers that PyMC runs, each through the call that a user makes, at its defaults."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np
import pymc as pm
from xarray import DataTree

from bayestwin.draws import Draws
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends.pymc.model import PyMCModel
from bayestwin.models.samplers.prepared import Engine, Request, require_continuous

TUNE = 1000  # PyMC's default, known here only to say how far a run has got
_APART = """
import pickle, sys
with open(sys.argv[1], "rb") as file:
    options = pickle.load(file)
import pymc
# JAX's own arrays would be cut to float32 by a process that has not set JAX up.
trace = pymc.sample(**options).map_over_datasets(lambda group: group.as_numpy())
with open(sys.argv[1], "wb") as file:
    pickle.dump(trace, file)
"""


def engine(method: str, density: PyMCModel) -> Engine:
    """`method` is PyMC's own name for a step method, a NUTS sampler, SMC or a variational fit."""
    if method == "smc":
        _require_proper_prior(density.pymc)
        return Engine(lambda model, request: pm.sample_smc(**_options(model, request)))
    if method in ("advi", "fullrank_advi"):
        require_continuous(density, method)
        return Engine(partial(_variational, method))
    if method in ("numpyro", "blackjax"):
        require_continuous(density, method)
        return Engine(partial(_on_jax, method))
    return Engine(partial(_stepping, method))


def labelled(model: pm.Model, values: Any) -> DataTree:
    """Arrays shaped `(chain, draw, ...)` as ArviZ data, with the model's dims and coords."""
    return Draws(values, dims=model.named_vars_to_dims, coords=model.coords).to_datatree()


def _require_proper_prior(model: pm.Model) -> None:
    flat = [rv.name for rv in model.free_RVs if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]
    if flat:
        raise NoAnswerError(
            f"SMC starts from draws of the prior, and the prior of {', '.join(flat)} is improper. "
            "Use a proper prior or another sampler."
        )


def _stepping(method: str, model: pm.Model, request: Request) -> DataTree:
    done, total = count(1), request.chains * (TUNE + request.draws)
    options = _options(model, request)
    options["callback"] = lambda **_: request.progress(min(next(done) / total, 1.0))
    with model:
        options |= {"nuts_sampler": "pymc"} if method == "pymc" else {"step": getattr(pm, method)()}
    # PyMC takes Ctrl-C itself, and then returns what it has, or complains that it has nothing.
    try:
        trace: DataTree = pm.sample(**options)
    except ValueError as error:
        if "Not enough samples" in str(error):
            raise KeyboardInterrupt from None
        raise
    sizes = trace["posterior"].sizes
    if (sizes["chain"], sizes["draw"]) != (request.chains, request.draws):
        raise KeyboardInterrupt
    return trace


def _on_jax(library: str, model: pm.Model, request: Request) -> DataTree:
    """PyMC's bridge changes JAX's settings on import, so where that would be new it runs apart."""
    sample: Callable[..., DataTree] = pm.sample if "pymc.sampling.jax" in sys.modules else _apart
    return sample(**_options(model, request), nuts_sampler=library)


def _variational(method: str, model: pm.Model, request: Request) -> DataTree:
    """One fit gives all the chains, which are independent draws from it."""
    fitting, drawing = np.random.default_rng(request.seed).integers(2**31, size=2).tolist()
    size = request.chains, request.draws
    with model:
        fit = pm.fit(method=method, random_seed=fitting, progressbar=False)
        drawn = fit.sample(request.chains * request.draws, random_seed=drawing)["posterior"]
    values = {name: each.values.reshape(size + each.shape[2:]) for name, each in drawn.items()}
    return labelled(model, values)


def _options(model: pm.Model, request: Request) -> dict[str, Any]:
    """The length of the run, and options that change no draw."""
    return {
        "model": model,
        "draws": request.draws,
        "chains": request.chains,
        "random_seed": request.seed,
        "cores": request.cores or 1,
        "progressbar": False,
        "compute_convergence_checks": False,
    }


def _apart(**options: Any) -> DataTree:
    with TemporaryDirectory() as folder:
        file = Path(folder, "run.pickle")
        file.write_bytes(cloudpickle.dumps(options))
        done = subprocess.run(
            [sys.executable, "-P", "-c", _APART, file],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"pm.sample failed:\n{done.stderr[-2000:]}")
        trace: DataTree = pickle.loads(file.read_bytes())
        return trace
