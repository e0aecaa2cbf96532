"""Where a simulation's truth and data come from: the model's own prior, or the user's simulator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm

from bayestwin.errors import InputError, NoAnswerError
from bayestwin.models.backends.pymc.generative import Arrays, GenerativeModel

type Simulator = Callable[[np.random.Generator], Mapping[str, Any]]

OWN_SIMULATOR = "Give a simulator, which draws the free and the observed variables itself."


def require_usable(model: Any, simulator: Simulator | None) -> None:
    """Refuse what cannot be calibrated, before anything is compiled."""
    if not isinstance(model, pm.model.core.BaseModel):
        raise InputError(f"Calibration needs a pm.Model, not {type(model).__name__}.")
    if simulator is not None and not callable(simulator):
        raise InputError("The simulator must be a function(rng) that returns values by name.")
    if model.potentials and simulator is None:
        raise NoAnswerError(
            f"The Potential {_listed(model.potentials)} changes the density, but cannot be "
            f"simulated. {OWN_SIMULATOR}"
        )
    flat = [rv for rv in model.free_RVs if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]
    if flat and not model.potentials:  # a Potential may be their prior
        raise NoAnswerError(
            f"The prior of {_listed(flat)} is improper, so no true value can be drawn from it. "
            "Calibration needs proper priors."
        )
    if not model.observed_RVs and not model.potentials:
        raise NoAnswerError(
            "The model has no observed variable, so its posterior is its prior. Is `observed=` "
            "missing from the likelihood?"
        )


def simulate(
    generative: GenerativeModel, simulator: Simulator | None, rng: np.random.Generator
) -> Arrays:
    """One truth with its data. Any error but an InputError costs just this one."""
    values = _drawn(generative, rng) if simulator is None else _given(generative, simulator, rng)
    for name, value in values.items():
        if value.shape != generative.shapes[name]:
            raise InputError(
                f"{name} was simulated with the shape {value.shape}, but in the model it has the "
                f"shape {generative.shapes[name]}."
            )
        if not np.isfinite(value).all():
            raise ValueError(f"the simulated {name} is not finite")
    return values


def _drawn(generative: GenerativeModel, rng: np.random.Generator) -> Arrays:
    try:
        return generative.draw(rng)
    except (NotImplementedError, NoAnswerError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise NoAnswerError(f"The model cannot be simulated: {cause}. {OWN_SIMULATOR}") from None


def _given(generative: GenerativeModel, simulator: Simulator, rng: np.random.Generator) -> Arrays:
    model = generative.model
    try:
        values = {name: np.asarray(value, float) for name, value in simulator(rng).items()}
    except Exception as error:
        raise InputError(
            "The simulator must be a function(rng) that returns numbers by name, but it ended in "
            f"{type(error).__name__}: {error}"
        ) from error
    if missing := [rv for rv in model.basic_RVs if rv.name not in values]:
        raise InputError(f"The simulator gives no value for {_listed(missing)}.")
    if unknown := [str(name) for name in values if name not in model.named_vars]:
        # Ranks could not show this: a posterior that never sees some data is still calibrated.
        raise InputError(
            f"The simulator gives {', '.join(unknown)}, which the model does not have. Is a "
            "variable or a likelihood left out of the model?"
        )
    return {name: value for name, value in values.items() if name in generative.shapes}


def _listed(variables: list[Any]) -> str:
    return ", ".join(variable.name for variable in variables)
