"""Blocks as text for a terminal or a test failure."""

import textwrap
from collections.abc import Iterable

from rich.cells import cell_len

from bayestwin.render.document import Block, Bullets, Code, Heading, Line, Table
from bayestwin.verdict import Verdict

WIDTH = 100
BOLD = "1"
COLOURS = {Verdict.AGREE: "32", Verdict.DISAGREE: "1;31", Verdict.INCONCLUSIVE: "33"}


def render(blocks: Iterable[Block], *, colour: bool = False) -> str:
    return (
        "\n".join(_block(block, colour) for block in blocks).strip("\n").replace("\n\n\n", "\n\n")
    )


def printable(text: str) -> str:
    """A column's name may hold a newline, or a code that would drive the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _block(block: Block, colour: bool) -> str:
    match block:
        case Heading(text):
            title = printable(text)
            return f"\n{_paint(title, BOLD, colour)}\n{'=' * min(cell_len(title), WIDTH)}"
        case Line(text, None):
            return _wrap(text)
        case Line(text, verdict):
            assert verdict is not None
            word = verdict.upper()
            return _wrap(f"{word}: {text}").replace(word, _paint(word, COLOURS[verdict], colour), 1)
        case Bullets(items):
            return "\n".join(_wrap(item, "  - ") for item in items)
        case Code(text):
            return "\n".join(map(printable, text.split("\n")))
        case Table():
            return f"\n{_table(block, colour)}\n"


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * (len(lead) or 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Table, colour: bool) -> str:
    widths = [
        max(cell_len(printable(cell)) for cell in column)
        for column in zip(table.header, *table.rows, strict=True)
    ]

    def padded(cell: str, column: int) -> str:
        shown = printable(cell)
        gap = " " * (widths[column] - cell_len(shown))
        if isinstance(cell, Verdict):
            shown = _paint(shown, COLOURS[cell], colour)
        return shown + gap if column < table.words else gap + shown

    rule = tuple("-" * width for width in widths)
    lines = (map(padded, row, range(len(row))) for row in (table.header, rule, *table.rows))
    return "\n".join("  ".join(cells).rstrip() for cells in lines)


def _paint(text: str, code: str, colour: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if colour else text
