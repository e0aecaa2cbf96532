"""Pieces of work side by side in forks of this process, which need no imports and no compiling.

The forks only help. Whatever one of them fails to deliver, this process does itself. So an error is
raised where it would be without them, and a fork that hangs on a lock it inherited costs only time.
"""

import mmap
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

PATIENCE = 4  # times the longest piece that was done here: the wait for a fork's last one
LEAST_WAIT = 2.0  # seconds, before a fork of a crew is given up for good

_is_sharing = False  # all the cores are then in use, so work within a piece stays where it is


def cores() -> int:
    """Those that this process may use, which under taskset or a batch system are not all."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def results[T](work: Callable[[int], T], count: int, helpers: int) -> Iterator[Iterator[T]]:
    """`work(0)`, `work(1)`, ... in order, with up to so many forks to help, on Linux.

    A result must pickle, and depend on nothing that another piece changes.
    """
    global _is_sharing
    if (helpers := min(helpers, count - 1)) < 1 or not _may_fork():
        yield map(work, range(count))
        return
    _is_sharing = True
    try:
        with mmap.mmap(-1, count) as taken, ExitStack() as stack:  # the forks share that memory
            taken[0] = 1
            yield _in_order(work, taken, _forked(partial(_help, work, taken), helpers, stack))
    finally:
        _is_sharing = False


class Crew[A, T](ExitStack):
    """Forks that stay until it is closed, for calls of one function that would not repay a fork."""

    def __init__(self, function: Callable[[A], T], helpers: int) -> None:
        super().__init__()
        self._function, self._wanted, self._lines = function, helpers, list[Connection]()

    def hands(self) -> int:
        """How many calls can be made at once. The forks begin here."""
        if not _may_fork():
            return 1
        self._lines += _forked(partial(_serve, self._function), self._wanted, self)
        self._wanted = 0
        return 1 + len(self._lines)

    def map(self, arguments: Sequence[A]) -> list[T]:
        """For as many arguments as there are `hands`."""
        own, *others = arguments
        # A fork is asked again only once it has answered, so no answer is taken for a later one.
        asked, self._lines = self._lines[: len(others)], self._lines[len(others) :]
        for line, argument in zip(asked, others, strict=True):
            with suppress(OSError):
                line.send(argument)
        began, found = time.perf_counter(), [self._function(own)]
        patience = max(PATIENCE * (time.perf_counter() - began), LEAST_WAIT)
        for line, argument in zip(asked, others, strict=True):
            with suppress(EOFError, OSError):
                if line.poll(patience):
                    found.append(line.recv())
                    self._lines.append(line)
                    continue
            found.append(self._function(argument))
        return found


def _may_fork() -> bool:
    return sys.platform == "linux" and not _is_sharing


def _take(taken: mmap.mmap) -> int | None:
    """The first piece that nobody has begun. If two take the same one, it is merely done twice."""
    if (index := taken.find(b"\0", 0)) < 0:
        return None
    taken[index] = 1
    return index


def _in_order[T](
    work: Callable[[int], T], taken: mmap.mmap, lines: list[Connection]
) -> Iterator[T]:
    done, failed, longest = dict[int, T](), dict[int, Exception](), 0.0

    def do(index: int) -> None:
        nonlocal longest
        began = time.perf_counter()
        done[index] = work(index)
        longest = max(longest, time.perf_counter() - began)

    def received(seconds: float) -> bool:
        ready: list[Any] = wait(lines, seconds) if lines else []
        for line in ready:
            try:
                done.update([line.recv()])
            except (EOFError, OSError):
                lines.remove(line)
        return bool(ready)

    do(0)
    for index in range(len(taken)):
        while index not in done and index not in failed:
            if received(0):
                continue
            if (free := _take(taken)) is not None:
                try:
                    do(free)
                except Exception as error:  # it waits for its turn, as if there were no forks
                    failed[free] = error
            elif not received(PATIENCE * longest):
                do(index)
        if index in failed:
            raise failed[index]
        yield done.pop(index)


def _help(work: Callable[[int], Any], taken: mmap.mmap, line: Connection) -> None:
    """A thread sends the results, since they are read only between pieces."""
    parent = os.getppid()
    with ThreadPoolExecutor(1) as post:
        while os.getppid() == parent and (index := _take(taken)) is not None:
            post.submit(line.send, (index, work(index)))


def _serve(function: Callable[[Any], Any], line: Connection) -> None:
    while True:
        line.send(function(line.recv()))


def _forked(job: Callable[[Connection], None], count: int, stack: ExitStack) -> list[Connection]:
    """A line to each of so many forks that do `job`, and that end when `stack` is closed."""
    lines = []
    with suppress(OSError):  # the system may allow no more processes
        for _ in range(count):
            ours, theirs = Pipe()
            stack.enter_context(ours)
            # Python and JAX warn that a fork of a process with threads may hang.
            with theirs, warnings.catch_warnings(action="ignore"):
                if not (child := os.fork()):
                    try:
                        ours.close()
                        job(theirs)
                    finally:
                        os._exit(0)
            stack.callback(_end, child)
            lines.append(ours)
    return lines


def _end(child: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):  # if another has reaped it
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
