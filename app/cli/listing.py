"""`bayestwin list`."""

import argparse
from typing import Any

from bayestwin.app.cli import prior_text
from bayestwin.app.cli.output import Outcome
from bayestwin.compare.twins import TWINS, Twin
from bayestwin.models.samplers import SAMPLERS, Sampler
from bayestwin.priors import NOISE_KINDS
from bayestwin.render.document import Heading, Line, Table

NAME = "list"
SUMMARY = "the models, their priors, and the samplers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def run(arguments: argparse.Namespace) -> Outcome:
    models = tuple(row for twin in TWINS.values() for row in _model_rows(twin))
    samplers = tuple(row for each in SAMPLERS.values() for row in _sampler_rows(each))
    blocks = (
        Heading("Models"),
        Table(("name", "model"), models, words=2),
        Line(f"{prior_text.noise_usage()}."),
        Heading("Samplers"),
        Table(("name", "method", ""), samplers, words=3),
        Line("Your own function is a sampler too: --sampler package.module:function"),
    )
    data = {
        "models": [
            {"name": each.name, "summary": each.summary, "priors": _priors(each)}
            for each in TWINS.values()
        ],
        "noise_priors": [prior_text.usage(kind) for kind in NOISE_KINDS],
        "samplers": [
            {
                key: getattr(each, key)
                for key in ("name", "summary", "call", "approximate", "installed")
            }
            for each in SAMPLERS.values()
        ],
    }
    return Outcome(blocks, data)


def _priors(twin: Twin[Any]) -> list[str]:
    return [prior_text.usage(kind) for kind in twin.priors]


def _model_rows(twin: Twin[Any]) -> list[tuple[str, ...]]:
    options = " ".join(f"--{flag}" for flag in twin.flags)
    priors = [("", f"  --prior {usage}") for usage in _priors(twin)]
    return [(twin.name, twin.summary), ("", f"  {options}"), *priors]


def _sampler_rows(sampler: Sampler) -> list[tuple[str, ...]]:
    return [(sampler.name, sampler.summary, _remark(sampler)), ("", f"  {sampler.call}", "")]


def _remark(sampler: Sampler) -> str:
    if not sampler.installed:
        return f'pip install "bayestwin[{sampler.extra}]"'
    return "approximate" if sampler.approximate else ""
