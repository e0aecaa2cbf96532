"""Line a user's draws up with the quantities that a reference has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Floats, Shapes, element_name, scalar_names
from bayestwin.compare.draws import rounding
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.compare.draws.summary import Summary
from bayestwin.compare.io.readers.fits import recognised
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.model import Model
from bayestwin.names import Matching, NameMap, Subset, match, mentioned, select
from bayestwin.own_density import OwnDensity
from bayestwin.sources import as_draws

type Columns = dict[str, Floats]  # each scalar's draws, shaped (chain, draw)

MOST_CHAINS = 2048  # every two are compared


@dataclass(frozen=True, eq=False)
class Aligned:
    """A run, as draws of our scalars.

    Attributes:
        cells: of those scalars that were stored more coarsely than as float64.
        matching: what stood for each scalar among the run's own variables.
    """

    sampled: Mapping[str, Summary]
    cells: Mapping[str, rounding.Cells]
    matching: Matching
    mixing: Mixing

    @classmethod
    def of(
        cls, run: Draws, layout: Layout, natural: Mapping[str, bool], names: NameMap | None
    ) -> "Aligned":
        """`natural` has the scalars to find, and says which are round by nature, as counts are."""
        found, matching = columns(run, layout, natural, names)
        sampled = {name: Summary(np.ascontiguousarray(x, float)) for name, x in found.items()}
        cells = rounding.cells(matching, run.values, run.digits, natural)
        chains = len(next(iter(found.values())))
        return cls(sampled, cells, matching, Mixing(chains, run.particles, run.walkers))

    @property
    def columns(self) -> Columns:
        return {name: each.draws for name, each in self.sampled.items()}

    @property
    def size(self) -> tuple[int, ...]:
        """(chain, draw)."""
        return next(iter(self.sampled.values())).draws.shape


def read(
    source: Any,
    layout: Layout,
    names: NameMap | None = None,
    kind: str = "posterior",
    model: Model | None = None,
) -> Draws:
    """Whatever a user gives as draws of the variables in `layout`. `kind` is as for `as_draws`."""
    is_array = hasattr(source, "__array_namespace__")  # NumPy's or JAX's, and no table
    if is_array and isinstance(model, OwnDensity):  # no transform leaves doubt about the scale
        source = _of_points(source, model)
    return as_draws(recognised(source, layout, names), kind)


def _of_points(points: Any, model: Model) -> dict[str, Any]:
    if points.ndim != 3 or points.shape[-1] != model.dim:
        raise InputError(
            f"An array of draws must be shaped (chain, draw, {model.dim}), not {points.shape}. "
            "For a single chain, add an axis: draws[None]."
        )
    shapes, (low, high) = model.layout.shapes, model.bounds
    if (turned := model.periodic & ((points < low) | (points > high))).any():
        points = np.where(turned, model.unconstrain(model.constrain(points)), points)
    return {
        name: points[..., at].reshape(points.shape[:2] + shapes[name])
        for name, at in model.slices.items()
    }


def scalars_of(layout: Layout, variables: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for each in variables for name in scalar_names(each, layout.shapes[each]))


def present(
    layout: Layout, scalars: Iterable[str], run: Draws, names: NameMap | None
) -> tuple[str, ...]:
    """Those of `scalars` whose variable the run has, by its own name or through `names`."""
    given = {name.partition("[")[0] for name in (*run.values, *(names or ()))} | set(run.values)
    return tuple(name for name in scalars if layout.scalar(name)[0] in given)


def chosen(
    layout: Layout, scalars: tuple[str, ...], run: Draws, only: Subset, exclude: Subset
) -> tuple[tuple[str, ...], set[str]]:
    """The scalars to judge, and the run's own variables that `exclude` names."""
    wanted, theirs, dropped = select(layout, scalars, only), set[str](), set[str]()
    for name in [exclude] if isinstance(exclude, str) else exclude or ():
        own = {each for each in run.values if name in (each, each.partition("[")[0])}
        theirs |= own
        try:
            dropped.update(select(layout, scalars, name, "exclude"))
        except InputError:
            if not own and run.layout.locate(name) is None:
                raise
    return tuple(name for name in wanted if name not in dropped), theirs


def columns(
    run: Draws, ours: Layout, wanted: Iterable[str] | None = None, names: NameMap | None = None
) -> tuple[Columns, Matching]:
    """The draws of each of `wanted`, and how they were found."""
    stems = {name.partition("[")[0] for name in mentioned(ours, names)}
    for name, value in run.values.items():
        if np.ndim(value) < 2 and name.partition("[")[0] in stems:
            raise InputError(
                f"The draws of {name} are shaped {np.shape(value)}; expected (chain, draw, ...). "
                "For a single chain, add an axis: draws[None]."
            )
    matching = match(ours, run.layout, wanted, names)
    for name in matching.used:  # the others may hold anything
        if np.ma.is_masked(run.values[name]):
            raise InputError(f"The draws of {name} have masked values: give whole chains.")
        if (dtype := np.asarray(run.values[name]).dtype).kind not in "biuf":
            raise InputError(f"The draws of {name} must be real numbers, not {dtype}.")
    found = matching.read(run.values)
    _require_one_size(found)
    return found, matching


def stacked(found: Columns, shapes: Shapes) -> dict[str, Floats]:
    """Whole variables again. A matrix given by one triangle is mirrored."""

    def column(variable: str, index: tuple[int, ...]) -> Floats:
        name, mirror = (element_name(variable, order) for order in (index, index[::-1]))
        return found[name if name in found else mirror]

    size = next(iter(found.values())).shape
    return {
        variable: np.stack([column(variable, i) for i in np.ndindex(shape)], -1).reshape(
            size + shape
        )
        for variable, shape in shapes.items()
    }


def _require_one_size(found: Columns) -> None:
    if not found:
        raise InputError("There is nothing to check: no quantities were given.")
    (first, column), *others = found.items()
    for name, other in others:
        if other.shape != column.shape:
            raise InputError(
                f"{first} has (chain, draw) = {column.shape} but {name} has {other.shape}."
            )
    if column.ndim != 2:
        raise InputError(f"{first} came out shaped {column.shape}, not (chain, draw).")
    if column.size == 0:
        raise InputError(f"There are no draws: (chain, draw) = {column.shape}.")
    if len(column) > MOST_CHAINS:
        raise InputError(
            f"The draws of {first} are shaped {column.shape}, which is {len(column):,} chains; "
            f"the limit is {MOST_CHAINS:,}. The axes must be (chain, draw, ...): transpose an "
            "array that is (draw, chain), and give a single chain an axis with draws[None]."
        )
    limits.require_at_most(column.shape[1], limits.MAX_DRAWS, "draws in a chain")
    limits.require_at_most(column.size * len(found), limits.MAX_DRAWN_VALUES, "drawn values")
