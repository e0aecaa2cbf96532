"""The pool's one entry point: jobs spread over workers, with few compilations."""

import os
import pickle
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from bayestwin.compare.pool import cluster
from bayestwin.compare.pool.worker import Failure, RunJob, Task, Worker
from bayestwin.errors import InputError, Remedy
from bayestwin.forks import cores

MOST_WORKERS_UNASKED = 8  # each holds PyMC, at some 400 MB


def run[Job, Result](
    task: Task[Job, Result],
    jobs: Sequence[Job],
    keep: Callable[[Job, Result | Failure], object],
    *,
    timeout: float,
    workers: int | None = None,
    scheduler: str | None = None,
    group: Callable[[Job], Hashable] = lambda job: None,
) -> None:
    """Run `task` on every job, each worker in a process of its own with one thread.

    Args:
        task: called as `task(job, announce)`.
        jobs: values that can be pickled.
        keep: called in this thread with each job and its result, as they arrive.
        timeout: seconds for a job's "sampling" stage.
        workers: by default the cores, up to 8, or all the threads of the cluster. With 0 the jobs
            run in this process, where no timeout can apply.
        scheduler: the address of a Dask cluster to run on.
        group: jobs of one group share a compilation, so a worker keeps to its group.
    """
    if workers == 0 and scheduler:
        raise InputError(Remedy("workers", 0), " means this process, and so takes no scheduler.")
    if workers == 0 or not jobs:
        for job in jobs:
            keep(job, _run_here(task, job))
        return
    if os.name != "posix":
        advice = "On Windows, use WSL, or give ", Remedy("workers", 0), "."
        raise InputError("Worker processes need Linux or macOS. ", *advice)
    # A cluster's workers were started elsewhere, and do not know of the modules beside the script.
    recipe = _pickled(task), timeout, Path.cwd(), [str(Path(sys.path[0]).absolute())]
    runners: list[RunJob[Any, Any]]
    with ExitStack() as stack:
        if scheduler:
            runners = stack.enter_context(cluster.runners(recipe, scheduler, workers))
        else:
            count = workers or min(cores(), MOST_WORKERS_UNASKED)
            runners = [stack.enter_context(closing(Worker(*recipe))).run for _ in range(count)]
        spread(jobs, runners, keep, group)


def _run_here[Job, Result](task: Task[Job, Result], job: Job) -> Result | Failure:
    try:
        return task(job, lambda stage: None)
    except InputError:
        raise
    except Exception as error:
        return Failure.of(error)


def _pickled(task: object) -> bytes:
    """What a worker could not import, such as a test file or a model's own, is sent by value."""
    known = cloudpickle.list_registry_pickle_by_value()
    loaded = list(sys.modules.items())
    scripts = [module for name, module in loaded if name not in known and _is_script(name, module)]
    for module in scripts:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(task))
    except (pickle.PicklingError, TypeError) as error:
        advice = "With ", Remedy("workers", 0), " it runs in this process."
        raise InputError(f"The work cannot be sent to a worker: {error}. ", *advice) from error
    finally:
        for module in scripts:
            cloudpickle.unregister_pickle_by_value(module)


def _is_script(name: str, module: object) -> bool:
    attributes = vars(module) if type(module) is ModuleType else {}
    from_a_file = str(attributes.get("__file__")).endswith(".py") and attributes["__name__"] == name
    return from_a_file and not _importable(name.partition(".")[0], tuple(sys.path))


@cache
def _importable(package: str, path: tuple[str, ...]) -> bool:
    """`path` is only what the answer is cached by."""
    return any(finder.find_spec(package, None) for finder in sys.meta_path)


class Backlog[Job]:
    """A worker keeps to its group. It joins another's only when no group is left untouched."""

    def __init__(self, jobs: Iterable[Job], group: Callable[[Job], Hashable]) -> None:
        groups: dict[Hashable, deque[Job]] = {}
        for job in jobs:
            groups.setdefault(group(job), deque()).append(job)
        self._queues = list(groups.values())
        self._queue_of: dict[int, int] = {}

    def take(self, worker: int) -> list[Job]:
        """The worker's next job, or none."""
        queue = self._queue_of.get(worker)
        if queue is None or not self._queues[queue]:
            queue = self._neediest()
        if queue is None:
            return []
        self._queue_of[worker] = queue
        return [self._queues[queue].popleft()]

    def _neediest(self) -> int | None:
        """One that its own workers will finish in their next round is not worth compiling."""
        busy = Counter(self._queue_of.values())
        return max(
            (queue for queue, jobs in enumerate(self._queues) if len(jobs) > busy[queue]),
            key=lambda queue: (not busy[queue], len(self._queues[queue]) / (busy[queue] + 1)),
            default=None,
        )


def spread[Job, Result](
    jobs: Iterable[Job],
    runners: Sequence[RunJob[Job, Result]],
    keep: Callable[[Job, Result | Failure], object],
    group: Callable[[Job], Hashable],
) -> None:
    """Run every job, and call `keep` in this thread with each result as it arrives."""
    backlog, stop = Backlog(jobs, group), threading.Event()
    running: dict[Future[Result | Failure], tuple[int, Job]] = {}
    with ThreadPoolExecutor(len(runners)) as threads:

        def feed(worker: int) -> None:
            for job in backlog.take(worker):
                running[threads.submit(runners[worker], job, stop.is_set)] = worker, job

        try:
            for worker in range(len(runners)):
                feed(worker)
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result, (worker, job) = future.result(), running.pop(future)
                    feed(worker)
                    keep(job, result)
        finally:
            stop.set()
