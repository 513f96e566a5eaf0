"""Keeps each finished search and run, so that an interruption loses only the piece in progress."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from scatcli.errors import InputError
from scatcli.experiment import FEATURES_VERSION, RUNS_VERSION
from scatcli.experiment.plan import Experiment, Run
from scatcli.store.documents import digest, load_document, save_document
from scatcli.store.folders import cache_dir
from scatcli.store.shards import label_folder

_FORMAT = "scat run"


def piece_path(experiment: Experiment, run: Run, kind: str = "run") -> Path:
    config = run.row.config
    identity = {
        "candidates": [
            [candidate.settings, candidate.config.recipe_keys()] for candidate in run.row.candidates
        ],
        # The number of repeats shapes none of them, so asking for more reuses those done.
        "split": config.split.model_dump(exclude={"repeats", "seed"}),
        "seed": run.seed,
        "group": run.repeat if config.split.by == "group" else None,
        "average": config.average,
    }
    folder = digest([experiment.fingerprint, FEATURES_VERSION, RUNS_VERSION])[:16]
    return cache_dir() / f"runs-{folder}" / f"{kind}-{digest(identity)}.h5"


def read_piece(path: Path) -> Any:
    """The piece, or None if it is absent or damaged."""
    with suppress(InputError):
        return load_document(path, _FORMAT, RUNS_VERSION)
    return None


def kept(experiment: Experiment, run: Run, kind: str, compute: Callable[[], Any]) -> Any:
    path = piece_path(experiment, run, kind)
    if (piece := read_piece(path)) is None:
        piece = compute()
        label_folder(path.parent, {"experiment": experiment.name})
        save_document(path, _FORMAT, RUNS_VERSION, piece)
    return piece
