"""Running the simulations: here or on the pool, in view, and into the results file."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from bayestwin.compare.calibration.experiment import Experiment, Simulation
from bayestwin.compare.pool import running
from bayestwin.compare.pool.worker import Failure
from bayestwin.errors import InputError

type Keep = Callable[[int, Simulation | Failure], object]

HOPELESS = 10  # a run whose first simulations all fail is stopped after this many


@dataclass(frozen=True)
class Venue:
    """Where simulations run. `workers=0` is this process, where no timeout can apply."""

    workers: int | None
    scheduler: str | None
    timeout: float
    progress: bool


class _HopelessError(Exception):
    pass


def complete(
    experiment: Experiment,
    known: Mapping[int, Simulation | Failure],
    count: int,
    venue: Venue,
    save: Keep,
) -> dict[int, Simulation | Failure]:
    """The outcomes of the first `count` simulations, in order. Those `known` are not run again."""
    outcomes = {number: known[number] for number in range(count) if number in known}
    missing = [number for number in range(count) if number not in outcomes]
    with _bar(len(outcomes), count, venue.progress) as advance, suppress(_HopelessError):

        def keep(number: int, outcome: Simulation | Failure) -> None:
            save(number, outcome)
            outcomes[number] = outcome
            advance()
            if len(outcomes) >= HOPELESS and all(type(o) is Failure for o in outcomes.values()):
                raise _HopelessError

        if venue.workers == 0:
            for number in missing:
                keep(number, _here(experiment, number))
        else:
            running.run(
                experiment.fresh(),
                missing,
                keep,
                timeout=venue.timeout,
                workers=venue.workers,
                scheduler=venue.scheduler,
            )
    return dict(sorted(outcomes.items()))


def _here(experiment: Experiment, number: int) -> Simulation | Failure:
    try:
        return experiment(number)
    except InputError:
        raise
    except Exception as error:
        return Failure.of(error)


@contextmanager
def _bar(done: int, total: int, wanted: bool) -> Iterator[Callable[[], None]]:
    """Only a terminal or a notebook shows it."""
    console = Console(stderr=True)
    shown = wanted and (console.is_terminal or console.is_jupyter)
    columns = "simulations", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda: bar.advance(task)
