"""`bayestwin check`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bayestwin.app.cli import draw_files, model_file, options, problem
from bayestwin.app.cli.conventions import assumed_names
from bayestwin.app.cli.output import STATUS, Outcome
from bayestwin.compare.twins import TWINS
from bayestwin.errors import InputError, Remedy
from bayestwin.models.backends import as_model
from bayestwin.render.document import Block, Heading
from bayestwin.verdict import Verdict

if TYPE_CHECKING:
    from bayestwin.layout import Layout

NAME = "check"
SUMMARY = (
    "judge draws in files, from any sampler, against MODEL: one from the catalogue, your own as "
    "my_model.py:model or my.stan, or a snapshot's file"
)


class _Standard(NamedTuple):
    """What the draws are held against, and how the report introduces it."""

    reference: Any
    layout: "Layout"
    blocks: Sequence[Block]
    fields: dict[str, Any]
    is_catalogue: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    problem.add_arguments(parser, model_needed=True)
    group = draw_files.add_arguments(parser)
    group.add_argument(
        "--name",
        action="append",
        type=name_pair,
        metavar="OURS=YOURS",
        help="where your draws use another name or scale: beta[0]=intercept, sigma2=1/tau",
    )
    group.add_argument("--only", action="append", metavar="NAME", help="check just these")
    group.add_argument("--exclude", action="append", metavar="NAME", help="check all but these")
    options.add_verdict_options(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    names = name_map(arguments.name or ())
    if arguments.data == "-" and "-" in arguments.draws:
        raise InputError("Standard input can hold the data or the draws, but not both.")
    standard = _standard(arguments)
    draws = draw_files.read(arguments, standard.layout, names)
    assumed = assumed_names(standard.layout, draws.layout, names) if standard.is_catalogue else {}
    convention = ", ".join(f"{ours} = {theirs}" for ours, theirs in assumed.items())
    if assumed:
        note = f"By a common convention, our names were taken to be: {convention}."
        draws = replace(draws, notes=(*draws.notes, note))

    from bayestwin.compare.draws.check import check

    report = check(
        draws,
        standard.reference,
        alpha=arguments.alpha,
        resolution=arguments.resolution,
        names=assumed | names,
        only=arguments.only,
        exclude=arguments.exclude,
    )
    if assumed and report.verdict is Verdict.DISAGREE:
        raise InputError(
            f"The draws have other names than ours. If {convention}, they disagree, but that is a "
            "guess. Confirm it with ",
            Remedy("names", assumed),
            ", or say what they mean instead.",
        )
    data = {"verdict": report.verdict, "results": [standard.fields | report.to_dict()]}
    return Outcome([*standard.blocks, *report.blocks()], data, STATUS[report.verdict])


def _standard(arguments: argparse.Namespace) -> _Standard:
    name = arguments.model
    is_file = Path(name).suffix.lower() == ".json" or (name not in TWINS and Path(name).is_file())
    if not is_file and not model_file.is_named(name):
        return _from_catalogue(arguments)
    problem.refuse_catalogue_options(arguments)
    is_own = model_file.is_named(name)
    reference, layout = _users_model(name, arguments.data) if is_own else _snapshot(name)
    return _Standard(reference, layout, [Heading(name)], {"model": name})


def _from_catalogue(arguments: argparse.Namespace) -> _Standard:
    case, *others = problem.cases(arguments)
    if others:
        raise InputError("Draws come from one prior: give --prior once.")
    exact = case.exact()

    from bayestwin.app.report import statement
    from bayestwin.compare.draws.references.exact import ExactReference

    reference = ExactReference(exact, words=case.twin.labels(case.data))
    said = statement.of_case(case)
    return _Standard(reference, exact.layout, said.blocks, said.fields, is_catalogue=True)


def _users_model(name: str, data: str | None) -> tuple[Any, "Layout"]:
    model = as_model(model_file.load(name, data))
    return model, model.layout


def _snapshot(name: str) -> tuple[Any, "Layout"]:
    from bayestwin.compare.testing.snapshot.record import Snapshot

    snapshot = Snapshot.load(name)
    return snapshot, snapshot.layout


def name_map(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    ours = [name for name, _ in pairs]
    if twice := [name for name in ours if ours.count(name) > 1]:
        raise InputError(f"--name gives {twice[0]} twice.")
    return dict(pairs)


def name_pair(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not ours or not theirs:
        raise argparse.ArgumentTypeError("write it as OURS=YOURS")
    return ours.strip(), theirs.strip()
