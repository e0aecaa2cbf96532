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
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

PATIENCE = 4  # times the longest piece that was done here: the wait for a fork's last one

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
    helpers = min(helpers, count - 1) if sys.platform == "linux" and not _is_sharing else 0
    if helpers < 1:
        yield map(work, range(count))
        return
    _is_sharing, lines = True, []
    try:
        with mmap.mmap(-1, count) as taken, ExitStack() as stack:  # the forks share that memory
            taken[0] = 1
            with suppress(OSError):  # the system may allow no more processes
                for _ in range(helpers):
                    lines.append(stack.enter_context(_helper(work, taken)))
            yield _in_order(work, taken, lines)
    finally:
        _is_sharing = False


def _take(taken: mmap.mmap) -> int | None:
    """The first piece that nobody has begun. If two take the same one, it is merely done twice."""
    if (index := taken.find(b"\0", 0)) < 0:
        return None
    taken[index] = 1
    return index


def _in_order[T](
    work: Callable[[int], T], taken: mmap.mmap, lines: list[Connection]
) -> Iterator[T]:
    done, longest = dict[int, T](), 0.0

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
        while index not in done:
            if received(0):
                continue
            if (free := _take(taken)) is not None:
                do(free)
            elif not received(PATIENCE * longest):
                do(index)
        yield done.pop(index)


@contextmanager
def _helper(work: Callable[[int], Any], taken: mmap.mmap) -> Iterator[Connection]:
    ours, theirs = Pipe(duplex=False)
    with ours:
        # Python and JAX warn that a fork of a process with threads may hang.
        with theirs, warnings.catch_warnings(action="ignore"):
            if not (child := os.fork()):
                ours.close()
                _help(work, taken, theirs)
        try:
            yield ours
        finally:
            with suppress(ProcessLookupError, ChildProcessError):  # if another has reaped it
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _help(work: Callable[[int], Any], taken: mmap.mmap, line: Connection) -> None:
    """It never returns. A thread sends the results, since they are read only between pieces."""
    try:
        parent = os.getppid()
        with ThreadPoolExecutor(1) as post:
            while os.getppid() == parent and (index := _take(taken)) is not None:
                post.submit(line.send, (index, work(index)))
    finally:
        os._exit(0)
