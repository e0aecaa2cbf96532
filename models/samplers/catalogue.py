"""The samplers that exist, described without importing any of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from types import MappingProxyType
from typing import Any

import numpy as np

from bayestwin import extras
from bayestwin.errors import InputError
from bayestwin.model import Model
from bayestwin.models.backends import as_model
from bayestwin.models.samplers import custom
from bayestwin.models.samplers.prepared import (
    Compile,
    Engine,
    Prepared,
    discrete_variables,
    quietly,
)

ADAPTATIONS = {"nutpie": "diag", "nutpie-low-rank": "low_rank"}
COMPILED = "nutpie.compile_pymc_model(model)"

# Beyond these, NUTS at its defaults needs many times its usual run, or never arrives.
NARROWEST_RIDGE = 0.01  # the least eigenvalue of the posterior's correlation matrix
FARTHEST_START = 1e4  # from the peak, in posterior sds
WIDEST = 1e4  # a posterior sd, where PyMC's start is scattered by 1


@dataclass(frozen=True)
class Sampler:
    """One way to draw from a model.

    Attributes:
        call: what it runs, as a user would write it.
        approximate: its error does not vanish as the draws grow.
        extra: the optional extra of bayestwin that it needs.
        draws: the call's own default, for each chain.
        chains: enough to judge it by.
    """

    name: str
    summary: str
    call: str
    compile: Compile = field(repr=False, compare=False)
    approximate: bool = False
    extra: str | None = None
    draws: int = 1000
    chains: int = 4

    @property
    def installed(self) -> bool:
        return self.extra is None or find_spec(self.name) is not None

    def for_model(self, model: Model) -> "Sampler":
        """This sampler as it runs on `model`, which for a model outside PyMC is on its density."""
        if hasattr(model, "pymc") or self.name == "nutpie-laplace":
            return self
        if self.name not in ADAPTATIONS:
            raise InputError(
                f"The sampler {self.name} needs a PyMC model. For this one, choose from "
                f"{', '.join(ADAPTATIONS)} and nutpie-laplace."
            )
        return on_the_density(self)

    def prepare(self, model: Any, *, refits: bool = False) -> Prepared:
        """Get ready to draw from `model`.

        Args:
            model: a PyMC model. The nutpie samplers also take any other.
            refits: `with_data` will follow, so note what it needs to reuse the compilation.

        Returns:
            An object whose `sample` draws, as its example shows.
        """
        _require_installed(self)
        with quietly():
            density = as_model(model)
        return Prepared.of(density, self.for_model(density).compile, refits)


def on_the_density(sampler: Sampler) -> Sampler:
    """A nutpie sampler that is handed our compiled density, and whose `call` says so."""
    call = sampler.call.replace(COMPILED, "density")
    return replace(
        sampler,
        call=f"{call}, with bayestwin's own log density and starts within ±1 of the model's",
        compile=partial(_nutpie, "on_the_density", ADAPTATIONS[sampler.name]),
    )


# Each of these imports its library only when a model is prepared.


def _nutpie(route: str, *arguments: Any) -> Engine:
    from bayestwin.models.samplers import nutpie_nuts

    engine: Engine = getattr(nutpie_nuts, route)(*arguments)
    return engine


def _pymc(method: str, density: Any, refits: bool) -> Engine:
    from bayestwin.models.samplers import pymc_calls

    return pymc_calls.engine(method, density)


_ALL = (
    Sampler(
        "nutpie",
        "NUTS in Rust, which is PyMC's default",
        f"nutpie.sample({COMPILED})",
        partial(_nutpie, "on_the_model", "diag"),
    ),
    Sampler(
        "nutpie-low-rank",
        "The same, adapting to correlations too",
        f'nutpie.sample({COMPILED}, adaptation="low_rank")',
        partial(_nutpie, "on_the_model", "low_rank"),
    ),
    Sampler(
        "nutpie-laplace",
        "The same, started at the density's peak and scaled by its curvature",
        "nutpie.sample(density), with bayestwin's own log density, whitened at its peak",
        partial(_nutpie, "from_the_peak"),
    ),
    Sampler("pymc", "PyMC's own NUTS", 'pm.sample(nuts_sampler="pymc")', partial(_pymc, "pymc")),
    *(
        Sampler(step.lower(), summary, f"pm.sample(step=pm.{step}())", partial(_pymc, step))
        for step, summary in {
            "Metropolis": "Random-walk Metropolis",
            "Slice": "Slice sampling, one coordinate at a time",
            "DEMetropolisZ": "Differential-evolution Metropolis, proposing from its own past",
        }.items()
    ),
    Sampler(
        "smc",
        "Sequential Monte Carlo, with the evidence",
        "pm.sample_smc()",
        partial(_pymc, "smc"),
        draws=2000,
        chains=8,
    ),
    Sampler(
        "advi",
        "Mean-field variational inference",
        "pm.fit().sample()",
        partial(_pymc, "advi"),
        approximate=True,
    ),
    Sampler(
        "fullrank-advi",
        "Full-rank variational inference",
        'pm.fit(method="fullrank_advi").sample()',
        partial(_pymc, "fullrank_advi"),
        approximate=True,
    ),
    *(
        Sampler(
            library.lower(),
            f"{library}'s NUTS, on JAX",
            f'pm.sample(nuts_sampler="{library.lower()}")',
            partial(_pymc, library.lower()),
            extra="jax",
        )
        for library in ("NumPyro", "BlackJAX")
    ),
)
SAMPLERS: Mapping[str, Sampler] = MappingProxyType({sampler.name: sampler for sampler in _ALL})


def suited(density: Model, *, shortcut: bool = False) -> tuple[Sampler, str]:
    """The sampler to run if none is named, and the reason if that is not PyMC's default.

    The choice rests on the model's density alone, and is made before anything is drawn. With
    `shortcut`, nutpie is handed that density and compiles nothing, and its `call` says so.
    """
    from bayestwin.optimise import laplace

    plain = SAMPLERS["nutpie"]
    plain = on_the_density(plain) if shortcut else plain.for_model(density)
    if discrete_variables(density):
        if not hasattr(density, "pymc"):
            return plain, ""  # which refuses them by name
        return SAMPLERS["pymc"], "the model has discrete variables"
    if density.obstacle and hasattr(density, "pymc"):
        return SAMPLERS["pymc"], "the model has no ordinary density with a gradient"
    if (peak := laplace(density)) is None:
        return plain, ""
    sds = np.linalg.norm(peak.axes, axis=1)
    if np.linalg.svdvals(peak.axes / sds[:, None])[-1] ** 2 < NARROWEST_RIDGE:
        return SAMPLERS["nutpie-laplace"], "the density is a narrow ridge"
    if np.any((np.abs(peak.point - density.start) + 1 > FARTHEST_START * sds) | (sds > WIDEST)):
        return SAMPLERS["nutpie-laplace"], "the density is far from PyMC's start, in place or scale"
    return plain, ""


def find(name: str) -> Sampler:
    """The sampler called `name`, or the user's own function at `package.module:function`.

    Such a function is called as `function(model, draws=, chains=, seed=)`. It returns what
    `pm.sample` returns, or a mapping from names to arrays shaped `(chain, draw, ...)`.

    Example:
        >>> find("slice").call
        'pm.sample(step=pm.Slice())'
    """
    if ":" in name:
        return Sampler(name, "Your own function", f"{name}(model)", custom.load(name))
    if name.lower() not in SAMPLERS:
        raise InputError(
            f"There is no sampler called {name!r}. Choose from {', '.join(SAMPLERS)}, "
            "or give your own as package.module:function."
        )
    _require_installed(SAMPLERS[name.lower()])
    return SAMPLERS[name.lower()]


def _require_installed(sampler: Sampler) -> None:
    if sampler.extra is not None:
        extras.require(sampler.extra, f"The sampler {sampler.name}", sampler.name)
