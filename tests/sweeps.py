"""A sweep that runs in a moment, and ways to look at what it leaves."""

import os
from pathlib import Path
from unittest import mock

import numpy as np

from tests.commands import scat_json
from tests.synthetic import stack

SWEEP = """
dataset: {path: stack.npz}
split: {repeats: 2, folds: 2}
transform: {orientations: 2}
model: {kind: affine, max_dimension: 3}
search: {transform.J: [2, 3]}
sweep: {split.train_size: [15, 30]}
"""


def write_sweep(folder, count=60, seed=0):
    """A config of four runs, on images too noisy for every run to score alike."""
    images, labels = stack(count, seed, noise=120)
    np.savez(folder / "stack.npz", images=images, labels=labels)
    (folder / "sweep.yaml").write_text(SWEEP)
    return folder / "sweep.yaml"


def elsewhere(folder):
    """A context in which `scat` has another cache and results folder."""
    return mock.patch.dict(os.environ, SCAT_CACHE=str(folder / "cache"), SCAT_RESULTS=str(folder / "results"))


def plain_rows(config, *arguments):
    """What `scat evaluate` gives when it starts from nothing."""
    with elsewhere(config.parent / "plain"):
        return scat_json("evaluate", config, *arguments)["rows"]


def cached(pattern):
    return sorted(Path(os.environ["SCAT_CACHE"]).glob(pattern))


def identities(paths):
    """Changes for any file that is written again, even with the same bytes."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}
