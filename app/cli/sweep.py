"""`bayestwin sweep`."""

import argparse
import os
import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.app.cli import options
from bayestwin.app.cli.output import Outcome, progress_bar
from bayestwin.app.sweep import records
from bayestwin.app.sweep.records import Fit, Job, SweepSettings
from bayestwin.compare import twins
from bayestwin.compare.pool.tasks import Failure
from bayestwin.errors import InputError
from bayestwin.models import samplers
from bayestwin.render.document import Line

NAME = "sweep"
SUMMARY = "judge samplers on models, over many replicates of fresh data"
PLOT_FORMATS = (".png", ".svg", ".pdf")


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
    fits.add_argument(
        "--seed", type=options.whole(0, 2**63), help="default: that of --output, or a new one"
    )
    for name, most in (("--draws", limits.MAX_DRAWS), ("--chains", limits.MAX_CHAINS)):
        fits.add_argument(
            name, type=options.whole(1, most), metavar="N", help="default: the sampler's own"
        )
    fits.add_argument(
        "--timeout",
        type=options.between(0, float("inf")),
        default=records.TIMEOUT,
        metavar="SECONDS",
        help="for each fit's sampling (default %(default)g)",
    )
    options.add_verdict_options(parser)
    where = parser.add_argument_group("where to fit")
    where.add_argument(
        "--workers",
        type=options.whole(1, limits.MAX_WORKERS),
        metavar="N",
        help="fits at once (default: the cores, up to 8, or all a cluster's)",
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    output = parser.add_argument_group("output")
    output.add_argument("--output", metavar="FILE", help="save each fit here, and resume from it")
    output.add_argument("--plot", metavar="FILE", help=f"a heat map: {', '.join(PLOT_FORMATS)}")


def run(arguments: argparse.Namespace) -> Outcome:
    installed = [name for name, sampler in samplers.SAMPLERS.items() if sampler.installed]
    models = _chosen(arguments.model or twins.CORE, twins.TWINS, twins.find)
    methods = _chosen(arguments.sampler or ["nutpie"], installed, samplers.find)
    jobs = records.jobs(models, methods, arguments.replicates)
    _refuse_early(arguments, models, methods)
    settings, results, resumed = _fit_all(arguments, jobs)

    from bayestwin.app.sweep import summary, table

    cells = summary.summarise(results)
    if arguments.plot:
        from bayestwin.app.sweep import heat_map

        heat_map.save(cells, settings.seed, arguments.plot)
    blocks = table.blocks(cells)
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
    if os.name != "posix":
        raise InputError("A sweep needs Linux or macOS. On Windows, run it in WSL.")
    for name in ("scheduler", "output", "plot"):
        if getattr(arguments, name) == "":  # as from a shell variable that is not set
            raise InputError(f"--{name} is empty.")
    options.require_safe_outputs([arguments.output, arguments.plot])
    if arguments.plot and Path(arguments.plot).suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"--plot must end in one of {', '.join(PLOT_FORMATS)}.")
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
    from bayestwin.app.sweep import storage
    from bayestwin.app.sweep.fit import Fitter
    from bayestwin.compare.pool import journal, running

    settings = SweepSettings(
        seed=secrets.randbelow(10**6) if arguments.seed is None else arguments.seed,
        draws=arguments.draws,
        chains=arguments.chains,
        alpha=arguments.alpha,
        resolution=arguments.resolution,
        timeout=arguments.timeout,
    )
    with ExitStack() as stack:
        saved, done = None, {}
        if arguments.output:
            opening = journal.opened(
                arguments.output, storage.FORMAT, settings, any_seed=arguments.seed is None
            )
            saved = stack.enter_context(opening)
            settings = saved.settings
            done = {job: saved.results[job] for job in jobs if job in saved.results}
        resumed = len(done)
        show = stack.enter_context(progress_bar())

        def keep(job: Job, result: Fit | Failure) -> None:
            done[job] = Fit.of(job, result)
            if saved:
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
