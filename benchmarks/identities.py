"""False alarms and power of `check(draws, model)`: by the score identities, and by `derive`."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bayestwin import from_density
from bayestwin.arrays import Floats
from bayestwin.compare import check
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.twins import TWINS
from bayestwin.models import samplers
from bayestwin.models.backends import as_model
from bayestwin.sources import as_draws
from benchmarks import chains, runner

type Source = Callable[[Generator], tuple[Any, Any]]  # to draws and their prepared model

RUNS_PER_FIT = 5


def alone(dim: int, density: Callable[[Floats], Any], **options: Any) -> NoReference:
    """A density written in NumPy, to be judged as if it were out of the reach of `derive`."""
    return NoReference(from_density(density, dim, **options), "It was not derived.")


def gaussian(dim: int = 5, rho: float = 0.3, change: Callable[[Any], Any] = lambda z: z) -> Source:
    """Unit sds, and a correlation of 0.6 between neighbours. `change` spoils the second entry."""
    cov = 0.6 ** np.abs(np.subtract.outer(range(dim), range(dim)))
    root, precision = np.linalg.cholesky(cov), np.linalg.inv(cov)

    def density(x: Floats) -> tuple[float, Floats]:
        slope = -precision @ x
        return float(slope @ x / 2), slope

    def source(generator: Generator) -> tuple[Any, Any]:
        x = chains.autoregressive(rho, (*chains.SIZE, dim), generator) @ root.T
        x[..., 1] = change(x[..., 1])
        return {"x": x}, alone(dim, density)

    return source


def funnel(generator: Generator) -> tuple[Any, Any]:
    """Exact draws of a funnel whose log sd is N(0, 1.5²), so that its gradient is heavy-tailed."""

    def density(x: Floats) -> tuple[float, Floats]:
        pull = -x * np.exp(-2 * x[0])
        square = -pull[1:] @ x[1:]
        pull[0] = -x[0] / 2.25 - 4 + square
        return float(-(x[0] ** 2) / 4.5 - 4 * x[0] - square / 2), pull

    x = chains.autoregressive(0.3, (*chains.SIZE, 5), generator)
    x[..., 0] *= 1.5
    x[..., 1:] *= np.exp(x[..., :1])
    return {"x": x}, alone(5, density)


def nutpie(twin: str, derived: bool = False) -> Source:
    """Runs of 4 × 1,000 on the twin's example, cut end to end from longer fits."""
    waiting: list[Any] = []

    @cache
    def prepared() -> tuple[Any, Any]:
        model = TWINS[twin].example().model()
        reference = prepare(model) if derived else NoReference(as_model(model), "")
        return samplers.find("nutpie").prepare(model, refits=True), reference

    def source(generator: Generator) -> tuple[Any, Any]:
        sampler, reference = prepared()
        if not waiting:
            seed, length = int(generator.integers(2**31)), 1000 * RUNS_PER_FIT
            values = as_draws(sampler.sample(draws=length, chains=4, seed=seed, cores=1)).values
            for run in np.split(np.arange(length), RUNS_PER_FIT):
                waiting.append({name: each[:, run] for name, each in values.items()})
        return waiting.pop(), reference

    return source


def false_alarms() -> Iterator[tuple[str, int, Source]]:
    yield "correlated normal", 500, gaussian()
    yield "funnel, exact draws", 500, funnel
    yield "nutpie, eight schools", 500, nutpie("hierarchical")


def power() -> Iterator[tuple[str, int, Source]]:
    yield "shift of 0.1 sd", 100, gaussian(change=lambda z: z + 0.1)
    yield "spread 10% too small", 100, gaussian(change=lambda z: z * 0.9)
    yield "nutpie, centred eight schools", 50, nutpie("hierarchical-centred")


def derived() -> Iterator[tuple[str, int, Source]]:
    yield "derived: nutpie, regression", 1000, nutpie("regression", derived=True)
    yield "derived: nutpie, centred eight schools", 20, nutpie("hierarchical-centred", True)


def verdicts(source: Source, generator: Generator) -> list[bool]:
    """A run that passes at the looser alpha passes at the stricter."""
    draws, reference = source(generator)
    loose = report = check(draws, reference, alpha=0.01)
    if loose.verdict == "disagree" or loose.problems:
        report = check(draws, reference)
    clean = not report.findings and not report.problems
    return [loose.verdict == "disagree", report.verdict == "disagree", clean, bool(report)]


def at_resolution(generator: Generator) -> list[float]:
    stated = check(*gaussian()(generator)).parameters[1].resolution
    changes = (lambda z: z + stated.shift), (lambda z: z * (1 + stated.spread))
    caught = [check(*gaussian(change=each)(generator)).verdict == "disagree" for each in changes]
    return [stated.shift, caught[0], stated.spread, caught[1]]


TABLES = {"alarms": false_alarms, "power": power, "derived": derived}


def main() -> None:
    arguments = runner.arguments(__doc__, [*TABLES, "resolution"])
    parts = arguments.parts or [*TABLES, "resolution"]
    runner.print_header("draws", "runs", "disagree, α 0.01", "α 0.001", "nothing found", "agree")
    for part in (part for part in parts if part in TABLES):
        for title, full, source in TABLES[part]():
            runs = max(1, round(full * arguments.scale))
            found = runner.shares(partial(verdicts, source), runs, arguments.seed, title)
            runner.print_row([title, f"{runs:,}", *map(runner.percent, found)])
    if "resolution" in parts:
        runs = max(1, round(100 * arguments.scale))
        shift, seen, spread, caught = runner.shares(at_resolution, runs, arguments.seed, "stated")
        runner.print_header("runs", "stated shift", "caught", "stated spread", "caught")
        cells = f"{shift:.3f} sd", runner.percent(seen), f"{spread:.1%}", runner.percent(caught)
        runner.print_row([str(runs), *cells])


if __name__ == "__main__":
    main()
