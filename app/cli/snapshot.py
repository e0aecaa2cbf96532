"""`bayestwin snapshot`."""

import argparse
import shlex
from pathlib import Path

from bayestwin.app.cli import draw_files, options
from bayestwin.app.cli.output import Outcome
from bayestwin.errors import InputError
from bayestwin.render.document import Line

NAME = "snapshot"
SUMMARY = "record draws in files as a snapshot, for `check` to judge later runs against"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = draw_files.add_arguments(parser)
    group.add_argument("--only", action="append", metavar="NAME", help="record just these")
    group.add_argument("--exclude", action="append", metavar="NAME", help="record all but these")
    output = parser.add_argument_group("output")
    output.add_argument("--output", required=True, metavar="FILE", help="such as posterior.json")
    output.add_argument("--replace", action="store_true", help="write over an earlier snapshot")


def run(arguments: argparse.Namespace) -> Outcome:
    path = arguments.output
    options.require_safe_outputs([path], arguments.draws)
    if Path(path).exists() and not arguments.replace:
        raise InputError(f"{path} exists. Give --replace to record over it.")
    draws = draw_files.read(arguments)

    from bayestwin.compare.testing.snapshot.record import Snapshot

    snapshot = Snapshot.from_draws(draws, only=arguments.only, exclude=arguments.exclude)
    snapshot.save(path)
    size = f"{snapshot.chains} × {snapshot.draws:,} draws"
    lines = [
        *draws.notes,
        f"Recorded {', '.join(snapshot.shapes)} from {size} in {path}.",
        f"To judge another run: bayestwin check {shlex.quote(path)} --draws FILE",
    ]
    data = {
        "snapshot": path,
        "quantities": snapshot.names,
        "chains": snapshot.chains,
        "draws": snapshot.draws,
        "notes": draws.notes,
    }
    return Outcome([Line(line) for line in lines], data)
