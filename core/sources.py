"""Draws from wherever they come: `pm.sample`, ArviZ data from any library, or plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.draws import Draws
from bayestwin.errors import InputError

GROUPS = {"posterior": ("posterior",), "predictive": ("predictions", "posterior_predictive")}


def as_draws(source: Any, kind: str = "posterior") -> Draws:
    """Read the posterior draws, or with `kind="predictive"` the predictive ones, from `source`."""
    if isinstance(source, Draws):
        return source
    if not hasattr(source, "groups") and not isinstance(source, Mapping):
        raise InputError(
            "Draws must be what pm.sample returns, or a mapping from names to arrays shaped "
            f"(chain, draw, ...), not {type(source).__name__}."
        )
    group = _group(source, GROUPS[kind])
    if group is None and getattr(source, "children", None):
        raise InputError(
            f"The draws have no {' or '.join(GROUPS[kind])} group, only: {', '.join(source)}."
        )
    statistics = _group(source, ("sample_stats",))
    statistics = {} if statistics is None else statistics
    evidence = statistics.get("log_marginal_likelihood")
    diverging = statistics.get("diverging")
    return Draws(
        values=_arrays(source if group is None else group),
        divergences=None if diverging is None else int(np.sum(np.asarray(diverging))),
        particles=evidence is not None,
        log_evidence=None if evidence is None else _last_stage(np.asarray(evidence)),
    )


def _group(source: Any, names: tuple[str, ...]) -> Any:
    groups = (source[name] for name in names if name in source)
    return next((group for group in groups if isinstance(group, Mapping)), None)


def _arrays(group: Any) -> dict[str, Any]:
    arrays = {}
    for name, value in getattr(group, "data_vars", group).items():
        if {"chain", "draw"} <= set(getattr(value, "dims", ())):
            value = value.transpose("chain", "draw", ...)
        try:
            arrays[str(name)] = np.asarray(value)
        except ValueError:
            raise InputError(f"The chains of {name} differ in length.") from None
    return arrays


def _last_stage(stages: Any) -> Floats:
    """SMC keeps a list of stages for each chain, and only the last is the whole evidence."""
    rows = stages[0] if stages.dtype == object and stages.shape[0] == 1 < stages.ndim else stages
    if stages.dtype == object and not np.ndim(rows[0]):
        rows = stages
    chains = (np.hstack(list(np.atleast_1d(row))).astype(float) for row in rows)
    return np.array([chain[~np.isnan(chain)][-1] for chain in chains])
