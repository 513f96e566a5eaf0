"""Runs `scat` in other processes: forked ones, which start at once, or new ones under a wrapper."""

import multiprocessing
import signal
import subprocess
import sys

import pytest

from tests.commands import scat

forks = pytest.mark.skipif(sys.platform != "linux", reason="forking after BLAS has run is safe only on Linux")

# pytest-timeout stops only the test's own process, so each other process has a limit that needs no parent.
TIME_LIMIT = 240  # seconds


def forked(*arguments, status=0, before=lambda: None):
    """A started process, which exits with 0 if the command exits with `status`."""

    def run():
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(TIME_LIMIT)
        before()
        scat(*arguments, status=status)

    process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join()
    assert process.exitcode != -signal.SIGALRM, "the command hung"
    return process.exitcode


def shell(wrapper, script, *arguments):
    """Run a script, in which `scat` is the command, under a wrapper; skip where that cannot work."""
    if subprocess.run(f"{wrapper} true", shell=True, capture_output=True).returncode:
        pytest.skip(f"needs `{wrapper}`")
    script = f'scat() {{ "$0" -m scatcli "$@"; }}\n{script}'
    words = [*wrapper.split(), "bash", "-ec", script, sys.executable, *map(str, arguments)]
    limit = ["timeout", "--signal=KILL", str(TIME_LIMIT)]  # this ends the script's children too
    done = subprocess.run([*limit, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done
