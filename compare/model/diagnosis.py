"""Why two densities differ, in plain words."""

import numpy as np

from bayestwin.arrays import Floats, scalar_names
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.model import gaps, maps
from bayestwin.compare.model.alignment import Pair
from bayestwin.compare.model.gaps import LEAST_POINTS, Gaps
from bayestwin.compare.model.view import Reader, View, themselves
from bayestwin.errors import NoAnswerError

MOST_NAMED = 4
MARGINALS = (
    "The model's parameters depend on each other, and separate distributions give only their "
    "marginals, so the densities cannot be compared. Give a joint distribution, or check draws."
)


def wrong_inverse(view: View) -> str:
    """Name a transform whose `forward` does not undo its `backward`, if there is one."""
    model = view.model
    moves = np.random.default_rng(0).uniform(-1, 1, (LEAST_POINTS, model.dim)) * model.transformed
    values = model.constrain(view.home + moves, model.free)
    again = model.constrain(model.unconstrain(values), model.free)
    for name, value in values.items():
        slack = np.sqrt(model.epsilon) * (np.abs(value) + np.ptp(value.astype(float), axis=0))
        if np.any(~(np.abs(again[name] - value) <= slack) & np.isfinite(slack)):
            return (
                f"The transform of {name} is not its own inverse: forward does not undo backward."
            )
    return ""


def wrong_jacobian(view: View) -> str:
    """Name an elementwise transform that does not stretch as much as it claims, if there is one."""
    model, shapes = view.model, view.model.layout.shapes
    sizes = {name: at.stop - at.start for name, at in model.slices.items()}
    plain = [name for name in model.free if np.prod(shapes[name]) == sizes[name]]
    suspects = [name for name in plain if model.transformed[model.slices[name]].any()]
    if not suspects:
        return ""
    scalars = [each for name in suspects for each in scalar_names(name, shapes[name])]
    read = Reader(model, themselves(scalars, model))
    columns = np.concatenate([np.arange(model.dim)[model.slices[name]] for name in suspects])
    stages = maps.stages_of(read.changes(view.home, suspects), np.arange(len(scalars)), columns)
    transform = maps.SmoothMap(read, stages or [], view.map.scale, model.epsilon)
    for name in suspects if stages else ():
        points = np.tile(view.home, (3, 1))
        points[:, model.slices[name]] += np.array([[-0.5], [0], [0.5]])
        try:
            with_it, without = model.logp(points), model.logp(points, jacobian=False)
        except NoAnswerError:
            break
        measured, error = transform.log_det(points)
        error += model.epsilon * np.abs(with_it) + gaps.LEAST_NOISE
        if np.ptp(with_it - without - measured) > gaps.MARGIN * error.sum():
            return (
                f"The transform of {name} has a wrong Jacobian (log_jac_det), so a sampler sees "
                "another posterior than the one that the model states."
            )
    return ""


def differences(pair: Pair, found: Gaps) -> str:
    """A gap that slopes along a parameter shifts it, and one that bends changes its spread."""
    model = pair.old.model
    low, centre, high = np.quantile(found.old.points[found.in_bulk], [0.16, 0.5, 0.84], axis=0)
    steps = np.diag(np.minimum(centre - low, high - centre))
    crossing = gaps.at_points(pair, np.vstack([centre, centre - steps, centre + steps]))
    below, above = (crossing.values[1:] - crossing.values[0]).reshape(2, -1)
    slopes, bends = np.abs(above - below) / 2, np.abs(above + below) / 2
    sizes = np.maximum(slopes, bends)
    clear = sizes > 2 * np.fmax(crossing.rounding[1:].reshape(2, -1).max(axis=0), found.usual)
    kinds = np.where(slopes > bends, "location", "spread")
    texts = [
        f"{model.listed([at])} (mostly its {kinds[at]})" for at in np.argsort(-sizes) if clear[at]
    ]
    if not texts:
        return "The two densities differ away from the centre: in a band, the tails or dependence."
    more = f" and {len(texts) - MOST_NAMED} more" if len(texts) > MOST_NAMED else ""
    named = ", ".join(texts[:MOST_NAMED])
    return f"The two densities differ along {named}{more}. Check the priors and the data."


def supports(pair: Pair, found: Gaps) -> str:
    """Where only one of the two has a density."""
    rows, both = found.old.rows, np.isfinite(found.values)
    if not both.any():
        return "The model has no density at any of the points where the reference has."
    narrower = found.one_sided & (found.values < 0)
    alone = rows[narrower if narrower.any() else found.one_sided]
    low, high = rows[both].min(axis=0), rows[both].max(axis=0)
    beyond = np.array([alone < low, alone > high])
    # A row that leaves the common range in one column alone says most.
    votes = (beyond / np.maximum(beyond.sum(axis=(0, 2)), 1)[:, None]).sum(axis=1)
    side, column = np.unravel_index(votes.argmax(), votes.shape)
    if not votes.any():
        where = _furthest(pair, found, alone[0])
        return f"Only the {'reference' if narrower.any() else 'model'} has a density near {where}."
    name, edge = pair.shown[column], float((low, high)[side][column])
    way = abs(edge - np.median(rows[both, column])) or 1.0
    bound = f"{round(edge, 2 - int(np.floor(np.log10(way)))):zg}"  # to three digits of the way
    if narrower.any():
        return f"The model's support is too narrow along {name}: it ends near {bound}."
    return f"The model allows {name} beyond {bound}; the reference does not."


def elsewhere(pair: Pair, found: Gaps, row: Floats) -> str:
    """`row` is a point far from the reference's bulk, at which the densities differ."""
    return (
        "The two densities match in the bulk, but differ far from it, as when the model has a "
        f"second mode: look near {_furthest(pair, found, row)}."
    )


def _furthest(pair: Pair, found: Gaps, row: Floats) -> str:
    bulk = found.old.rows[: found.bulk]
    column = np.argmax(np.nan_to_num(np.abs(row - np.median(bulk, axis=0)) / bulk.std(axis=0)))
    return f"{pair.shown[column]} = {row[column]:.4g}"


def dependent(pair: Pair, found: Gaps, reference: Distributions) -> bool:
    """Whether the gap fails to be a sum over the parts that the reference gives separately."""
    first, second = np.split(
        np.resize(found.old.points[found.in_bulk], (16, pair.old.model.dim)), 2
    )
    joint = {name: law.names[0] for law in reference.joint_parts() for name in law.names}
    parts = np.array([joint.get(name, name) for name in pair.old.model.coordinates])
    corners = [
        (first, second, np.where(part, first, second), np.where(part, second, first))
        for part in np.unique(parts)[:, None] == parts
    ]
    there = gaps.at_points(pair, np.reshape(corners, (-1, len(parts))))
    values, rounding = (x.reshape(len(corners), 4, -1) for x in (there.values, there.rounding))
    mixed = values[:, 0] + values[:, 1] - values[:, 2] - values[:, 3]
    return bool(np.any(np.abs(mixed) > np.fmax(rounding, found.usual).sum(axis=1)))
