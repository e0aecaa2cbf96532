"""`bayestwin diff`."""

import argparse
import sys
from typing import Any

from bayestwin.app.cli import check, checkout, model_file
from bayestwin.app.cli.options import spell
from bayestwin.app.cli.output import STATUS, Outcome
from bayestwin.errors import InputError
from bayestwin.render.document import Heading

NAME = "diff"
SUMMARY = "is MODEL the same model as REFERENCE? Compare their densities, with no sampling"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a rewrite or a port: new.py:model, m.stan")
    parser.add_argument("reference", metavar="REFERENCE", help="the original, given likewise")
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        metavar="FILE",
        help="a Stan program's data, as JSON; give it twice if two programs each have their own",
    )
    parser.add_argument(
        "--name",
        action="append",
        type=check.name_pair,
        metavar="OLD=NEW",
        help="where MODEL has another name or scale than REFERENCE: alpha=a, sigma=exp(log_sigma)",
    )


def run(arguments: argparse.Namespace) -> Outcome:
    texts, names = (arguments.model, arguments.reference), check.name_map(arguments.name or ())
    for text in texts:
        if not model_file.is_named(text):
            raise InputError(f"{text} is not a model. Write FILE.py:NAME, or FILE.stan.")
    programs, data = sum(map(model_file.is_stan, texts)), list(arguments.data)
    if len(data) > programs:
        raise InputError("Give --data at most once for each Stan program. Python loads its own.")
    if programs > len(data) == 1:
        data = [sys.stdin.read()] * 2 if data == ["-"] else data * 2
    models = []
    for text in texts:
        own_data = data.pop(0) if data and model_file.is_stan(text) else None
        with checkout.own_imports(model_file.path_of(text)):
            models.append(model_file.load(text, own_data))

    from bayestwin.compare.model.check import compare_models

    report = compare_models(models[0], models[1], names, spell)
    result: dict[str, Any] = {"model": texts[0], "reference": texts[1]} | report.to_dict()
    blocks = [Heading(f"{texts[0]} against {texts[1]}"), *report.blocks()]
    return Outcome(blocks, {"verdict": report.verdict, "results": [result]}, STATUS[report.verdict])
