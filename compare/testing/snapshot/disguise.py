"""What keeps the user's data out of a model's snapshot.

A point of the posterior can be the data in all but name: a latent value for each row lies next to
that row's observation, and a Deterministic such as a + b·x spells out x. A likelihood of one
observation gives it away too, and so may a label.
"""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.errors import InputError
from bayestwin.layout import label_text
from bayestwin.model import Model

MOST_PLAIN = 32  # elements; a longer variable is taken to have one for each row of some data
FEW_ROWS = 10  # a likelihood of fewer observations than this says too much about each


def per_row(model: Model, name: str) -> bool:
    """Whether a variable may have an element for each row of the data, or for most."""
    size = math.prod(model.layout.shapes[name])
    rows = min((len(each) for each in model.data.values() if np.size(each) > 1), default=np.inf)
    return size > MOST_PLAIN or size >= max(rows / 2, 2)


def pooled(model: Model, points: Floats, bulk: Floats, rng: np.random.Generator) -> Floats:
    """The points, with all entries of each per-row variable drawn from one normal distribution."""
    points = points.copy()
    for name, at in model.slices.items():
        if per_row(model, name):
            points[:, at] = rng.normal(bulk[:, at].mean(), bulk[:, at].std(), points[:, at].shape)
    return np.where(model.discrete, np.round(points), points)


def needs_stand_in(model: Model, name: str, point: Floats) -> bool:
    """Whether pooling is not enough: the variable is discrete, or each row has its own bounds."""
    at = model.slices[name]
    if not per_row(model, name) or model.discrete[at].any():
        return per_row(model, name)
    points = np.tile(point, (2, 1))
    points[:, at] = point[at].mean()
    points[1, at.start] += 1
    even, moved = model.constrain(points, [name])[name]
    is_elementwise = np.sum(even != moved) == 1 and even.size == at.stop - at.start
    return bool(np.ptp(model.bounds[:, at], axis=1).max() > 0 or (is_elementwise and np.ptp(even)))


def stand_in(
    name: str, values: Floats, allowed: Callable[[Floats], bool], rng: np.random.Generator
) -> Floats:
    """Values that follow no row: among the given ones, or else above or below them all."""
    spread, is_whole = values.std() or 1.0, np.all(values == np.round(values))
    steps = np.abs(rng.normal(0, spread, values.shape))
    among = rng.uniform(values.min(), values.max(), values.shape)
    ends = [np.full(values.shape, end, float) for end in (values.max(), values.min()) if is_whole]
    for each in (among, ends[0] + steps if ends else values.max() + spread + steps, *ends):
        if allowed(each := np.round(each) if is_whole else each):
            return each
    if not is_whole and allowed(each := values.min() - spread - steps):
        return each
    raise InputError(
        f"No snapshot: each element of {name} has a range of its own, so any point would give "
        "those away. Keep the old model in the test, and use assert_model_agrees(new, old)."
    )


def follows_no_row(model: Model, name: str, point: Floats) -> bool:
    """Whether a Deterministic treats all its elements alike, as mu + tau·z does.

    It then moves with the free variables of its shape, when their elements change places.
    """
    shape = model.layout.shapes[name]
    alike = [each for each in model.free if model.layout.shapes[each] == shape]
    if not alike or not shape:
        return bool(alike)
    values = model.constrain(point, [*model.free, name])
    axis = int(np.argmax(shape))
    rolled = values | {each: np.roll(values[each], 1, axis) for each in (*alike, name)}
    again = model.constrain(model.unconstrain(rolled), [name])[name]
    return bool(np.allclose(again, rolled[name], rtol=1e-9, atol=0))


def safe_deterministics(model: Model) -> list[str]:
    """All, unless there are so many short ones that they may be one for each row."""
    sizes = {n: math.prod(shape) for n, shape in model.layout.shapes.items() if n not in model.free}
    short = [name for name, size in sizes.items() if size < FEW_ROWS]
    return [name for name in sizes if name not in short or len(short) <= len(model.free)]


def safe_terms(model: Model, terms: Mapping[str, Floats]) -> dict[str, Floats]:
    """Where several terms have few observations, or an unknown number, only their sum is kept."""
    small = [n for n in terms if n not in model.free and np.size(model.data.get(n, ())) < FEW_ROWS]
    return {name: term for name, term in terms.items() if name not in small or len(small) == 1}


def digests(labels: Iterable[object]) -> list[str]:
    """Labels are matched whatever their letter case, and so are these."""
    texts = [label_text(label) for label in labels]
    folded = [text.strip().casefold() for text in texts]
    keys = folded if len(set(folded)) == len(folded) else texts
    return [f"#{hashlib.sha256(key.encode()).hexdigest()[:10]}" for key in keys]


def entries_of(model: Model, names: Iterable[str]) -> Booleans:
    marks = np.zeros(model.dim, bool)
    for name in names:
        marks[model.slices[name]] = True
    return marks
