"""Draws from wherever they come: `pm.sample`, ArviZ data from any library, or plain arrays."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Booleans, Floats
from bayestwin.draws import Draws
from bayestwin.errors import InputError

GROUPS = {
    "posterior": ("posterior",),
    "predictive": ("predictions", "posterior_predictive"),
    "any": ("posterior", "predictions", "posterior_predictive"),
}
DATA_GROUPS = ("constant_data", "observed_data")


def as_draws(source: Any, kind: str = "posterior") -> Draws:
    """Read the draws in `source`, with their labels and what the sampler says of the run.

    Args:
        source: a `Draws`, ArviZ data, or a mapping from names to arrays `(chain, draw, ...)`.
        kind: which groups of ArviZ data to read: "posterior", "predictive" or "any". A variable
            that several have comes from the first in `GROUPS`.

    >>> as_draws({"mu": [[0.1, 0.2, 0.3]]}).values["mu"].shape
    (1, 3)
    """
    if isinstance(source, Draws):
        return source
    if not isinstance(source, Mapping):
        shaped = f" shaped {source.shape}" if isinstance(source, np.ndarray) else ""
        raise InputError(
            "Draws must be what pm.sample returns, or a mapping from names to arrays whose axes "
            f"are (chain, draw, ...), not {type(source).__name__}{shaped}."
        )
    groups = _groups(source, GROUPS[kind])
    if not groups and getattr(source, "children", None):
        raise InputError(
            f"The draws have no {' or '.join(GROUPS[kind])} group, only: {', '.join(source)}."
        )
    variables: dict[str, Any] = {}
    for group in groups or [source]:
        for name, value in getattr(group, "data_vars", group).items():
            variables.setdefault(str(name), _chain_first(value))
    statistics: Any = next(iter(_groups(source, ("sample_stats",))), {})
    attributes: dict[str, Any] = {}
    for holder in (source, statistics, *groups[:1]):
        attributes |= getattr(holder, "attrs", {})
    flags = statistics.get("diverging")
    divergences = attributes.get("divergences") if flags is None else count_flags(flags)
    evidence = statistics.get("log_marginal_likelihood")
    logp = statistics.get("lp", statistics.get("logp"))
    seconds, digits = attributes.get("sampling_time"), attributes.get("significant_digits")
    return Draws(
        {name: _array(name, value) for name, value in variables.items()},
        None if divergences is None else int(divergences),
        bool(attributes.get("particles", evidence is not None)),
        None if evidence is None else _last_stage(np.asarray(evidence)),
        None if seconds is None else float(np.sum(seconds)),
        *_labels(variables),
        notes=tuple(json.loads(attributes.get("reading_notes", "[]"))),
        digits=None if digits is None else int(digits),
        walkers=bool(attributes.get("walkers", attributes.get("inference_library") == "emcee")),
        interface=attributes.get("modeling_interface"),
        data=carried_data(source),
        predicted=bool(attributes.get("predicted", _groups(source, ("posterior_predictive",)))),
        logp=None if logp is None else np.asarray(logp),
        diverging=_set_flags(flags) if flags is not None and divergences else None,
    )


def carried_data(source: Any) -> Mapping[str, Floats]:
    """The numbers that a run says its model was given, by name. Only ArviZ data have any."""
    if isinstance(source, Draws):
        return source.data
    groups = _groups(source, DATA_GROUPS) if hasattr(source, "children") else []
    return {
        str(name): np.asarray(value)
        for group in groups
        for name, value in group.data_vars.items()
        if value.dtype.kind in "biuf" and value.size <= limits.MAX_DRAWN_VALUES
    }


def count_flags(flags: Any) -> int | None:
    """How many are set. NaN marks one that is not known, and if none is, there is no count."""
    values = np.asarray(flags, float)
    return None if np.isnan(values).all() else int(np.count_nonzero(values > 0))


def _set_flags(flags: Any) -> Booleans:
    return np.asarray(_chain_first(flags), float) > 0


def _groups(source: Any, names: tuple[str, ...]) -> list[Any]:
    groups = (source[name] for name in names if name in source)
    return [group for group in groups if isinstance(group, Mapping)]


def _chain_first(value: Any) -> Any:
    if "sample" in getattr(value, "dims", ()) and "chain" in value.coords:  # from az.extract
        value = value.unstack("sample")
    dims = set(getattr(value, "dims", ()))
    if "draw" in dims and "chain" not in dims:  # one chain, picked out with sel
        value = value.expand_dims("chain")
    return value.transpose("chain", "draw", ...) if "draw" in dims else value


def _array(name: str, value: Any) -> Any:
    masked = any(map(np.ma.is_masked, value if isinstance(value, list | tuple) else [value]))
    try:
        return np.ma.asarray(value) if masked else np.asarray(value)
    except ValueError:
        raise InputError(f"The chains of {name} differ in length.") from None


def _labels(variables: Mapping[str, Any]) -> tuple[dict[str, list[str]], dict[str, Any]]:
    dims: dict[str, list[str]] = {}
    coords: dict[str, Any] = {}
    for name, value in variables.items():
        axes = {dim: np.asarray(value[dim]) for dim in getattr(value, "dims", ())[2:]}
        if all(_is_filler(name, dim, labels) for dim, labels in axes.items()):
            continue
        for dim, labels in axes.items():
            # Separate arrays, or separate groups, may label one dimension differently.
            own = str(dim) if np.array_equal(coords.get(dim, labels), labels) else f"{name}_{dim}"
            dims.setdefault(name, []).append(own)
            coords[own] = labels
    return dims, coords


def _is_filler(name: str, dim: str, labels: Any) -> bool:
    """Whether ArviZ made the axis up, for a variable that was given no dims."""
    return str(dim).startswith(f"{name}_dim_") and np.array_equal(labels, np.arange(len(labels)))


def _last_stage(stages: Any) -> Floats:
    """SMC keeps a list of stages for each chain, and only the last is the whole evidence."""
    rows = stages[0] if stages.dtype == object and stages.shape[0] == 1 < stages.ndim else stages
    if stages.dtype == object and not np.ndim(rows[0]):
        rows = stages
    chains = (np.hstack(list(np.atleast_1d(row))).astype(float) for row in rows)
    return np.array([chain[~np.isnan(chain)][-1] for chain in chains])
