"""`read_draws`: what a sampler saved, unchanged, to draws that can be judged."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestwin import limits
from bayestwin.compare.io.readers import (
    cmdstan,
    coda,
    ensemble,
    fits,
    netcdf,
    posteriordb,
    table_file,
)
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun, joined, warmup_note
from bayestwin.compare.io.readers.tabular import CHAIN, STEP
from bayestwin.compare.io.tables.delimited import Text
from bayestwin.compare.io.tables.source import TableFile, read_table
from bayestwin.draws import Draws
from bayestwin.errors import InputError, Remedy
from bayestwin.layout import Layout
from bayestwin.names import NameMap
from bayestwin.sources import as_draws


def read_draws(
    *sources: Any,
    warmup: int | None = None,
    layout: Layout | None = None,
    names: NameMap | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
) -> Draws:
    """Read one run of a sampler, from one file or from several that hold its chains.

    Args:
        sources: paths of CmdStan's CSV files, of coda files with their index, of ArviZ's netCDF or
            emcee's HDF5, of posteriordb's JSON, or of tables such as CmdStanPy, R's posterior,
            tidybayes and Turing write. Anything that `check` takes as draws will do too.
        warmup: leave out this many draws at the start of each chain. Warm-up that CmdStan saved is
            always left out. The default for emcee, which marks none, is half of the run.
        layout, names: `exact.layout` and the `names` that `check` will get, if they are known.
            Columns may then be in any letter case, and those that `names` mentions keep their own
            index.
        encoding, sheet, decimal, separator: for a table whose form cannot be told from its text.

    Returns:
        Draws for `check` or `Snapshot.from_draws`, with arrays counted from 0. Their `notes` say
        what was left out or renamed, and are repeated in the report.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"chain": [1, 1, 2, 2], "b.1": [3, 1, 4, 1], "b.2": [5, 9, 2, 6]})
        >>> read_draws(table).values["b"].shape  # from files: read_draws("out_1.csv", "out_2.csv")
        (2, 2, 2)
    """
    given = [each for one in sources for each in (one if isinstance(one, list | tuple) else [one])]
    _require_usable(given, warmup)
    sought = Sought(layout or Layout({}), names)
    reading = {"encoding": encoding, "sheet": sheet, "decimal": decimal, "separator": separator}
    opened = [_opened(source, sought, reading) for source in given]
    titles = [str(each) if _is_path(each) else f"source {n}" for n, each in enumerate(given, 1)]
    spans, index = _coda_index(opened)
    runs, read, models, size = [], [], {}, 0
    for title, each in zip(titles, opened, strict=True):
        if each is index:
            continue
        if isinstance(each, TableFile):
            each = coda.read(each, spans, index.name) if index else _of_table(each, sought)
        if isinstance(each, SavedRun) and each.model:
            models[each.model] = title
        if len(models) > 1:
            listing = " and ".join(f"{file} is of {model}" for model, file in models.items())
            raise InputError(f"These are not chains of one model: {listing}.")
        runs.append(
            each.draws(sought, warmup) if isinstance(each, SavedRun) else _cut(each, warmup)
        )
        read.append(title)
        size += sum(values.size for values in runs[-1].values.values())
        limits.require_at_most(size, limits.MAX_DRAWN_VALUES, "drawn values")
    return joined(runs, read)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _require_usable(sources: Sequence[Any], warmup: int | None) -> None:
    if not sources:
        raise InputError("There are no draws to read: give at least one file.")
    if warmup is not None and (not hasattr(warmup, "__index__") or warmup < 0):
        raise InputError(Remedy("warmup"), f" takes a whole number of draws, not {warmup!r}.")
    paths = [os.path.realpath(source) for source in sources if _is_path(source)]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"{Path(twice[0]).name} is given twice. Give each chain once.")


def _opened(source: Any, sought: Sought, reading: dict[str, Any]) -> TableFile | SavedRun | Draws:
    if not _is_path(source):
        return fits.saved_run(source, sought) or as_draws(source)
    if netcdf.is_netcdf(path := Path(source)):
        return ensemble.read_file(path, sought) or netcdf.read_netcdf(path)
    if path.name.lower().endswith(posteriordb.SUFFIXES):
        return posteriordb.read(path, sought)
    wanted = [*CHAIN, *STEP, *sought.stems.values()]
    return read_table(source, wanted=wanted, comments_if=cmdstan.SIGNATURE, **reading)


def _coda_index(opened: Sequence[object]) -> tuple[coda.Spans, TableFile | None]:
    tables = [each for each in opened if isinstance(each, TableFile)]
    found = [(spans, table) for table in tables if (spans := coda.spans_in(table))]
    if found and (len(found) > 1 or len(tables) < max(len(opened), 2)):
        raise InputError(
            f"{found[0][1].name} is a coda index. Give it with its chains' files, and no other."
        )
    return found[0] if found else ({}, None)


def _of_table(table: TableFile, sought: Sought) -> SavedRun:
    if isinstance(table.source, Text) and table.source.comments:
        return cmdstan.read(table, table.source, sought)
    return table_file.read(table, sought)


def _cut(run: Draws, warmup: int | None) -> Draws:
    if not run.values or any(values.ndim < 2 for values in run.values.values()):
        raise InputError("Draws must be arrays whose axes are (chain, draw, ...).")
    if not warmup:
        return run
    note = warmup_note(warmup, next(iter(run.values.values())).shape[1])
    kept = {name: values[:, warmup:] for name, values in run.values.items()}
    logp = None if run.logp is None else run.logp[..., warmup:]
    if run.diverging is not None:
        flags = run.diverging[..., warmup:]
        run = replace(run, diverging=flags, divergences=int(flags.sum()))
    return replace(run, values=kept, logp=logp, notes=(*run.notes, note))
