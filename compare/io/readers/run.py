"""Draws as a sampler saved them, and the steps that every source then shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.io.readers import naming
from bayestwin.compare.io.tables.cells import listed
from bayestwin.draws import Draws
from bayestwin.errors import InputError, Remedy
from bayestwin.sources import count_flags

_MOST_INTERLEAVED = 1024


@dataclass(frozen=True, eq=False)
class SavedRun:
    """One source's draws, under its own names.

    Attributes:
        source: what a message calls it.
        columns: arrays shaped `(chain, draw, ...)`.
        diverged: 1 or 0 for each (chain, draw), or NaN where that is not known.
        from_one: the tool is known to count an array's entries from 1.
        walkers: the chains are the walkers of one ensemble.
        warm: the warm-up is known to be gone, which matters only for walkers.
        model: the model's name, if the source gives it.
    """

    source: str
    columns: Mapping[str, Floats]
    diverged: Floats | None = None
    from_one: bool = False
    walkers: bool = False
    warm: bool = False
    model: str | None = None
    notes: tuple[str, ...] = ()

    def draws(self, sought: naming.Sought, warmup: int | None) -> Draws:
        """Under our names, and without the first `warmup` draws of each chain."""
        chains, length = next(iter(self.columns.values())).shape[:2]
        notes = self.notes
        if chains == 1:
            _refuse_interleaved(self)
        if self.walkers and not self.warm and warmup is None:
            warmup = length // 2
            notes += (
                f"An ensemble's burn-in is not marked, so the first half of the run, {warmup:,} "
                "steps, was left out. The option warmup sets another number.",
            )
        elif warmup:
            notes += (warmup_note(warmup, length),)
        kept = {name: column[:, warmup:] for name, column in self.columns.items()}
        values, remarks = naming.variables(kept, sought, from_one=self.from_one)
        run = Draws(values, notes=notes + remarks, walkers=self.walkers)
        if self.diverged is None or (count := count_flags(self.diverged[:, warmup:])) is None:
            return run
        return replace(run, divergences=count, diverging=self.diverged[:, warmup:] > 0)


def warmup_note(warmup: int, length: int) -> str:
    if not 0 <= warmup < length:
        raise InputError(
            Remedy("warmup", warmup), f" must leave some of the {length:,} draws in a chain."
        )
    return f"The first {warmup:,} draws of each chain were left out as warm-up."


def joined(runs: Sequence[Draws], sources: Sequence[str]) -> Draws:
    """The chains of several files, side by side."""
    first = runs[0]
    for run, source in zip(runs[1:], sources[1:], strict=True):
        _require_alike(first, run, f"{sources[0]} and {source}")
    if len(runs) == 1:
        return first
    counts = [run.divergences for run in runs if run.divergences is not None]
    evidences = [run.log_evidence for run in runs if run.log_evidence is not None]
    logps = [run.logp for run in runs if run.logp is not None]
    flags = [flag for run in runs if (flag := _flags(run)) is not None]
    return replace(
        first,
        values={name: np.concatenate([run.values[name] for run in runs]) for name in first.values},
        divergences=sum(counts) if counts else None,
        log_evidence=np.concatenate(evidences) if len(evidences) == len(runs) else None,
        logp=np.concatenate(logps) if len(logps) == len(runs) else None,
        diverging=np.concatenate(flags) if len(flags) == len(runs) else None,
        seconds=None,
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
    )


def _flags(run: Draws) -> Booleans | None:
    """A run with no divergence need not list its flags."""
    if run.divergences == 0:
        return np.zeros(next(iter(run.values.values())).shape[:2], bool)
    return run.diverging


def _require_alike(first: Draws, other: Draws, both: str) -> None:
    ours, theirs = first.layout.axes, other.layout.axes
    if differing := [name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name)]:
        raise InputError(
            f"{both} are not chains of one model: they differ in the presence, shape or labels of "
            f"{listed(differing, most=6)}."
        )
    # Adding predictions overwrites a run's copy of its data, which then tells nothing.
    shared = (
        [] if first.predicted or other.predicted else [n for n in first.data if n in other.data]
    )
    changed = [
        n for n in shared if not np.array_equal(first.data[n], other.data[n], equal_nan=True)
    ]
    if changed:
        raise InputError(f"{both} were sampled with different data, in {listed(changed, most=6)}.")
    if (first.particles, first.walkers) != (other.particles, other.walkers):
        raise InputError(f"{both} are not from one kind of sampler.")
    lengths = [next(iter(run.values.values())).shape[1] for run in (first, other)]
    if lengths[0] != lengths[1]:
        raise InputError(
            f"{both} have {lengths[0]:,} and {lengths[1]:,} draws per chain, but chains must be "
            "equally long. Was one cut short?"
        )


def _refuse_interleaved(run: SavedRun) -> None:
    """Chains that take turns would pass for independent draws, and then seem to be wrong.

    A chain's autocorrelation falls with the lag. Theirs leaps at the number of chains.
    """
    scalars = [column for column in run.columns.values() if column.ndim == 2]
    series = np.array([column[0, -(2**13) :] for column in scalars[:8]])
    if not len(series) or (length := series.shape[1]) < 100:
        return
    above = series > np.median(series, axis=1, keepdims=True)
    spectrum = np.abs(np.fft.rfft(above - above.mean(axis=1, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(spectrum.sum(axis=0))[: min(length // 4, _MOST_INTERLEAVED + 1)]
    if not covariance[0] > 0:
        return
    correlation = covariance[1:] / covariance[0]
    lag = int(np.argmax(correlation)) + 1
    if lag > 1 and correlation[lag - 1] - abs(correlation[lag - 2]) > 6 / np.sqrt(length):
        raise InputError(
            f"{run.source} has one chain, but each row resembles the one {lag} rows before it, as "
            "if chains or walkers took turns (emcee's flat=True does that). Add a column 'chain' "
            "or 'walker' that says which each row is from."
        )
