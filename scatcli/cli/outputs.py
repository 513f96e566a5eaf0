"""`-o` may replace an earlier output of its kind, but never a user's other file."""

import re
from collections.abc import Callable
from pathlib import Path

from scatcli.errors import InputError

MAP_MAKER = "scat predict --map"  # a map's PNG names this as its software

_PREDICTIONS = re.compile(
    rb'id,prediction(,"?score_|,image,top,|,target,gap[,\n]|,lower,upper|,outside_training_range|\n)|\{\s*"predictions":'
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


def check_map_output(path: Path, table: Path | None) -> None:
    from PIL import Image

    def is_map(path: Path) -> bool:
        try:
            with Image.open(path, formats=["PNG"]) as image:
                return image.info.get("Software") == MAP_MAKER
        except (OSError, ValueError, Image.DecompressionBombError):
            return False

    if path.suffix.lower() != ".png":
        raise InputError(f"the map is a PNG, and {path} has another suffix: end its name in .png")
    if table and table.resolve() == path.resolve():
        raise InputError(f"-o and --map both name {path}: give each a file of its own")
    _check_output(path, "scat map", is_map)


def _check_output(path: Path | None, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    if path is None or not path.exists():
        return
    # Outputs are renamed into place, which would also do away with a pipe or a device.
    if not path.is_file() or (path.stat().st_size and not is_of_kind(path)):
        raise InputError(f"{path} exists and is not a {kind} file: choose another name")
