"""False alarms and power of `check_kernel` and `calibrate`, and how true their resolution is."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bayestwin.compare import calibrate, check_kernel, targets
from benchmarks import conjugate, kernels, runner
from benchmarks.runner import percent

type Trial = Callable[..., Any]  # (seed=) to a report


def row(arguments: argparse.Namespace, title: str, size: str, trial: Trial, runs: int) -> None:
    runs = max(round(runs * arguments.scale), 1)

    def outcome(generator: np.random.Generator) -> list[bool]:
        verdict = trial(seed=int(generator.integers(2**31))).verdict
        return [verdict == each for each in ("disagree", "inconclusive", "agree")]

    shares = runner.shares(outcome, runs, arguments.seed, title)
    runner.print_row([title, size, f"{runs:,}", *map(percent, shares)])


def header(first: str, second: str) -> None:
    runner.print_header(first, second, "Runs", "disagree", "inconclusive", "agree")


def of_kernels(arguments: argparse.Namespace) -> None:
    def run(title: str, name: str, make: Any, runs: int, **options: Any) -> None:
        target = targets.find(name)
        trial = partial(check_kernel, make(target), target, batched=True, **options)
        row(arguments, title, f"`{name}`", trial, runs)

    mala, hmc = partial(kernels.langevin, size=1.0), partial(kernels.hamiltonian, size=0.5)
    header("Correct kernel, 2,000 draws, α = 0.01", "Target")
    for title, name, make in [
        ("Metropolis", "heavy-tails", kernels.metropolis),
        ("MALA", "skewed", mala),
        ("HMC", "normal", hmc),
        ("Gibbs", "normal", kernels.gibbs),
    ]:
        run(title, name, make, 300, alpha=0.01, steps=4, draws=2000, resolution=2)

    header("Fault, 10,000 draws, 4 steps", "Target")
    for title, make in {
        "Langevin steps of 1 sd, with no correction": partial(mala, tested=False),
        "a leapfrog that is not reversible": partial(hmc, reversible=False),
        "MALA without its proposal term": partial(mala, hastings=False),
        "Gibbs, with a conditional's shape ½ short": partial(kernels.gibbs, extra_shape=0),
    }.items():
        run(title, "normal", make, 30, steps=4, draws=10_000)

    header("An error of just the stated resolution", "Target")
    for rho in (0.0, 0.7):
        options: dict[str, Any] = {"steps": 1, "draws": 20_000}
        ridge, make = targets.find("correlated"), partial(kernels.drifting, rho=rho)
        least = check_kernel(
            make(ridge), ridge, batched=True, seed=arguments.seed, **options
        ).resolution
        for words, fault in _errors(least):
            run(
                f"{words}, autocorrelation {rho:g}",
                "correlated",
                partial(make, **fault),
                50,
                **options,
            )


def finest(arguments: argparse.Namespace) -> None:
    runner.print_header(
        "Batched kernel", "Target", "Draws", "Steps", "Resolution", "CPU seconds", "Verdict"
    )
    for title, name, make in [
        ("Metropolis", "coin", kernels.metropolis),
        ("MALA", "normal", partial(kernels.langevin, size=1.2)),
    ]:
        start, target = time.process_time(), targets.find(name)
        report = check_kernel(
            make(target), target, batched=True, resolution=0.005, seed=arguments.seed
        )
        figures = f"{report.draws:,}", str(report.steps), f"{report.resolution.shift:.4f} sd"
        runner.print_row(
            [title, f"`{name}`", *figures, f"{time.process_time() - start:.0f}", report.verdict]
        )


def of_calibrations(arguments: argparse.Namespace) -> None:
    """With samplers that cost a line of algebra, so that the runs can be many."""
    matrix, groups = conjugate.design(), np.eye(4)[conjugate.GROUP]
    model, sampler = conjugate.linear(matrix), partial(conjugate.sampler, matrix)
    run = partial(_calibrations, arguments)

    header("Correct sampler, α = 0.01", "Simulations")
    few: dict[str, Any] = {"simulations": 50, "alpha": 0.01, "resolution": 1}
    run("independent draws", model, sampler(), 300, **few)
    run("autocorrelation 0.8", model, sampler(rho=0.8), 300, **few)
    run("a count, with ties", conjugate.counted(), conjugate.count_sampler, 300, **few)
    run("a hierarchy, by Gibbs steps", conjugate.grouped(), conjugate.gibbs, 300, **few)
    run(
        "autocorrelation 0.8, in long runs",
        model,
        sampler(rho=0.8),
        5,
        simulations=2000,
        alpha=0.01,
    )

    header("Fault", "Simulations")
    few = {"simulations": 60}
    run("the likelihood left out", model, sampler(1e9), 30, **few)
    forgetful = partial(conjugate.gibbs, forgetful=True)
    run(
        "a hyperparameter drawn from its prior", conjugate.grouped(), forgetful, 30, simulations=200
    )
    shifted, meant = np.roll(groups, 1, axis=1), conjugate.simulator(groups)
    run(
        "a group index off by one",
        conjugate.linear(shifted),
        conjugate.sampler(shifted),
        30,
        simulator=meant,
        **few,
    )
    run(
        "a variance given as an sd",
        conjugate.linear(matrix, 4),
        sampler(4),
        30,
        simulator=conjugate.simulator(matrix),
        **few,
    )
    ridge = conjugate.design(1.0)
    run(
        "the mean-field optimum, correlation −0.85",
        conjugate.linear(ridge),
        conjugate.sampler(ridge, mean_field=True),
        30,
        **few,
    )

    header("An error of just the stated resolution", "Simulations")
    one, few = matrix[:, :1], {"simulations": 120}
    model, sampler = conjugate.linear(one), partial(conjugate.sampler, one, rho=0.5)
    least = calibrate(model, sampler=sampler(), workers=0, seed=arguments.seed, **few).resolution
    for words, fault in _errors(least):
        run(words, model, sampler(**fault), 50, **few)


def with_real_samplers(arguments: argparse.Namespace) -> None:
    matrix, groups = conjugate.design(), np.eye(4)[conjugate.GROUP]
    run = partial(_calibrations, arguments)
    header("Real sampler", "Simulations")
    run(
        "nutpie, correct, α = 0.01",
        conjugate.linear(matrix),
        "nutpie",
        10,
        simulations=500,
        alpha=0.01,
    )
    shifted, meant = np.roll(groups, 1, axis=1), conjugate.simulator(groups)
    run(
        "nutpie, a group index off by one",
        conjugate.linear(shifted),
        "nutpie",
        3,
        simulations=60,
        simulator=meant,
    )
    run(
        "nutpie, a variance given as an sd",
        conjugate.linear(matrix, 4),
        "nutpie",
        3,
        simulations=60,
        simulator=conjugate.simulator(matrix),
    )
    run(
        "`pm.fit()`, correlation −0.98",
        conjugate.linear(conjugate.design(5.0)),
        "advi",
        10,
        simulations=15,
    )


def _calibrations(
    arguments: argparse.Namespace, title: str, model: Any, sampler: Any, runs: int, **options: Any
) -> None:
    trial = partial(calibrate, model, sampler=sampler, workers=0, progress=False, **options)
    row(arguments, title, f"{options['simulations']:,}", trial, runs)


def _errors(least: Any) -> list[tuple[str, dict[str, float]]]:
    return [
        (f"a shift of {least.shift:.2f} sd", {"shift": least.shift}),
        (f"{least.spread:.0%} too wide", {"spread": 1 + least.spread}),
        (f"{least.spread:.0%} too narrow", {"spread": 1 - least.spread}),
    ]


PARTS = {
    "kernel": of_kernels,
    "finest": finest,
    "calibrate": of_calibrations,
    "real": with_real_samplers,
}

if __name__ == "__main__":
    given = runner.arguments(__doc__, list(PARTS))
    for part in given.parts or PARTS:
        PARTS[part](given)
