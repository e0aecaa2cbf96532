"""What a command has to show, and its progress on the way."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from bayestwin.render import text
from bayestwin.render.document import Block
from bayestwin.verdict import Verdict

STATUS = {Verdict.AGREE: 0, Verdict.DISAGREE: 1, Verdict.INCONCLUSIVE: 3}


@dataclass(frozen=True)
class Outcome:
    blocks: Sequence[Block]
    data: Mapping[str, Any]
    status: int = 0

    def show(self, *, as_json: bool) -> None:
        if as_json:
            print(json.dumps(self.data, indent=2, allow_nan=False), flush=True)
        else:
            colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
            print(text.render(self.blocks, colour=colour), flush=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A function to call with a description and the fraction done. Only a terminal shows it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=1.0)
        # A full bar would stop the clock, and more stages may follow.
        yield lambda words, fraction: bar.update(
            task, description=words, completed=0.999 * fraction
        )
