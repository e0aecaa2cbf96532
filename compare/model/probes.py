"""Where to look besides the bulk: in the tails, far away, and at each bound and past it."""

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.model.view import Densities, View
from bayestwin.model import Model

STRETCHES = (1.5, 3.0, 9.0)
NEAR_EDGE = 12.0  # so far along, a transform has come within e^-12 of its bound
AT_EDGE = 40.0  # and here within rounding
PAST = 1e-4  # how far to step past a bound, as a share of the way to it


def tails(model: Model, bulk: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Points of the bulk pushed outwards: half of them whole, and half in only some entries."""
    some, centre = rng.choice(bulk, count), np.median(bulk, axis=0)
    stretch = rng.choice(STRETCHES, (count, 1))
    share = model.dim ** -rng.random((count, 1))
    partly = np.where(rng.random(some.shape) < share, stretch, 1)
    whole = 1 + (stretch - 1) / model.dim**0.25  # many entries fall quickly, all together
    factors = np.where(np.arange(count)[:, None] % 2, partly, whole)
    return _whole_numbers(model, centre + factors * (some - centre))


def far_away(model: Model, bulk: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Reflections, swaps, scatter and prior draws: where one model may have a mode of its own."""
    some, every = rng.choice(bulk, count), np.arange(count)
    reflected, swapped = some.copy(), some.copy()
    reflected[every, every % model.dim] *= -1
    mirrored = np.where((every % 2)[:, None] * rng.random(some.shape) < 0.5, -some, some)
    first, second = rng.integers(model.dim, size=(2, count))
    swapped[every, first], swapped[every, second] = some[every, second], some[every, first]
    scattered = model.start + rng.normal(size=some.shape) * rng.choice([1, 3, 10], (count, 1))
    points = [reflected, mirrored, swapped, scattered, model.prior_points(count, rng)]
    return _whole_numbers(model, np.vstack(points))


def remote(model: Model, home: Floats, entries: Booleans) -> Floats:
    """Each variable that has no transform moved very far, where another model may have a bound."""
    moves = np.outer([-1e4, -30, 30, 1e4], 1 + np.abs(home)) * (entries & ~model.transformed)
    if model.has_solver:  # it might never return
        return np.empty((0, model.dim))
    every = np.arange(model.dim)
    marks = np.array([(every >= at.start) & (every < at.stop) for at in model.slices.values()])
    moves = (marks[:, None] * moves).reshape(-1, model.dim)
    return _whole_numbers(model, home + moves[moves.any(axis=1)])


def at_bounds(view: View, entries: Booleans, count: int, rng: np.random.Generator) -> Densities:
    """A typical point, moved to just inside each bound of these entries and just past it.

    Each variable is moved whole, and then up to `count` entries one at a time.
    """
    model, home = view.model, view.home
    bounded = (model.transformed | np.isfinite(model.bounds).any(axis=0)) & ~model.periodic
    every, bounded = np.arange(model.dim), bounded & entries
    marks = [bounded & (every >= at.start) & (every < at.stop) for at in model.slices.values()]
    marks += [every == entry for entry in rng.permutation(every[bounded])[:count]]
    moved = np.array(list({each.tobytes(): each for each in marks}.values()))[:, None]

    def towards(distance: float) -> Floats:
        ends = np.where(np.isfinite(model.bounds), model.bounds, home)
        near = _whole_numbers(model, ends + np.exp(-distance) * (home - ends))
        goals = np.where(model.transformed, home + distance * np.array([[-1], [1]]), near)
        return np.where(moved, goals, home).reshape(-1, model.dim)

    inside, edges = view.read(home), view.read(towards(AT_EDGE))
    way = edges - inside
    # Where the values go on growing, there is no bound.
    stops = np.abs(view.read(towards(2 * AT_EDGE)) - edges) <= 1e-9 * np.abs(way)
    past = (edges + PAST * way)[stops.all(axis=1) & way.any(axis=1)]
    # Past the bound of a discrete entry lies the next whole number.
    stepped = moved & model.discrete & np.isfinite(model.bounds)
    beyond = np.where(stepped, model.bounds + np.array([[-1], [1]]), home)[stepped.any(axis=-1)]
    past = np.vstack([past, view.read(beyond)])
    return view.at_points(towards(NEAR_EDGE)) + view.at_points(
        view.locate(past), past, ruled_out=True
    )


def _whole_numbers(model: Model, points: Floats) -> Floats:
    return np.where(model.discrete, np.round(points), points)
