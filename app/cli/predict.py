"""`bayestwin exact regression --predict FILE`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayestwin.app.cli import options, problem
from bayestwin.compare.twins import Case
from bayestwin.errors import InputError

if TYPE_CHECKING:
    from bayestwin.app.report.predictions import Predictions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("predictions, for regression")
    group.add_argument("--predict", metavar="FILE", help="a table of new rows, read as --data is")
    group.add_argument("--predict-sheet", metavar="SHEET", help="of that file, if a workbook")
    group.add_argument("--save-predictions", metavar="FILE", help="save the predictions as CSV")


def refuse_early(arguments: argparse.Namespace) -> None:
    if arguments.predict is None:
        for name in problem.given(arguments, ["predict-sheet", "save-predictions"]):
            raise InputError(f"--{name} needs --predict.")
    elif arguments.data is None or not (arguments.x or arguments.formula):
        raise InputError("--predict is for a regression on --data, with --formula or --x.")
    elif arguments.data == arguments.predict == "-":
        raise InputError("Standard input can hold the data or the new rows, but not both.")
    if (output := arguments.save_predictions) is None:
        return
    if Path(output).suffix.lower() in (".xlsx", ".xls"):
        raise InputError("--save-predictions writes CSV: give a name that ends in .csv.")
    if len(arguments.formula or ()) > 1 or len(arguments.prior or ()) > 1:
        raise InputError("--save-predictions saves one model's: give one formula and one prior.")
    options.require_safe_outputs([output], [arguments.data, arguments.predict])


def run(arguments: argparse.Namespace, cases: Sequence[Case[Any]]) -> list["Predictions"]:
    """One table for each case, saved if that was asked for."""
    from bayestwin.app.data import predictors
    from bayestwin.app.data.selection import DataFile
    from bayestwin.app.report.predictions import Predictions, save
    from bayestwin.compare.twins.normal import new_error_bar

    reading = problem.given(arguments, [name for name in problem.READING if name != "sheet"])
    reading |= {"sheet": arguments.predict_sheet} if arguments.predict_sheet else {}
    file = DataFile(arguments.predict, reading, arguments.drop_incomplete)
    wanted = [name for case in cases if case.data.terms for name in case.data.terms.levels]
    try:
        table = file.opened(list(dict.fromkeys(wanted)))
    except InputError as error:
        raise error.renamed({"sheet": "predict_sheet"}) from None
    found = []
    for case in cases:
        given, matrix, bars = predictors.new_rows(file, table, case.data)
        assumed = new_error_bar(case) if bars is None else None
        exact: Any = case.exact()
        headings, values = exact.predictive(matrix, assumed or bars).predictions()
        response = case.data.names["y"][0]
        found.append(Predictions(response, table.description, given, headings, values, assumed))
    if arguments.save_predictions:
        save(arguments.save_predictions, found[0])
    return found
