"""The default search on ordinary, tall and wide tables: its test error, CPU time and memory.

Give names to run only those. To compare another version, put it first on PYTHONPATH.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from scatcli.arrays import Array


def skewed() -> tuple[Array, Array]:
    """A power law in 3 of 12 log-normal columns, and a factor for each of 8 one-hot columns."""
    random = np.random.default_rng(0)
    logs, kinds = random.normal(size=(800, 12)), random.integers(0, 8, 800)
    target = 0.7 * logs[:, 0] - 0.4 * logs[:, 1] + 0.5 * (logs[:, 2] > 0.5) + random.normal(0, 0.4, 8)[kinds]
    return np.hstack([np.exp(1.2 * logs), np.eye(8)[kinds]]), np.exp(target + random.normal(0, 0.2, 800))


def wide() -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 20_000))
    return values, values[:, :5].sum(axis=1) + random.normal(0, 0.5, 200)


TABLES: dict[str, Callable[[], tuple[Array, Array]]] = {
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "breast_cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "irrelevant": lambda: datasets.make_friedman1(600, 30, noise=1, random_state=0),
    "skewed": skewed,
    "tall": lambda: datasets.make_friedman1(20_000, 20, noise=1, random_state=0),
    "wide": wide,
}


def measure(name: str, folder: Path) -> str:
    dataset = {"name": name}
    if name in TABLES:
        values, target = TABLES[name]()
        table = pd.DataFrame(values).add_prefix("x").assign(y=target)
        table.to_csv(folder / "table.csv", index=False, float_format="%.6g")
        task = "regression" if target.dtype.kind == "f" else "classification"
        dataset = {"path": "table.csv", "target": "y", "task": task}
    split = {"repeats": 1} if name in ("tall", "wide") else {"repeats": 4, "seed": 100}
    (folder / "config.yaml").write_text(json.dumps({"dataset": dataset, "split": split}))
    command = [sys.executable, "-m", "scatcli", "evaluate", "config.yaml", "--json", "-q", "--threads", "1"]
    environment = os.environ | {"SCAT_CACHE": str(folder / "cache"), "SCAT_RESULTS": str(folder / "results")}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        return "failed"
    metrics = json.loads(output)["rows"][0]["metrics"]
    error = metrics.get("mae", metrics.get("error_percent"))
    return f"{error:.3f} in {usage.ru_utime + usage.ru_stime:.1f} s and {usage.ru_maxrss / 2**20:.2f} GB"


if __name__ == "__main__":
    for name in sys.argv[1:] or ["ixi", "abide", *TABLES]:
        with tempfile.TemporaryDirectory() as scratch:
            print(name, measure(name, Path(scratch)), flush=True)
