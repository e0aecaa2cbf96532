"""The report: one HTML page that needs no other file, no network and no script."""

import base64
import os
import platform
import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib import metadata, resources

from bayestwin.app.report import comparisons as render
from bayestwin.app.report import gallery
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
GUIDE = {
    "Colours": "Dark orange lines are exact. Blue bars, dots and traces are sampled.",
    "Joint": "The contours hold 50%, 80% and 95% of the exact answer. If the dependence of a pair "
    "is found to be wrong, that pair comes first.",
    "CDF difference": "Correct draws stay inside the band in 95% of plots or more. The verdict "
    "asks for much stronger evidence than one step outside it.",
    "Error as draws grow": "Noise falls along the 1/√ESS line. Bias levels off above it.",
    "Prior to posterior": "The likelihood is scaled to fit. An improper prior has no such plot.",
    "ESS and MCSE": "How many independent draws the run is worth, and the standard error of its "
    "mean. off/MCSE is the sampled mean minus the exact one, in those errors.",
}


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
    parts = (_section(n, section) for n, section in enumerate(sections, start=1))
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
<p class="brand">bayestwin report</p>
<h1>{HEADLINES[verdict]}</h1>
{html.render(render.overview(sections, alpha))}
<div class="cards">{"".join(_card(n, section) for n, section in enumerate(sections, start=1))}</div>
</header>
<main>
{f"<section>{html.render(across)}</section>" if across else ""}
{"".join(parts)}
<section><h2>How to read this page</h2>{_terms(GUIDE.items())}</section>
</main>
<footer>{_provenance(sections, seed, command)}</footer>
</body>
</html>
"""
    with replacing(path) as draft:
        # A command line can hold bytes that are no text, such as a file name in another encoding.
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _card(number: int, section: Section) -> str:
    asked, comparison = section
    return (
        f'<article><a href="#model-{number}"><b>{escape(asked.name)}</b></a> '
        f"{html.cell(comparison.verdict)}<small>{escape(asked.prior)}</small>"
        f"{html.render(comparison.checks())}</article>"
    )


def _section(number: int, section: Section) -> str:
    asked, comparison = section
    figures = "".join(map(_sheet, gallery.sheets(section)))
    return (
        f'<section id="model-{number}">'
        f"<h2>{escape(asked.name)} {html.cell(comparison.verdict)}</h2>"
        f'<div class="statement">{html.render(asked.lines)}</div>'
        f"{html.render(render.tables(section))}{figures}{_code(asked.code())}</section>\n"
    )


def _code(code: str) -> str:
    """A long list of numbers is one line on a screen, and would be pages of paper."""
    if not code:
        return ""
    brief = re.sub(r"\[[-+\d.e, ]{400,}\]", "[...]", code)
    return (
        f'<h3>The model in PyMC</h3><div class="on-screen">{html.render([Code(code)])}</div>'
        f'<div class="on-paper">{html.render([Code(brief)])}</div>'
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
        f"<figure><figcaption>{escape(panel.title)}</figcaption>"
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
