"""What `check(idata, model)` costs beside the `pm.sample` before it, and what a core adds.

Run it as `python -m benchmarks.derived.cost`. Each model has a fresh process, which starts with the
libraries imported and their compile caches warm. Times are on the clock.
"""

import argparse
import logging
import os
import time

import arviz as az
import numpy as np
import pymc as pm

from bayestwin import check, derive
from bayestwin.analytic.derived import solve
from bayestwin.models.backends import as_model
from benchmarks.derived import hard, late, textbook
from benchmarks.derived.witness import apart, timed, warm
from benchmarks.runner import print_header, print_row, seconds

MODELS = {
    build.__name__: build
    for module in (textbook, late, hard)
    for builds in module.MODELS.values()
    for build in builds
}
SHARED = {"logistic_ten": 0.0005, "crossed_logistic": 0.015, "spatial": 0.06}  # and their errors
UNHURRIED = 3600  # seconds: the safety stop would end the work sooner on one core than on two


def checking(name: str) -> tuple[str, list[float]]:
    """The verdict, and seconds: sampling, two checks, the first less its derivation, a summary."""
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    model, derivations, real = MODELS[name](), [], solve.posterior

    def recorded(*given, **options):
        began = time.perf_counter()
        try:
            return real(*given, **options)
        finally:
            derivations.append(time.perf_counter() - began)

    solve.posterior = recorded
    run, sample, _ = timed(lambda: pm.sample(model=model, chains=4, random_seed=1, quiet=True))
    (text, first, _), (_, second, _) = (timed(lambda: str(check(run, model))) for _ in range(2))
    [derivation] = derivations  # the second check made none
    verdict = text.partition(":")[0].lower() + ", no reference" * ("score identities" in text)
    return verdict, [sample, first, second, first - derivation, seconds(lambda: az.summary(run))]


def deriving(name: str, cores: int) -> tuple[float, float]:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    model = as_model(MODELS[name]())
    model.logp_and_grad(model.start)
    found, wall, _ = timed(lambda: derive(model, error=SHARED[name], seconds=UNHURRIED))
    return wall, found.log_mass


def checks(names: list[str]) -> None:
    print_header(
        *("Model", "Verdict", "`pm.sample`, s", "`check` ÷ that", "A second one ÷ the first"),
        *("`az.summary`, s", "`check` less its `derive` ÷ that"),
    )
    ratios = []
    for name in names or MODELS:
        apart(warm, MODELS[name])
        verdict, (sample, first, second, judging, summary) = apart(checking, name)
        ratios.append([first / sample, second / first, judging / summary])
        figures = sample, *ratios[-1][:2], summary, ratios[-1][2]
        print_row([name.replace("_", " "), verdict, *(f"{each:.2f}" for each in figures)])
    median, most = np.median(ratios, axis=0).round(2), np.max(ratios, axis=0).round(2)
    print(f"\nThe three ratios have the medians {median} and the maxima {most}.")


def cores(names: list[str]) -> None:
    print_header("Model", "Error aimed at", "One core, s", "Two cores, s", "Gain", "Same answer")
    for name in names or SHARED:
        apart(warm, MODELS[name])  # Numba's fresh code rounds otherwise than what it has cached
        (one, mass), (two, other) = (apart(deriving, name, count) for count in (1, 2))
        times = f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"
        print_row(
            [name.replace("_", " "), str(SHARED[name]), *times, "yes" if mass == other else "no"]
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["checks", "cores"])
    parser.add_argument("names", nargs="*", help="default: all the models")
    options = parser.parse_args()
    {"checks": checks, "cores": cores}[options.part](options.names)
