"""NUTS through nutpie."""

from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.pytensorf import join_nonshared_inputs, rewrite_pregrad

from bayestwin.draws import Draws
from bayestwin.models.samplers import space
from bayestwin.models.samplers.prepared import Engine, Request

TUNE = 400


def nuts(model: pm.Model) -> Engine:
    coordinates = space.of(model)
    point = coordinates.split(coordinates.centre())
    [logp], vector = join_nonshared_inputs(point, [model.logp()], model.value_vars)
    logp = rewrite_pregrad(logp)
    function = pm.compile([vector], [logp, pt.grad(logp, vector)], mode="NUMBA")
    function(coordinates.centre())

    def run(request: Request) -> Draws:
        coordinates.require_room(request)
        centre = coordinates.centre()
        data = [shared.get_value(borrow=True) for shared in function.get_shared()]
        jitted = function.vm.jit_fn

        def density(x: Any) -> Any:
            value, gradient = jitted(x, *data)
            return float(value), gradient

        compiled = from_pyfunc(
            len(centre),
            lambda: density,
            lambda *seeds: lambda x: {"point": x},
            [np.dtype(float)],
            [centre.shape],
            ["point"],
            make_initial_point_fn=lambda seed: space.jittered(centre, seed),
        )
        sampler = nutpie.sample(
            compiled,
            draws=request.draws,
            tune=TUNE,
            chains=request.chains,
            cores=1,
            seed=int(np.random.default_rng(request.seed).integers(2**63)),
            progress_bar=False,
            blocking=False,
            return_raw_trace=True,
        )
        try:
            trace = sampler.wait()
        except BaseException:
            sampler.cancel()
            raise
        points, statistics = trace.get_arrow_trace()
        kept = np.stack([_column(chain, "point").reshape(-1, len(centre)) for chain in points])
        diverging = np.stack([_column(chain, "diverging") for chain in statistics])
        return Draws(coordinates.constrain(kept), divergences=int(diverging.sum()))

    return Engine(run)


def _column(batch: Any, name: str) -> Any:
    import pyarrow

    column = pyarrow.array(batch.column(name))[TUNE:]
    return (column.flatten() if hasattr(column, "flatten") else column).to_numpy(False)
