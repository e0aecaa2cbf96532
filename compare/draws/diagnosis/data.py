"""Whether draws were made with the data that their model has now.

ArviZ data keep a copy of them, but `pm.sample_posterior_predictive(extend_inferencedata=True)`
overwrites it with the model's data of that moment. The sampler's record of the log density then
tells what the copy cannot.
"""

from typing import Any

import numpy as np

from bayestwin.compare.draws import align
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import listed
from bayestwin.model import Model
from bayestwin.names import NameMap

CURE = (
    "Give the model the data that it was sampled with, as by pm.set_data, or sample it again. To "
    'judge the draws regardless, give only idata["posterior"]'
)
POINTS = 100  # in each chain, at which the log densities are compared
SAME = 0.02  # the sd of their gap, which is about the most that it could shift a mean, in sds


def difference(run: Draws, model: Model, names: NameMap | None) -> str | None:
    """How the data that came with the draws differ from the model's, and what to do about it."""
    shared = [name for name in run.data if name in model.data]
    changes = [f"{n} ({how})" for n in shared if (how := _how(run.data[n], model.data[n]))]
    if not changes or (_is_in_doubt(run) and has_recorded_density(run, model, names)):
        return None
    own = "the draws' own constant_data and observed_data"
    return f"the data differ from {own}, in {listed(changes)}. {CURE}"


def overwritten(run: Draws, model: Model, names: NameMap | None) -> str | None:
    """The same, where the copy cannot show it.

    Ask only of draws that disagree: right ones from another library may have another log density.
    """
    if not _is_in_doubt(run) or has_recorded_density(run, model, names) is not False:
        return None
    return (
        "the sampler recorded another log density than the model has now, as when the data differ "
        f"because they were set for predictions. {CURE}"
    )


def _is_in_doubt(run: Draws) -> bool:
    """Whether the copy of the data may have been overwritten."""
    return bool(run.predicted and run.data)


def has_recorded_density(run: Draws, model: Model, names: NameMap | None) -> bool | None:
    """Whether the sampler's record of the log density is the model's. None if it cannot be told."""
    if run.logp is None:
        return None
    try:
        layout = model.layout
        free, _ = align.columns(run, layout, align.scalars_of(layout, model.free), names)
        if any(each.shape != run.logp.shape for each in free.values()):
            return None
        first = {name: each[:, :POINTS] for name, each in free.items()}
        values = align.stacked(first, {name: layout.shapes[name] for name in model.free})
        logp = model.logp(model.unconstrain(values))
    except InputError:
        return None
    with np.errstate(invalid="ignore"):  # some samplers record the energy, which is its negative
        return any(np.std(logp - sign * run.logp[:, :POINTS]) < SAME for sign in (1, -1))


def _how(then: Any, now: Any) -> str | None:
    then, now = np.squeeze(then), np.squeeze(now)  # ArviZ gives a scalar an axis
    if now.dtype.kind not in "biuf":
        return None
    if then.shape != now.shape:
        return f"shaped {now.shape}, not {then.shape}"
    if then.ndim and then.size and {then.min(), now.min()} == {0, 1} and _is_index(then, now):
        return None
    # Either side may have been stored in float32, and a missing value is written in many ways.
    kind = np.float32 if np.float32 in (then.dtype, now.dtype) else np.float64
    then, now = then.astype(kind), now.astype(kind)
    same = np.isclose(then, now, rtol=4 * np.finfo(kind).eps, atol=0) | np.isnan(then + now)
    return None if same.all() else f"{np.sum(~same):,} of {same.size:,} values"


def _is_index(then: Any, now: Any) -> bool:
    """Whether both are one index, which Stan counts from 1 and the others from 0."""
    from_zero = [each.astype(float) - each.min() for each in (then, now)]
    return bool(np.array_equal(*from_zero) and np.all(from_zero[0] % 1 == 0))
