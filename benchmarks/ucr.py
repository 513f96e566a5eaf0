"""The default search on sets of the UCR archive: `python benchmarks/ucr.py FOLDER... [--aeon PYTHON]`.

`--aeon` names an interpreter that has aeon, whose MultiRocket+Hydra then runs on each set in turn.
Times are CPU seconds on one thread. Ours is the whole command, with an empty feature cache. aeon's is
fitting and predicting alone, without its start-up and compilation.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from timing import heading, row

# Prints its accuracy, and the CPU seconds of fitting and predicting alone, after a warm-up.
AEON = """
import sys, time
import numpy as np
from aeon.classification.convolution_based import MultiRocketHydraClassifier as Model
train, test = (np.loadtxt(f"{sys.argv[1]}_{part}.tsv") for part in ("TRAIN", "TEST"))
tiny = np.random.default_rng(0).normal(size=(4, 1, 16))
Model(n_groups=2).fit(tiny, np.arange(4) % 2).predict(tiny)
start = time.process_time()
model = Model(random_state=0).fit(train[:, None, 1:], train[:, 0].astype(int))
print(100 * model.score(test[:, None, 1:], test[:, 0].astype(int)), time.process_time() - start)
"""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def run(command: list[object], **environment: str) -> tuple[str, float]:
    """The output and the CPU seconds of a process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    variables = os.environ | ONE_THREAD | environment
    done = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ours(folder: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        command: list[object] = [sys.executable, "-m", "scatcli", "evaluate", folder, "--json"]
        output, seconds = run(command, SCAT_CACHE=f"{scratch}/cache", SCAT_RESULTS=f"{scratch}/results")
    return [100 - json.loads(output)["rows"][0]["metrics"]["error_percent"], seconds]


def aeons(folder: Path, python: str) -> list[float]:
    output, _ = run([python, "-c", AEON, folder / folder.name])
    return list(map(float, output.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--aeon", metavar="PYTHON")
    options = parser.parse_args()
    heading(
        "Set", "Accuracy %", "Seconds", *(["aeon's accuracy %", "aeon's seconds"] if options.aeon else [])
    )
    table = []
    for folder in options.folders:
        table.append(ours(folder) + (aeons(folder, options.aeon) if options.aeon else []))
        row(folder.name, *(f"{value:.1f}" for value in table[-1]))
    row("Mean", *(f"{mean(column):.2f}" for column in zip(*table, strict=True)))


if __name__ == "__main__":
    main()
