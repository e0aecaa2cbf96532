"""`bayestwin sweep`."""

import argparse
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.app.cli import options
from bayestwin.app.cli.output import Outcome
from bayestwin.app.sweep import records
from bayestwin.app.sweep.records import Fit, Job, SweepSettings
from bayestwin.compare import twins
from bayestwin.compare.pool import journal, running
from bayestwin.compare.pool.worker import Failure
from bayestwin.models import samplers
from bayestwin.progress import progress_bar
from bayestwin.render.document import Line

NAME = "sweep"
SUMMARY = "judge samplers on models, over many replicates of fresh data"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_argument_group("what to fit (repeat an option, or give a,b,c or all)")
    what.add_argument(
        "--model", action="append", metavar="NAME", help=f"default {','.join(twins.CORE)}"
    )
    what.add_argument(
        "--sampler",
        action="append",
        metavar="NAME",
        help=f"{', '.join(samplers.SAMPLERS)}, or package.module:function (default nutpie)",
    )
    fits = parser.add_argument_group("sampling")
    fits.add_argument(
        "--replicates",
        type=options.whole(1, records.MAX_REPLICATES),
        default=20,
        metavar="N",
        help=f"data sets for each model (default %(default)s, at most {records.MAX_REPLICATES:,})",
    )
    for name, most in (("--draws", limits.MAX_DRAWS), ("--chains", limits.MAX_CHAINS)):
        fits.add_argument(
            name, type=options.whole(1, most), metavar="N", help="default: the sampler's own"
        )
    options.add_verdict_options(parser)
    options.add_pool_options(parser, records.TIMEOUT, plot="a heat map")


def run(arguments: argparse.Namespace) -> Outcome:
    installed = [name for name, sampler in samplers.SAMPLERS.items() if sampler.installed]
    models = _chosen(arguments.model or twins.CORE, twins.TWINS, twins.find)
    methods = _chosen(arguments.sampler or ["nutpie"], installed, samplers.find)
    jobs = records.jobs(models, methods, arguments.replicates)
    _refuse_early(arguments, models, methods)
    settings, results, resumed = _fit_all(arguments, jobs)

    from bayestwin.app.sweep import summary

    cells = summary.summarise(results)
    if arguments.plot:
        from bayestwin.app.sweep import heat_map

        heat_map.save(cells, settings.seed, arguments.plot)
    blocks = summary.blocks(cells)
    if resumed:
        blocks.append(Line(f"{resumed:,} of {len(jobs):,} fits were read from {arguments.output}."))
    blocks.append(Line(f"Seed {settings.seed}. To repeat this run, add --seed {settings.seed}."))
    data = asdict(settings) | {"replicates": arguments.replicates, "resumed": resumed}
    data |= {"results": [asdict(cell) for cell in cells], "fits": [vars(fit) for fit in results]}
    return Outcome(blocks, data)


def _chosen(
    given: Iterable[str],
    everything: Iterable[str],
    find: Callable[[str], twins.Twin[Any] | samplers.Sampler],
) -> list[str]:
    words = [word.strip() for text in given for word in text.split(",")]
    names = (name for word in words for name in (everything if word.lower() == "all" else [word]))
    return list(dict.fromkeys(find(name).name for name in names))


def _refuse_early(
    arguments: argparse.Namespace, models: Sequence[str], methods: Sequence[str]
) -> None:
    options.require_pool_options(arguments)
    if arguments.draws or arguments.chains:
        size = max(
            (arguments.draws or sampler.draws) * (arguments.chains or sampler.chains)
            for sampler in map(samplers.find, methods)
        )
        for twin in map(twins.find, models):
            names = twin.simulate(np.random.default_rng(0)).exact().names
            limits.require_at_most(size * len(names), limits.MAX_DRAWN_VALUES, "drawn values")


def _fit_all(
    arguments: argparse.Namespace, jobs: Sequence[Job]
) -> tuple[SweepSettings, list[Fit], int]:
    """The settings that held, a result for each job in order, and how many were on file."""
    from bayestwin.app.sweep.fit import Fitter

    settings = SweepSettings(
        seed=secrets.randbelow(10**6) if arguments.seed is None else arguments.seed,
        draws=arguments.draws,
        chains=arguments.chains,
        alpha=arguments.alpha,
        resolution=arguments.resolution,
        timeout=arguments.timeout,
    )
    any_seed = arguments.seed is None
    with (
        journal.opened(arguments.output, records.FORMAT, settings, any_seed=any_seed) as saved,
        progress_bar(countdown=True) as show,
    ):
        settings = saved.settings
        done = {job: saved.results[job] for job in jobs if job in saved.results}
        resumed = len(done)

        def keep(job: Job, result: Fit | Failure) -> None:
            done[job] = Fit.of(job, result)
            saved.append(vars(done[job]))
            words = f"{len(done):,} of {len(jobs):,}: {job.model}, {job.sampler}"
            show(words, len(done) / len(jobs))

        running.run(
            Fitter(settings),
            [job for job in jobs if job not in done],
            keep,
            timeout=settings.timeout,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            group=lambda job: (job.model, job.sampler),
        )
    return settings, [done[job] for job in jobs], resumed
