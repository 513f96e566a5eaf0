"""What the benchmarks share: alternating rounds, whole processes, and Markdown tables."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from statistics import median
from time import perf_counter


def seconds(job: Callable[[], object]) -> float:
    start = perf_counter()
    job()
    return perf_counter() - start


def median_seconds(
    jobs: dict[str, Callable[[], object]], rounds: int = 5, least: float = 0.3
) -> dict[str, float]:
    """The jobs take turns, so that a busy spell of the machine slows them alike.

    A turn repeats its job for `least` seconds: at first, the last job's idle threads are still spinning.
    """
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            turn = [seconds(job)]
            while sum(turn) < least:
                turn.append(seconds(job))
            times[name].append(median(turn))
    return {name: median(values) for name, values in times.items()}


def whole_process(arguments: Iterable[object], **environment: object) -> tuple[float, float, str]:
    """The seconds, peak gigabytes and output of `python ARGUMENTS`."""
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    start = perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], env=variables, stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{process.args} failed")
    return perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, output


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
