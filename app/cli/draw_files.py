"""The options that name files of draws, for the commands that read them."""

import argparse
from typing import TYPE_CHECKING

from bayestwin import limits
from bayestwin.app.cli import options, problem
from bayestwin.errors import InputError

if TYPE_CHECKING:
    from bayestwin.draws import Draws
    from bayestwin.layout import Layout

_READING = {name: f"draws-{name}" for name in problem.READING}


def add_arguments(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("draws")
    group.add_argument(
        "--draws",
        required=True,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="one run's files: CmdStan's CSV, coda with its index, ArviZ netCDF, emcee's HDF5, "
        "posteriordb's JSON, or a wide or long table",
    )
    group.add_argument(
        "--warmup",
        type=options.whole(0, limits.MAX_DRAWS),
        metavar="N",
        help="leave out the first N draws of each chain (default: none; for emcee, half)",
    )
    for name, flag in _READING.items():
        group.add_argument(f"--{flag}", metavar=name.upper(), help=f"the draws file's {name}")
    return group


def read(
    arguments: argparse.Namespace,
    layout: "Layout | None" = None,
    names: dict[str, str] | None = None,
) -> "Draws":
    from bayestwin.compare.io.readers.draws import read_draws

    given = problem.given(arguments, list(_READING.values()))
    reading = {name: given[flag] for name, flag in _READING.items() if flag in given}
    try:
        return read_draws(
            *arguments.draws, warmup=arguments.warmup, layout=layout, names=names, **reading
        )
    except InputError as error:
        raise error.renamed(_READING) from None
