"""The processor time of a small model's log density and gradient, beside PyMC's own function."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from bayestwin.compare import targets
from bayestwin.models.backends import as_model

POINTS, SINGLE_POINTS = 200_000, 20_000


def microseconds(work: Callable[[], object], points: int) -> float:
    """For each point, in the best of three runs. The first also compiles."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) / points * 1e6


def one_by_one(function: Callable[[np.ndarray], object], points: np.ndarray) -> float:
    return microseconds(lambda: [function(point) for point in points], len(points))


def main() -> None:
    print("| Model | dim | PyMC's call, µs | One point | Each of many | Many ÷ PyMC |")
    print("|---|---|---|---|---|---|")
    for name in ("coin", "regression", "logistic", "eight-schools"):
        pymc = targets.find(name).model
        model, theirs = as_model(pymc), pymc.logp_dlogp_function(ravel_inputs=True)
        theirs.set_extra_values({})
        points = model.start + np.random.default_rng(0).normal(size=(POINTS, model.dim))
        baseline = one_by_one(theirs, points[:SINGLE_POINTS])
        one = one_by_one(model.logp_and_grad, points[:SINGLE_POINTS])
        many = microseconds(partial(model.logp_and_grad, points), POINTS)
        figures = f"{baseline:.1f} | {one:.1f} | {many:.2f} | {many / baseline:.2f}"
        print(f"| {name} | {model.dim} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
