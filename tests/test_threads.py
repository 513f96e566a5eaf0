import os
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from scatcli.threads import (
    THREAD_VARIABLES,
    at_most,
    in_background,
    parallel_algebra,
    parallel_map,
    thread_count,
)
from tests.processes import shell
from tests.sweeps import write_sweep


@pytest.fixture(autouse=True)
def large_node(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(64)), raising=False)
    for name in (*THREAD_VARIABLES, "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({}, 64),
        ({"SLURM_CPUS_ON_NODE": "8"}, 8),
        ({"SLURM_CPUS_ON_NODE": "8", "SLURM_CPUS_PER_TASK": "2"}, 2),
        ({"SLURM_CPUS_PER_TASK": "128"}, 64),
        ({"SLURM_CPUS_PER_TASK": "4", "OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "many"}, 64),
    ],
)
def test_the_tightest_limit_holds(monkeypatch, variables, count):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert thread_count() == count


def test_workers_keep_the_order_and_start_no_workers_of_their_own():
    def work(item):
        return item, set(parallel_map(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}

    assert parallel_map(work, range(20)) == [(item, True) for item in range(20)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs strace")
@pytest.mark.parametrize(
    "script",
    [
        'taskset -cp "$(taskset -cp $$ | grep -o "[0-9]*$")" $$; scat evaluate "$1"',
        'SLURM_CPUS_PER_TASK=1 scat evaluate "$1"',
        'scat evaluate "$1" --threads 1',
    ],
    ids=["taskset", "one SLURM CPU", "--threads"],
)
def test_one_cpu_means_one_thread_in_all(tmp_path, script):
    trace = tmp_path / "trace"
    shell(f"strace -f --seccomp-bpf -e trace=clone,clone3 -o {trace}", script, write_sweep(tmp_path))
    calls = trace.read_text()
    assert "clone" in calls  # the shell's own child, which shows that tracing works
    assert "CLONE_THREAD" not in calls


def test_the_earliest_item_gives_the_error_and_later_ones_are_left(monkeypatch):
    monkeypatch.setattr("scatcli.threads.thread_count", lambda: 2)
    both_started, started = threading.Barrier(2), []

    def fail(item):
        started.append(item)
        both_started.wait(timeout=60)
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        parallel_map(fail, range(10))
    assert sorted(started) == [0, 1]


@pytest.mark.parametrize("count", [1, 2])
def test_background_calls_run_in_order_and_all_end_with_the_block(count):
    done = []
    with at_most(count), in_background() as start:
        for number in range(5):
            start(lambda number: (time.sleep(0.002 * (5 - number)), done.append(number)), number)
    assert done == list(range(5))


@pytest.mark.parametrize("failing", [0, 2])
def test_a_background_error_is_raised_and_stops_later_calls(failing):
    done = []
    with pytest.raises(ZeroDivisionError), in_background() as start:
        for number in range(3):
            start(lambda number: done.append(1 / (number - failing)), number)
    assert len(done) == failing


def test_overlapping_callers_leave_blas_as_they_found_it():
    first_is_in, second_is_in = threading.Event(), threading.Event()
    first = threading.Thread(
        target=parallel_algebra, args=(lambda _: (first_is_in.set(), second_is_in.wait(30)), [0])
    )
    parallel_algebra(abs, [0])  # loads every BLAS
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        first.start()
        first_is_in.wait(30)
        parallel_algebra(lambda _: (second_is_in.set(), first.join(30)), [0])
        assert threadpool_info() == before
