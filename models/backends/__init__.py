"""From each modelling language to `bayestwin.model.Model`. None is imported until it is used."""

import sys
from collections.abc import Callable
from typing import Any

from bayestwin import extras
from bayestwin.errors import InputError
from bayestwin.model import Model

# The classes that `as_model` takes as they are, by module. A frozen model is no `pm.Model`.
_CLASSES = {"pymc.model.core": "BaseModel", "bambi": "Model", "bridgestan": "StanModel"}


def is_model(given: Any) -> bool:
    return isinstance(given, Model) or any(_made_by(library, given) for library in _CLASSES)


def as_model(given: Any) -> Model:
    """Every public call that takes a model passes it through here."""
    if isinstance(given, Model):
        return given
    if _made_by("pymc.model.core", given):
        from bayestwin.models.backends.pymc.model import PyMCModel

        return PyMCModel(given)
    if _made_by("bambi", given):
        from bayestwin.models.backends.bambi_model import BambiModel

        return BambiModel(given)
    if _made_by("bridgestan", given):
        from bayestwin.models.backends.stan_model import StanModel

        return StanModel(given)
    raise InputError(
        "A model is one of PyMC's or Bambi's, or what from_stan, from_numpyro or from_density "
        f"returns; not {type(given).__name__}."
    )


def from_numpyro(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Model:
    """Make a model of a NumPyro function, for `derive`, `check` and the rest.

    The variables are the latent sites and the deterministic ones. A discrete site that is marked
    `infer={"enumerate": "parallel"}` is summed out, as NUTS does it. Any other is a variable.

    Args:
        model: the function.
        *args, **kwargs: its own arguments, as `MCMC.run` gets them after the key.

    Returns:
        The model.

    Example:
        >>> import numpyro
        >>> def coin(heads):
        ...     p = numpyro.sample("p", numpyro.distributions.Beta(1, 1))
        ...     numpyro.sample("y", numpyro.distributions.Binomial(10, p), obs=heads)
        >>> from_numpyro(coin, 7).dim
        1
    """
    if not callable(model):
        raise InputError(
            "from_numpyro takes the model's function and then its arguments, not "
            f"{type(model).__name__}."
        )
    extras.require("numpyro", "from_numpyro", "numpyro")
    from bayestwin.models.backends.numpyro_model import NumPyroModel

    try:
        return NumPyroModel(model, args, kwargs)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The NumPyro model raised {type(error).__name__}: {error}") from error


def _made_by(library: str, given: Any) -> bool:
    """Whoever has a library's model has imported it, and nobody else should wait for that."""
    return isinstance(given, getattr(sys.modules.get(library), _CLASSES[library], ()))
