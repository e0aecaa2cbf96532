"""Blocks as HTML, for Jupyter and the report page. Every string is escaped."""

from collections.abc import Iterable
from html import escape

from bayestwin.render.document import Block, Bullets, Code, Heading, Line, Table
from bayestwin.verdict import Verdict

# Jupyter would typeset a column name between dollar signs as mathematics.
NO_MATHS = "tex2jax_ignore mathjax_ignore"
LONGEST_NAME = 12  # characters in a cell of words, past which it may wrap


def render(blocks: Iterable[Block]) -> str:
    return f'<div class="{NO_MATHS}">{"".join(map(_block, blocks))}</div>'


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h2>{escape(text)}</h2>"
        case Line(text, verdict):
            return f"<p>{'' if verdict is None else cell(verdict) + ' '}{escape(text)}</p>"
        case Bullets(items):
            return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
        case Code(text):
            return f'<pre class="code"><code>{escape(text)}</code></pre>'
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    """A style sheet can fit it to a page by `--characters`, or stack its cells by `data-label`."""
    head = _row(table.header, "th", table)
    body = "".join(_row(row, "td", table) for row in table.rows)
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    for column, label in enumerate(table.header):
        if column < table.words or label == "verdict":
            widths[column] = min(widths[column], LONGEST_NAME)
    return (
        f'<div class="wide" style="overflow-x:auto;--characters:{sum(widths) + 2 * len(widths)}">'
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table></div>"
    )


def _row(cells: tuple[str, ...], tag: str, table: Table) -> str:
    def tagged(column: int, text: str) -> str:
        label, words = table.header[column], column < table.words
        kind = "words" if words else "outcome" if label == "verdict" else "figure"
        return (
            f'<{tag} class="{kind}" data-label="{escape(label)}" '
            f'style="text-align:{"left" if words else "right"}">{cell(text)}</{tag}>'
        )

    return f"<tr>{''.join(map(tagged, range(len(cells)), cells))}</tr>"


def cell(text: str) -> str:
    if isinstance(text, Verdict):
        return f'<strong class="verdict {text}">{text}</strong>'
    return escape(text)
