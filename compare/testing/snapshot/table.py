"""A model's log density at fixed rows of some of its variables: recorded, and looked up."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.model import gaps, probes, terms
from bayestwin.compare.model.alignment import Shared, own_view
from bayestwin.compare.model.view import Densities, View
from bayestwin.compare.testing.snapshot import disguise
from bayestwin.errors import InputError
from bayestwin.layout import Layout
from bayestwin.model import Model

BULK, TAILS, FAR, BOUNDED = 24, 16, 2, 8  # how many points; FAR of each of five kinds
MOST_EXTREMES = 16  # entries, for which the least and the greatest point of the bulk are kept too
DISTINCT = 3  # values that a per-row variable takes, which keeps the file small
DIGITS = 3  # of a value, counted from its posterior sd
EDGE_DIGITS = 6  # beside a bound, onto which it must not be rounded


@dataclass(frozen=True, eq=False)
class Table:
    """It answers for the recorded model, at the rows that it has.

    Attributes:
        densities: a point is just the row's number. The first `bulk` are in the bulk.
        by_term: NaN but at the trades of the first two rows.
        means: of each Deterministic at the first two rows, and then its rough size.
    """

    shared: Shared
    densities: Densities
    bulk: int
    by_term: Mapping[str, Floats]
    means: Mapping[str, Floats]
    free: tuple[str, ...]
    data: Mapping[str, Floats]
    has_solver: bool
    has_single_constants: bool

    def at_rows(self, rows: Floats) -> Densities:
        places = [self._places.get(row.tobytes(), -1) for row in rows]
        found, unknown = self.densities[places], np.array(places) < 0
        return replace(found, rows=rows, logp=np.where(unknown, np.nan, found.logp))

    def terms(self, at: Densities) -> dict[str, Floats]:
        places = np.array([self._places.get(row.tobytes(), -1) for row in at.rows])
        return {n: np.where(places < 0, np.nan, term[places]) for n, term in self.by_term.items()}

    def loses_digits(self, at: Densities, gap: float) -> bool:
        return False  # such rows were not recorded

    @cached_property
    def _places(self) -> dict[bytes, int]:
        return {row.tobytes(): at for at, row in reversed(list(enumerate(self.densities.rows)))}

    def fields(self) -> dict[str, Any]:
        found, shared = self.densities, self.shared
        return {
            "values": {name: _packed(found.rows[:, at]) for name, at in shared.columns.items()},
            "dependent": _text(np.setdiff1d(np.arange(len(shared.scalars)), shared.independent)),
            "bulk": self.bulk,
            "outside": _text(np.flatnonzero(~found.located)),
            "logp": _packed(found.logp),
            "noise": _text(found.noise, ".1e"),
            "depth": _text(found.depth, ".3g"),
            "terms": {name: _packed(term) for name, term in self.by_term.items()},
            "means": {name: _text(each) for name, each in self.means.items()},
        }


def parse(fields: Any, layout: Layout, **about: Any) -> Table:
    """The inverse of `Table.fields`."""
    # A formatter may sort the keys, and the columns must stay as they were.
    variables = tuple(sorted(fields["values"]))
    rows = np.hstack([_unpacked(fields["values"][name]) for name in variables])
    independent = np.setdiff1d(np.arange(rows.shape[1]), _numbers(fields["dependent"]).astype(int))
    points = np.arange(len(rows), dtype=float)[:, None]
    points[_numbers(fields["outside"]).astype(int)] = np.nan
    logp = _unpacked(fields["logp"])[:, 0]
    return Table(
        Shared(layout, variables, independent),
        Densities(rows, points, logp, _numbers(fields["noise"]), _numbers(fields["depth"])),
        int(fields["bulk"]),
        {name: _unpacked(term)[:, 0] for name, term in fields["terms"].items()},
        {name: _numbers(each) for name, each in fields["means"].items()},
        **about,
    )


def record(model: Model, shared: Shared, bulk: Floats) -> Table:
    """`bulk` has points of the model, which are not themselves kept."""
    shared, rng = shared.sorted(), np.random.default_rng(0)
    view = own_view(model, shared)
    view.settle(view.read(bulk), bulk)
    kept = _Disguised(view, shared, bulk, rng)
    typical = kept.densities(bulk[: 4 * BULK])
    typical = typical[np.isfinite(typical.logp)][:BULK]
    if len(typical.rows) < 4:
        raise InputError(
            "No snapshot: the model has a density only at points that follow the rows of its data. "
            "Keep the old model in the test, and use assert_model_agrees(new, old)."
        )
    view.settle(typical.rows, typical.points)
    around = probes.tails(model, typical.points, TAILS, rng)
    around = np.vstack([around, probes.far_away(model, typical.points, FAR, rng)])
    ends = kept.densities(_extremes(model, bulk, rng))
    typical += ends[np.isfinite(ends.logp)]
    further = ends[~np.isfinite(ends.logp)] + kept.densities(around) + kept.at_bounds()
    further = further[~np.isnan(further.logp)]
    sound = [_is_sound(view, further[[at]]) for at in range(len(further.rows))]
    traded = view.at_rows(terms.trades(shared, *typical.rows[:2]).reshape(-1, len(shared.scalars)))
    traded = traded[~np.isnan(traded.logp)]

    found = typical + further[sound] + traded
    wanted = {row.tobytes() for row in traded.rows}
    has_terms = np.array([row.tobytes() in wanted for row in found.rows])
    by_term = disguise.safe_terms(model, view.terms(found))
    others = [name for name in disguise.safe_deterministics(model) if name not in shared.variables]
    return Table(
        shared,
        found,
        len(typical.rows),
        {name: np.where(has_terms, term, np.nan) for name, term in by_term.items()},
        means(model, others, typical.points),
        model.free,
        {n: x for n, x in model.data.items() if n in by_term or np.size(x) >= disguise.FEW_ROWS},
        model.has_solver,
        model.has_single_constants,
    )


def _extremes(model: Model, bulk: Floats, rng: np.random.Generator) -> Floats:
    """They lie some 3 sds out, where a few random points would miss a cut or a penalty."""
    plain = [name for name in model.free if not disguise.per_row(model, name)]
    entries = rng.permutation(np.flatnonzero(disguise.entries_of(model, plain)))[:MOST_EXTREMES]
    return bulk[np.union1d(bulk[:, entries].argmin(axis=0), bulk[:, entries].argmax(axis=0))]


def _is_sound(view: View, at: Densities) -> bool:
    """A point at which the model may have lost its digits would fail a more careful rewrite."""
    [depth], [logp] = at.depth, at.logp
    if not at.located[0] or depth < gaps.SHALLOW or (depth > gaps.REMOTE and np.isfinite(logp)):
        return True  # and of those so far down, only the support is compared
    is_slow = view.model.has_solver or view.model.work > gaps.SOLVER_WORK
    return not is_slow and not view.loses_digits(at, np.inf)


def means(model: Model, names: list[str], points: Floats) -> dict[str, Floats]:
    found = {}
    for name, values in (model.constrain(points[:2], names) if names else {}).items():
        # One infinite or missing element would hide all the others.
        values = np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0).reshape(2, -1)
        if values.size:
            found[name] = np.append(values.mean(axis=1), float(f"{np.abs(values).mean():.0e}"))
    return found


class _Disguised:
    """Turns points into rows that are short to write, and that follow no row of the data."""

    def __init__(self, view: View, shared: Shared, bulk: Floats, rng: np.random.Generator) -> None:
        self._view, self._shared, self._rng, self._bulk = view, shared, rng, bulk
        model = view.model
        first = view.read(disguise.pooled(model, bulk[:DISTINCT], bulk, rng))
        self._per_row = {
            name: first[:, at]
            for name, at in shared.columns.items()
            if disguise.per_row(model, name)
        }
        self._special = [n for n in model.free if disguise.needs_stand_in(model, n, view.home)]
        base, rows = view.read(view.home), view.read(bulk)
        for name in (name for name in self._special if name in self._per_row):
            at = shared.columns[name]

            def allowed(values: Floats, at: slice = at) -> bool:
                trial = np.tile(base, (DISTINCT, 1))
                trial[:, at] = values
                return bool(np.isfinite(view.at_rows(trial).logp).all())

            self._per_row[name] = disguise.stand_in(name, rows[:DISTINCT, at], allowed, rng)
        self._sds = rows.std(axis=0)
        for name in self._per_row:
            self._sds[shared.columns[name]] = rows[:, shared.columns[name]].std()

    def densities(self, points: Floats) -> Densities:
        points = disguise.pooled(self._view.model, points, self._bulk, self._rng)
        rows = self._with(self._view.read(points), self._per_row)
        return self._rounded(self._view.at_rows(rows), DIGITS)

    def at_bounds(self) -> Densities:
        """A per-row variable is moved whole, which adds fewer values to the file."""
        view, model = self._view, self._view.model
        whole = [n for n in model.free if disguise.per_row(model, n) and n not in self._special]
        plain = [name for name in model.free if not disguise.per_row(model, name)]
        found = probes.at_bounds(view, disguise.entries_of(model, plain), BOUNDED, self._rng)
        found += view.at_points(probes.remote(model, view.home, disguise.entries_of(model, plain)))
        found = self._moved(found, self._with(found.rows, self._per_row, cycle=False))
        others = probes.at_bounds(view, disguise.entries_of(model, whole), 0, self._rng)
        others += view.at_points(probes.remote(model, view.home, disguise.entries_of(model, whole)))
        special = {name: each for name, each in self._per_row.items() if name in self._special}
        found += self._moved(others, self._with(others.rows, special, cycle=False))
        return self._rounded(found, EDGE_DIGITS)

    def _with(self, rows: Floats, values: Mapping[str, Floats], cycle: bool = True) -> Floats:
        rows = rows.copy()
        for name, few in values.items():
            rows[:, self._shared.columns[name]] = few[np.arange(len(rows)) % DISTINCT * cycle]
        return rows

    def _moved(self, found: Densities, rows: Floats) -> Densities:
        """At other rows, of which those that were past a bound still are."""
        again = self._view.at_rows(rows)
        past = ~found.located & ~again.located & np.isneginf(found.logp)
        return replace(again, logp=np.where(past, -np.inf, again.logp))

    def _rounded(self, found: Densities, digits: int) -> Densities:
        """Where that leaves a row on its side of every bound, and a simplex or the like intact."""
        shared, rows = self._shared, found.rows.copy()
        for at in shared.columns.values():
            if np.isin(np.arange(at.start, at.stop), shared.independent).all():
                unit = np.fmin(self._sds[at], np.abs(rows[:, at]))
                places = np.nan_to_num(digits - np.floor(np.log10(unit)), posinf=0, neginf=0)
                pairs = zip(rows[:, at].ravel().tolist(), places.astype(int).flat, strict=True)
                rows[:, at] = np.reshape([round(x, int(n)) for x, n in pairs], places.shape)
        rounded = self._moved(found, rows)
        same = (np.isfinite(rounded.logp) == np.isfinite(found.logp)) & ~np.isnan(rounded.logp)
        count = len(rows)
        return (found + rounded)[np.arange(count) + count * same]


def _text(numbers: Any, form: str = "") -> str:
    """A JSON list would take a line for each number, and has no −inf."""
    return " ".join(format(each, form) for each in np.ravel(numbers).tolist())


def _numbers(text: str) -> Floats:
    return np.array(text.split(), float)


def _packed(column: Floats) -> dict[str, Any]:
    """Each distinct value once, and which of them each row has."""
    texts = [_text(each) for each in column]
    places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    return {"distinct": ", ".join(places), "at": _text([places[text] for text in texts])}


def _unpacked(fields: Any) -> Floats:
    distinct = np.array([_numbers(each) for each in fields["distinct"].split(",")])
    return np.asarray(distinct[_numbers(fields["at"]).astype(int)])
