"""What is wrong with a model whose density is not the exact one, in plain words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.model.space import LEAST_BULK, Space

if TYPE_CHECKING:
    from bayestwin.compare.model.gaps import Meter
    from bayestwin.models.backends.pymc.model import PyMCModel

MOST_NAMED = 4
MARGINALS = (
    "The model's parameters depend on each other, and separate distributions give only their "
    "marginals, so the densities cannot be compared. Give a joint distribution, or check draws."
)


def wrong_inverse(density: "PyMCModel") -> str:
    """Name a transform whose `forward` does not undo its `backward`, if there is one."""
    if not density.transformed.any():
        return ""
    points = density.start + np.random.default_rng(0).uniform(-2, 2, (LEAST_BULK, density.dim))
    values = density.constrain(points)
    again = density.constrain(density.unconstrain(values))
    for name in density.log_jacobians:
        slack = np.sqrt(density.epsilon) * (np.abs(values[name]) + np.ptp(values[name], axis=0))
        if np.any(~(np.abs(again[name] - values[name]) <= slack) & np.isfinite(slack)):
            return (
                f"The transform of {name} is not its own inverse: forward does not undo backward."
            )
    return ""


def wrong_jacobian(density: "PyMCModel", bulk: Floats) -> str:
    """Name a transform that does not stretch volume as much as it claims, if there is one."""
    points, step = bulk[:LEAST_BULK], density.epsilon ** (1 / 3)
    for name, claim in density.log_jacobians.items():
        moves = step * np.eye(density.dim)[density.slices[name]]
        read = density.batched([density.variables[name].ravel(), claim])
        slopes = read(points[:, None] + moves)[0] - read(points[:, None] - moves)[0]
        stretch = np.log(np.linalg.svdvals(np.nan_to_num(slopes))).sum(axis=1)
        if np.ptp(stretch - read(points)[1]) > 10 * step:
            return (
                f"The transform of {name} has a wrong Jacobian (log_jac_det), so a sampler sees "
                "another posterior than the one that the model states."
            )
    return ""


def differences(meter: "Meter", usual: float) -> str:
    """A gap that slopes along a parameter shifts it, and one that bends changes its spread."""
    columns = np.flatnonzero(meter.space.independent)
    gaps = meter.at_rows(meter.space.crossings(columns))
    below, centre, above = gaps.values.reshape(-1, 3).T
    slopes, bends = np.abs(above - below) / 2, np.abs(above + below - 2 * centre) / 2
    sizes = np.maximum(slopes, bends)
    clear = sizes > 2 * np.maximum(gaps.tolerances.reshape(-1, 3).max(axis=1), usual)
    kinds = np.where(slopes > bends, "location", "spread")
    texts = [
        f"{meter.space.shown(columns[at])} (mostly its {kinds[at]})"
        for at in np.argsort(-sizes)
        if clear[at]
    ]
    if not texts:
        return "The two densities differ away from the centre: in a band, the tails or dependence."
    more = f" and {len(texts) - MOST_NAMED} more" if len(texts) > MOST_NAMED else ""
    named = ", ".join(texts[:MOST_NAMED])
    return f"The two densities differ along {named}{more}. Check the priors and the data."


def narrower(space: Space, rows: Floats, ruled_out: Any) -> str:
    if ruled_out.all():
        return "The model has no density at any of the points where the exact posterior has."
    allowed, refused = rows[~ruled_out], rows[ruled_out]
    outside = (refused < allowed.min(axis=0)) | (refused > allowed.max(axis=0))
    found = (
        f"The model rules out {len(refused):,} of {len(rows):,} points that the exact posterior "
        "allows."
    )
    if not outside.any():
        return found
    name = space.shown(int(outside.sum(axis=0).argmax()))
    return f"{found} Its support looks too narrow along {name}."


def elsewhere(space: Space, row: Floats) -> str:
    """`row` is a point far from the exact posterior's bulk, at which the densities differ."""
    for bounds, outside in ((space.low, row < space.low), (space.high, row > space.high)):
        for column in np.flatnonzero(outside).tolist():
            return (
                f"The model allows {space.shown(column)} beyond {bounds[column]:g}; the exact "
                "posterior does not."
            )
    column = int(np.argmax(np.abs(row - np.median(space.bulk, axis=0)) / space.bulk.std(axis=0)))
    return (
        "The two densities match in the bulk, but differ far from it, as when the model has a "
        f"second mode: look near {space.shown(column)} = {row[column]:.4g}."
    )


def dependent(meter: "Meter", reference: Distributions, usual: float) -> bool:
    """Whether the gap fails to be a sum over the parts that the reference gives separately."""
    first, second = np.split(meter.space.bulk[:LEAST_BULK], 2)
    joint = {name: law.names[0] for law in reference.joint_parts() for name in law.names}
    parts = np.array([joint.get(name, name) for name in meter.space.names])
    corners = [
        (first, second, np.where(part, first, second), np.where(part, second, first))
        for part in np.unique(parts)[:, None] == parts
    ]
    gaps = meter.at_rows(np.reshape(corners, (-1, len(parts))))
    values, tolerances = (
        each.reshape(len(corners), 4, -1) for each in (gaps.values, gaps.tolerances)
    )
    mixed = values[:, 0] + values[:, 1] - values[:, 2] - values[:, 3]
    return bool(np.any(np.abs(mixed) > np.fmax(tolerances, usual).sum(axis=1)))
