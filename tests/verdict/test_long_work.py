"""Long work shows its progress, and can be stopped."""

import io
import signal
import sys
import threading
from functools import partial

import numpy as np
import pytest
from rich import console
from scipy import stats

from bayestwin import assert_agrees, check, derive, from_density, progress
from bayestwin.errors import InputError
from benchmarks import chains


class Screen(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal, self.lit = terminal, threading.Event()

    def isatty(self):
        return self.terminal

    def write(self, text):
        if ":" in text:  # the clock
            self.lit.set()
        return super().write(text)


def normal(on_call=lambda: None):
    def logp_and_grad(x):
        on_call()
        return -(x**2).sum(axis=-1) / 2, -x

    return from_density(logp_and_grad, 2, vectorised=True)


XS = np.random.default_rng(0).normal(size=(*chains.SIZE, 2))
CALLS = pytest.mark.parametrize("call", [derive, partial(check, XS)], ids=["derive", "check"])


def watch(monkeypatch, place, patience):
    screen = Screen(place == "terminal")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(console, "_is_jupyter", lambda: place == "notebook")
    monkeypatch.setattr(progress, "PATIENCE", patience)
    return screen


@CALLS
@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_long_work_is_shown_on_one_line_and_wiped(monkeypatch, call, place):
    screen = watch(monkeypatch, place, patience=0)

    def wait_to_be_shown():
        assert screen.lit.wait(60)

    call(normal(wait_to_be_shown))
    assert "0:00:" in screen.getvalue()
    assert "\n" not in screen.getvalue()
    assert screen.getvalue().endswith(" \r")


@CALLS
@pytest.mark.parametrize(("place", "patience"), [("pipe", 0), ("terminal", 1e4)])
def test_a_pipe_and_short_work_stay_silent(monkeypatch, call, place, patience):
    monkeypatch.setenv("FORCE_COLOR", "1")
    screen = watch(monkeypatch, place, patience)
    call(normal())
    assert screen.getvalue() == ""


@CALLS
def test_ctrl_c_is_a_keyboard_interrupt_and_leaves_no_thread(monkeypatch, call):
    watch(monkeypatch, "terminal", patience=0)
    threads, before = (
        threading.active_count(),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        with pytest.raises(KeyboardInterrupt):
            call(normal(lambda: signal.raise_signal(signal.SIGINT)))
    finally:
        signal.signal(signal.SIGINT, before)
    assert threading.active_count() == threads


def test_a_model_that_runs_out_of_time_gets_the_identities_and_the_reason():
    report = check(XS, normal(), seconds=1e-9)
    assert (report.verdict, report.against) == ("inconclusive", "model")
    assert "seconds=" in report.notes[1]
    for draws in (XS, lambda seed, n_draws: XS):
        with pytest.raises(AssertionError, match="seconds="):
            assert_agrees(draws, normal(), seconds=1e-9)
    with pytest.raises(InputError, match="seconds"):
        check(XS, normal(), seconds=0)


def test_out_of_time_the_exact_draws_are_few_and_the_report_says_so():
    report = check({"x": XS}, {"x": stats.multivariate_normal([0, 0])}, alpha=1e-6, seconds=1e-9)
    assert report.verdict == "agree"
    assert "only 2,000 exact draws" in report.notes[0]
