"""Wall time of everyday work, each beside its baseline, as medians of interleaved repeats."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks import runner
from benchmarks.runner import BAYESTWIN, seconds

type Work = Callable[[], object]

PLAIN = Path(__file__).with_name("plain_pymc.py")
COMPARE = (BAYESTWIN, "compare", "--seed", "42")
# PyTensor's folder, which also holds the samplers' compiled densities, is set by a flag.
CACHE_VARIABLES = ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "JAX_COMPILATION_CACHE_DIR")


class Race(NamedTuple):
    title: str
    ours: Work
    baseline_title: str
    baseline: Work
    repeats: int
    target: str = ""
    warm_up: bool = True


def execute(*command: str | Path, cold: bool = False) -> None:
    """Cold means empty caches. Both sides keep Python's bytecode, as an installation has it."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"{os.environ.get('PYTENSOR_FLAGS', '')},base_compiledir={folder}/pytensor"
        caches = {name: f"{folder}/{name}" for name in CACHE_VARIABLES}
        changes = caches | {"PYTENSOR_FLAGS": flags.lstrip(",")} if cold else {}
        done = subprocess.run(command, env=os.environ | changes, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def comparing(*, cold: bool) -> Iterator[Race]:
    yield Race(
        f"`bayestwin compare`, {'cold' if cold else 'warm'} caches",
        partial(execute, *COMPARE, cold=cold),
        f"`{PLAIN.name}`",
        partial(execute, sys.executable, PLAIN, cold=cold),
        repeats=3 if cold else 5,
        target="0.5" if cold else "0.35",
        warm_up=not cold,
    )


def reporting() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        yield Race(
            "`bayestwin compare --report`",
            partial(execute, *COMPARE, "--report", f"{folder}/page.html"),
            f"`{PLAIN.name}`, which draws nothing",
            partial(execute, sys.executable, PLAIN),
            repeats=3,
        )


def refitting() -> Iterator[Race]:
    """Ours is all that a replicate costs: new data, the fit in a worker, the verdict, the save."""
    import cloudpickle
    import pymc as pm

    from bayestwin.app.sweep.fit import Fitter
    from bayestwin.app.sweep.records import FORMAT, TIMEOUT, Job, SweepSettings
    from bayestwin.compare import twins
    from bayestwin.compare.pool import journal
    from bayestwin.compare.pool.worker import Worker

    def fit(name: str, replicates: Iterator[int]) -> None:
        saved.append(vars(result := worker.run(Job(name, "nutpie", next(replicates)))))
        if getattr(result, "ess", None) is None:
            sys.exit(f"The fit was not judged: {result}")

    settings = SweepSettings(seed=0)
    with (
        tempfile.TemporaryDirectory() as folder,
        journal.opened(f"{folder}/results.jsonl", FORMAT, settings) as saved,
        closing(Worker(cloudpickle.dumps(Fitter(settings)), TIMEOUT, Path.cwd())) as worker,
    ):
        for twin in map(twins.find, twins.CORE):
            model = twin.simulate(np.random.default_rng(0)).model()
            yield Race(
                f"a sweep's further fit, {twin.name}",
                partial(fit, twin.name, count()),
                "a repeated `pm.sample`",
                partial(pm.sample, model=model, chains=4, cores=1, quiet=True),
                repeats=5,
                target="0.05",
            )


def sharing() -> Iterator[Race]:
    sweep = BAYESTWIN, "sweep", "--model", "normal,regression", "--replicates", "150", "--seed", "0"
    two, one = (partial(execute, *sweep, "--workers", count) for count in "21")
    yield Race("a sweep of 300 fits on two workers", two, "on one", one, 1, "0.59", warm_up=False)


def starting() -> Iterator[Race]:
    baseline = "`import scipy.stats`", partial(execute, sys.executable, "-c", "import scipy.stats")
    yield Race("`bayestwin --help`", partial(execute, BAYESTWIN, "--help"), *baseline, 9, "1")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "small.csv")
        rows = np.random.default_rng(0).normal(size=(100, 2))
        np.savetxt(file, rows, fmt="%.4f", delimiter=",", header="x,y", comments="")
        words = "exact", "regression", "--data", file, "--y", "y", "--x", "x"
        exact = partial(execute, BAYESTWIN, *words)
        yield Race("`bayestwin exact`, regression on 100 rows", exact, *baseline, 9, "2")


def checking() -> Iterator[Race]:
    import arviz as az
    from scipy import stats

    from bayestwin.compare import check
    from benchmarks import chains

    def check_and_print(draws: object, posterior: Callable[[], object]) -> str:
        return str(check(draws, posterior()))

    # Each check gets a new posterior, so that it profits from nothing cached in the last.
    small, large = chains.small_normal.__wrapped__, chains.correlated_regression.__wrapped__
    for posterior, repeats, target in ((small, 15, ""), (partial(large, 49), 15, "1")):
        exact = posterior()
        draws = az.from_dict({"posterior": chains.correct(exact, np.random.default_rng(0))})
        yield Race(
            f"`check` with its summary, {len(exact.names)} parameters × 4,000 draws",
            partial(check_and_print, draws, posterior),
            "`az.summary`",
            partial(az.summary, draws),
            repeats=repeats,
            target=target,
        )
    normals = {"x": stats.norm(np.zeros(2000))}
    wide = az.from_dict({"posterior": {"x": np.random.default_rng(0).normal(size=(4, 1000, 2000))}})
    yield Race(
        "`check` with its summary, 2,000 quantities × 4,000 draws",
        partial(check_and_print, wide, lambda: normals),
        "`az.summary`",
        partial(az.summary, wide),
        repeats=1,
        warm_up=False,
    )


def snapshotting() -> Iterator[Race]:
    import arviz as az

    from bayestwin.compare import Snapshot, check
    from benchmarks import chains

    exact, generator = chains.correlated_regression(49), np.random.default_rng(0)
    long, short = (
        az.from_dict({"posterior": chains.correct(exact, generator, size=(4, draws))})
        for draws in (10_000, 1000)
    )
    stored, summary = Snapshot.from_draws(long), "`az.summary`"
    title = "recording a snapshot, 50 parameters × 40,000 draws"
    yield Race(
        title,
        partial(Snapshot.from_draws, long),
        summary,
        partial(az.summary, long),
        1,
        warm_up=False,
    )
    title = "`check` against it, 4,000 draws"
    yield Race(title, lambda: str(check(short, stored)), summary, partial(az.summary, short), 5)


PARTS: dict[str, Callable[[], Iterator[Race]]] = {
    "warm": partial(comparing, cold=False),
    "cold": partial(comparing, cold=True),
    "report": reporting,
    "refit": refitting,
    "workers": sharing,
    "start": starting,
    "check": checking,
    "snapshot": snapshotting,
}


def row(race: Race, repeats: int) -> tuple[str, ...]:
    if race.warm_up:
        race.ours()
        race.baseline()
    times = [(seconds(race.ours), seconds(race.baseline)) for _ in range(repeats)]
    ours, theirs = map(median, zip(*times, strict=True))
    ratio = f"{ours / theirs:.3f}"
    return race.title, f"{ours:.3g}", race.baseline_title, f"{theirs:.3g}", ratio, race.target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS), help="default: all")
    parser.add_argument("--repeats", type=int, help="default: 3 to 15, by the cost of the part")
    arguments = parser.parse_args()
    runner.print_header("Work", "Seconds", "Baseline", "Seconds", "Ratio", "At most")
    for part in arguments.parts or PARTS:
        for race in PARTS[part]():
            runner.print_row(row(race, arguments.repeats or race.repeats))


if __name__ == "__main__":
    main()
