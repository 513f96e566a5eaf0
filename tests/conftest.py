import multiprocessing
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("SCAT_TEST_DATA", "data")).resolve()


@pytest.fixture(autouse=True)
def workspace(monkeypatch, tmp_path):
    """Each test has its own folders, and none may reach a data set's real host."""
    monkeypatch.setenv("SCAT_OFFLINE", "1")
    for name in ("data", "cache", "results"):
        monkeypatch.setenv(f"SCAT_{name.upper()}", str(tmp_path / f"scat-{name}"))
    monkeypatch.delenv("SCAT_DEBUG", raising=False)


@pytest.fixture(autouse=True)
def no_fork_outlives_its_test():
    yield
    for process in multiprocessing.active_children():
        process.kill()
        process.join()


@pytest.fixture
def real_data(monkeypatch):
    """Call it with a data set's name: points `scat` at the real files, or skips the test."""

    def use(name):
        if not (REAL_DATA / name).is_dir():
            pytest.skip(f"needs the real data: scat fetch {name}")
        monkeypatch.setenv("SCAT_DATA", str(REAL_DATA))
        return REAL_DATA / name

    return use
