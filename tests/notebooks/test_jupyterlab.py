"""A lesson as a student meets it: run in JupyterLab, and opened again with its kernel or none."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from notebooks import lesson, refresh
from playwright.sync_api import expect

from tests.plots.browser import chromium

PATIENCE = 120  # seconds
FIGURE = ".jp-Cell:last-child .jp-OutputArea img:visible"


@pytest.fixture
def address(tmp_path):
    """Of a server on this machine, with settings of its own, that has the start of lesson 4."""
    notebook = nbformat.read(refresh.FOLDER / "4-mcmc.ipynb", as_version=4)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    walker = next(place for place, source in enumerate(code) if "Explorer(" in source)
    notebook.cells = list(map(nbformat.v4.new_code_cell, code[: walker + 1]))
    nbformat.write(notebook, tmp_path / "lesson.ipynb")
    shutil.copy(lesson.__file__, tmp_path)
    settings = tmp_path / "config/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')

    token = secrets.token_hex()
    folders = {f"JUPYTER_{k.upper()}_DIR": str(tmp_path / k) for k in ("config", "data", "runtime")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
    ]
    offline = ["--LabApp.extension_manager=readonly", "--LabApp.news_url="]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options, *offline],
        cwd=tmp_path,
        env=os.environ | folders | {"JUPYTER_TOKEN": token},
    )
    try:
        deadline = time.monotonic() + PATIENCE
        while not list(tmp_path.glob("runtime/jpserver-*-open.html")):
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)
        port = json.loads(next(tmp_path.glob("runtime/jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/lesson.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(PATIENCE)


def ready(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )


def step(page):
    """Move a slider, and see the one figure change."""
    figure = page.locator(FIGURE)
    before = figure.get_attribute("src")
    page.locator(".noUi-handle").first.press("ArrowRight")
    expect(figure).not_to_have_attribute("src", before)
    page.wait_for_function("image => image.naturalWidth > 0", arg=figure.element_handle())


@pytest.mark.slow
def test_the_figure_follows_its_sliders_when_reopened_and_outlives_its_kernel(address):
    expect.set_options(timeout=1000 * PATIENCE)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(address)
        ready(page)
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_role("button", name="Next step").wait_for()
        step(page)
        page.evaluate("jupyterapp.shell.currentWidget.context.save()")

        page.reload()
        page.get_by_role("button", name="Next step").wait_for()
        step(page)

        page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        page.evaluate("jupyterapp.shell.currentWidget.close()")
        expect(page.locator(".jp-Notebook")).to_have_count(0)
        page.evaluate("void jupyterapp.commands.execute('docmanager:open', {path: 'lesson.ipynb'})")
        page.get_by_role("button", name="Next step").wait_for()
        step(page)
        assert not page.locator(".lesson-still").is_visible()

        page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        page.reload()
        ready(page)
        lost = page.get_by_text("model not found")
        expect(lost).to_have_count(2)  # the sliders and the figure died with their kernel
        assert not any(each.is_visible() for each in lost.all())
        expect(page.get_by_text(lesson.RUN_ME)).to_be_visible()
        assert page.locator(FIGURE).evaluate("image => image.naturalWidth") > 0
