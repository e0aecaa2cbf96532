"""`bayestwin code`."""

import argparse

from bayestwin.app.cli import options, problem
from bayestwin.app.cli.output import Outcome
from bayestwin.errors import InputError, Remedy
from bayestwin.render.document import Code

NAME = "code"
SUMMARY = "print a catalogue model's PyMC source, as a script with its prior and data"
MOST_CODE = 100_000  # characters in a script that lists its data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    problem.add_arguments(parser, model_needed=True)
    parser.add_argument(
        "--save-data", metavar="FILE", help="put the data in this .npz file, which the script reads"
    )


def run(arguments: argparse.Namespace) -> Outcome:
    options.require_safe_outputs([arguments.save_data], [arguments.data])
    case, *others = problem.cases(arguments)
    if others:
        raise InputError("A script holds one model: give one --prior.")
    case.exact()  # refuses what has no posterior, in the closed form's words

    import numpy as np

    from bayestwin.atomic import replacing
    from bayestwin.models.source import script

    found = script(case.in_pymc().call, data_file=arguments.save_data)
    if len(found.text) > MOST_CODE:
        raise InputError("The data is too long to list. Add ", Remedy("save_data", "data.npz"), ".")
    if arguments.save_data:
        with replacing(arguments.save_data) as draft, draft.open("wb") as file:
            np.savez(file, **found.arrays)
    return Outcome([Code(found.text)], {"code": found.text})
