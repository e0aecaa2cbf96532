"""Options that several commands share."""

import argparse
import math
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from bayestwin import limits
from bayestwin.atomic import require_writable
from bayestwin.errors import InputError, Remedy
from bayestwin.verdict import ALPHA, RESOLUTION

PLOT_FORMATS = (".png", ".svg", ".pdf")
_FLAGS = {"names": "name"}  # where the flag is not the keyword in Python


class Parser(argparse.ArgumentParser):
    """Refuses a second value for an option that takes one. argparse would keep the last."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for action in (None, "store"):
            self.register("action", action, _StoreOnce)


class _StoreOnce(argparse.Action):
    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        seen = vars(namespace).setdefault("_seen", set())
        if self.dest in seen:
            raise argparse.ArgumentError(self, "is given twice, but takes one value")
        seen.add(self.dest)
        setattr(namespace, self.dest, values)


def spell(remedy: Remedy) -> str:
    """An option as it is typed in a shell. A list or a mapping repeats the flag."""
    flag = "--" + _FLAGS.get(remedy.option, remedy.option).replace("_", "-")
    value = remedy.value
    if value is None or value is True:
        return flag
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)


def whole(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most:,}")
        return int(text)

    return read


def between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low < float(text) < high:
            raise argparse.ArgumentTypeError(f"must be above {low:g} and below {high:g}")
        return float(text)

    return number


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("verdict")
    group.add_argument(
        "--alpha",
        type=between(0, 1),
        default=ALPHA,
        help='the most chance that correct draws get "disagree" (default %(default)s)',
    )
    group.add_argument(
        "--resolution",
        type=between(0, math.inf),
        default=RESOLUTION,
        metavar="SDS",
        help='the error that a run must be able to see before it may "agree" (default %(default)s)',
    )


def add_pool_options(parser: argparse.ArgumentParser, timeout: float, plot: str) -> None:
    """For a command that makes many fits, keeps them in a file, and can plot them."""
    where = parser.add_argument_group("where to fit")
    where.add_argument(
        "--workers",
        type=whole(0, limits.MAX_WORKERS),
        metavar="N",
        help="fits at once (default: the cores, up to 8, or all a cluster's); 0 is this process",
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    where.add_argument(
        "--timeout",
        type=between(0, math.inf),
        default=timeout,
        metavar="SECONDS",
        help="for each fit's sampling on a worker (default %(default)g)",
    )
    output = parser.add_argument_group("output")
    output.add_argument("--output", metavar="FILE", help="save each fit here, and resume from it")
    output.add_argument(
        "--seed", type=whole(0, 2**63), help="default: that of --output, or a new one"
    )
    output.add_argument("--plot", metavar="FILE", help=f"{plot}: {', '.join(PLOT_FORMATS)}")


def require_pool_options(arguments: argparse.Namespace, inputs: Iterable[str] = ()) -> None:
    for name in ("sampler", "simulator", "scheduler", "output", "plot"):
        if vars(arguments).get(name) == "":  # as from a shell variable that is not set
            raise InputError(f"--{name} is empty.")
    require_safe_outputs([arguments.output, arguments.plot], inputs)
    if arguments.plot and Path(arguments.plot).suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"--plot must end in one of {', '.join(PLOT_FORMATS)}.")


def require_safe_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    taken = [os.path.realpath(path) for path in inputs if path]
    for output in filter(None, outputs):
        require_writable(output)
        if (real := os.path.realpath(output)) in taken:
            raise InputError(f"Cannot write {Path(output)}: this command uses that file already.")
        taken.append(real)
