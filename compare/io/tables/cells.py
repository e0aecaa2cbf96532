"""What the text of one cell can mean."""

import re
import unicodedata
from typing import NamedTuple


class Stored(str):
    """A number that a workbook holds as a number, so no decimal mark is in question."""


class Row(NamedTuple):
    line: int  # where it starts in the file, from 1
    cells: list[str]


_EMPTY = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "missing", ".", "-", "–", "?")
MISSING = frozenset(
    {"NaN"} | {form for word in _EMPTY for form in (word, word.upper(), word.title())}
)
FLIP_PAIRS = (  # (failure, success)
    ("0", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("t", "h"),
    ("tails", "heads"),
    ("tail", "head"),
)
_NUMBER = re.compile(
    r"[-+−–]?([.,]?\d([\d.,'’]|\s(?=\d{3}))*(e[-+−]?\d+)?|inf|infinity|∞)", re.IGNORECASE
)


def tidy(text: str) -> str:
    """One spelling for text that looks the same: composed accents and single, plain spaces."""
    visible = text.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def fold(text: str) -> str:
    """The form in which names and labels are compared."""
    if text.isascii():
        return " ".join(text.lower().split())
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def is_numeric(cell: str) -> bool:
    """Whether a cell looks like a number under any convention."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row.cells)))


def quoted(text: str) -> str:
    """Text from a file, made safe and short for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def listed(texts: list[str] | tuple[str, ...], most: int = 25) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more
