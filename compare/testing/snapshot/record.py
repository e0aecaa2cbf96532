"""`Snapshot`: made from draws, saved, loaded, and used as a reference by `check`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Floats, Shapes, scalar_names
from bayestwin.compare.draws import align
from bayestwin.compare.draws.diagnosis import health
from bayestwin.compare.draws.diagnosis.chains import Chains
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references.base import Dependence, Scored
from bayestwin.compare.draws.rounding import Cells
from bayestwin.compare.draws.statistics import dependence
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.compare.draws.summary import Summary
from bayestwin.compare.io.readers.fits import recognised
from bayestwin.compare.testing.snapshot import scoring, stored
from bayestwin.compare.testing.snapshot.storage import FileFormat
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.layout import Layout, listed
from bayestwin.names import Subset
from bayestwin.progress import Watch
from bayestwin.sources import as_draws

LEAST_ESS = 400  # below this, the stored errors are too uncertain themselves
MOST_DIVERGENT = 0.01
REFUSAL_RATE = 1e-5  # of healthy recordings, by the tests of single chains


@dataclass(frozen=True)
class Snapshot:
    """A posterior's location, spread, quantiles and dependence, each with its Monte Carlo error.

    That error is frozen once stored, so record from a run about ten times as long as those that
    will be judged against it. `excluded` has the variables left out on purpose, or is None if any
    other may be.
    """

    kind: ClassVar[str] = "posterior"
    title: ClassVar[str] = "snapshot"
    chains: int
    draws: int
    variables: Shapes
    quantities: Mapping[str, stored.StoredQuantity]
    pairs: tuple[dependence.Pair, ...]
    dims: Mapping[str, tuple[str | None, ...]]
    coords: Mapping[str, tuple[str, ...]]
    excluded: tuple[str, ...] | None

    @classmethod
    def from_draws(cls, draws: Any, *, only: Subset = None, exclude: Subset = None) -> "Snapshot":
        """Summarise a run. Chains that have not converged are refused with an InputError.

        Args:
            draws: anything that `check` takes as draws.
            only: record just these variables or scalars, and ignore any other in later runs.
            exclude: record all but these. Any new variable in a later run then fails it.

        >>> Snapshot.from_draws({"x": np.random.default_rng(0).normal(size=(4, 10_000))})
        <snapshot of x from 4 × 10,000 draws>
        """
        run = as_draws(recognised(draws))
        wanted = recordable(run, only, exclude)
        whole = run.layout
        used = dict.fromkeys(whole.scalar(name)[0] for name in wanted)
        layout = Layout({name: whole.shapes[name] for name in used}, run.dims, run.coords)
        columns, _ = align.columns(run, layout, wanted)
        chains, length = columns[wanted[0]].shape
        mixing = Mixing(chains, run.particles, run.walkers)
        _refuse(health.non_finite({layout.shown(name): each for name, each in columns.items()}))
        _refuse(health.too_short(chains, length))
        if (run.divergences or 0) > MOST_DIVERGENT * chains * length:
            _refuse([f"the sampler reported {run.divergences:,} divergences"])
        summaries = {name: Summary(np.ascontiguousarray(x, float)) for name, x in columns.items()}
        varying = [name for name in wanted if not stored.is_constant(columns[name])]
        if not varying:
            _refuse(["no quantity ever changes"])
        level, steps = REFUSAL_RATE / len(varying), {}
        for name, summary in summaries.items():
            natural = name not in varying or stored.is_discrete(summary.draws)
            steps[name] = stored.step_of(columns[name], run.digits, natural)
        problems = {
            name: _unsettled(summaries[name], mixing, level, steps[name]) for name in varying
        }
        _refuse([f"{layout.shown(name)}: {text}" for name, text in problems.items() if text])
        quantities = {
            name: stored.measure(summary, mixing, steps[name])
            if name in varying
            else stored.constant(summary.draws, steps[name])
            for name, summary in summaries.items()
        }
        scores = {n: stored.scores_of(summaries[n].draws, quantities[n].quantiles) for n in varying}
        ceiling = min(min(each.location.ess, each.spread.ess) for each in quantities.values())
        pairs = dependence.pairs(scores, lambda series: min(mixing.ess(series), ceiling))
        dims = {name: tuple(axis.dim for axis in axes) for name, axes in layout.axes.items()}
        coords = {a.dim: a.labels for axes in layout.axes.values() for a in axes if a.dim}
        return cls(
            *(chains, length, layout.shapes, quantities, pairs),
            dims={name: each for name, each in dims.items() if any(each)},
            coords={dim: labels for dim, labels in coords.items() if labels},
            excluded=tuple(name for name in run.values if name not in used) if not only else None,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole or not at all. A damaged or newer file there is left as it is."""
        FILE.write(path, asdict(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Snapshot":
        """Read a file that `save` wrote, in this release or an earlier one."""
        return FILE.read(path)

    def __repr__(self) -> str:
        return f"<snapshot of {', '.join(self.shapes)} from {self.chains} × {self.draws:,} draws>"

    @property
    def shapes(self) -> Shapes:
        return self.variables

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.variables, self.dims, self.coords)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.quantities)

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return {name: label for name in self.names if (label := self.layout.label(name))}

    def profile(self, name: str) -> Profile:
        return self.quantities[name].profile

    def score(self, name: str, draws: Floats, cells: Cells | None = None) -> Scored:
        return scoring.against(name, self.quantities[name], draws, cells, self.chains * self.draws)

    def dependence(
        self, draws: Mapping[str, Floats], scored: Mapping[str, Scored], watch: Watch
    ) -> Dependence:
        known = dependence.PairTable.from_pairs(tuple(scored), self.pairs)
        return dependence.against_table(known, scored)

    def on_others(self, variables: Sequence[str]) -> tuple[list[str], list[str]]:
        if not (
            new := [v for v in variables if v not in (*self.variables, *(self.excluded or ()))]
        ):
            return [], []
        if self.excluded is None:
            return [], [f"The snapshot does not have {listed(new)}, so that was not checked."]
        mend = f"record it again, or pass exclude={new[:12]}"
        return [f"the draws have {listed(new)}, which the snapshot does not guard: {mend}"], []


def _parse(document: Any) -> Snapshot:
    if document["version"] == 1:  # it has no labels, and does not say what was left out
        document |= {"dims": {}, "coords": {}, "excluded": None}
    return Snapshot(
        chains=int(document["chains"]),
        draws=int(document["draws"]),
        variables={name: tuple(map(int, each)) for name, each in document["variables"].items()},
        quantities={name: stored.parse(each) for name, each in document["quantities"].items()},
        pairs=tuple(dependence.Pair(**each) for each in document["pairs"]),
        dims={name: tuple(dims) for name, dims in document["dims"].items()},
        coords={dim: tuple(labels) for dim, labels in document["coords"].items()},
        excluded=None if document["excluded"] is None else tuple(document["excluded"]),
    )


FILE = FileFormat("bayestwin-snapshot", 2, _parse)


def recordable(run: Draws, only: Subset, exclude: Subset) -> tuple[str, ...]:
    """The scalars that a snapshot of `run` would keep. InputError if they are too many."""
    layout = run.layout
    scalars = tuple(name for item in layout.shapes.items() for name in scalar_names(*item))
    wanted, _ = align.chosen(layout, scalars, run, only, exclude)
    if len(wanted) > limits.MAX_SNAPSHOT_QUANTITIES:
        variables = [layout.scalar(name)[0] for name in wanted]
        largest = max(dict.fromkeys(variables), key=variables.count)
        raise InputError(
            f"{len(wanted):,} quantities is more than a snapshot's limit of "
            f"{limits.MAX_SNAPSHOT_QUANTITIES}, and {largest} has {variables.count(largest):,}. "
            f"Leave some out with exclude={[largest]}, or choose some with only=[...]."
        )
    return wanted


def _unsettled(summary: Summary, mixing: Mixing, alpha: float, step: float) -> str | None:
    draws = summary.draws
    if np.ptp(np.quantile(draws, [stored.LEVELS[0], stored.LEVELS[-1]])) == 0:
        return "it changes too rarely to be judged (leave it out with exclude=[...])"
    discrete = stored.is_discrete(draws)
    problem = health.degenerate(summary, discrete=discrete, particles=mixing.particles, step=step)
    if problem:
        return problem
    if problem := Chains(draws, summary.ranks, summary.sd, mixing).problem(alpha):
        return problem
    if health.too_high_r_hat(summary):
        return f"R-hat is {summary.r_hat:.2f}, above {health.MOST_R_HAT}"
    ess = min(summary.ess_bulk, summary.ess_tail)
    return None if ess >= LEAST_ESS else f"the ESS is {ess:.0f}, below {LEAST_ESS}: run longer"


def _refuse(problems: list[str]) -> None:
    if problems:
        raise InputError(
            f"No snapshot: these chains have not converged. {'; '.join(problems[:5])}."
        )
