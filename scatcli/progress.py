"""Says how long work is going: a bar on a terminal, and a line now and then in a log file."""

import logging
import sys
import threading
from time import monotonic
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30.0


class Bar(tqdm):
    monitor_interval = 0  # or it starts a thread of its own, even for a hidden bar


# tqdm's own lock is shared between processes, so a fork that is killed while it holds it stops the others.
Bar.set_lock(threading.RLock())


class _Lines:
    """Stands in for a bar where the output is not a terminal. Short work says nothing."""

    def __init__(self, total: int, description: str, unit: str) -> None:
        self.total, self.description, self.unit = total, description, unit
        self.done = 0
        self.started = self.last_line = monotonic()

    def __enter__(self) -> "_Lines":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """There is nothing to erase."""

    def reset(self) -> None:
        self.done = 0

    def update(self, count: int = 1) -> None:
        self.done += count
        now = monotonic()
        if now - self.last_line >= SECONDS_BETWEEN_LINES:
            self.last_line = now
            elapsed = Bar.format_interval(now - self.started)
            log.info("%s: %s %d of %d, after %s", self.description, self.unit, self.done, self.total, elapsed)


def progress(total: int, description: str, unit: str) -> Any:
    """A context manager whose `update(count)` records finished units. `--quiet` silences it."""
    if log.isEnabledFor(logging.INFO) and sys.stderr is not None and sys.stderr.isatty():
        return Bar(
            total=total, desc=description, unit=unit, unit_scale=unit == "byte", leave=False, delay=0.5
        )
    return _Lines(total, description, unit)
