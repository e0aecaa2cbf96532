import base64
import re
from dataclasses import replace
from html import escape

import numpy as np
import pytest

from bayestwin import priors
from bayestwin.app.report import comparisons
from bayestwin.app.report.page import write_page
from bayestwin.app.report.statement import Section, Statement
from bayestwin.compare.comparison.points import PointComparison, PointRow
from bayestwin.compare.comparison.run import Run
from bayestwin.compare.twins import TWINS
from bayestwin.compare.twins.twin import Case, Data
from bayestwin.models import samplers
from bayestwin.render import html
from bayestwin.report import Cause
from bayestwin.verdict import Verdict
from tests.plots.browser import chromium
from tests.plots.made_up import comparison_of

HOSTILE = '<b id="planted">$x$ 身長</b>"><img src=planted.png>' + "w" * 80
COMMAND = f"bayestwin compare regression --x '{HOSTILE}' --seed 4321"
PHONE, TABLET, A4 = 390, 768, 703  # pixels; the paper's width is that between its margins
# Whatever is wider than the box it stands in, or reaches past the page.
CUT_OFF = """selector => [...document.querySelectorAll(selector)].filter(
    e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth
).map(e => e.innerText)"""
SMALLEST_TYPE = """Math.min(
    ...[...document.querySelectorAll('td')].map(e => parseFloat(getComputedStyle(e).fontSize))
)"""


@pytest.fixture(scope="module")
def section():
    """A long name and long numbers, and draws that are too high."""
    x, y = np.random.default_rng(0).standard_normal((2, 30))
    data = Data({"y": y + 1e9, "x": x[:, None]}, HOSTILE, {"x": (HOSTILE,)})
    case = Case(TWINS["regression"], data, priors.Normal([1e9, 0], cov=2), {"sigma": 1.5})
    found = comparison_of(case, lambda values: {"beta": values["beta"] + 1})
    mle = PointComparison("MLE", (PointRow("beta[1]", 1 / 3, 1 / 3, 1e-9),), Verdict.AGREE)
    return found._replace(comparison=replace(found.comparison, mle=mle))


@pytest.fixture(scope="module")
def report(tmp_path_factory, section):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_page(path, [section], alpha=0.001, seed=4321, command=COMMAND)
    return path


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def opened(browser, report, width, media="screen"):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.emulate_media(media=media)
    page.goto(report.as_uri())
    return page


def test_the_page_is_one_file_in_the_promised_order(report):
    page = report.read_text(encoding="utf-8")
    assert list(report.parent.iterdir()) == [report]
    parts = [
        "answers disagree</h1>",
        "What to do: ",
        "Sampler: ",
        "too high",
        "Model: ",
        "<table",
        "Data and fit",
    ]
    parts += ["with pm.Model(", "<dd>4321<", "Versions", 'id="command"']
    places = [page.index(part, page.index("<body>")) for part in parts]
    assert places == sorted(places)
    assert HOSTILE not in page


def test_it_holds_all_that_the_terminal_shows_and_no_row_of_data(report, section):
    page = report.read_text(encoding="utf-8")
    for block in comparisons.of_section(section)[1:]:
        assert html.render([block]).partition(">")[2].removesuffix("</div>") in page
    assert f"{section.statement.case.data.columns['y'][0]:.3f}"[:-1] not in page


def test_a_users_model_needs_no_case_no_predictive_and_no_model_check(section, tmp_path):
    run, code = section.comparison.run, 'x = pm.Normal("x")  # <mine>'
    bare = replace(
        section.comparison, run=Run(run.draws, run.posterior), model=None, exact_predictive=None
    )
    own = Section(Statement("mine.py", "", (), {}, code=lambda: code), bare)
    write_page(tmp_path / "own.html", [own], alpha=0.001, seed=1, command=COMMAND)
    page = (tmp_path / "own.html").read_text(encoding="utf-8")
    assert escape(code) in page
    assert "Predictive" not in page


@pytest.mark.parametrize("width", [PHONE, TABLET, 1366])
@pytest.mark.slow
def test_in_a_browser_it_fits_needs_nothing_and_keeps_names_as_text(report, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert complaints == []
    assert page.evaluate(CUT_OFF, "html, .wide, td") == []
    for words in ("Sampler: nutpie", "too high"):
        assert page.get_by_text(words).first.bounding_box()["y"] < 700
    images = page.evaluate("[...document.images].map(i => [i.naturalWidth, i.width, i.alt])")
    assert len(images) > 8
    assert all(natural > 0 and 260 < shown < width and alt for natural, shown, alt in images)
    assert page.locator("#planted").count() == 0
    assert page.locator("h3", has_text=HOSTILE).count() == 1
    assert page.evaluate(SMALLEST_TYPE) >= 11
    assert not page.get_by_text("with pm.Model(").is_visible()
    page.locator("summary").click()
    assert page.get_by_text("with pm.Model(").is_visible()
    assert page.locator("#command").inner_text() == COMMAND


def test_on_a_phone_each_name_has_its_verdict_beside_it(report, browser):
    rows = opened(browser, report, PHONE).locator("tr:has(.verdict)").all()
    assert len(rows) == 5
    for row in rows:
        name, verdict = (row.locator(part).first.bounding_box() for part in ("td", ".verdict"))
        assert name["x"] + name["width"] <= verdict["x"] <= PHONE - verdict["width"]
        assert abs(name["y"] - verdict["y"]) < 10


def test_in_print_nothing_is_cut_off(report, browser):
    page = opened(browser, report, A4, "print")
    assert page.evaluate(CUT_OFF, "html, .wide, td, th, pre, img") == []
    assert page.evaluate(SMALLEST_TYPE) >= 10
    for source, pixels in page.evaluate("[...document.images].map(i => [i.src, i.width])"):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        scale = 0.75 * pixels / float(re.search(r'width="([\d.]+)pt"', svg)[1])
        assert scale * min(map(float, re.findall(r"font-size: ([\d.]+)px", svg))) >= 7  # points


def test_an_ordinary_table_is_still_a_table_on_a_tablet(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("bayestwin.app.report.gallery.sheets", lambda section: [])
    section = comparison_of(TWINS["regression-correlated"].example())
    write_page(tmp_path / "page.html", [section], alpha=0.001, seed=1, command="")
    page = opened(browser, tmp_path / "page.html", TABLET)
    assert page.locator("thead").first.is_visible()
    assert page.evaluate(SMALLEST_TYPE) >= 11
    assert page.evaluate(CUT_OFF, "html, .wide, td") == []


def test_every_column_and_every_plot_is_explained_and_each_table_has_a_heading(report, browser):
    page = opened(browser, report, 1366)
    terms = ", ".join(page.locator("#guide dt").all_inner_texts()).lower().split(", ")
    used = {text.lower() for text in page.locator("th, figcaption").all_inner_texts() if text}
    assert used - set(terms) == set()
    assert "bayes factor" not in terms
    assert page.locator("h3 + div table").count() == page.locator("table").count() == 2


def advice(section, cause=None, sampler="nutpie"):
    found = section.comparison
    run = replace(found.run, posterior=replace(found.run.posterior, cause=cause))
    found = replace(found, run=run, sampler=samplers.find(sampler))
    return comparisons.overview([section._replace(comparison=found)], 0.001)[-1].text


def test_a_failing_run_says_what_to_do_next(section):
    assert advice(section, Cause("made up", (), "It rained.", "Wait.")) == "What to do: Wait."
    assert "Run again with --sampler nutpie-low-rank" in advice(section)
    assert "cannot mend an approximate method" in advice(section, sampler="advi")
    short = comparison_of(TWINS["coin"].example(), lambda draws: {"theta": draws["theta"][:, :60]})
    assert int(re.search(r"Run again with --draws (\d+)", advice(short))[1]) > 60
