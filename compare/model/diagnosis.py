"""Where two densities differ, in plain words."""

from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.model import gaps, maps
from bayestwin.compare.model.alignment import Pair
from bayestwin.compare.model.gaps import LEAST_POINTS, Gaps
from bayestwin.compare.model.view import MARGIN, Reader, View, themselves
from bayestwin.errors import NoAnswerError
from bayestwin.layout import listed
from bayestwin.report import Finding

MOST_NAMED = 4
MOST_CROSSED = 64  # entries; with more, only whole variables are named


def wrong_jacobians(pair: Pair[Any]) -> list[Finding]:
    """Transforms that do not stretch as much as they claim."""
    views = [side for side in (pair.new, pair.old) if isinstance(side, View)]
    text = (
        "The transform of {} has a wrong Jacobian (log_jac_det), so a sampler sees another "
        "posterior than the one that the model states."
    )
    return [Finding((), "transform", text.format(n)) for n in map(_wrong_jacobian, views) if n]


def _wrong_jacobian(view: View) -> str:
    """Only a transform that keeps a variable's size has one plain Jacobian."""
    model, shapes = view.model, view.model.layout.shapes
    suspects = [
        name
        for name, at in model.slices.items()
        if np.prod(shapes[name]) == at.stop - at.start and model.transformed[at].any()
    ]
    if not suspects:
        return ""
    read = Reader(model, themselves(model.layout, suspects))
    columns = np.concatenate([np.arange(model.dim)[model.slices[name]] for name in suspects])
    stages = maps.stages_of(read.changes(view.home, suspects), np.arange(len(columns)), columns)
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
        if np.ptp(with_it - without - measured) > MARGIN * error.sum():
            return name
    return ""


def _wrong_inverse(view: View) -> str:
    model = view.model
    moves = np.random.default_rng(0).uniform(-1, 1, (LEAST_POINTS, model.dim)) * model.transformed
    values = model.constrain(view.home + moves, model.free)
    again = model.constrain(model.unconstrain(values), model.free)
    for name, value in values.items():
        slack = np.sqrt(model.epsilon) * (np.abs(value) + np.ptp(value.astype(float), axis=0))
        if np.any(np.abs(again[name] - value) > slack):
            return name
    return ""


def directions(pair: Pair[Any], found: Gaps, parameters: tuple[str, ...]) -> list[Finding]:
    """A gap that slopes along a parameter shifts it, and one that bends changes its spread."""
    old, texts = pair.old, []
    is_plain = isinstance(old, View) and old.direct and old.model.dim <= MOST_CROSSED
    if is_plain and not (old.latent.any() or pair.new.latent.any()):
        texts = _crossings(pair, found)
    if texts:
        more = f" and {len(texts) - MOST_NAMED} more" if len(texts) > MOST_NAMED else ""
        text = f"The two densities differ along {', '.join(texts[:MOST_NAMED])}{more}."
    elif parameters:
        text = f"The gap depends on {listed(parameters)}."
    else:
        text = "The two densities differ in the bulk, but along no one parameter."
    return [Finding((), "density", text)]


def _crossings(pair: Pair[View], found: Gaps) -> list[str]:
    model = pair.old.model
    points = found.old.points[found.in_bulk]
    low, centre, high = np.quantile(points, [0.16, 0.5, 0.84], axis=0, method="lower")
    steps = np.diag(np.minimum(centre - low, high - centre))
    crossing = gaps.at_rows(
        pair, pair.old.read(np.vstack([centre, centre - steps, centre + steps]))
    )
    below, above = (crossing.values[1:] - crossing.values[0]).reshape(2, -1)
    slopes, bends = np.abs(above - below) / 2, np.abs(above + below) / 2
    sizes = np.maximum(slopes, bends)
    clear = sizes > 2 * np.fmax(crossing.rounding[1:].reshape(2, -1).max(axis=0), found.usual)
    kinds = np.where(slopes > bends, "location", "spread")
    order = np.argsort(-sizes)
    return [f"{model.listed([at])} (mostly its {kinds[at]})" for at in order[clear[order]]]


def supports(pair: Pair[Any], found: Gaps) -> list[Finding]:
    """Where only one of the two has a density."""
    if name := _wrong_inverse(pair.new):
        text = f"The transform of {name} is not its own inverse: forward does not undo backward."
        return [Finding((), "transform", text)]
    if not np.isfinite(found.values).any():
        return [Finding((), "support", "The two have no density at any of the same points.")]
    marked = found.declared if found.declared.any() else found.one_sided
    sides = (marked & (found.values < 0), marked & (found.values > 0))
    return [_support(pair, found, at, wider) for wider, at in enumerate(sides) if at.any()]


def _support(pair: Pair[Any], found: Gaps, marked: Any, wider: int) -> Finding:
    both, alone = found.old.rows[np.isfinite(found.values)], found.old.rows[marked]
    low, high = both.min(axis=0), both.max(axis=0)
    beyond = np.array([alone < low, alone > high])
    # A row that leaves the common range in one column alone says most.
    votes = (beyond / np.maximum(beyond.sum(axis=(0, 2)), 1)[:, None]).sum(axis=1)
    side, column = map(int, np.unravel_index(votes.argmax(), votes.shape))
    if not votes.any():
        which, where = "model" if wider else "reference", _furthest(pair, found, alone[0])
        return Finding((), "support", f"Only the {which} has a density near {where}.")
    name, edge = pair.shared.shown(column), float((low, high)[side][column])
    way = abs(edge - np.median(both[:, column])) or 1.0
    bound = f"{round(edge, 2 - int(np.floor(np.log10(way)))):zg}"  # to three digits of the way
    if wider:
        text = f"the model allows {name} beyond {bound}; the reference does not."
    else:
        text = f"the model's is too narrow along {name}, and ends near {bound}."
    variable = pair.shared.layout.scalar(pair.shared.scalars[column])[0]
    return Finding((variable,), "support", text, (f"The support of {variable}",))


def elsewhere(pair: Pair[Any], found: Gaps, at: int) -> Finding:
    """`at` is a point outside the bulk, at which the densities differ."""
    text = (
        "The two densities match in the bulk, but differ outside it, as when one has another tail "
        f"or a second mode: look near {_furthest(pair, found, found.old.rows[at])}."
    )
    return Finding((), "tails", text)


def _furthest(pair: Pair[Any], found: Gaps, row: Floats) -> str:
    bulk = found.old.rows[: found.bulk]
    distances = np.nan_to_num(np.abs(row - np.median(bulk, axis=0)) / bulk.std(axis=0))
    column = int(distances.argmax())
    return f"{pair.shared.shown(column)} = {row[column]:.4g}"


def dependent(pair: Pair[View], found: Gaps, reference: Distributions) -> bool:
    """Whether the gap fails to be a sum over the parts that the reference gives separately."""
    points = np.resize(found.old.points[found.in_bulk], (LEAST_POINTS, pair.old.model.dim))
    first, second = np.split(points, 2)
    joint = {name: law.names[0] for law in reference.joint_parts() for name in law.names}
    parts = np.array([joint.get(name, name) for name in pair.old.model.coordinates])
    corners = [
        (first, second, np.where(part, first, second), np.where(part, second, first))
        for part in np.unique(parts)[:, None] == parts
    ]
    there = gaps.at_rows(pair, pair.old.read(np.reshape(corners, (-1, len(parts)))))
    values, rounding = (x.reshape(len(corners), 4, -1) for x in (there.values, there.rounding))
    mixed = values[:, 0] + values[:, 1] - values[:, 2] - values[:, 3]
    return bool(np.any(np.abs(mixed) > np.fmax(rounding, found.usual).sum(axis=1)))
