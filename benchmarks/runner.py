"""What the benchmarks share: repeating a trial, timing work, and printing a Markdown table."""

import argparse
import sysconfig
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from bayestwin.arrays import Floats

BAYESTWIN = Path(sysconfig.get_path("scripts"), "bayestwin")


def arguments(description: str | None, parts: Sequence[str] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if parts:
        parser.add_argument("parts", nargs="*", choices=parts, help="default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of the full runs")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def shares(
    trial: Callable[[np.random.Generator], Sequence[float]], runs: int, seed: int, title: str
) -> Floats:
    """The mean of each outcome. Every row of a table has its own stream of random numbers."""
    generator = np.random.default_rng([seed, zlib.crc32(title.encode())])
    return np.asarray(np.mean([trial(generator) for _ in range(runs)], axis=0))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def percent(share: float) -> str:
    return f"{100 * share:.{2 if share < 0.1 else 1}f}%" if share else "0"


def print_header(*cells: str) -> None:
    print()
    print_row(cells)
    print("|---" * len(cells) + "|")


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
