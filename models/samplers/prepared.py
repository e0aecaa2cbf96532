"""A sampler compiled for a model, and what every sampler's run has in common."""

import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayestwin import limits, validate
from bayestwin.draws import Draws
from bayestwin.errors import InputError

if TYPE_CHECKING:
    import pymc as pm

type Progress = Callable[[float], object]
type Compile = Callable[["pm.Model"], "Engine"]

# Compiled functions, a model's data and the warning filters are all shared between threads.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Request:
    """The arguments of one run, checked."""

    draws: int
    chains: int
    seed: int
    cores: int
    progress: Progress

    def streams(self) -> list[np.random.Generator]:
        """An independent generator for each chain."""
        return np.random.default_rng(self.seed).spawn(self.chains)


@dataclass(frozen=True)
class Engine:
    """What a sampler compiles a model into.

    Attributes:
        run: draws from the model. Nothing may carry over from one call to the next.
        swaps_data: `run` reads the model's `pm.Data` anew at each call.
    """

    run: Callable[[Request], Draws]
    swaps_data: bool = True


@dataclass(frozen=True, eq=False)
class Prepared:
    """A sampler that is ready to draw from `model`. It comes from `Sampler.prepare`."""

    model: "pm.Model"
    _compile: Compile
    _compiled_for: "pm.Model"
    _engine: Engine

    @classmethod
    def of(cls, model: "pm.Model", compile: Compile) -> "Prepared":
        if not model.free_RVs:
            raise InputError("The model has no free variable to sample.")
        with _ONE_AT_A_TIME, _quiet():
            return cls(model, compile, model, compile(model))

    def with_data(self, sibling: "pm.Model") -> "Prepared":
        """The same sampler for `sibling`, compiled anew only if more than its `pm.Data` differs."""
        from bayestwin.models.samplers import siblings

        with _ONE_AT_A_TIME:
            if self._engine.swaps_data and siblings.alike(self._compiled_for, sibling):
                return replace(self, model=sibling)
        return Prepared.of(sibling, self._compile)

    def sample(
        self,
        *,
        draws: int,
        chains: int,
        seed: int,
        cores: int | None = None,
        progress: Progress | None = None,
    ) -> Draws:
        """Draw the free variables and the Deterministics.

        `cores` is an upper limit, and never changes the draws. `progress` is called in this
        thread with the fraction done.
        """
        from bayestwin.models.samplers import siblings

        if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed must be a whole number, zero or more, not {seed!r}.")
        request = Request(
            draws=validate.whole(draws, "draws", least=1, most=limits.MAX_DRAWS),
            chains=validate.whole(chains, "chains", least=1, most=limits.MAX_CHAINS),
            seed=int(seed),
            cores=_cores(cores),
            progress=progress or (lambda fraction: None),
        )
        with _ONE_AT_A_TIME, _quiet(), siblings.lending(self.model, self._compiled_for):
            start = time.perf_counter()
            result = self._engine.run(request)
            seconds = time.perf_counter() - start
        request.progress(1.0)
        return result if result.seconds is not None else replace(result, seconds=seconds)


def _cores(asked: int | None) -> int:
    return (os.cpu_count() or 1) if asked is None else validate.whole(asked, "cores", least=1)


@contextmanager
def _quiet() -> Iterator[None]:
    """Libraries' advice is dropped: the verdict reports on the draws themselves."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.ERROR))
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    finally:
        logging.disable(before)
