from dataclasses import replace

import pytest

from bayestwin.app.sweep.records import FORMAT, Fit, Job, SweepSettings
from bayestwin.compare.pool import journal
from bayestwin.errors import InputError
from tests.sweep.running import FIXTURE

SETTINGS = SweepSettings(seed=1, timeout=5.0)
CONTENT = FIXTURE.read_bytes()
LINES = CONTENT.splitlines(keepends=True)
EXTRA = Fit("normal", "slice", 0, "crashed", [], ["two\nlines, π, and \udcff"])


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "results.jsonl"
    path.write_bytes(CONTENT)
    return path


def read(file, settings=SETTINGS, **options):
    with journal.opened(str(file), FORMAT, settings, **options) as saved:
        return saved


def test_version_1_opens_and_is_left_as_it_is(file):
    saved = read(file, replace(SETTINGS, seed=99), any_seed=True)
    assert saved.settings == SETTINGS
    assert len(saved.results) == len(LINES) - 1
    assert saved.results[Job("coin", "nutpie", 1)].outcome == "agree"
    assert file.read_bytes() == CONTENT


def test_version_1_is_continued_under_a_second_header_and_its_fits_stay_known(file):
    for replicate in range(2):
        with journal.opened(str(file), FORMAT, SETTINGS) as saved:
            saved.append(vars(replace(EXTRA, replicate=replicate)))
    assert file.read_bytes().startswith(CONTENT)
    assert file.read_bytes().count(b"bayestwin-sweep") == 2
    assert [fit.version for fit in read(file).results.values()] == [1] * 6 + [2] * 2


def test_a_result_is_on_file_as_soon_as_it_is_appended(tmp_path):
    with journal.opened(str(tmp_path / "new"), FORMAT, SETTINGS) as saved:
        saved.append(vars(EXTRA))
        (tmp_path / "copy").write_bytes((tmp_path / "new").read_bytes())
    assert read(tmp_path / "copy").results == {EXTRA.job: EXTRA}


@pytest.mark.parametrize("kept", [0, 1, 5, 10, 11, 80, -2, -1])
def test_a_torn_last_line_costs_that_line_alone(file, kept):
    file.write_bytes(b"".join(LINES[:3]) + LINES[3][:kept])
    with journal.opened(str(file), FORMAT, SETTINGS) as saved:
        saved.append(vars(EXTRA))
    whole = 3 if kept == -1 else 2  # a result that lacks only its line end is whole
    assert len(read(file).results) == whole + 1
    assert file.read_bytes().startswith(b"".join(LINES[: whole + 1]))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"x,y\n1,2\n", "not a sweep's results file"),
        (b"{", "not a sweep's results file"),
        (b"\x89PNG\r\n\x1a\n", "not a sweep's results file"),
        (b'{"format": "bayestwin-sweep", "version": 3}\n{"mod', "format version 3"),
        (CONTENT.replace(b'"seed": 1', b'"seed": "1"'), "damaged at line 1"),
        (LINES[0][:50], "damaged at line 1"),
        (LINES[0] + LINES[1][:40] + b"\n" + LINES[2][:40], "damaged at line 2"),
        (LINES[0] + LINES[1] + LINES[1], "damaged at line 3"),
        (LINES[0] + b"[]\n", "damaged at line 2"),
        (LINES[0] + b"\xff\n", "damaged at line 2"),
        (LINES[0] + b"my note", "damaged at line 2"),
        (CONTENT.replace(b'"agree"', b'"agreed"'), "damaged at line 2"),
        (CONTENT.replace(b'"divergences": 0', b'"divergences": NaN'), "damaged at line 2"),
        (CONTENT.replace(b'"replicate": 0', b'"replicate": "0"'), "damaged at line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_trusted_is_refused_and_untouched(file, content, words):
    file.write_bytes(content)
    with pytest.raises(InputError, match=words):
        read(file)
    assert file.read_bytes() == content


@pytest.mark.parametrize("name", vars(SETTINGS))
def test_any_other_setting_is_refused(file, name):
    file.write_bytes(CONTENT[:-20])
    with pytest.raises(InputError, match=f"other settings. Resume it with (no )?--{name}"):
        read(file, replace(SETTINGS, **{name: 2}))
    assert file.read_bytes() == CONTENT[:-20]


def test_a_second_sweep_is_kept_out_until_the_first_ends(file):
    with (
        journal.opened(str(file), FORMAT, SETTINGS),
        pytest.raises(InputError, match="Another sweep"),
    ):
        read(file)
    assert read(file).results
