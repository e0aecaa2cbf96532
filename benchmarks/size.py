"""Time and memory on large data: `python -m benchmarks.size`. Needs a Unix system."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayestwin import priors
from bayestwin.analytic import regression
from bayestwin.arrays import Floats
from benchmarks.runner import BAYESTWIN, print_header, print_row, seconds

REPEATS = 3
BY_HAND = """
import sys, pandas, pymc
from bayestwin import priors
from bayestwin.models import regression
data = pandas.read_csv(sys.argv[1])
with regression.model(data.drop(columns="y"), data["y"], prior=priors.Jeffreys()):
    pymc.sample(chains=4, random_seed=0, quiet=True)
"""
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Figure(NamedTuple):
    what: str
    value: float
    target: float
    detail: str

    def cells(self) -> tuple[str, ...]:
        met = "yes" if self.value <= self.target else "NO"
        return self.what, f"{self.value:.3g}", f"{self.target:g}", met, self.detail


def simulate(rows: int, predictors: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, predictors))
    return X, 1 + X @ rng.normal(size=predictors) + rng.normal(size=rows)


def exact_figures(rows: int) -> list[Figure]:
    X, y = simulate(rows, 20)
    design = np.column_stack([np.ones(rows), X])  # lstsq is not charged for this copy

    def exact() -> object:
        found = regression.posterior(
            X, y, prior=priors.NormalInverseGamma(0, cov=100, shape=2, scale=2)
        )
        return found.log_evidence, [found.marginal(name).std() for name in found.names]

    pairs = [(seconds(exact), seconds(lambda: np.linalg.lstsq(design, y))) for _ in range(REPEATS)]
    ours, baseline = np.min(pairs, axis=0)
    tracemalloc.start()  # NumPy's and SciPy's arrays are all traced
    exact()
    extra, size = tracemalloc.get_traced_memory()[1], X.nbytes + y.nbytes
    tracemalloc.stop()
    case = f"Exact posterior and evidence, {rows:,} × 20"
    return [
        Figure(f"{case}: time / lstsq's", ours / baseline, 0.3, f"{ours:.2f} s / {baseline:.2f} s"),
        Figure(
            f"{case}: extra memory / data",
            extra / size,
            1,
            f"{extra / 1e6:.1f} MB / {size / 1e6:.0f} MB",
        ),
    ]


def timed(*command: str | Path) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one whole command, which must succeed."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    if code := os.waitstatus_to_exitcode(status):
        raise SystemExit(f"{command[1]} ended with status {code}.")
    return time.perf_counter() - start, usage.ru_maxrss * RSS_UNIT / 1e9


def compare(rows: int, path: Path) -> tuple[float, float]:
    names = [f"x{index}" for index in range(5)]
    table = np.column_stack(simulate(rows, len(names)))
    np.savetxt(path, table, "%.8g", ",", header=",".join([*names, "y"]), comments="")
    words = ["compare", "regression", "--data", str(path), "--y", "y", "--seed", "0"]
    return timed(BAYESTWIN, *words, *(f"--x={name}" for name in names))


def comparison_figures(rows: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        # The first run of each size fills the compiler's cache.
        _, (small, _), _ = (compare(count, path) for count in (rows // 10, rows // 10, rows))
        pairs = [
            (compare(rows, path), timed(sys.executable, "-c", BY_HAND, path))
            for _ in range(REPEATS)
        ]
    (large, peak), (by_hand, _) = np.median(pairs, axis=0)
    case = f"`compare regression`, {rows:,} × 5"
    return [
        Figure(
            f"{case}: time / `pm.sample`'s",
            large / by_hand,
            0.5,
            f"{large:.1f} s / {by_hand:.1f} s",
        ),
        Figure(
            f"{case}: time / {rows // 10:,} rows'",
            large / small,
            10,
            f"{large:.1f} s / {small:.1f} s",
        ),
        Figure(f"{case}: peak memory, GB", peak, 1, "resident, the whole process"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exact-rows", type=int, default=1_000_000, help="0 skips this part")
    parser.add_argument("--compare-rows", type=int, default=100_000, help="0 skips this part")
    options = parser.parse_args()
    # A child's peak memory starts from its parent's, so the commands run while this one is small.
    figures = comparison_figures(options.compare_rows) if options.compare_rows else []
    figures += exact_figures(options.exact_rows) if options.exact_rows else []
    print_header("Figure", "Measured", "At most", "Met", "From")
    for figure in figures:
        print_row(figure.cells())
    sys.exit(any(figure.value > figure.target for figure in figures))


if __name__ == "__main__":
    main()
