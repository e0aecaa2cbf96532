"""From a model's name, a file and priors on the command line, to the cases to solve."""

import argparse
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any

from bayestwin import priors
from bayestwin.app.cli import model_file, prior_text
from bayestwin.compare import twins
from bayestwin.compare.twins import TWINS, Case, Twin
from bayestwin.compare.twins.twin import Data, Options
from bayestwin.errors import InputError

COLUMNS = tuple(dict.fromkeys(column.name for twin in TWINS.values() for column in twin.columns))
OPTIONS = {option.name: option for twin in TWINS.values() for option in twin.options}
AS_COLUMN = {"trials": "out-of", "sigma": "se"}  # what is meant if these are given a name
READING = ("encoding", "sheet", "decimal", "separator")
FILE_ONLY = (*COLUMNS, *READING, "formula", "success", "drop-incomplete")


def add_arguments(parser: argparse.ArgumentParser, *, model_needed: bool = False) -> None:
    default = "" if model_needed else f" (default: the examples of {', '.join(twins.CORE)})"
    parser.add_argument(
        "model",
        nargs=None if model_needed else "?",
        metavar="MODEL",
        help=", ".join(TWINS) + ", or your own as my_model.py:model or my.stan" + default,
    )
    data = parser.add_argument_group("data (default: the model's example)")
    data.add_argument(
        "--data",
        metavar="FILE",
        help="CSV, TSV or xlsx, or JSON for a Stan program; - for standard input",
    )
    for name in COLUMNS:
        users = {t.name: c.help for t in TWINS.values() for c in t.columns if c.name == name}
        text = f"{max(users.values())} ({', '.join(users)})"
        text = "the column of observations" if name == "y" else text
        data.add_argument(f"--{name}", action="append", metavar="COLUMN", help=text)
    data.add_argument("--success", metavar="LABEL", help="the label that counts as heads")
    data.add_argument(
        "--drop-incomplete", action="store_true", help="skip rows with missing values"
    )
    data.add_argument("--encoding", help="of a text file (default utf-8)")
    data.add_argument("--sheet", help="of a workbook")
    data.add_argument("--decimal", metavar="MARK", help=". or , where a number reads two ways")
    data.add_argument("--separator", metavar="MARK", help="between columns, where that is unclear")
    model = parser.add_argument_group("model")
    model.add_argument(
        "--prior",
        action="append",
        help='such as jeffreys, "beta(2, 3)" or "normal(mean=0, cov=2)"; `bayestwin list` has all. '
        "Repeat it for Bayes factors. The default for your data does not depend on its units",
    )
    how: dict[str, dict[str, Any]] = {
        # Whether a number may be repeated depends on the model, so `_options` sees to that.
        "number": {"type": _number, "action": "append", "metavar": "N"},
        "numbers": {"type": _number, "action": "append", "metavar": "N"},
        "texts": {"action": "append", "metavar": "TEXT"},
        "switch": {"action": "store_true"},
        "rows": {"type": _row, "action": "append", "metavar": "X1,X2"},
    }
    for option in OPTIONS.values():
        settings = how[option.kind]
        if column := AS_COLUMN.get(option.name):
            settings = settings | {
                "type": partial(_number, advice=f". For a column, use --{column}")
            }
        model.add_argument(f"--{option.name}", help=option.help, **settings)


def cases(arguments: argparse.Namespace) -> list[Case[Any]]:
    if arguments.model is None:
        _refuse(arguments, ("data", "prior", *FILE_ONLY, *OPTIONS), "needs a model's name")
        return [TWINS[name].example() for name in twins.CORE]
    twin = twins.find(arguments.model)
    own = set(twin.flags)
    own |= {"success" for column in twin.columns if column.kind == "flip"}
    foreign = [name for name in (*COLUMNS, *OPTIONS, "success") if name not in own]
    _refuse(arguments, foreign, f"does not apply to the {twin.name} model")
    stated = [prior_text.parse(text, twin.priors) for text in arguments.prior or ()]
    options = _options(twin, arguments)
    if found := _data(twin, arguments, options):
        # The usual default is improper, and so would give several formulas no Bayes factors.
        default = priors.Zellner() if len(found) > 1 else twin.default_prior(found[0])
        options.pop("formula", None)  # each case's data has its own
        return [Case(twin, data, prior, options) for prior in stated or [default] for data in found]
    example = twin.example()
    # The example's known σ, say, belongs with its kind of prior and not with another.
    free = {key: value for key, value in example.options.items() if not OPTIONS[key].of_model}
    return [
        Case(
            twin,
            example.data,
            prior,
            {**(example.options if type(prior) is type(example.prior) else free), **options},
        )
        for prior in stated or [example.prior]
    ]


def refuse_catalogue_options(arguments: argparse.Namespace) -> None:
    """A user's own model, or a snapshot, brings its prior, and unless it is Stan's, its data."""
    reason = f"is for the catalogue's models, and does not apply to {arguments.model}"
    data = () if model_file.is_stan(arguments.model) else ("data",)
    _refuse(arguments, (*data, "prior", *FILE_ONLY, *OPTIONS), reason)


def given(arguments: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(arguments, name.replace("-", "_")) for name in names}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def _options(twin: Twin[Any], arguments: argparse.Namespace) -> dict[str, Any]:
    options = given(arguments, [option.name for option in twin.options])
    for name in (each.name for each in twin.options if each.kind == "number"):
        if len(options.get(name, ())) > 1:
            advice = " The coins model compares several." if name in ("heads", "tails") else ""
            raise InputError(f"--{name}: is given twice, but takes one value.{advice}")
        if name in options:
            [options[name]] = options[name]
    return options


def _data(twin: Twin[Any], arguments: argparse.Namespace, options: Options) -> list[Data]:
    """One for each formula, or else one, or none if the example is to run."""
    typed = twin.data_from_options(options)
    if arguments.data is None:
        _refuse(arguments, FILE_ONLY, "needs --data")
        return [] if typed is None else [typed]
    if typed is not None:
        raise InputError("Give either --data or counts, not both.")
    if arguments.formula:
        _refuse(arguments, ("y", "x"), "does not go with --formula, which names the columns itself")
        _refuse(arguments, ("no-intercept",), "does not go with --formula: add - 1 to the formula")
    with ThreadPoolExecutor(1) as background:
        # Every closed form needs it, and it takes as long to import as a million rows to read.
        background.submit(import_module, "scipy.stats")
        from bayestwin.app.data import reading, selection

        file = selection.DataFile(
            arguments.data, given(arguments, READING), arguments.drop_incomplete
        )
        if not arguments.formula:
            return [reading.read(file, twin, given(arguments, COLUMNS), arguments.success)]
    from bayestwin.app.data import formulas  # only now, since it imports SciPy too

    return formulas.read(file, arguments.formula, arguments.se or ())


def _refuse(arguments: argparse.Namespace, names: Sequence[str], reason: str) -> None:
    for name in given(arguments, names):
        raise InputError(f"--{name} {reason}.")


def _number(text: str, advice: str = "") -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number{advice}")


def _row(text: str) -> list[float]:
    return [_number(part) for part in text.split(",")]
