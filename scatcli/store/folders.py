"""Where data, the cache and results live."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_chosen_cache: ContextVar[Path | None] = ContextVar("chosen_cache", default=None)


def data_dir() -> Path:
    return Path(os.environ.get("SCAT_DATA") or "data").expanduser()


def cache_dir() -> Path:
    return _chosen_cache.get() or Path(os.environ.get("SCAT_CACHE") or data_dir() / "cache").expanduser()


@contextmanager
def cache_in(folder: Path) -> Iterator[None]:
    """Move the cache, for the calling thread alone."""
    token = _chosen_cache.set(folder)
    try:
        yield
    finally:
        _chosen_cache.reset(token)


def results_dir() -> Path:
    return Path(os.environ.get("SCAT_RESULTS") or "results").expanduser()
