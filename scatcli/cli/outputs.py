"""`-o` may replace an earlier output of its kind, but never a user's other file."""

import re
from collections.abc import Callable
from pathlib import Path

from scatcli.errors import InputError

_PREDICTIONS = re.compile(
    rb'id,prediction(,"?score_|,target,gap,|,outside_training_range|\n)|\{\s*"predictions":'
)


def check_hdf5_output(path: Path | None, kind: str) -> None:
    import h5py

    def is_of_kind(path: Path) -> bool:
        if not h5py.is_hdf5(path):
            return False
        with h5py.File(path, "r", locking=False) as file:
            return file.attrs.get("format") == kind

    _check_output(path, kind, is_of_kind)


def check_predictions_output(path: Path | None) -> None:
    def holds_predictions(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(_PREDICTIONS.match(file.read(64)))

    _check_output(path, "scat predictions", holds_predictions)


def _check_output(path: Path | None, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    if path is None or not path.exists():
        return
    # Outputs are renamed into place, which would also do away with a pipe or a device.
    if not path.is_file() or (path.stat().st_size and not is_of_kind(path)):
        raise InputError(f"{path} exists and is not a {kind} file: choose another name")
