"""How many threads to use, and a parallel map that keeps to that number."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_this_thread = threading.local()
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []  # the one limit in force, once for each thread that needs it


def thread_count() -> int:
    """The CPUs that affinity, SLURM and `OMP_NUM_THREADS` (which `--threads` sets) all allow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Without --cpus-per-task, SLURM states only what the job holds on this node.
    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    limits = (slurm, os.environ.get("OMP_NUM_THREADS", ""))
    allowed = min(allowed, getattr(_this_thread, "limit", None) or allowed)
    return max(1, min([allowed, *(int(limit) for limit in limits if limit.isdigit())]))


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Hold the work that this thread starts to `count` threads."""
    earlier = getattr(_this_thread, "limit", None)
    _this_thread.limit = min(count, earlier or count)
    try:
        yield
    finally:
        _this_thread.limit = earlier


def limit_threads(requested: int | None) -> None:
    """Hold this process to `requested` threads. Call it before NumPy loads: BLAS reads these once."""
    if requested:
        os.environ["OMP_NUM_THREADS"] = str(requested)
    for variable in THREAD_VARIABLES:
        os.environ[variable] = str(thread_count())
    # Idle OpenBLAS threads otherwise spin for 2^26 cycles, on the CPUs that our own threads need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on threads, for functions that release the GIL. Results keep the items' order."""
    items = list(items)
    workers = min(thread_count(), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    waiting = enumerate(items)

    def work() -> None:
        with at_most(1):  # the other CPUs have their own workers
            while not errors and (entry := next(waiting, None)):
                number, item = entry
                try:
                    results[number] = function(item)
                except BaseException as error:  # even Ctrl-C must stop the other workers
                    errors[number] = error

    # The caller works too. If it only waited, its CPU would stand idle for the first milliseconds.
    with ThreadPoolExecutor(workers - 1) as pool:
        for _ in range(workers - 1):
            pool.submit(work)
        work()
    if errors:
        raise errors[min(errors)]
    return [results[number] for number in range(len(items))]


def parallel_algebra(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`parallel_map` for many small matrix problems, each of which BLAS would thread badly."""
    with _one_blas_thread():
        return parallel_map(function, items)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's. So the first thread to come sets it, and the last to go lifts it."""
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@contextmanager
def in_background() -> Iterator[Callable[..., None]]:
    """Gives `start(function, *arguments)`, which returns while the call runs, if a second CPU is allowed.

    It first waits for the previous call, and raises its error. So does the end of the block.
    """
    running: list[Future[object]] = []

    def finish() -> None:
        if running:
            running.pop().result()

    def start(function: Callable[..., object], *arguments: object) -> None:
        finish()
        if thread_count() == 1:
            function(*arguments)
        else:
            running.append(pool.submit(function, *arguments))

    with ThreadPoolExecutor(1) as pool:
        yield start
        finish()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  # its BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
