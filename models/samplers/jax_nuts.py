"""NUTS from NumPyro and BlackJAX.

PyMC's bridge to them freezes the data into the program, and compiles at every call. Here the data
are arguments, and a chain advances in short batches so that it can report and be interrupted.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import pymc as pm

from bayestwin.draws import Draws
from bayestwin.models.samplers import space
from bayestwin.models.samplers.prepared import Engine, Request

type WarmUp = Callable[[Any, Any, Any], Any]  # (logp, key, start) -> state
type Step = Callable[[Any, Any, Any], Any]  # (logp, state, key) -> state, (point, diverging)

TUNE = 1000  # PyMC's default for both
BATCH = 100


def numpyro(model: pm.Model) -> Engine:
    from numpyro.infer.hmc import hmc

    def kernel(logp: Any, key: Any, start: Any) -> Any:
        initialise, advance = hmc(lambda point: -logp(point), algo="NUTS")
        return initialise(start, TUNE, trajectory_length=None, rng_key=key), advance

    def warm_up(logp: Any, key: Any, start: Any) -> Any:
        state, advance = kernel(logp, key, start)
        return jax.lax.fori_loop(0, TUNE, lambda _, state: advance(state), state)

    def step(logp: Any, state: Any, key: Any) -> Any:
        # `advance` works only after its own `initialise`, whose result compilation discards.
        _, advance = kernel(logp, key, state.z)
        state = advance(state)
        return state, (state.z, state.diverging)

    return _engine(model, warm_up, step)


def blackjax(model: pm.Model) -> Engine:
    from blackjax import nuts, window_adaptation

    def warm_up(logp: Any, key: Any, start: Any) -> Any:
        return tuple(window_adaptation(nuts, logp).run(key, start, num_steps=TUNE)[0])

    def step(logp: Any, state: Any, key: Any) -> Any:
        place, tuning = state
        place, info = nuts(logp, **tuning).step(key, place)
        return (place, tuning), (place.position, info.is_divergent)

    return _engine(model, warm_up, step)


def _engine(model: pm.Model, warm_up: WarmUp, step: Step) -> Engine:
    coordinates = space.of(model)
    vector, density = space.log_density(model, coordinates)
    function = pm.compile([vector], density, mode="JAX")

    def current_data() -> list[Any]:
        return [jax.numpy.asarray(shared.get_value()) for shared in function.get_shared()]

    def logp(data: list[Any], point: Any) -> Any:
        return function.vm.jit_fn(point, *data)[0]

    @jax.jit
    def begin(data: list[Any], key: Any, start: Any) -> Any:
        return warm_up(partial(logp, data), key, start)

    @jax.jit
    def batch(data: list[Any], key: Any, state: Any) -> Any:
        return jax.lax.scan(partial(step, partial(logp, data)), state, jax.random.split(key, BATCH))

    example = current_data(), jax.random.PRNGKey(0)
    first = begin.lower(*example, coordinates.centre()).compile()
    further = batch.lower(*example, first.out_info).compile()

    def run(request: Request) -> Draws:
        coordinates.require_room(request)
        data, points, divergences = current_data(), [], 0
        for chain, stream in enumerate(request.streams()):
            start = space.start(coordinates.centre(), partial(logp, data), stream)
            state = first(data, _key(stream), start)
            for done in range(0, request.draws, BATCH):
                request.progress((chain + done / request.draws) / request.chains)
                state, (places, diverging) = further(data, _key(stream), state)
                points.append(np.asarray(places)[: request.draws - done])
                divergences += int(np.asarray(diverging)[: request.draws - done].sum())
        kept = np.concatenate(points).reshape(request.chains, request.draws, -1)
        return Draws(coordinates.constrain(kept), divergences)

    return Engine(run)


def _key(stream: np.random.Generator) -> Any:
    return stream.integers(2**32, size=2, dtype=np.uint32)
