"""Sequential retesting, after Gandy and Scott (2020): a suspicious run is repeated, longer.

Correct draws are failed only if three independent runs in a row disagree, so the stages'
false-alarm rates multiply: 0.01 × 0.01 × 0.001 = 1e-7, a tenth of the promised 1e-6. What chance
cannot explain, such as an impossible draw, ends the test at once.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayestwin import validate
from bayestwin.analytic.derived.settings import Settings
from bayestwin.compare.draws.check import check
from bayestwin.compare.draws.references.derived import DerivedReference
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.draws.report import Report
from bayestwin.compare.testing.snapshot.record import Snapshot
from bayestwin.limits import MAX_DRAWS
from bayestwin.verdict import Verdict

type Sample = Callable[..., Any]  # (seed, draws in each chain) to draws

FALSE_ALARM = 1e-6
STAGES = (0.01, 0.01, 0.001)
GROWTH = 4
MOST_GROWTH = 16


@dataclass(frozen=True)
class Stage:
    seed: int
    draws: int
    report: Report


def retest(
    sample: Sample,
    exact: Any,
    *,
    draws: int = 1000,
    seed: int | None = None,
    seconds: float = Settings.seconds,
    **options: Any,
) -> tuple[Stage, ...]:
    """Every run that was made. The last one's verdict is the outcome."""
    first = validate.whole(draws, "draws", least=1, most=MAX_DRAWS // MOST_GROWTH)
    exact = prepare(exact, validate.positive(seconds, "seconds"))
    # Against a sample, all runs share its frozen error, so the last stage must suffice alone.
    sampled = isinstance(exact, DerivedReference) and exact.law.effective_draws < np.inf
    levels = [*STAGES[:-1], FALSE_ALARM if sampled or isinstance(exact, Snapshot) else STAGES[-1]]
    seeds = np.random.default_rng(seed)
    stages: list[Stage] = []
    length = first
    while levels:
        run_seed = int(seeds.integers(2**31))
        report = check(
            call(sample, run_seed, length), exact, alpha=levels[0], seconds=seconds, **options
        )
        stages.append(Stage(run_seed, length, report))
        if report.final:
            break
        if report.verdict is Verdict.DISAGREE:
            levels.pop(0)
            length = max(length, GROWTH * first)
        elif report.verdict is Verdict.AGREE or length == MOST_GROWTH * first:
            break
        else:
            length *= GROWTH
    return tuple(stages)


def history(stages: Sequence[Stage]) -> str:
    """Such as "disagree at 1,000 draws, agree at 4,000 draws"."""
    return ", ".join(f"{stage.report.verdict} at {stage.draws:,} draws" for stage in stages)


def call(sample: Sample, seed: int, draws: int) -> Any:
    """By name where there is a `seed`: in the wrong order, it would ask for a billion draws."""
    names = list(inspect.signature(sample).parameters)
    if "seed" in names[:2] and len(names) > 1:
        return sample(**{name: seed if name == "seed" else draws for name in names[:2]})
    return sample(seed, draws)
