"""`bayestwin compare`."""

import argparse
import secrets
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayestwin import forks, limits
from bayestwin.app.cli import invocation, model_file, options, problem
from bayestwin.app.cli.output import STATUS, Outcome
from bayestwin.compare.twins import Case
from bayestwin.errors import InputError
from bayestwin.models import samplers
from bayestwin.progress import progress_bar
from bayestwin.render.document import Block, Heading, Line
from bayestwin.verdict import worst

if TYPE_CHECKING:
    from bayestwin.app.report.statement import Section
    from bayestwin.compare.comparison.outcomes import Comparison

NAME = "compare"
SUMMARY = "solve a model exactly and by sampling, and say whether they agree"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    problem.add_arguments(parser)
    length = options.whole(1, limits.MAX_DRAWS)
    group = parser.add_argument_group("sampling")
    group.add_argument(
        "--sampler",
        metavar="NAME",
        help=f"{', '.join(samplers.SAMPLERS)}, or package.module:function "
        "(default: nutpie, tuned if the density needs it)",
    )
    group.add_argument("--seed", type=options.whole(0, 2**63), help="default: a new one, printed")
    group.add_argument("--draws", type=length, metavar="N", help="per chain (1000 for NUTS)")
    group.add_argument("--chains", type=options.whole(1, limits.MAX_CHAINS), metavar="N")
    group.add_argument(
        "--max-draws",
        type=length,
        metavar="N",
        help="repeat an inconclusive run with up to this many (default 16 times --draws)",
    )
    group.add_argument("--evidence", action="store_true", help="also estimate the evidence by SMC")
    options.add_verdict_options(parser)
    output = parser.add_argument_group("output")
    output.add_argument("--report", metavar="FILE", help="write a self-contained HTML page")
    output.add_argument("--plots", metavar="DIR", help="save the figures as PNG files")
    output.add_argument("--save-draws", metavar="FILE", help="save the draws as ArviZ netCDF")


def run(arguments: argparse.Namespace) -> Outcome:
    own = model_file.is_named(arguments.model)
    if own:
        problem.refuse_catalogue_options(arguments)
    cases = [] if own else problem.cases(arguments)
    _refuse_early(arguments, cases)
    seed = secrets.randbelow(10**6) if arguments.seed is None else arguments.seed
    seed_words = ["--seed", str(seed)] if arguments.seed is None else []
    command = invocation.command([*arguments.words, *seed_words])
    chosen = ("sampler", "resolution", "draws", "chains", "max_draws", "evidence")
    settings = {name: getattr(arguments, name) for name in chosen}
    settings |= {"seed": seed, "alpha": arguments.alpha / max(len(cases), 1)}
    if own:
        sections = [_compare_own(arguments.model, arguments.data, settings)]
    else:
        sections = _compare_all(cases, settings, list_data=not arguments.data)
    comparisons = [section.comparison for section in sections]

    from bayestwin.app.report import cases as render_cases
    from bayestwin.app.report import comparisons as render

    verdict = worst(comparison.verdict for comparison in comparisons)
    blocks: list[Block] = [block for each in sections for block in render.of_section(each)]
    data = {"verdict": verdict, "alpha": arguments.alpha, "seed": seed, "command": command}
    data["results"] = [render.section_fields(each) for each in sections]
    across, factors = render_cases.bayes_factors(cases)
    data |= factors
    _write_files(sections, across, arguments, seed, command)
    blocks += [*across, Heading("Verdict"), *render.overview(sections, arguments.alpha)]
    blocks.append(Line(f"Seed {seed}. To repeat this run, add --seed {seed}."))
    return Outcome(blocks, data, STATUS[verdict])


def _refuse_early(arguments: argparse.Namespace, cases: Sequence[Case[Any]]) -> None:
    """Everything that can be refused before PyMC is imported."""
    sampler = samplers.find("nutpie" if arguments.sampler is None else arguments.sampler)
    source = str(model_file.path_of(arguments.model)) if not cases else None
    options.require_safe_outputs([arguments.report, arguments.save_draws], [arguments.data, source])
    if arguments.save_draws and len(cases) > 1:
        raise InputError("--save-draws saves one run: name one model, with one prior.")
    if arguments.plots:
        folder = Path(arguments.plots).absolute()
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        options.require_safe_outputs([str(nearest / "figure.png")])
    size = (arguments.draws or sampler.draws) * (arguments.chains or sampler.chains)
    for case in cases:
        exact = case.exact()
        quantities = max(len(exact.names), len(case.predictive().names))
        limits.require_at_most(quantities, limits.MAX_QUANTITIES, "quantities in one check")
        limits.require_at_most(size * quantities, limits.MAX_DRAWN_VALUES, "drawn values")


def _compare_own(name: str, data: str | None, settings: dict[str, Any]) -> "Section":
    model = model_file.load(name, data)
    with progress_bar() as show:
        from bayestwin.app.report import derived, statement
        from bayestwin.compare.comparison.run import compare

        found = compare(model, progress=show, **settings)
    return statement.Section(derived.statement(name, model), found)


def _compare_all(
    cases: Sequence[Case[Any]], settings: dict[str, Any], *, list_data: bool
) -> list["Section"]:
    from bayestwin.app.report import statement
    from bayestwin.compare.comparison.twin import compare_case

    def one(index: int) -> "Comparison":
        def progress(stage: str, fraction: float) -> None:
            for show in bars:  # a fork has none
                show(f"{cases[index].twin.name}: {stage}", (index + fraction) / len(cases))

        return compare_case(cases[index], progress=progress, **settings)

    bars: list[Callable[[str, float], None]] = []
    # Only nutpie is known to be safe in a fork. Imported here, it is imported once for them all.
    if is_nutpie := (settings["sampler"] or "nutpie").lower().startswith("nutpie"):
        import_module("bayestwin.models.samplers.nutpie_nuts")
    sections = []
    # One process more than the cores, so that the last case does not run alone.
    helpers = forks.cores() if is_nutpie and forks.cores() > 1 else 0
    with forks.results(one, len(cases), helpers) as found, progress_bar() as show:
        bars.append(show)
        for done, (case, comparison) in enumerate(zip(cases, found, strict=True), start=1):
            show(f"{case.twin.name}: done", done / len(cases))
            sections.append(
                statement.Section(statement.of_case(case, list_data=list_data), comparison)
            )
    return sections


def _write_files(
    sections: Sequence["Section"],
    across: Sequence[Block],
    arguments: argparse.Namespace,
    seed: int,
    command: str,
) -> None:
    if arguments.save_draws:
        from bayestwin.compare.io.readers.netcdf import write_draws

        last = sections[0].comparison.run
        write_draws(arguments.save_draws, last.draws, last.predictive_draws)
    if arguments.plots:
        from bayestwin.app.report.gallery import save_figures

        save_figures(sections, arguments.plots)
    if arguments.report:
        from bayestwin.app.report.page import write_page

        write_page(
            arguments.report,
            sections,
            alpha=arguments.alpha,
            seed=seed,
            command=command,
            across=across,
        )
