"""CmdStan's CSV file of one chain. Its settings are in comments, above and among the rows."""

import math
import re
from dataclasses import replace

import numpy as np

from bayestwin.compare.io.readers import tabular
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.readers.table_file import FileCells
from bayestwin.compare.io.tables.delimited import Text
from bayestwin.compare.io.tables.source import TableFile
from bayestwin.errors import InputError

SIGNATURE = r"(?m)^#\s*(method|stan_version_major)\s*="

_SETTING = re.compile(r"^#\s*(\w+)\s*=\s*([^\s,;]*)", re.MULTILINE)
_END_OF_WARMUP = "# Adaptation terminated"
_NOT_DRAWS = {"optimize": "an optimiser", "log_prob": "an evaluation of the density"}


def read(table: TableFile, text: Text, sought: Sought) -> SavedRun:
    settings, end_of_warmup = _comments(text)
    method = settings.get("method", "sample")
    if method in _NOT_DRAWS:
        raise InputError(
            f"{table.name} is the output of {_NOT_DRAWS[method]} (method = {method}), and holds no "
            "draws. Run CmdStan with method=sample."
        )
    roles = tabular.Roles.of(table.name, table.columns, sought, is_stan=True)
    cells = FileCells(table, roles)
    count = len(cells.lines)
    skipped = int(np.sum(cells.lines < end_of_warmup))
    if method == "sample" and (planned := _planned(settings)):
        skipped = skipped or planned[0]
        if count != skipped + planned[1]:
            cause = "is cut short" if count < skipped + planned[1] else "has too many rows"
            raise InputError(
                f"{table.name} {cause}: its settings call for {skipped + planned[1]:,} rows, and "
                f"it has {count:,}."
            )
    notes = (f"{skipped:,} saved warm-up draws per chain were left out.",) if skipped else ()
    if method in ("variational", "pathfinder", "laplace"):
        skipped = int(method == "variational")  # its first row is the approximation's mean
        notes = (f"The draws are from an approximation (CmdStan's method {method}).",)
    run = tabular.read(table.name, roles, cells, sought)
    if count <= skipped:
        raise InputError(f"{table.name} has no draws after its warm-up.")
    return replace(
        run,
        columns={name: values[:, skipped:] for name, values in run.columns.items()},
        diverged=None if run.diverged is None else run.diverged[:, skipped:],
        from_one=True,
        model=settings.get("model"),
        notes=(*notes, *cells.notes),
    )


def _comments(text: Text) -> tuple[dict[str, str], int]:
    """The settings, and the line that ends the warm-up, or 0."""
    with text.open() as stream:
        stream.seek(-1, 2)
        ends_a_line = stream.read() in b"\r\n\0"
    blocks = replace(text, comments=False).blocks()
    block, line = next(blocks), 1
    settings = dict(reversed(_SETTING.findall(block[: 2**14])))
    tail, end_of_warmup = "", 0
    while block and not (end_of_warmup and ends_a_line):
        if not end_of_warmup and (at := block.find(_END_OF_WARMUP)) >= 0:
            end_of_warmup = line + block.count("\n", 0, at)
        line += 0 if end_of_warmup else block.count("\n")
        tail, block = block, next(blocks, "")
    # The last number may have lost digits, and would still look like a number.
    if not ends_a_line and not tail[:-1].rpartition("\n")[2].startswith("#"):
        raise InputError(f"{text.name} is cut short: it ends in the middle of a row.")
    return settings, end_of_warmup


def _planned(settings: dict[str, str]) -> tuple[int, int] | None:
    """The rows of warm-up and of draws that a finished run has."""
    try:
        thin = int(settings.get("thin", 1))
        is_saved = settings.get("save_warmup") in ("1", "true")
        is_saved &= settings.get("algorithm") != "fixed_param"
        warmup = int(settings["num_warmup"]) if is_saved else 0
        return math.ceil(warmup / thin), math.ceil(int(settings["num_samples"]) / thin)
    except (KeyError, ValueError, ZeroDivisionError):
        return None
