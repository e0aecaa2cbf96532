import os
import sys
import threading
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestwin.app.sweep import records
from bayestwin.app.sweep.records import Fit, Job
from bayestwin.compare.pool import running
from bayestwin.compare.pool.worker import Failure
from bayestwin.errors import InputError


def pair(job):
    return job.model, job.sampler


def test_the_pool_takes_any_task_and_a_failure_costs_one_job():
    offset, found = 10, {}
    running.run(
        lambda job, announce: offset / job, [5, 0, 2], found.__setitem__, timeout=60, workers=2
    )
    assert found == {5: 2, 0: Failure("crashed", "ZeroDivisionError: division by zero"), 2: 5}


@given(st.integers(1, 8), st.integers(1, 9), st.integers(1, 6), st.randoms())
def test_each_job_goes_out_once_and_workers_share_only_when_all_is_begun(
    models, replicates, workers, random
):
    jobs = records.jobs([str(model) for model in range(models)], ["s"], replicates)
    backlog, active, taken, compiled = running.Backlog(jobs, pair), list(range(workers)), [], set()
    while active:
        worker = random.choice(active)
        if not (given := backlog.take(worker)):
            active.remove(worker)
            continue
        [job] = given
        begun = {model for _, model in compiled}
        if (worker, job.model) not in compiled and job.model in begun:
            assert len(begun) == models
        compiled.add((worker, job.model))
        taken.append(job)
    assert Counter(taken) == Counter(jobs)


@pytest.mark.parametrize(("replicates", "busy"), [(2, 1), (50, 4)])
def test_workers_share_one_pair_only_if_there_is_enough_of_it(replicates, busy):
    backlog = running.Backlog(records.jobs(["m"], ["s"], replicates), pair)
    assert sum(len(backlog.take(worker)) for worker in range(4)) == busy


def test_workers_run_at_once():
    meeting, kept = threading.Barrier(3, timeout=60), []

    def worker(job, cancelled):
        meeting.wait()
        return Fit(*job, "agree")

    running.spread(
        records.jobs("abc", ["s"], 2), [worker] * 3, lambda *done: kept.append(done), pair
    )
    assert len(kept) == 6


def test_the_rule_for_seeds_is_that_of_format_version_1():
    # printf '[1, "coin", 0]' | sha256sum, and likewise for '[1, "coin", "nutpie", 0]'
    job = Job("coin", "nutpie", 0)
    assert f"{job.data_seed(1):064x}".startswith("a2bfb381dca64e09")
    assert job.sampler_seed(1) == 0x8B50D518 % 2**31


def test_too_many_fits_are_refused():
    with pytest.raises(InputError, match="1,010,000 fits"):
        records.jobs(["m"] * 101, ["s"], records.MAX_REPLICATES)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux binds a process to cores")
def test_by_default_there_is_a_worker_for_each_core_that_may_be_used(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {3, 5})
    pids = {}
    running.run(lambda job, announce: os.getpid(), range(20), pids.__setitem__, timeout=60)
    assert len(set(pids.values())) == 2


def test_a_task_that_cannot_be_sent_or_loaded_is_refused_with_the_cause():
    class Unloadable:
        def __reduce__(self):
            return __import__, ("a_module_that_only_the_sender_has",)

    causes = {threading.Lock(): "cannot pickle.*workers=0", Unloadable(): "No module named 'a_mod"}
    for task, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            running.run(task, [0], print, timeout=60, workers=1)
