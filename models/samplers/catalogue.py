"""The samplers that exist, described without importing any of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from bayestwin.errors import InputError
from bayestwin.models.samplers import custom
from bayestwin.models.samplers.prepared import Compile, Prepared

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class Sampler:
    """One way to draw from a PyMC model.

    Attributes:
        approximate: its error does not vanish as the draws grow.
        extra: the optional extra of bayestwin that it needs.
        draws, chains: a length of run that suits the method, with `draws` in each chain.
    """

    name: str
    summary: str
    compile: Compile = field(repr=False, compare=False)
    approximate: bool = False
    extra: str | None = None
    draws: int = 1000
    chains: int = 4

    @property
    def installed(self) -> bool:
        return self.extra is None or find_spec(self.name) is not None

    def prepare(self, model: "pm.Model") -> Prepared:
        """Compile for `model`. `with_data` on the result refits without compiling again."""
        _require_installed(self)
        return Prepared.of(model, self.compile)


@dataclass(frozen=True)
class _Late:
    """A function of this package, imported when it is first called."""

    module: str
    function: str

    def __call__(self, model: "pm.Model") -> Any:
        return getattr(import_module(f"{__package__}.{self.module}"), self.function)(model)


_ALL = (
    Sampler("nutpie", "NUTS in Rust, with gradient-based tuning", _Late("nutpie_nuts", "nuts")),
    Sampler("pymc", "PyMC's own NUTS", _Late("steps", "nuts")),
    Sampler("metropolis", "Random-walk Metropolis", _Late("steps", "metropolis"), draws=2000),
    Sampler("slice", "Slice sampling, one coordinate at a time", _Late("steps", "slicer")),
    Sampler(
        "demetropolisz",
        "Differential-evolution Metropolis, proposing from its own past",
        _Late("steps", "demetropolisz"),
        draws=3000,
    ),
    Sampler("smc", "Sequential Monte Carlo, with the evidence", _Late("smc", "smc"), chains=8),
    Sampler(
        "advi",
        "Mean-field variational inference",
        _Late("variational", "mean_field"),
        approximate=True,
    ),
    Sampler(
        "fullrank-advi",
        "Full-rank variational inference",
        _Late("variational", "full_rank"),
        approximate=True,
    ),
    Sampler("numpyro", "NumPyro's NUTS, on JAX", _Late("jax_nuts", "numpyro"), extra="jax"),
    Sampler("blackjax", "BlackJAX's NUTS, on JAX", _Late("jax_nuts", "blackjax"), extra="jax"),
)
SAMPLERS: Mapping[str, Sampler] = MappingProxyType({sampler.name: sampler for sampler in _ALL})


def find(name: str) -> Sampler:
    """The sampler called `name`, or the user's own function at `package.module:function`.

    Such a function is called as `function(model, draws=, chains=, seed=)`. It returns what
    `pm.sample` returns, or a mapping from names to arrays shaped `(chain, draw, ...)`.
    """
    if ":" in name:
        return Sampler(name, "Your own function", custom.load(name))
    if name.lower() not in SAMPLERS:
        raise InputError(
            f"There is no sampler called {name!r}. Choose from {', '.join(SAMPLERS)}, "
            "or give your own as package.module:function."
        )
    _require_installed(SAMPLERS[name.lower()])
    return SAMPLERS[name.lower()]


def _require_installed(sampler: Sampler) -> None:
    if not sampler.installed:
        raise InputError(
            f"The sampler {sampler.name} needs the {sampler.extra} extra. Install it with "
            f'`pip install "bayestwin[{sampler.extra}]"`, or in a checkout run '
            f"`python3 run.py --extra {sampler.extra} ...`."
        )
