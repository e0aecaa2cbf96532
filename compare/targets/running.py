"""A sampler run over many targets, with retesting, and the table of where it holds."""

import inspect
import secrets
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from bayestwin import validate
from bayestwin.compare.targets import catalogue
from bayestwin.compare.targets.target import Target
from bayestwin.errors import InputError
from bayestwin.verdict import RESOLUTION, Verdict

if TYPE_CHECKING:
    from bayestwin.compare.targets.table import TargetResult, TargetSurvey

type SampleTarget = Callable[..., Any]  # (target, seed, n_draws) to (chain, draw, dim)
type Choice = Target | str | Iterable[Target | str]


def survey(
    sampler: SampleTarget,
    targets: Choice = catalogue.ALL,
    *,
    skip: Choice = (),
    walkers: bool = False,
    n_draws: int = 1000,
    resolution: float = RESOLUTION,
    seed: int | None = None,
) -> "TargetSurvey":
    """Run `sampler` on each target, and find where it holds.

    A suspicious run is repeated, fresh and longer, as by `assert_agrees`. A sampler that raises
    an exception on one target is inconclusive there, and goes on to the next.

    Args:
        sampler: `sampler(target, seed, n_draws)` returns draws of x, shaped `(chain, draw, dim)`,
            without their warm-up.
        targets: targets or their names. By default, all.
        skip: those to leave out. The table names them.
        walkers: whether the chains move by each other, as emcee's do.
        n_draws: per chain in the first run. A later one may ask for 16 times as many.
        resolution: as for `check`.
        seed: the same one gives the same runs.

    Returns:
        A table with a row for each target. It is true only if all agree.

    Example:
        >>> def exact(target, seed, n_draws):
        ...     return target.sample(4 * n_draws, seed).reshape(4, n_draws, target.dim)
        >>> survey(exact, ["coin", "skewed"], seed=1).verdict
        'agree'
    """
    from bayestwin.compare.targets.table import TargetSurvey

    try:
        inspect.signature(sampler).bind("target", "seed", "n_draws")
    except TypeError as error:
        raise InputError(
            f"The sampler must be a function(target, seed, n_draws): {error}."
        ) from None
    seed = secrets.randbelow(2**31) if seed is None else validate.whole(seed, "seed", most=2**53)
    skipped = _found(skip)
    chosen = [target for target in _found(targets) if target not in skipped]
    if not chosen:
        raise InputError("No target is left to run.")
    options = {"draws": n_draws, "resolution": resolution, "seed": seed}
    results = tuple(_result(sampler, target, walkers, options) for target in chosen)
    return TargetSurvey.of(results, [target.name for target in skipped], seed)


def assert_holds(
    sampler: SampleTarget, targets: Choice = catalogue.ALL, **options: Any
) -> "TargetSurvey":
    """Fail unless `sampler` agrees on every target. The arguments are those of `survey`.

    Returns:
        The table, if all agree.

    Example:
        >>> def test_my_sampler():
        ...     assert_holds(my_sampler, skip=["funnel", "two-modes"])
    """
    __tracebackhide__ = True
    found = survey(sampler, targets, **options)
    if not found:
        failed = [each for each in found.results if each.verdict is not Verdict.AGREE]
        names = ", ".join(each.target.name for each in failed)
        cause = next((each.error for each in failed if each.error), None)
        raise AssertionError(f"{found.verdict} on {names}\n\n{found}") from cause
    return found


def _found(choice: Choice) -> list[Target]:
    given = [choice] if isinstance(choice, Target | str) else choice
    return [each if isinstance(each, Target) else catalogue.find(each) for each in given]


class _SamplerError(Exception):
    pass


def _result(
    sampler: SampleTarget, target: Target, walkers: bool, options: dict[str, Any]
) -> "TargetResult":
    from bayestwin.compare.targets.table import TargetResult
    from bayestwin.compare.testing import retest

    def sample(seed: int, n_draws: int) -> Any:
        try:
            xs = retest.call(partial(sampler, target), seed, n_draws)
        except Exception as error:
            raise _SamplerError from error
        return target.draws(xs, walkers=walkers)

    try:
        stages = retest.retest(sample, target.exact, **options)
    except _SamplerError as error:
        return TargetResult(target, Verdict.INCONCLUSIVE, None, 0, error.__cause__)
    return TargetResult(target, stages[-1].report.verdict, stages[-1].report, len(stages), None)
