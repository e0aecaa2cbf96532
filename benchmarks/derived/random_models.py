"""`derive` on random models whose truth is known: how many it solves, and how many it gets wrong.

Run it as `python -m benchmarks.derived.random_models`. Each model gets a line on standard error.
"""

import argparse
import sys
import time
from collections import Counter

import numpy as np

from bayestwin import derive
from bayestwin.errors import NoAnswerError
from benchmarks.derived.families import FAMILIES, make, miss
from benchmarks.runner import print_header, print_row

OUTCOMES = ("solved", "refused", "wrong", "crashed")


def outcome(family, seed: int) -> tuple[str, float, float]:
    """What happened, the real error as a share of the stated one, and the processor seconds."""
    (model, truth), began, share = make(family, seed), time.process_time(), 0.0
    try:
        exact = derive(model, seed=seed)
        share = miss(exact, truth)
        kind, detail = "solved" if share <= 1 else "wrong", f"{share:.3g} × {exact.error:.1e}"
    except NoAnswerError as refusal:
        kind, detail = "refused", str(refusal)
    except Exception as error:
        kind, detail = "crashed", repr(error)
    seconds = time.process_time() - began
    print(f"{family.__name__} {seed}, {seconds:.1f} s, {kind}: {detail}", file=sys.stderr)
    return kind, share, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all the families")
    parser.add_argument("--each", type=int, default=19, help="models of each family")
    parser.add_argument("--seed", type=int, default=0, help="that of each family's first model")
    options, every = parser.parse_args(), []
    print_header(
        "Family", *map(str.title, OUTCOMES), "Worst real / stated error", "Median s", "Most s"
    )

    def row(title, results):
        kinds, shares, seconds = zip(*results, strict=True)
        counts = (str(Counter(kinds)[kind]) for kind in OUTCOMES)
        print_row(
            [
                title,
                *counts,
                f"{max(shares):.2f}",
                f"{np.median(seconds):.1f}",
                f"{max(seconds):.0f}",
            ]
        )

    for family in FAMILIES:
        if family.__name__ in (options.names or [family.__name__]):
            results = [outcome(family, options.seed + at) for at in range(options.each)]
            row(family.__name__.replace("_", " "), results)
            every += results
    row("all", every)


if __name__ == "__main__":
    main()
