"""A sampler made ready for a model, and what every sampler's run has in common."""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin import limits, validate
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.model import Model
from bayestwin.models.backends import as_model
from bayestwin.models.backends.pymc.private import compiling

if TYPE_CHECKING:
    from xarray import DataTree

type OnFraction = Callable[[float], object]
type Compile = Callable[[Any, bool], "Engine"]  # the second argument is `refits`

# Compiled functions and the warning filters are shared between threads.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Request:
    """The arguments of one run, checked."""

    draws: int
    chains: int
    seed: int
    cores: int | None
    progress: OnFraction = lambda fraction: None


@dataclass(frozen=True)
class Engine:
    """What a sampler makes of a model.

    Attributes:
        run: draws from the model it is given. Nothing may carry over from one call to the next.
        serves: whether `run` can take this other model, with no new compilation.
    """

    run: Callable[[Any, Request], "DataTree"]
    serves: Callable[[Any], bool] = lambda model: False


@dataclass(frozen=True, eq=False)
class Prepared:
    """A sampler that is ready to draw from `model`. It comes from `Sampler.prepare`."""

    model: Any
    _compile: Compile
    _engine: Engine
    _dim: int

    @classmethod
    def of(cls, density: Model, compile: Compile, refits: bool) -> "Prepared":
        with _ONE_AT_A_TIME, quietly():
            try:
                engine = compile(density, refits)
            except (NotImplementedError, TypeError, ValueError) as error:
                if isinstance(error, InputError) or not density.obstacle:
                    raise
                raise NoAnswerError(density.obstacle) from error
        return cls(getattr(density, "pymc", density), compile, engine, density.dim)

    def with_data(self, sibling: Any) -> "Prepared":
        """The same sampler for `sibling`. nutpie compiles once for all that differ in `pm.Data`."""
        if self._engine.serves(sibling):
            return replace(self, model=sibling)
        with quietly():
            return Prepared.of(as_model(sibling), self._compile, refits=True)

    def sample(
        self,
        *,
        draws: int,
        chains: int,
        seed: int,
        cores: int | None = None,
        progress: OnFraction | None = None,
    ) -> "DataTree":
        """Draw the free variables and the Deterministics.

        Args:
            draws: in each chain, after warm-up.
            chains: how many.
            seed: the same one gives the same draws, on the same machine and versions.
            cores: an upper limit, which never changes the draws.
            progress: called with the fraction done.

        Returns:
            ArviZ data, as from `pm.sample`. Ctrl-C raises, and never gives part of a run.

        Example:
            >>> from bayestwin import priors
            >>> from bayestwin.models import coin, samplers
            >>> nuts = samplers.find("nutpie").prepare(coin.model([1], prior=priors.Beta(2, 3)))
            >>> nuts.sample(draws=100, chains=2, seed=1).posterior["theta"].shape
            (2, 100)
        """
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed must be a whole number, zero or more, not {seed!r}.")
        request = Request(
            draws=validate.whole(draws, "draws", least=1, most=limits.MAX_DRAWS),
            chains=validate.whole(chains, "chains", least=1, most=limits.MAX_CHAINS),
            seed=int(seed),
            cores=None if cores is None else validate.whole(cores, "cores", least=1),
            progress=progress or (lambda fraction: None),
        )
        count = request.chains * request.draws * self._dim
        limits.require_at_most(count, limits.MAX_DRAWN_VALUES, "drawn values")
        with _ONE_AT_A_TIME, quietly():
            start = time.perf_counter()
            result = compiling(lambda: self._engine.run(self.model, request))
            result["posterior"].attrs.setdefault("sampling_time", time.perf_counter() - start)
        request.progress(1.0)
        return result


def discrete_variables(density: Model) -> list[str]:
    if pymc := getattr(density, "pymc", None):  # its sampler also meets what `density` sums out
        return [value.name for value in pymc.discrete_value_vars]
    return [name for name, place in density.slices.items() if density.discrete[place].any()]


def require_continuous(density: Model, sampler: str) -> None:
    if discrete := discrete_variables(density):
        raise InputError(
            f"{sampler} samples only continuous variables, not {', '.join(discrete)}. "
            "The sampler pymc takes both kinds, in a PyMC model."
        )


@contextmanager
def quietly() -> Iterator[None]:
    """Libraries' advice is dropped: the verdict reports on the draws themselves."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.ERROR))
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    finally:
        logging.disable(before)
