"""Where data, the cache and results live."""

import os
from pathlib import Path


def data_dir() -> Path:
    return Path(os.environ.get("SCAT_DATA") or "data").expanduser()


def cache_dir() -> Path:
    return Path(os.environ.get("SCAT_CACHE") or data_dir() / "cache").expanduser()


def results_dir() -> Path:
    return Path(os.environ.get("SCAT_RESULTS") or "results").expanduser()
