"""Bambi's draws, where the model that came with them is only Bambi's inner PyMC model."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayestwin.arrays import Values
from bayestwin.compare.draws import align
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import MismatchError, listed
from bayestwin.model import Model
from bayestwin.names import NameMap

_ADVICE = (
    "Bambi's draws have the raw intercept and no offsets, unlike its inner PyMC model: give the "
    "Bambi model itself, in place of model.backend.model."
)


def as_declared(run: Draws, model: Model | None, names: NameMap | None) -> Draws:
    """`run` in the variables of `model`. It is left as it is, unless Bambi made both."""
    if model is None or not hasattr(model, "pymc") or "__obs__" not in model.layout.coords:
        return run
    from bayestwin.models.backends.bambi_model import around

    bambi, values = around(model.pymc), None
    if bambi is not None:
        shapes = {name: bambi.layout.shapes[name] for name in bambi.free}
        with suppress(MismatchError):
            found, _ = align.columns(run, bambi.layout, align.scalars_of(bambi.layout, shapes))
            values = align.stacked(found, shapes)
    if bambi is None or values is None:
        if run.interface == "bambi":
            raise InputError(_ADVICE)
        return replace(run, notes=(*run.notes, _ADVICE))
    declared = bambi.declared(values)
    # Plain arrays do not say who made them. But draws of the one intercept have next to no density
    # as draws of the other, unless the two nearly coincide.
    is_raw = run.interface == "bambi" or (
        _mean_logp(model, values | declared) > _mean_logp(model, declared | values)
    )
    new = {
        name: value
        for name, value in declared.items()
        if (is_raw if name in values else name not in run.values) and name not in (names or ())
    }
    if not new:
        return run
    note = f"The draws were converted to the PyMC model's {listed(new)}. {_ADVICE}"
    dims = {name: dims for name, dims in run.dims.items() if name not in new}
    return replace(run, values={**run.values, **new}, dims=dims, notes=(*run.notes, note))


def _mean_logp(model: Model, values: Values) -> float:
    logp = model.logp(model.unconstrain(values))
    return float(np.mean(logp[np.isfinite(logp)])) if np.isfinite(logp).any() else -np.inf
