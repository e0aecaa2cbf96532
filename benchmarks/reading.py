"""Reading large files of data and of draws, beside pandas and ArviZ, in interleaved repeats."""

import gc
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import arviz as az
import numpy as np
import pandas as pd

from bayestwin.compare import read_draws
from bayestwin.compare.io.readers.netcdf import write_draws
from bayestwin.draws import Draws
from benchmarks import runner

type Work = Callable[[], object]
type Contest = tuple[str, Work, str, Work]

REPEATS = 5
PREDICTORS = "abcde"
BY_HAND = f"""
import sys
import numpy as np, pandas as pd
from scipy import stats

table = pd.read_csv(sys.argv[1], sep=sys.argv[2], decimal=sys.argv[3])
X = np.column_stack([np.ones(len(table)), table[list({PREDICTORS!r})]])
beta, squares, *_ = np.linalg.lstsq(X, table["y"])
dof = len(X) - len(beta)
errors = np.sqrt(squares / dof * np.diag(np.linalg.inv(X.T @ X)))
print(beta, stats.t(dof, beta, errors).interval(0.95))
"""


def data(folder: Path, rng: np.random.Generator, scale: float) -> Iterator[Contest]:
    rows = round(1_000_000 * scale)
    table = pd.DataFrame(rng.normal(size=(rows, len(PREDICTORS))), columns=list(PREDICTORS))
    table["y"] = table.sum(axis=1) + rng.normal(size=rows)
    forms = {
        "CSV": (table, ",", "."),
        "CSV, four decimals": (table.round(4), ",", "."),
        "CSV, and a column of text": (table.assign(g=rng.choice(["east", "west"], rows)), ",", "."),
        "semicolons and decimal commas": (table, ";", ","),
    }
    path, execute = folder / "data.csv", partial(subprocess.run, check=True, capture_output=True)
    columns = ["--y", "y", *(f"--x={name}" for name in PREDICTORS)]
    for title, (frame, separator, decimal) in forms.items():
        frame.to_csv(path, sep=separator, decimal=decimal, index=False)
        yield (
            f"`exact regression`, {rows:,} × 6, {title}",
            partial(execute, [runner.BAYESTWIN, "exact", "regression", "--data", path, *columns]),
            "a script with scipy.stats, `read_csv` and `lstsq`",
            partial(execute, [sys.executable, "-c", BY_HAND, path, separator, decimal]),
        )


def draws(folder: Path, rng: np.random.Generator, scale: float) -> Iterator[Contest]:
    for length, width in ((round(1000 * scale), 2000), (round(100_000 * scale), 10)):
        values = rng.normal(size=(4, length, width))
        size, names = f"4 × {length:,} × {width:,}", [f"b.{i + 1}" for i in range(width)]
        paths = [folder / f"out_{chain}.csv" for chain in range(4)]
        for path, chain in zip(paths, values, strict=True):
            settings = f"# method = sample\n# num_samples = {length}"
            top = f"{settings}\n{','.join(names)}\n# Adaptation terminated"
            np.savetxt(path, chain, "%.6g", ",", header=top, footer="# Elapsed Time", comments="")
        yield (
            f"`read_draws`, CmdStan, {size}",
            partial(read_draws, *paths),
            "`read_csv` of each file, and `np.stack`",
            lambda paths=paths: np.stack([pd.read_csv(path, comment="#") for path in paths]),
        )
        index = pd.MultiIndex.from_product([range(4), range(length)], names=["chain", "draw"])
        pd.DataFrame(values.reshape(-1, width), index, names).to_csv(table := folder / "draws.csv")
        yield (
            f"`read_draws`, one table, {size}",
            partial(read_draws, table),
            "`read_csv`, sorted into an array",
            lambda table=table: pd.read_csv(table, index_col=[0, 1]).sort_index().to_numpy(),
        )
        write_draws(netcdf := folder / f"draws_{width}.nc", Draws({"b": values}))
        yield (
            f"`read_draws`, netCDF, {size}",
            partial(read_draws, netcdf),
            "`az.from_netcdf`, loaded",
            lambda netcdf=netcdf: az.from_netcdf(netcdf).load().close(),
        )


def timed(work: Work) -> tuple[float, float]:
    """Seconds on the clock, and of CPU, child processes included."""

    def cpu() -> float:
        sides = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(sum(resource.getrusage(side)[:2]) for side in sides)

    gc.collect()  # or one side's garbage makes the other take fresh pages, which can be slow
    before = cpu()
    return runner.seconds(work), cpu() - before


def main() -> None:
    parts = {"data": data, "draws": draws}
    arguments = runner.arguments(__doc__, list(parts))
    rng = np.random.default_rng(arguments.seed)
    runner.print_header("Work", "Seconds", "Baseline", "Seconds", "Ratio", "Ratio of CPU time")
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts or parts:
            for title, ours, rival, baseline in parts[part](Path(folder), rng, arguments.scale):
                times = np.array([[timed(ours), timed(baseline)] for _ in range(REPEATS)])
                own, other = (f"{median(side):.2f}" for side in times[:, :, 0].T)
                ratios = np.median(times[:, 0] / times[:, 1], axis=0)
                runner.print_row([title, own, rival, other, *(f"{each:.2f}" for each in ratios)])


if __name__ == "__main__":
    main()
