"""The coda files of JAGS and BUGS: an index of `name first last`, and `iteration value` lines."""

import re
from collections.abc import Mapping

import numpy as np

from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.tables.cells import quoted
from bayestwin.compare.io.tables.columns import read_columns
from bayestwin.compare.io.tables.delimited import Text
from bayestwin.compare.io.tables.numbers import to_numbers
from bayestwin.compare.io.tables.source import TableFile
from bayestwin.errors import InputError

type Spans = Mapping[str, tuple[int, int]]  # each scalar's first and last line, from 1

_ENTRY = re.compile(r'\s*"?([^\W\d_][^\s"]*)"?\s+([0-9]+)\s+([0-9]+)\s*')


def spans_in(table: TableFile) -> Spans | None:
    """What the file lists, if it is an index."""
    spans = {}
    for block in table.source.blocks(size=2**12) if isinstance(table.source, Text) else ():
        for line in re.finditer(r".*\S.*", block):
            if not (entry := _ENTRY.fullmatch(line[0])):
                return None
            if entry[1] in spans:
                raise InputError(f"{table.name} lists {quoted(entry[1])} twice.")
            spans[entry[1]] = int(entry[2]), int(entry[3])
    return spans or None


def read(table: TableFile, spans: Spans, index: str) -> SavedRun:
    if table.header_line or len(table.columns) != 2:
        raise InputError(
            f"{index} is a coda index, but {table.name} is no coda chain, which has an iteration "
            "and a value on each line."
        )
    both = [table.position(name) for name in table.columns]
    steps, values = to_numbers(read_columns(table, both, both), finite=False)
    if len(values) != (needed := max(last for _, last in spans.values())):
        cause = "is cut short, or is" if len(values) < needed else "is"
        raise InputError(
            f"{table.name} {cause} from another run than {index}: it has {len(values):,} lines, "
            f"and the index calls for {needed:,}."
        )
    parts = {name: slice(max(first - 1, 0), last) for name, (first, last) in spans.items()}
    (first, part), *others = parts.items()
    for name, other in [(first, part), *others]:
        if not np.array_equal(steps[other], steps[part]) or np.any(np.diff(steps[other]) <= 0):
            raise InputError(
                f"{table.name}: by {index}, {quoted(name)} was not saved at the same, rising "
                f"iterations as {quoted(first)}. Monitor every variable over the same iterations."
            )
    return SavedRun(table.name, {n: values[None, at] for n, at in parts.items()}, from_one=True)
