"""The report: one HTML page that needs no other file, no network and no script."""

import base64
import os
import platform
from collections.abc import Iterable, Sequence
from html import escape
from importlib import metadata, resources

from bayestwin.app.report import comparisons as render
from bayestwin.app.report import gallery, guide
from bayestwin.app.report.statement import Section
from bayestwin.atomic import replacing
from bayestwin.render import html
from bayestwin.render.document import Block, Code
from bayestwin.verdict import Verdict, worst

PACKAGES = ("bayestwin", "pymc", "pytensor", "nutpie", "arviz", "numpy", "scipy", "matplotlib")
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
HEADLINES = {
    Verdict.AGREE: "The sampled and the exact answers agree",
    Verdict.DISAGREE: "The sampled and the exact answers disagree",
    Verdict.INCONCLUSIVE: "The comparison is inconclusive",
}
MOST_OPEN_LINES = 20  # of code; a longer script starts folded


def write_page(
    path: str | os.PathLike[str],
    sections: Sequence[Section],
    *,
    alpha: float,
    seed: int,
    command: str,
    across: Sequence[Block] = (),
) -> None:
    """`across` is what the sections show only together, such as Bayes factors."""
    verdict = worst(comparison.verdict for _, comparison in sections)
    numbered, overview = list(enumerate(sections, start=1)), render.overview(sections, alpha)
    cards = "".join(_card(number, section, overview) for number, section in numbered)
    top = f'{html.render(overview)}<div class="cards">{cards}</div>'
    main = f"<section>{html.render(across)}</section>" if across else ""
    main += "".join(_section(number, section) for number, section in numbered)
    terms = _terms(guide.used_in(top + main).items())
    css = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    page = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>bayestwin: {verdict}</title>
<style>{css}</style>
</head>
<body>
<header class="{verdict}">
<p class="brand">bayestwin report <a href="#guide">What the terms mean</a></p>
<h1>{HEADLINES[verdict]}</h1>
{top}
</header>
<main>
{main}
<section id="guide"><h2>What the terms mean</h2>{terms}</section>
</main>
<footer>{_provenance(sections, seed, command)}</footer>
</body>
</html>
"""
    with replacing(path) as draft:
        # A command line can hold bytes that are no text, such as a file name in another encoding.
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _card(number: int, section: Section, said: Sequence[Block]) -> str:
    """A model's checks, but for what is `said` just above them."""
    asked, comparison = section
    checks = [block for block in comparison.checks() if block not in said]
    return (
        f'<article><a href="#model-{number}"><b>{escape(asked.name)}</b></a> '
        f"{html.cell(comparison.verdict)}<small>{escape(asked.prior)}</small>"
        f"{html.render(checks)}</article>"
    )


def _section(number: int, section: Section) -> str:
    asked, comparison = section
    parts = render.tables(section).items()
    tables = "".join(f"<h3>{title}</h3>{html.render(blocks)}" for title, blocks in parts if blocks)
    figures = "".join(map(_sheet, gallery.sheets(section)))
    return (
        f'<section id="model-{number}">'
        f"<h2>{escape(asked.name)} {html.cell(comparison.verdict)}</h2>"
        f'<div class="statement">{html.render(asked.lines)}</div>'
        f"{tables}{figures}{_code(asked.code())}</section>\n"
    )


def _code(code: str) -> str:
    if not code:
        return ""
    lines = len(code.splitlines())
    return (
        f"<details{' open' if lines <= MOST_OPEN_LINES else ''}>"
        f"<summary>The model's code ({lines} lines)</summary>{html.render([Code(code)])}</details>"
    )


def _sheet(sheet: gallery.Sheet) -> str:
    note = f'<p class="note">{escape(sheet.note)}</p>' if sheet.note else ""
    figures = "".join(_figure(panel, sheet.title) for panel in sheet.panels)
    return (
        f'<div class="sheet"><h3>{escape(sheet.title)}</h3>{note}'
        f'<div class="plots">{figures}</div></div>'
    )


def _figure(panel: gallery.Panel, about: str) -> str:
    image = base64.b64encode(gallery.svg_of(panel)).decode()
    return (
        f'<figure style="--inches:{panel.inches[0]:g}">'
        f"<figcaption>{escape(panel.title)}</figcaption>"
        f'<img alt="{escape(f"{panel.title}: {about}")}" src="data:image/svg+xml;base64,{image}">'
        "</figure>"
    )


def _terms(terms: Iterable[tuple[str, str]]) -> str:
    rows = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in terms)
    return f"<dl>{''.join(rows)}</dl>"


def _provenance(sections: Sequence[Section], seed: int, command: str) -> str:
    optional = sorted({each.sampler.name for _, each in sections if each.sampler.extra})
    versions = [f"{package} {metadata.version(package)}" for package in (*PACKAGES, *optional)]
    listed = ", ".join([*versions, f"Python {platform.python_version()}"])
    return (
        f"<h2>To repeat this run</h2>{_terms([('Seed', str(seed)), ('Versions', listed)])}"
        f'<p>Run this in the same folder:</p><pre id="command"><code>{escape(command)}</code></pre>'
    )
