"""A progress bar on standard error, which only a terminal or a notebook shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    wanted: bool = True, *, countdown: bool = False
) -> Iterator[Callable[[str, float], None]]:
    """A function to call with a description and the fraction done.

    Args:
        countdown: show the time left in place of the time taken, for work that comes in even steps.
    """
    from rich import console, progress  # slow to import

    stderr = console.Console(stderr=True)
    shown = wanted and (stderr.is_terminal or stderr.is_jupyter)
    clock = progress.TimeRemainingColumn() if countdown else progress.TimeElapsedColumn()
    columns = progress.BarColumn(), clock, progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(*columns, console=stderr, transient=True, disable=not shown) as bar:
        task = bar.add_task("starting", total=1.0)
        # A full bar would stop the clock, and more stages may follow.
        yield lambda words, fraction: bar.update(
            task, description=words, completed=0.999 * fraction
        )
