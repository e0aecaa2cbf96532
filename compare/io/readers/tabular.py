"""A table of draws: which columns say what, and how the rows make chains.

A wide table has a row for each draw. A long one, as from tidybayes or ggmcmc, has a row for each
value, and a column that says which variable it is of.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Floats, Indices
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.tables.cells import fold, quoted
from bayestwin.errors import InputError

CHAIN = ("chain__", ".chain", "chain", "walker")
STEP = (".iteration", "iter__", ".draw", "draw__", "draw", "iteration", "iter", "step")
_DIVERGENCE = ("divergent__", "diverging", "numerical_error")
_LONG = ((".variable", ".value"), ("parameter", "value"), ("variable", "value"))
_FROM_ONE = {".chain", ".iteration", ".draw", "chain__", "lp__"}
_TURING = {
    *("lp", "logprior", "loglikelihood", "logjoint", "log_density", "n_steps", "is_accept"),
    *("acceptance_rate", "hamiltonian_energy", "hamiltonian_energy_error", "tree_depth"),
    *("max_hamiltonian_energy_error", "step_size", "nom_step_size"),
}

type Labels = tuple[Indices, Sequence[str]]  # each row's code from 0, or -1 if missing; their texts


class Cells(Protocol):
    """A table's contents, in a file or in a DataFrame."""

    def numbers(self, names: Sequence[str], needed: Callable[[str], bool]) -> dict[str, Floats]:
        """Those that hold numbers, with NaN for a missing one. A `needed` one must hold numbers."""

    def labels(self, name: str) -> Labels: ...

    def flags(self, name: str) -> Floats:
        """0 and 1, or NaN where that is not known."""

    def place(self, row: int) -> str:
        """Where a row is, in the user's terms."""


@dataclass(frozen=True)
class Roles:
    """The names of the columns.

    Attributes:
        steps: those whose names say that they count the draws, the likeliest first.
        long: in a long table, the column of the variables' names and that of their values.
    """

    chain: str | None
    steps: tuple[str, ...]
    divergence: str | None
    long: tuple[str, ...]
    others: tuple[str, ...]
    from_one: bool

    @classmethod
    def of(
        cls, source: str, header: Sequence[str], sought: Sought, *, is_stan: bool = False
    ) -> "Roles":
        if len(set(header)) < len(header):
            twice = next(name for name in header if header.count(name) > 1)
            raise InputError(f"{source}: the column {quoted(twice)} is duplicated.")
        free = {fold(name): name for name in header if not sought.covers(name)}
        if ".log_weight" in free:
            raise InputError(f"{source} has weighted draws. Resample them, with resample_draws().")
        # Stan and R mark their own columns, and so leave a model free to have a variable `draw`.
        if is_stan or free.keys() & {"chain__", ".chain"}:
            marked = r"\..*|.*__|unnamed: .*"
            free = {word: name for word, name in free.items() if re.fullmatch(marked, word)}
        is_turing = {"iteration", "chain"} <= free.keys() and bool(_TURING & free.keys())
        chain, steps, divergence = (
            tuple(free[word] for word in words if word in free)
            for words in (CHAIN, ["iteration"] if is_turing else STEP, _DIVERGENCE)
        )
        pairs = (tuple(map(free.get, pair)) for pair in _LONG if free.keys() >= set(pair))
        long = tuple(map(str, next(pairs, ())))
        own = {*chain[:1], *steps, *divergence, *long}
        for word, name in free.items():
            if (
                word.endswith("__")
                or word.startswith("unnamed: ")
                or (is_turing and word in _TURING)
            ):
                own.add(name)
        return cls(
            chain[0] if chain else None,
            steps,
            divergence[0] if divergence else None,
            long,
            tuple(name for name in header if name not in own),
            is_turing or bool(_FROM_ONE & free.keys()),
        )


def read(source: str, roles: Roles, cells: Cells, sought: Sought) -> SavedRun:
    """The table's rows, arranged as chains."""
    counters = cells.numbers(roles.steps, lambda name: True)
    # What is not a whole number counts nothing, and is a variable, whatever its name.
    steps = [name for name, values in counters.items() if not np.any(values % 1 > 0)]
    drawn = {name: counters[name] for name in counters if name not in steps}
    if "step" in map(fold, steps[1:]):  # once another column counts, this may well be a variable
        drawn[steps[-1]] = counters[steps[-1]]
    is_long = bool(roles.long) and not cells.numbers(roles.long[:1], lambda name: False)
    if is_long:
        # A gap may be in a variable that is not judged, so only a column of text is refused.
        value = roles.long[1:]
        drawn = cells.numbers(value, lambda name: False) or cells.numbers(value, lambda name: True)
    else:
        drawn = cells.numbers((*roles.others, *roles.long), sought.covers) | drawn
    if not drawn:
        raise InputError(f"{source} has no column of draws.")
    count = len(next(iter(drawn.values())))
    if not count:
        raise InputError(f"{source} has a header but no draws.")
    limits.require_at_most(count * len(drawn), limits.MAX_DRAWN_VALUES, "drawn values")

    chains = cells.labels(roles.chain) if roles.chain else (np.zeros(count, int), [""])
    step = steps[0] if steps else None
    index = _Index(
        source, cells, chains, step, counters[step] if step else np.arange(count, dtype=float)
    )
    for name, missing in ((roles.chain, chains[0] < 0), (step, ~np.isfinite(index.steps))):
        if missing.any():
            raise InputError(f"{cells.place(int(missing.argmax()))}: the {name} is missing.")
    if is_long:
        (values,) = drawn.values()
        orders = index.of_each(_rows_by_scalar(roles, cells, index))
        order = next(iter(orders.values()))
        columns, diverged = apart_from_statistics(
            {n: values[at] for n, at in orders.items()}, sought
        )
    else:
        order = index.arranged(np.arange(count))
        in_order = np.array_equal(order.ravel(), np.arange(count))  # which saves a copy
        columns = {n: v.reshape(order.shape) if in_order else v[order] for n, v in drawn.items()}
        diverged = None
    if roles.divergence:
        diverged = cells.flags(roles.divergence)[order]
    walkers = fold(roles.chain or "") == "walker"
    return SavedRun(source, columns, diverged, from_one=roles.from_one, walkers=walkers)


def apart_from_statistics(
    columns: dict[str, Floats], sought: Sought
) -> tuple[dict[str, Floats], Floats | None]:
    """The variables and the divergences, where the sampler's statistics are listed among them."""
    free = [name for name in columns if not sought.covers(name)]
    flags = [name for name in free if name in _DIVERGENCE]
    own = {*flags, *(name for name in free if name.endswith("__"))}
    drawn = {name: values for name, values in columns.items() if name not in own}
    return drawn or columns, columns[flags[0]] if flags else None


@dataclass(frozen=True, eq=False)
class _Index:
    """Each row's chain, and its count in the column `step`, or else its own place."""

    source: str
    cells: Cells
    chains: Labels
    step: str | None
    steps: Floats

    def arranged(self, rows: Indices) -> Indices:
        """The same rows, shaped `(chain, draw)`."""
        (codes, labels), place = self.chains, self.cells.place
        order = rows[np.lexsort((self.steps[rows], codes[rows]))]
        repeated = (np.diff(codes[order]) == 0) & (np.diff(self.steps[order]) == 0)
        if repeated.any():
            first, second = map(int, order[np.argmax(repeated) :][:2])
            chain = labels[codes[first]]
            where = f" in chain {quoted(chain)}" if chain else ""
            advice = "" if chain else " If there are several chains, add a column 'chain'."
            if chain and self.step == ".iteration":
                advice = " If the table is from spread_draws, save that of gather_draws instead."
            raise InputError(
                f"{place(second)}: {self.step} {self.steps[first]:.15g} is duplicated{where}: it "
                f"is also at {place(first)}.{advice}"
            )
        lengths = np.bincount(codes[rows], minlength=len(labels))
        short, long = int(lengths.argmin()), int(lengths.argmax())
        if lengths[short] != lengths[long]:
            raise InputError(
                f"{self.source}: chains must be equally long, but chain {quoted(labels[long])} has "
                f"{lengths[long]:,} draws and chain {quoted(labels[short])} has "
                f"{lengths[short]:,}. Was the file cut short?"
            )
        limits.require_at_most(int(lengths[long]), limits.MAX_DRAWS, "draws in a chain")
        order = order.reshape(len(lengths), -1)
        # Sorted by a variable, correct draws would seem to drift.
        strides = np.diff(self.steps[order])
        if np.any(np.diff(order) < 0) and np.any(strides != strides[:, :1]):
            raise InputError(
                f"{self.source}: the column {quoted(str(self.step))} is out of order and unevenly "
                "spaced, so it may not count the draws. Rename it if it is a variable, or else "
                "sort the rows by it."
            )
        return order

    def of_each(self, rows: dict[str, Indices]) -> dict[str, Indices]:
        """`arranged` for each scalar of a long table, which must all have the same draws."""
        orders = {name: self.arranged(own) for name, own in rows.items()}
        (first, order), *others = orders.items()
        for name, other in others:
            if other.shape != order.shape or (
                self.step and np.any(self.steps[other] != self.steps[order])
            ):
                raise InputError(
                    f"{self.source}: {quoted(name)} does not have the same draws as "
                    f"{quoted(first)}. Was the file cut short?"
                )
        return orders


def _rows_by_scalar(roles: Roles, cells: Cells, index: _Index) -> dict[str, Indices]:
    """tidybayes gives `b[2]` the name `b`, and its index a column that scalars leave empty."""
    codes, names = cells.labels(roles.long[0])
    if (codes < 0).any():
        raise InputError(f"{cells.place(int(codes.argmin()))}: the {roles.long[0]} is missing.")
    others = [cells.labels(name) for name in roles.others]
    found = {}
    for rows in _groups([codes]):
        name = names[codes[rows[0]]]
        # An index varies within one draw, which a note or a statistic of the sampler does not.
        chains, steps = index.chains[0][rows], index.steps[rows]
        one_draw = rows[(chains == chains[0]) & (steps == steps[0])]
        axes = [axis for axis in others if np.ptp(axis[0][one_draw]) > 0]
        for entry in _groups([own[rows] for own, _ in axes]) if axes else [np.arange(len(rows))]:
            at = ",".join(labels[own[rows[entry[0]]]] for own, labels in axes)
            found[f"{name}[{at}]" if axes else name] = rows[entry]
    return found


def _groups(keys: Sequence[Indices]) -> list[Indices]:
    """The places that have each combination of the keys, in their own order."""
    order = np.lexsort(keys[::-1])
    changes = np.diff([key[order] for key in keys]).any(axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)
