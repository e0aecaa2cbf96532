"""A process that runs jobs, watched from outside so that a crash or a hang costs one job alone."""

import os
import pickle
import signal
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import Any, Protocol

import cloudpickle

from bayestwin.errors import InputError

type Announce = Callable[[str], object]
type Cancelled = Callable[[], bool]

CRASHED, TIMED_OUT = "crashed", "timed out"
# Only this stage is held to the timeout, or an outcome would depend on which job had to compile.
TIMED_STAGE = "sampling"
TICK = 0.1
OTHER_STAGES_SECONDS = 900.0
EXIT_SECONDS = 10.0
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in _LIBRARIES} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "PJRT_NPROC": "1",  # JAX
}
# Imports and graph rewriting make millions of lasting objects, and little garbage.
_SERVE = """
import gc, sys
gc.set_threshold(200_000)
from bayestwin.compare.pool.worker import serve
serve(int(sys.argv[1]))
"""
# A process stuck in native code cannot notice that its parent is gone, so a second one does.
# Its input ends when the parent dies, and it then kills their group, with all a sampler started.
_GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"


class Task[Job, Result](Protocol):
    """It is sent to each process once, by cloudpickle, and may keep what it compiles there.

    It calls `announce` with the name of each stage as that begins. An InputError stops the whole
    run, and anything else that it raises costs one job.
    """

    def __call__(self, job: Job, announce: Announce, /) -> Result: ...


@dataclass(frozen=True)
class Failure:
    """A job that crashed or timed out, and why."""

    outcome: str
    problem: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        return cls(CRASHED, f"{type(error).__name__}: {error}"[:500])


type RunJob[Job, Result] = Callable[[Job, Cancelled], Result | Failure]


class Worker:
    """Its process starts with the first job, again after a death, and ends with this object.

    It works in `folder`. It imports as the process that starts it does, and then from `extra_path`.
    """

    def __init__(
        self, pickled_task: bytes, timeout: float, folder: Path, extra_path: Sequence[str] = ()
    ) -> None:
        self._task, self._timeout = pickled_task, timeout
        self._folder, self._extra_path = folder, extra_path
        self._process: _Process | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask may move or spill it, and a copy starts a process of its own."""
        return Worker, (self._task, self._timeout, self._folder, self._extra_path)

    def run(self, job: Any, cancelled: Cancelled = lambda: False) -> Any:
        """The task's result, or a Failure."""
        try:
            return self._follow(job, cancelled)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._process is not None:
            self._process.end()

    def _follow(self, job: Any, cancelled: Cancelled) -> Any:
        process, stage = self._process, "starting"
        if is_new := process is None or process.child.poll() is not None:
            process = self._process = _Process(self._folder, [*sys.path, *self._extra_path])
        assert process is not None
        try:
            if is_new:
                process.connection.send_bytes(self._task)
            process.connection.send(job)
            while True:
                least = 0 if stage == TIMED_STAGE else OTHER_STAGES_SECONDS
                allowed = max(self._timeout, least)
                kind, content = process.receive(allowed, cancelled)
                if kind == "result":
                    return content
                if kind == "refusal":
                    raise content
                stage = content
        except TimeoutError:
            failure = Failure(TIMED_OUT, f"still {stage} after {allowed:g} s")
        except (EOFError, ConnectionError):
            failure = Failure(CRASHED, f"{process.cause_of_death()} while {stage}")
        process.end()
        if stage == "starting":
            raise InputError(f"A worker could not load its task: {failure.problem}.")
        return failure


class _Process:
    def __init__(self, folder: Path, path: Sequence[str]) -> None:
        guard = Popen([sys.executable, "-I", "-S", "-c", _GUARD], stdin=PIPE, process_group=0)
        self.connection, theirs = Pipe()
        with theirs:
            self.child = Popen(
                [sys.executable, "-P", "-W", "ignore", "-c", _SERVE, str(theirs.fileno())],
                stdin=DEVNULL,
                stdout=DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=guard.pid,
                cwd=folder if folder.is_dir() else None,  # a cluster may not share our disk
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(path)},
            )
        self.end = weakref.finalize(self, _end, guard, self.child)

    def receive(self, seconds: float, cancelled: Cancelled) -> Any:
        deadline = time.monotonic() + seconds
        while not self.connection.poll(min(TICK, seconds)):
            if cancelled():
                raise CancelledError
            if self.child.poll() is not None:  # a process that it forked can keep the pipe open
                raise EOFError
            if time.monotonic() > deadline:
                raise TimeoutError
        return pickle.loads(self.connection.recv_bytes())

    def cause_of_death(self) -> str:
        with suppress(TimeoutExpired):  # its pipe closes a moment before it has its own status
            self.child.wait(EXIT_SECONDS)
        self.end()
        if (status := self.child.returncode) < 0:
            return f"the process died of signal {-status} ({signal.strsignal(-status)})"
        return f"the process exited with status {status}"


def _end(guard: Popen[bytes], child: Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):  # the group is dead already
        os.killpg(guard.pid, signal.SIGKILL)
    child.kill()  # in case it has left the group
    child.wait()
    guard.communicate()


def serve(descriptor: int) -> None:
    """In the process: take a task, then answer each job with its stages' names and its result."""
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)

    def send(kind: str, content: object) -> None:
        connection.send_bytes(cloudpickle.dumps((kind, content)))

    pickled = connection.recv_bytes()
    try:
        task = pickle.loads(pickled)
    except Exception as error:  # as from a module that only the sender has
        connection.recv()  # the first job, whose sender would otherwise meet a closed pipe
        send(
            "refusal", InputError(f"A worker could not load its task: {Failure.of(error).problem}")
        )
        return
    # Until here a broken installation could speak. From here it would be the samplers' chatter.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    while True:
        job = connection.recv()
        send("stage", "preparing")
        try:
            send("result", task(job, lambda stage: send("stage", stage)))
        except InputError as refusal:
            send("refusal", refusal)
        except BaseException as error:  # sys.exit and Rust's panics are no Exception
            send("result", Failure.of(error))
