"""Forks help, and whatever goes wrong in one changes nothing but the time."""

import multiprocessing
import os
import sys
import time

import numpy as np
import pytest

from bayestwin import forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def run(work, count, helpers=1):
    with forks.results(work, count, helpers) as results:
        return list(results)


def after_a_fork_has_begun(work):
    """The first piece waits for that, so that the test does not depend on who is quicker."""
    home, begun = os.getpid(), multiprocessing.get_context("fork").Event()

    def piece(index):
        if os.getpid() != home:
            begun.set()
        assert begun.wait(60)
        return work(index, os.getpid() != home)

    return piece


def test_results_come_in_order_and_some_from_a_fork(monkeypatch):
    monkeypatch.setattr(forks, "PATIENCE", 1e5)
    found = run(after_a_fork_has_begun(lambda at, away: (np.full(100_000, at), away)), 6, 2)
    assert [int(values.mean()) for values, _ in found] == list(range(6))
    assert any(away for _, away in found)


@pytest.mark.parametrize(
    "mishap", [lambda: 1 / 0, lambda: os._exit(1), lambda: time.sleep(3600), lambda: lambda: 0]
)
def test_what_a_fork_does_not_deliver_is_done_here(mishap):
    work = after_a_fork_has_begun(lambda index, away: mishap() if away else index)
    assert run(work, 5) == list(range(5))


def test_an_error_is_raised_here_and_leaves_no_process(tmp_path):
    def work(index):
        (tmp_path / str(os.getpid())).touch()
        return 1 / (index - 3)

    with pytest.raises(ZeroDivisionError):
        run(after_a_fork_has_begun(lambda index, away: work(index)), 8)
    for other in {int(path.name) for path in tmp_path.iterdir()} - {os.getpid()}:
        with pytest.raises(ProcessLookupError):
            os.kill(other, 0)


def test_an_error_waits_for_its_turn(monkeypatch):
    """Or which error is raised, and what came before it, would depend on who is quicker."""
    home, early = os.getpid(), iter([3])
    monkeypatch.setattr(
        forks, "_take", lambda _: next(early, None) if os.getpid() == home else None
    )
    found = []
    with pytest.raises(IndexError), forks.results(lambda at: [6 / (3 - at)][at // 2], 4, 1) as each:
        found.extend(each)
    assert found == [2, 3]


def test_work_within_a_piece_forks_no_further(monkeypatch):
    def inner(index):
        monkeypatch.setattr(os, "fork", None)
        return run(abs, 3)

    assert run(inner, 2) == [[0, 1, 2]] * 2


def test_a_crew_answers_call_after_call(monkeypatch):
    monkeypatch.setattr(forks, "LEAST_WAIT", 60)
    with forks.Crew(lambda x: (2 * x, os.getpid()), 2) as crew:
        for first in range(3):
            values, processes = zip(*crew.map(range(first, first + crew.hands())), strict=True)
            assert values == (2 * first, 2 * first + 2, 2 * first + 4)
            assert len(set(processes)) == 3


@pytest.mark.parametrize("mishap", [lambda: 1 / 0, lambda: time.sleep(3600)])
def test_a_crew_does_without_a_fork_that_fails(mishap, monkeypatch):
    monkeypatch.setattr(forks, "LEAST_WAIT", 0.01)
    home = os.getpid()
    with forks.Crew(lambda x: x if os.getpid() == home else mishap(), 1) as crew:
        assert (crew.hands(), crew.map([1, 2]), crew.hands()) == (2, [1, 2], 1)


def test_an_answer_that_was_never_read_is_not_taken_for_the_next():
    with forks.Crew(lambda x: 1 / x, 1) as crew:
        with pytest.raises(ZeroDivisionError):
            crew.map([0, 4][: crew.hands()])
        assert crew.map([1, 2][: crew.hands()]) in ([1], [1, 0.5])
