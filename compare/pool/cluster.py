"""Workers on a Dask cluster. Each is the same watched process as a local one, on a Dask worker."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bayestwin import extras
from bayestwin.compare.pool.worker import TICK, Cancelled, RunJob, Worker
from bayestwin.errors import InputError

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 30


@contextmanager
def runners(
    recipe: tuple[bytes, float, Path, list[str]], address: str, most: int | None
) -> Iterator[list[RunJob[Any, Any]]]:
    """A `Worker(*recipe)` for each thread that the cluster has now, or `most` of them."""
    with _connect(address) as client:
        found: list[RunJob[Any, Any]] = []
        for place in _places(client, address)[:most]:
            submit = partial(client.submit, workers=[place], allow_other_workers=True, pure=False)
            # Dask holds the Worker as a task's result. It drops that when the client goes, even
            # by SIGKILL, and makes it again elsewhere if its machine is lost.
            found.append(partial(_run_there, submit, submit(Worker, *recipe)))
        yield found


def _connect(address: str) -> Any:
    extras.require("dask", "--scheduler", "distributed")
    from distributed import Client

    for part in ("distributed", "distributed.client"):  # they log the errors that they also raise
        logging.getLogger(part).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # each transport fails in its own way
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def _places(client: Any, address: str) -> list[str]:
    """Each worker's address once for each of its threads, with first threads first."""
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise InputError(f"The Dask scheduler at {address} has no workers.") from None
    ours = version("bayestwin")
    for place, theirs in client.run(version, "bayestwin", on_error="return").items():
        if theirs != ours:
            raise InputError(f"Install bayestwin {ours} on the Dask worker at {place}.")
    threads = client.nthreads()
    turns = range(max(threads.values()))
    return [place for turn in turns for place, count in threads.items() if turn < count]


def _run_there(submit: Any, worker: Any, job: Any, cancelled: Cancelled) -> Any:
    try:
        future = submit(_run_here, worker, job)
        while not cancelled():
            with suppress(TimeoutError):
                return future.result(timeout=5 * TICK)
    except InputError:
        raise
    except Exception as error:  # a sampler's failures come back as results, so this is Dask's
        cause = str(error).partition("\n")[0]
        raise InputError(f"The Dask cluster failed: {type(error).__name__}: {cause}") from error
    raise CancelledError


def _run_here(worker: Worker, job: Any) -> Any:
    from distributed import Reschedule, get_worker

    host = get_worker()
    task = host.state.tasks[host.get_current_task()]
    try:
        # Dask cannot stop a running task, so the task looks out for being unwanted.
        return worker.run(job, lambda: task.state == "cancelled" or host.status.name == "closing")
    except CancelledError:
        raise Reschedule from None
