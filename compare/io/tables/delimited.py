"""A text file in blocks of lines. pyarrow reads a block, unless its rows are irregular."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

from bayestwin.compare.io.tables.cells import Row
from bayestwin.errors import InputError, Remedy
from bayestwin.forks import cores

BLOCK = 2**22  # characters
_LEAST_PART = 2**20  # bytes for one thread to parse
_MOST_LINES_IN_A_CELL = 10_000


@dataclass(frozen=True)
class Text:
    """If there are `comments`, a line that starts with # counts as empty."""

    name: str
    open: Callable[[], BinaryIO]
    encoding: str
    comments: bool = False

    def blocks(self, first_line: int = 1, size: int = BLOCK) -> Iterator[str]:
        """Whole lines, from `first_line` on. No block ends inside a quoted cell."""
        advice = "Name its encoding with ", Remedy("encoding"), ", such as cp1252 or utf-16."
        try:
            with self.open() as raw, io.TextIOWrapper(raw, self.encoding) as stream:
                for _ in range(first_line - 1):
                    stream.readline()
                while text := stream.read(size) + stream.readline():
                    if '"' in text and text.count('"') % 2:
                        text += "".join(_to_closing_quote(stream))
                    if "\0" in text:
                        raise InputError(
                            f"{self.name} is binary, or not {self.encoding}. ", *advice
                        )
                    text = text.removeprefix("\ufeff") + "\n" * (text[-1] != "\n")
                    if "`" in text:  # Markdown's fence, round a table that was pasted
                        text = re.sub(r"(?m)^```\w*$", "", text)
                    yield "".join(_around_comments(text)) if self.comments else text
        except LookupError:
            raise InputError(Remedy("encoding", self.encoding), " is no text encoding.") from None
        except UnicodeError:
            raise InputError(f"{self.name} is not {self.encoding} text. ", *advice) from None

    def head(self, rows: int) -> str:
        """The first lines that are not empty. A few of them are enough if they are very long."""
        lines = re.findall(r"\n*+.*\n?", next(self.blocks(size=2**18), ""))[:rows]
        text = "".join(lines)
        enough = max(2**14, 3 * max(map(len, lines), default=0))
        return text[: text.find("\n", enough) + 1 or None]


def squeezed(text: str, separator: str) -> str:
    """Between columns that are set apart by spaces, any run of blanks is one separator."""
    if separator != " ":
        return text
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")


def parse(text: str, separator: str, types: Sequence[pa.DataType]) -> pa.Table | None:
    """A block's cells, or None unless each of its lines is one row of these types."""
    edge = rf"{re.escape(separator)}\n"
    closed = rf'(?:[^"]++|(?<![^{edge}])(?:"[^"\n]*+")++(?=[{edge}]))*+'
    if '"' in text and not re.fullmatch(closed, text):
        return None
    named = {str(position): each for position, each in enumerate(types)}
    # A buffer of Python's could be freed by one of Arrow's threads at exit, which aborts.
    content = pa.BufferOutputStream()
    size = content.write(text.encode())
    part = max(size // cores(), _LEAST_PART) + 1
    try:
        return csv.read_csv(
            content.getvalue(),
            csv.ReadOptions(use_threads=part < size, block_size=part, column_names=list(named)),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(check_utf8=False, column_types=named, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None


def split(text: str, separator: str, line: int = 1, name: str | None = None) -> Iterator[Row]:
    """Rows of any width. With the file's `name`, a quote that is left open is refused.

    The csv module would do, but it refuses long cells unless the whole process is set otherwise.
    """
    edge, blanks = rf"{re.escape(separator)}\n", "" if separator == " " else " *"
    cell = rf'(?:{blanks}((?:"[^"]*+")++){blanks}|([^{edge}]*))([{edge}])'
    cells: list[str] = []
    for quoted, bare, end in re.findall(cell, text):
        if name and '"' in bare and bare.lstrip().startswith('"'):
            raise InputError(f"{name}, line {line}: a quote is not closed where its cell ends.")
        if quoted or bare.strip() or cells or end != "\n":
            cells.append(quoted[1:-1].replace('""', '"') if quoted else bare)
        if end == "\n":
            yield Row(line, cells)
            line, cells = line + 1 + "".join(cells).count("\n"), []


def _around_comments(text: str) -> Iterator[str]:
    """The stretches between the lines that start with #. A pattern is slow to find so few."""
    end = 0
    while (mark := text.find("#", end)) >= 0:
        start, end = end, text.index("\n", mark)
        yield text[start : mark if not mark or text[mark - 1] == "\n" else end]
    yield text[end:]


def _to_closing_quote(lines: Iterator[str]) -> Iterator[str]:
    for line in islice(lines, _MOST_LINES_IN_A_CELL):
        yield line
        if line.count('"') % 2:
            return
