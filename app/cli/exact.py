"""`bayestwin exact`."""

import argparse
from itertools import zip_longest

from bayestwin.app.cli import model_file, predict, problem
from bayestwin.app.cli.output import Outcome
from bayestwin.progress import progress_bar

NAME = "exact"
SUMMARY = "the exact answer alone: posterior, predictive, MLE, MAP and evidence"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    problem.add_arguments(parser)
    predict.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    predict.refuse_early(arguments)
    if model_file.is_named(arguments.model):
        return _of_own_model(arguments)
    cases = problem.cases(arguments)

    from bayestwin.app.report import cases as render

    tables = predict.run(arguments, cases) if arguments.predict else []
    blocks, results = [], []
    for case, table in zip_longest(cases, tables):
        shown, fields = render.solved(case)
        blocks += shown
        if table is not None:
            blocks += table.blocks
            fields["predictions"] = table.fields
        results.append(fields)
    across, factors = render.bayes_factors(cases)
    return Outcome([*blocks, *across], {"results": results, **factors})


def _of_own_model(arguments: argparse.Namespace) -> Outcome:
    problem.refuse_catalogue_options(arguments)
    model = model_file.load(arguments.model, arguments.data)
    with progress_bar() as show:
        from bayestwin.app.report import derived
        from bayestwin.compare.derivation import derive

        exact = derive(model, progress=lambda stage, count: show(f"{stage}: {count:,} points", 0))
    blocks, fields = derived.solved(derived.statement(arguments.model, model), exact)
    return Outcome(blocks, {"results": [fields]})
