"""A line of progress on standard error, which only a terminal or a notebook shows."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

type OnProgress = Callable[[str, int], None]  # the stage, and the count of points so far

PATIENCE = 2.0  # seconds for which a call works in silence
PAUSE = 0.2  # seconds between two drawings of the line

_LINE = threading.Lock()  # there is one line, and the outermost work has it


def _clocks() -> tuple[float, float]:
    return time.process_time(), time.perf_counter()


@dataclass(frozen=True)
class Watch:
    """Whom long work reports to, and how many `seconds` of processor time it has from now."""

    report: OnProgress = lambda stage, count: None
    seconds: float = float("inf")
    _began: tuple[float, float] = field(default_factory=_clocks)

    @property
    def elapsed(self) -> float:
        """Other programs do not add to it. Several threads at once, as in JAX, count as one."""
        return min(now - then for now, then in zip(_clocks(), self._began, strict=True))

    @property
    def overdue(self) -> bool:
        return self.elapsed > self.seconds


@contextmanager
def reporting(progress: OnProgress | None = None) -> Iterator[OnProgress]:
    """The caller's own `progress`, or else a line that appears once the work proves long."""
    if progress is not None:
        yield progress
        return
    with progress_bar(delay=PATIENCE) as show:
        yield lambda stage, count: show(f"{stage}: {count:,} points" if count else stage, 0)


@contextmanager
def progress_bar(
    wanted: bool = True, *, countdown: bool = False, delay: float = 0.0
) -> Iterator[Callable[[str, float], None]]:
    """A function to call with a description and the fraction done.

    Args:
        countdown: show the time left in place of the time taken, for work that comes in even steps.
        delay: the seconds before anything is shown.
    """
    if not (wanted and _is_watched() and _LINE.acquire(blocking=False)):
        yield lambda words, fraction: None
        return
    done = threading.Event()
    try:
        from rich import progress  # slow to import

        clock = progress.TimeRemainingColumn() if countdown else progress.TimeElapsedColumn()
        words = progress.TextColumn("{task.description}", markup=False)
        bar = progress.Progress(progress.BarColumn(), clock, words)
        task = bar.add_task("starting", total=1.0)
        drawing = threading.Thread(target=_draw, args=(bar, delay, done), daemon=True)
        drawing.start()
        try:
            # A full bar would stop the clock, and more stages may follow.
            yield lambda text, share: bar.update(task, description=text, completed=0.999 * share)
        finally:
            done.set()
            drawing.join()
    finally:
        _LINE.release()


def _is_watched() -> bool:
    from rich.console import Console

    console = Console(stderr=True)
    terminal = console.is_terminal and console.file.isatty() and not console.is_dumb_terminal
    return terminal or console.is_jupyter


def _draw(bar: Any, delay: float, done: threading.Event) -> None:
    """By carriage returns, since rich's own live display needs ipywidgets in a notebook."""
    from rich.console import Console

    if done.wait(delay):
        return
    console = Console(stderr=True, force_jupyter=False)
    console.width -= 1  # a full line would wrap
    blank = f"\r{' ' * console.width}\r"
    while not done.is_set():
        with console.capture() as captured:
            console.print(bar)
        print(blank, captured.get().partition("\n")[0], sep="", end="", file=sys.stderr, flush=True)
        done.wait(PAUSE)
    print(blank, end="", file=sys.stderr, flush=True)
