"""A few short pieces of work side by side, where a new worker's imports would outlast them."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

_work: list[Callable[[int], Any]] = []  # a fork inherits it, so it need not be pickled


def cores() -> int:
    """Those that this process may use, which under taskset or a batch system are not all."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def results[T](work: Callable[[int], T], count: int, *, fork: bool) -> Iterator[Iterator[T]]:
    """`work(0)`, `work(1)`, ... in order. They run in forks of this process where that is safe."""
    # JAX has threads of its own. ArviZ lists "jax" as a lazy module, so only jaxlib shows its use.
    alone = threading.active_count() == 1 and "jaxlib" not in sys.modules
    if not (fork and alone and sys.platform == "linux" and min(count, cores()) > 1):
        yield map(work, range(count))
        return
    _work[:] = [work]
    before = set(multiprocessing.active_children())
    # One more than the cores, so that the last piece does not run alone.
    with ProcessPoolExecutor(min(count, cores() + 1), multiprocessing.get_context("fork")) as forks:
        try:
            yield forks.map(_do, range(count))
        finally:
            _work.clear()
            for child in set(multiprocessing.active_children()) - before:
                child.kill()


def _do(index: int) -> Any:
    return _work[0](index)
