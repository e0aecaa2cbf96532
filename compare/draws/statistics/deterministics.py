"""A Deterministic is a function of the free variables, so each of its draws can be recomputed."""

from collections.abc import Sequence

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Floats, element
from bayestwin.compare.draws import align, rounding
from bayestwin.compare.draws.align import Aligned, Columns
from bayestwin.compare.draws.summary import generator_for
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.model import Model
from bayestwin.names import NameMap
from bayestwin.report import Finding

MOST_VALUES = 4_000_000  # recomputed at once; a longer run is thinned
NEGLIGIBLE = 0.01  # of its sd: room for another library's arithmetic, or for an ODE solver's
OPERATIONS = 16  # each may round once, and in float32 for all that rounded draws can tell
SHAKES = 4  # pairs of opposite corners of the free variables' cells
SLACK = 4  # times the furthest that those move the value
MOST_STRAYS = 0.01  # the share of rounded draws that may fall on the wrong side of a threshold


def mismatches(
    run: Draws, model: Model, wanted: Sequence[str], names: NameMap | None
) -> list[Finding]:
    """The Deterministics among `wanted` that are not what the run's free variables make them.

    A mismatch does not say which side is wrong, so all the free variables must be wanted too.
    """
    layout, free = model.layout, align.scalars_of(model.layout, model.free)
    if not set(free) <= set(wanted):
        return []
    by_variable: dict[str, list[str]] = {}
    for name in align.present(layout, wanted, run, names):
        if (variable := layout.scalar(name)[0]) not in model.free:
            by_variable.setdefault(variable, []).append(name)
    if not by_variable:
        return []
    counts = {
        name for name, is_whole in zip(model.coordinates, model.discrete, strict=True) if is_whole
    }
    inputs = Aligned.of(run, layout, {name: name in counts for name in free}, names)
    rounded, found = bool(inputs.cells.keys() - counts), []
    for variable, scalars in by_variable.items():
        some = scalars[:: -(-len(scalars) // limits.MAX_QUANTITIES)]
        try:
            given = Aligned.of(run, layout, dict.fromkeys(some, False), names)
        except InputError:  # if it is to be judged, the other tests refuse it
            continue
        if given.size != inputs.size:
            continue
        shares = _shares_off(model, variable, inputs, given, counts)
        if off := tuple(name for name in some if shares[name] > MOST_STRAYS * rounded):
            share = f"{100 * max(shares.values()):.3g}%"
            text = f"in {share} of the draws it is not what the model makes of the free variables"
            shown = variable if len(off) > 1 else layout.shown(off[0])
            found.append(Finding(off, "deterministic", text, (shown,)))
    return found


def _shares_off(
    model: Model, variable: str, inputs: Aligned, given: Aligned, counts: set[str]
) -> dict[str, float]:
    """For each scalar of `given`, the share of draws whose gap rounding does not explain."""
    size = np.prod(inputs.size) * (np.prod(model.layout.shapes[variable]) + model.dim)
    kept = np.s_[:, :: int(np.ceil(size / MOST_VALUES))]
    shapes = {name: model.layout.shapes[name] for name in model.free}

    def recomputed(free: Columns) -> Floats:
        points = model.unconstrain(align.stacked(free, shapes))
        sound = np.isfinite(points) & (points >= model.bounds[0]) & (points <= model.bounds[1])
        sound = sound.all(axis=-1)
        points = np.where(sound[..., None], points, model.start)  # a stray count may be an index
        whole = np.asarray(model.constrain(points, [variable])[variable], float)
        values = np.array([element(whole, model.layout.scalar(n)[1]) for n in given.sampled])
        return np.where(sound & np.isfinite(values), values, np.nan)

    free = {name: draws[kept] for name, draws in inputs.columns.items()}
    expected = recomputed(free)
    low, high = np.swapaxes(list(_edges(given, kept).values()), 0, 1)
    gaps = np.maximum(low - expected, expected - high)
    flat = expected.reshape(len(expected), -1)
    spread = np.ma.masked_invalid(flat).std(axis=1).filled(0)[:, None, None]
    epsilon = np.finfo(np.float32).eps if inputs.cells.keys() - counts else model.epsilon
    room = NEGLIGIBLE * spread + OPERATIONS * epsilon * np.abs(expected)
    if np.any(gaps > room):
        edges, moves = _edges(inputs, kept), np.zeros(expected.shape)
        edges |= {name: (free[name], free[name]) for name in counts}
        rng = generator_for(expected.tobytes())
        for _ in range(SHAKES):
            up = rng.random((len(free), *expected.shape[1:])) < 0.5
            for sides in (up, ~up):
                pairs = zip(edges.items(), sides, strict=True)
                corner = {name: np.where(side, ends[1], ends[0]) for (name, ends), side in pairs}
                moves = np.maximum(moves, np.abs(recomputed(corner) - expected))
        # What varies no more than rounding moves it, as a sum that must be 0, is all rounding.
        usual = np.median(np.nan_to_num(moves, nan=np.inf), axis=(1, 2), keepdims=True)
        room = np.where(spread > SLACK * usual, room + SLACK * moves, np.inf)
    return dict(zip(given.sampled, np.mean(gaps > room, axis=(1, 2)).tolist(), strict=True))


def _edges(run: Aligned, kept: tuple[slice, ...]) -> dict[str, tuple[Floats, Floats]]:
    """The least and the most that each of the `kept` draws can have been before it was stored."""
    edges = {}
    for name, draws in run.columns.items():
        cells = run.cells.get(name) or rounding.of_floats(draws)
        edges[name] = cells.low[kept], cells.high[kept]
    return edges
