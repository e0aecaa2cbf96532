"""`bayestwin calibrate`."""

import argparse

from bayestwin import limits
from bayestwin.app.cli import model_file, options
from bayestwin.app.cli.output import STATUS, Outcome
from bayestwin.atomic import replacing
from bayestwin.compare.calibration import CHAINS, DRAWS, TIMEOUT
from bayestwin.errors import InputError
from bayestwin.models import samplers

NAME = "calibrate"
SUMMARY = "test your own PyMC model and its sampler on simulated data, with no exact answer"
AS_GIVEN = (
    *("simulations", "seed", "alpha", "resolution", "only", "draws", "chains"),
    *("workers", "scheduler", "output", "timeout"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="FILE.py:NAME", help="a pm.Model, or a function that returns one"
    )
    what = parser.add_argument_group("simulating")
    what.add_argument(
        "--simulations",
        type=options.whole(2, limits.MAX_SIMULATIONS),
        metavar="N",
        help="default: as many as --resolution needs",
    )
    what.add_argument(
        "--simulator",
        metavar="FILE.py:NAME",
        help="a function(rng) giving parameters and data by name (default: the model's prior)",
    )
    what.add_argument("--only", action="append", metavar="NAME", help="rank just these")
    fits = parser.add_argument_group("sampling")
    fits.add_argument(
        "--sampler",
        metavar="NAME",
        help=f"{', '.join(samplers.SAMPLERS)}, or your own as FILE.py:NAME or "
        "package.module:function (default nutpie, or pymc for discrete variables)",
    )
    fits.add_argument(
        "--draws",
        type=options.whole(8, limits.MAX_DRAWS),
        default=DRAWS,
        metavar="N",
        help="per chain, and more in a fit that mixes slowly (default %(default)s)",
    )
    fits.add_argument(
        "--chains",
        type=options.whole(1, limits.MAX_CHAINS),
        default=CHAINS,
        metavar="N",
        help="in each fit (default %(default)s)",
    )
    options.add_verdict_options(parser)
    options.add_pool_options(parser, TIMEOUT, plot="rank plots")


def run(arguments: argparse.Namespace) -> Outcome:
    _refuse_early(arguments)
    model, sampler, simulator = model_file.load(arguments.model), arguments.sampler, None
    if model_file.is_named(sampler):
        sampler = model_file.function(sampler)
    if arguments.simulator:
        simulator = model_file.function(arguments.simulator)

    from bayestwin.compare.calibration.run import calibrate

    given = {name: getattr(arguments, name) for name in AS_GIVEN}
    report = calibrate(model, sampler=sampler, simulator=simulator, **given)
    if arguments.plot:
        from matplotlib.figure import Figure

        with replacing(arguments.plot) as draft:
            report.plot(figure=Figure()).savefig(draft, dpi=130)
    return Outcome(report.blocks(), report.to_dict(), STATUS[report.verdict])


def _refuse_early(arguments: argparse.Namespace) -> None:
    named = filter(model_file.is_named, (arguments.model, arguments.simulator, arguments.sampler))
    options.require_pool_options(arguments, [str(model_file.path_of(text)) for text in named])
    for text in (arguments.model, arguments.simulator):
        if text is not None and not model_file.is_named(text):
            raise InputError(f"{text} is not in a Python file. Write it as FILE.py:NAME.")
    if arguments.sampler and not model_file.is_named(arguments.sampler):
        samplers.find(arguments.sampler)
