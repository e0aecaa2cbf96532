"""`check_kernel`: does a Markov kernel keep its target? After Gandy and Scott (2020)."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayestwin import limits, validate
from bayestwin.arrays import Floats
from bayestwin.compare.kernel.report import KernelCoordinate, KernelReport, changes, describe
from bayestwin.compare.kernel.tally import Power, Tally
from bayestwin.compare.targets.target import Target
from bayestwin.errors import InputError, Remedy
from bayestwin.layout import listed
from bayestwin.verdict import ALPHA, RESOLUTION, Verdict, worst

type Step = Callable[[np.random.Generator, Floats], Any]

FITTING_DRAWS = 20_000  # from which the scores are made
# The draws from which the steps and the length are chosen, and how far inside the resolution to aim
# because their estimate of the movement is uncertain.
TRIAL, TRIAL_IF_BATCHED = (500, 0.8), (5_000, 0.92)
USUAL_DRAWS, USUAL_IF_BATCHED = 10_000, 100_000
# A long run takes one early look, for this share of alpha, so that a gross fault fails quickly.
LONG_RUN, EARLY_DRAWS, EARLY_SHARE = 100_000, 1_000, 0.02
MOST_STEPS_UNASKED = 64
LEAST_MOVEMENT = 0.05
# A batched step costs less than an exact draw and its scores do, so it pays to take more.
ENOUGH_MOVEMENT, ENOUGH_IF_BATCHED = 0.5, 0.8
# Unless draws are asked for, at most this many calls of a kernel, or values through a batched one.
MOST_CALLS, MOST_VALUES = 1_000_000, 200_000_000
BATCH_VALUES = 200_000


def check_kernel(
    step: Step,
    target: Target,
    *,
    batched: bool = False,
    draws: int | None = None,
    steps: int | None = None,
    alpha: float = ALPHA,
    resolution: float = RESOLUTION,
    only: str | Iterable[str | int] | None = None,
    seed: int | None = None,
) -> KernelReport:
    """Put independent exact draws through a transition kernel, and test that they are still exact.

    No chain has to mix, and no ESS is estimated. For a kernel that keeps the target, and that
    takes all its randomness from `rng` and remembers nothing, the chance of "disagree" is proved
    to be at most `alpha`, with any number of draws.

    Args:
        step: `step(rng, x)` returns the next point. `rng` is a NumPy Generator.
        target: one of `targets.ALL`, or from `targets.from_model`.
        batched: `step` takes many points, shaped `(n, dim)`, and moves each independently.
        draws: how many exact draws to start from. By default 10,000, or 100,000 if batched, or
            what `resolution` needs if that is more.
        steps: how many to take from each. By default, up to 64, until it has moved well away.
        alpha: the most that the chance of "disagree" may be for a correct kernel.
        resolution: "agree" needs a run that would have caught a stationary law that is off by this
            many sds, or by this fraction in spread, 90% of the time.
        only: the coordinates that the kernel moves, by name or position, if it leaves others alone.
        seed: the same one gives the same report.

    Returns:
        A report with the `verdict`, its `resolution`, and `findings` on what is off.

    Example:
        >>> from bayestwin.compare import targets
        >>> target = targets.find("coin")
        >>> def metropolis(rng, x):
        ...     y = rng.normal(x, 1.0)
        ...     return y if -rng.exponential() < target.logp(y) - target.logp(x) else x
        >>> check_kernel(metropolis, target, seed=1).verdict
        'agree'
    """
    if not callable(step) or not isinstance(target, Target):
        raise InputError(
            "Give a function step(rng, x), then one of targets.ALL or targets.from_model(model)."
        )
    alpha = validate.probability(alpha, "alpha")
    required = validate.positive(resolution, "resolution")
    if draws is not None:
        draws = validate.whole(draws, "draws", least=100, most=limits.MAX_KERNEL_DRAWS)
    if steps is not None:
        steps = validate.whole(steps, "steps", least=1, most=limits.MAX_KERNEL_STEPS)
    seed = secrets.randbelow(2**31) if seed is None else validate.whole(seed, "seed", most=2**53)
    chosen = _chosen(target, only)
    # What is tested, and how long, is settled on draws of its own before the test begins.
    planning, starting, comparing, stepping = np.random.default_rng(seed).spawn(4)
    kernel = _Kernel(step, batched, stepping)
    tally = Tally(target.sample(FITTING_DRAWS, planning), target.logp, chosen)
    error = float(target.exact.error)
    if steps is None or draws is None:
        tried, aim = TRIAL_IF_BATCHED if batched else TRIAL
        steps, movement = _trial(kernel, tally, target.sample(tried, planning), steps)
        wanted = Power(movement * tally.slopes, alpha, error).draws_for(aim * required)
        most = (MOST_VALUES // target.dim if batched else MOST_CALLS) // steps
        usual = max(min(USUAL_IF_BATCHED, most // 10), USUAL_DRAWS) if batched else USUAL_DRAWS
        draws = draws or max(usual, wanted if wanted and wanted <= most else 0)
    looks = [(draws, alpha * (1 - EARLY_SHARE))]
    if not batched and draws * steps > LONG_RUN:
        looks.insert(0, (min(EARLY_DRAWS, draws), alpha * EARLY_SHARE))
    for count, level in looks:
        while tally.count < count and not tally.impossible:
            size = min(count - tally.count, max(BATCH_VALUES // target.dim, 1))
            start = target.sample(size, starting)
            tally.add(start, kernel.after(steps, start), target.sample(size, comparing))
        power = Power(tally.movement * tally.slopes, level, error)
        report = _report(target, chosen, tally, power, required, alpha, steps, seed)
        if report.verdict is Verdict.DISAGREE:
            break
    return report


@dataclass(frozen=True)
class _Kernel:
    step: Step
    batched: bool
    rng: np.random.Generator

    def after(self, steps: int, points: Floats) -> Floats:
        """A step may write into its argument, or return a buffer that it will use again."""
        moved = points.copy()
        for x in [moved] if self.batched else moved:
            for _ in range(steps):
                x[...] = self._shaped(self.step(self.rng, x.copy()), x.shape)
                if not np.isfinite(x).all():
                    break
        return moved

    def _shaped(self, result: Any, shape: tuple[int, ...]) -> Any:
        if getattr(result, "shape", None) == shape or (np.isscalar(result) and shape == (1,)):
            return result
        if isinstance(result, list) and np.shape(result) == shape:
            return result
        found = f"the shape {result.shape}" if hasattr(result, "shape") else type(result).__name__
        raise InputError(f"The step must return just the next x, shaped {shape}, but gave {found}.")


def _chosen(target: Target, only: str | Iterable[str | int] | None) -> list[int]:
    if only is None and target.dim <= limits.MAX_KERNEL_COORDINATES:
        return list(range(target.dim))
    places: dict[str | int, list[int]] = {}
    for at, name in enumerate(target.coordinates):
        for key in (at, name, name.partition("[")[0]):
            places.setdefault(key, []).append(at)
    asked = [only] if isinstance(only, str | int) else list(places if only is None else only)
    if not asked or set(asked) - set(places):
        raise InputError(Remedy("only"), f" must name some of: {listed(target.coordinates)}.")
    chosen = sorted({at for key in asked for at in places[key]})
    limits.require_at_most(len(chosen), limits.MAX_KERNEL_COORDINATES, "coordinates to test")
    return chosen


def _trial(kernel: _Kernel, tally: Tally, start: Floats, steps: int | None) -> tuple[int, Floats]:
    """The steps to take, doubled until every coordinate moves enough, and the movement then."""
    taken, enough = steps or 1, ENOUGH_IF_BATCHED if kernel.batched else ENOUGH_MOVEMENT
    moved = kernel.after(taken, start)
    while steps is None and taken < MOST_STEPS_UNASKED and np.isfinite(moved).all():
        if tally.moves(start, moved).min() >= enough:
            break
        moved, taken = kernel.after(taken, moved), 2 * taken
    return taken, tally.moves(start, moved)


def _report(
    target: Target,
    chosen: Sequence[int],
    tally: Tally,
    power: Power,
    required: float,
    alpha: float,
    steps: int,
    seed: int,
) -> KernelReport:
    names = [target.coordinates[at] for at in chosen]
    rejected = tally.rejected(power.alpha, power.allowance(tally.count))
    findings = describe(tally, rejected, names)
    movement, rows = tally.movement.min(axis=0), []
    columns = names, movement, *changes(tally), power.resolutions(tally.count)
    for name, moved, shift, ratio, least in zip(*columns, strict=True):
        sharp = least.coarsest <= required and moved >= LEAST_MOVEMENT
        verdict = Verdict.AGREE if sharp else Verdict.INCONCLUSIVE
        if any(name in finding.subject for finding in findings):
            verdict = Verdict.DISAGREE
        rows.append(
            KernelCoordinate(name, float(moved), float(shift), float(ratio), least, verdict)
        )
    verdict = Verdict.DISAGREE if findings else worst(row.verdict for row in rows)
    problems, needed = [], None
    if verdict is Verdict.INCONCLUSIVE:
        if still := [row.name for row in rows if row.moved < LEAST_MOVEMENT]:
            remedy = "" if len(still) == len(rows) else ", or name those that it does move in only="
            problems.append(
                f"The kernel hardly moves {listed(still)}, and one that stands still keeps any "
                f"target. Give it larger or more steps{remedy}."
            )
        elif (needed := power.draws_for(required)) is None:
            problems.append(
                f"The truth of {target.name} is known only to {power.error:.1g} sd, which is too "
                "coarse for this resolution."
            )
    return KernelReport(
        verdict=verdict,
        alpha=alpha,
        target=target.name,
        coordinates=tuple(rows),
        findings=tuple(findings),
        problems=tuple(problems),
        notes=() if len(chosen) == target.dim else ("Only some coordinates were checked.",),
        required=required,
        draws=tally.count,
        steps=steps,
        draws_needed=needed,
        seed=seed,
    )
