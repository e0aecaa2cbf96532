"""A table with a row for each draw: which columns say what, and how the rows make chains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayestwin import limits
from bayestwin.arrays import Floats
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.tables.cells import fold, quoted
from bayestwin.errors import InputError

CHAIN = ("chain", ".chain", "chain__", "walker")
STEP = ("draw", ".iteration", "iter__", "iteration", "iter", ".draw", "draw__", "step")
_DIVERGENCE = ("divergent__", "diverging", "numerical_error")
_FROM_ONE = {".chain", ".iteration", ".draw", "chain__", "lp__"}
_TURING = {
    *("lp", "logprior", "loglikelihood", "logjoint", "log_density", "n_steps", "is_accept"),
    *("acceptance_rate", "hamiltonian_energy", "hamiltonian_energy_error", "tree_depth"),
    *("max_hamiltonian_energy_error", "step_size", "nom_step_size"),
}


@dataclass(frozen=True)
class Roles:
    """The names of the columns. Any of the first three may be absent."""

    chain: str | None
    step: str | None
    divergence: str | None
    others: tuple[str, ...]
    from_one: bool

    @classmethod
    def of(cls, source: str, header: Sequence[str], sought: Sought) -> "Roles":
        if len(set(header)) < len(header):
            twice = next(name for name in header if header.count(name) > 1)
            raise InputError(f"{source}: the column {quoted(twice)} is duplicated.")
        free = {fold(name): name for name in header if not sought.covers(name)}
        if ".log_weight" in free:
            raise InputError(f"{source} has weighted draws. Resample them, with resample_draws().")
        chain, step, divergence = (
            next((free[word] for word in words if word in free), None)
            for words in (CHAIN, STEP, _DIVERGENCE)
        )
        is_turing = {"iteration", "chain"} <= free.keys() and bool(_TURING & free.keys())
        # Once another column counts the draws, "step" may well be a variable.
        own = {*CHAIN, *STEP[:-1], *_DIVERGENCE, *(_TURING if is_turing else ())}
        left_out = {name for word, name in free.items() if word in own or word.endswith("__")}
        left_out |= {name for word, name in free.items() if word.startswith("unnamed: ")}
        others = tuple(name for name in header if name not in left_out and name != step)
        return cls(chain, step, divergence, others, is_turing or bool(_FROM_ONE & free.keys()))


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's contents.

    Attributes:
        chains: each row's chain as a code from 0, and `labels` says what the table calls it.
        place: where a row is, in the user's terms.
    """

    source: str
    roles: Roles
    columns: Mapping[str, Floats]
    chains: NDArray[Any] | None
    labels: Sequence[str]
    steps: NDArray[Any] | None
    diverged: Floats | None
    place: Callable[[int], str]

    def run(self) -> SavedRun:
        if not self.columns:
            raise InputError(f"{self.source} has no column of draws.")
        count = len(next(iter(self.columns.values())))
        if not count:
            raise InputError(f"{self.source} has a header but no draws.")
        limits.require_at_most(count * len(self.columns), limits.MAX_DRAWN_VALUES, "drawn values")
        order = self._arrangement(count)
        in_order = np.array_equal(order.ravel(), np.arange(count))
        columns = {
            name: column.reshape(order.shape) if in_order else column[order]
            for name, column in self.columns.items()
        }
        return SavedRun(
            self.source,
            columns,
            None if self.diverged is None else self.diverged[order] != 0,
            from_one=self.roles.from_one,
            walkers=fold(self.roles.chain or "") == "walker",
        )

    def _arrangement(self, count: int) -> NDArray[np.intp]:
        """The row of each (chain, draw)."""
        chains = np.zeros(count, int) if self.chains is None else self.chains.astype(int)
        steps = np.arange(count) if self.steps is None else self.steps
        limits.require_at_most(len(self.labels), limits.MAX_CHAINS, "chains")
        order = np.lexsort((steps, chains))
        repeated = (np.diff(chains[order]) == 0) & (np.diff(steps[order]) == 0)
        if repeated.any():
            first, second = map(int, order[np.argmax(repeated) :][:2])
            where = f" in chain {quoted(self.labels[chains[first]])}" if self.labels else ""
            advice = "" if self.labels else " If there are several chains, add a column 'chain'."
            raise InputError(
                f"{self.place(second)}: {self.roles.step} {steps[first]:.15g} is duplicated"
                f"{where}: it is also at {self.place(first)}.{advice}"
            )
        lengths = np.bincount(chains)
        short, long = int(lengths.argmin()), int(lengths.argmax())
        if short != long:
            raise InputError(
                f"{self.source}: chains must be equally long, but chain "
                f"{quoted(self.labels[long])} has {lengths[long]:,} draws and chain "
                f"{quoted(self.labels[short])} has {lengths[short]:,}. Was the file cut short?"
            )
        limits.require_at_most(int(lengths[long]), limits.MAX_DRAWS, "draws in a chain")
        return order.reshape(len(lengths), -1)
