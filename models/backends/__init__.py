"""From each modelling language to `bayestwin.model.Model`. None is imported until it is used."""

import sys
from typing import Any

from bayestwin.errors import InputError
from bayestwin.model import Model


def is_model(given: Any) -> bool:
    return isinstance(given, Model) or _made_by("pymc", given)


def as_model(given: Any) -> Model:
    """Every public call that takes a model passes it through here."""
    if isinstance(given, Model):
        return given
    if _made_by("pymc", given):
        from bayestwin.models.backends.pymc.model import PyMCModel

        return PyMCModel(given)
    raise InputError(
        f"A model is a PyMC model, or what from_density returns; not {type(given).__name__}."
    )


def _made_by(library: str, given: Any) -> bool:
    """Whoever has a library's model has imported it, and nobody else should wait for that."""
    return isinstance(given, getattr(sys.modules.get(library), "Model", ()))
