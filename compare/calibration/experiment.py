"""One simulation, from the prior to the ranks. This is the task that the pool's workers run."""

import inspect
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayestwin import limits
from bayestwin.compare.calibration import ranks, source
from bayestwin.compare.calibration.fitting import FitModel, Refit, refitter
from bayestwin.compare.calibration.quantities import Quantities
from bayestwin.compare.calibration.ranks import Ranks
from bayestwin.compare.calibration.source import Simulator
from bayestwin.compare.pool.worker import TIMED_STAGE, Announce, Failure
from bayestwin.draws import Draws
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.models import samplers
from bayestwin.models.backends.pymc.generative import Arrays, GenerativeModel

if TYPE_CHECKING:
    import pymc as pm

LEAST_ESS = 40  # which leaves 20 draws to rank among
GROWTH = (1, 4, 16)  # a fit with less is repeated, this many times as long
EXAMPLES = 12  # simulations made beforehand, to learn what can be simulated and what varies
FEWEST_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Simulation:
    """`ranks` covers every subject. `ess` is the least of any parameter, in the last run made."""

    ranks: Ranks
    ess: float
    divergences: int


@dataclass(frozen=True, eq=False)
class Experiment:
    """All that a simulation depends on but its number. What it compiles, it keeps."""

    model: "pm.Model"
    sampler: str | FitModel | None
    simulator: Simulator | None
    only: tuple[str, ...] | None
    draws: int
    chains: int
    seed: int

    def __call__(self, number: int, announce: Announce = lambda stage: None) -> Simulation:
        quantities, fit = self.quantities, self._fit
        simulating, fitting = np.random.default_rng([self.seed, number]).spawn(2)
        truth = source.simulate(self.generative, self.simulator, simulating)
        self.generative.observe(truth)
        announce(TIMED_STAGE)
        # The length depends on the draws alone, and not on the truth, so ranks stay uniform.
        for length in self._lengths():
            run = fit(length, int(fitting.integers(2**31)))
            values, chains = self._free_values(run)
            table = quantities.of(values)
            ess = ranks.effective_sizes(table.reshape(len(table), chains, -1), quantities.discrete)
            if (least := float(ess[: quantities.parameters].min())) >= LEAST_ESS:
                break
        true = quantities.of_truth(truth)[:, 0]
        found = ranks.rank(true, table, ess, quantities.discrete, fitting)
        data = quantities.pit_of_data(truth, simulating)
        return Simulation(found.extended(data), least, run.divergences or 0)

    def __getstate__(self) -> dict[str, object]:
        """A worker is sent it with nothing compiled."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def generative(self) -> GenerativeModel:
        return GenerativeModel(self.model)

    @cached_property
    def examples(self) -> list[Arrays]:
        """Simulations that are the same under every seed."""
        found, rng, cause = [], np.random.default_rng(0), None
        for _ in range(EXAMPLES):
            try:
                truth = source.simulate(self.generative, self.simulator, rng)
                self.generative.observe(truth)
                found.append(truth)
            except InputError:
                raise
            except Exception as error:  # far out in a prior, each distribution fails in its own way
                cause = str(error).partition("\n")[0].rstrip(".")
        if len(found) < FEWEST_EXAMPLES:
            hint = " Are the priors far too wide?" if self.simulator is None else ""
            raise NoAnswerError(f"Most simulations fail: {cause}.{hint}")
        return found

    @cached_property
    def quantities(self) -> Quantities:
        examples, generative = self.examples, self.generative
        tests_data = self.simulator is not None and generative.can_replicate
        if tests_data:
            try:
                generative.replicate(examples[0], np.random.default_rng(0))
            except NotImplementedError:  # a likelihood may have only a density
                tests_data = False
            except Exception:  # which each simulation that meets it will report
                pass
        try:
            return Quantities(generative, self.only, examples, tests_data=tests_data)
        except InputError:
            raise
        except Exception as error:
            cause = Failure.of(error).problem.partition("\n")[0]
            raise NoAnswerError(f"The model's density fails on simulated data: {cause}") from error

    @cached_property
    def sampler_name(self) -> str:
        """Raises InputError if there is no such sampler."""
        if self.sampler is None:
            return "pymc" if self.generative.density.discrete.any() else "nutpie"
        if isinstance(self.sampler, str):
            return samplers.find(self.sampler).name
        try:
            inspect.signature(self.sampler).bind("model", draws=1, chains=1, seed=1)
        except (TypeError, ValueError) as error:
            raise InputError(
                "The sampler must be a name, or a function(model, draws=, chains=, seed=): "
                f"{error}."
            ) from None
        return str(getattr(self.sampler, "__name__", "the sampler"))

    @cached_property
    def _fit(self) -> Refit:
        return refitter(self.sampler or self.sampler_name, self.generative.density, self.chains)

    def _lengths(self) -> list[int]:
        room = limits.MAX_DRAWN_VALUES // (self.chains * self.generative.density.dim)
        lengths = [self.draws * growth for growth in GROWTH]
        return [lengths[0], *(each for each in lengths[1:] if each <= min(room, limits.MAX_DRAWS))]

    def _free_values(self, run: Draws) -> tuple[Arrays, int]:
        """Each free variable's draws with the chains laid end to end, and the count of chains."""
        density, values, size = self.generative.density, {}, None
        for name in density.slices:
            if name not in run.values:
                raise InputError(f"The sampler returned no draws of {name}.")
            array, shape = np.asarray(run.values[name], float), density.layout.shapes[name]
            size = size or array.shape[:2]
            if array.shape != (*size, *shape) or len(size) < 2 or size[1] < 8:
                raise InputError(
                    f"The sampler's draws of {name} have the shape {array.shape}, where "
                    f"(chain, draw, ...) would be {(self.chains, self.draws, *shape)}."
                )
            if not np.isfinite(array).all():
                raise FloatingPointError(f"some draws of {name} are not finite")
            values[name] = array.reshape(-1, *shape)
        assert size is not None
        return values, size[0]
