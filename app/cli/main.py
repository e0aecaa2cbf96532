"""The entry point: arguments in, exit status out."""

import argparse
import gc
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.metadata import version

from bayestwin.app.cli import calibrate, check, code, compare, diff, exact, listing, snapshot, sweep
from bayestwin.app.cli.options import Parser, spell
from bayestwin.app.cli.output import Outcome
from bayestwin.errors import InputError
from bayestwin.render.text import printable

BAD_INPUT, CRASH, INTERRUPTED, BROKEN_PIPE = 2, 70, 130, 141
COMMANDS = (compare, exact, code, check, diff, calibrate, snapshot, sweep, listing)
EPILOG = """\
examples:
  bayestwin compare
  bayestwin compare regression --data survey.csv --y income --x age --x hours
  bayestwin exact coin --heads 14 --tails 6 --prior "beta(2, 3)"
  bayestwin check normal --data heights.csv --prior flat --draws out_1.csv out_2.csv
  bayestwin diff port.py:model original.stan --data data.json

exit status: 0 agree, 1 disagree, 2 bad input, 3 inconclusive, 70 a crash
"""


def parser() -> argparse.ArgumentParser:
    root = Parser(
        prog="bayestwin",
        description="Is this MCMC answer right? Hold it against the closed form.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action="version", version=f"bayestwin {version('bayestwin')}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        summary = command.SUMMARY
        options = commands.add_parser(
            command.NAME, help=summary, description=summary, allow_abbrev=False
        )
        command.add_arguments(options)
        options.add_argument("--json", action="store_true", help="print JSON in place of tables")
        options.set_defaults(run=command.run)
    return root


def main(words: Sequence[str]) -> int:
    try:
        arguments = parser().parse_args(words, argparse.Namespace(words=list(words)))
        # Whatever a library or a user's sampler prints must not get into the result.
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
            outcome: Outcome = arguments.run(arguments)
        outcome.show(as_json=arguments.json)
        return outcome.status
    except InputError as error:
        print(f"bayestwin: {printable(error.spelled(spell))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("bayestwin: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # else exit flushes again
        return BROKEN_PIPE
    except Exception:
        # Python's own status for a crash is 1, which here would read as "disagree".
        traceback.print_exc()
        return CRASH


def run() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports and graph rewriting make millions of lasting objects, and little garbage.
    gc.set_threshold(200_000)
    sys.setswitchinterval(1e-4)  # a file is read during imports, and must not wait for its turns
    status = main(sys.argv[1:])
    gc.freeze()  # or they would all be searched again on the way out
    sys.exit(status)
