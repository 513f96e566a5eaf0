import logging
import subprocess
import sys

import pytest

from scatcli import progress
from tests.sweeps import write_sweep


@pytest.mark.parametrize(
    ("level", "seconds_a_unit", "lines"),
    [
        (logging.INFO, 20, ["reading: image 4 of 10, after 00:40", "reading: image 8 of 10, after 01:20"]),
        (logging.INFO, 5, []),
        (logging.WARNING, 20, []),
    ],
)
def test_only_long_work_is_logged_when_there_is_no_terminal(
    monkeypatch, caplog, level, seconds_a_unit, lines
):
    monkeypatch.setattr(progress, "monotonic", iter(range(0, 1000, seconds_a_unit)).__next__)
    caplog.set_level(level, "scatcli")
    with progress.progress(10, "reading", "image") as bar:
        for _ in range(5):
            bar.update(2)
    assert caplog.messages == lines


def test_a_run_makes_no_lock_that_processes_share(tmp_path):
    script = """
import gc, sys
from multiprocessing.synchronize import SemLock
from scatcli.cli import main
sys.stderr.isatty = lambda: True
main(["evaluate", sys.argv[1]], standalone_mode=False)
print([item for item in gc.get_objects() if issubclass(type(item), SemLock)])
"""
    done = subprocess.run(
        [sys.executable, "-c", script, write_sweep(tmp_path)], capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == "[]", done.stderr
