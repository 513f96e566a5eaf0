"""Tells volumes from other data, by names and a few headers."""

from collections.abc import Sequence
from pathlib import Path

from scatcli.errors import InputError
from scatcli.modalities.volumes.files import SUFFIXES, VOLUME_FILES, format_of
from scatcli.sources.arrayfiles import is_array_file, open_arrays
from scatcli.sources.arraysets import ArrayFile
from scatcli.sources.axes import guess_axes, kind_of_axes
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.failures import reading
from scatcli.sources.reader import is_sheet
from scatcli.sources.scanning import a_few, first_files

_FILES_SEEN = 5000
_HEADERS_SEEN = 5
_BYTES_SEEN = 2**14
_FILES_PER_SCAN = 20  # a scan may have so many sidecars and snapshots beside it
_ALWAYS_VOLUMES = (*SUFFIXES["nifti"], *VOLUME_FILES.foreign_suffixes)


def recognises(spec: DatasetSpec) -> bool:
    if spec.window or spec.sample_rate:
        return False
    if spec.axes:
        return kind_of_axes(spec.axes) == "volumes"
    path = spec.paths[0]
    if path.is_dir():
        return _are_volumes(path, first_files(path, _FILES_SEEN))
    if is_array_file(path):
        axes = guess_axes(ArrayFile(path, open_arrays(path)).shape)
        return axes is not None and kind_of_axes(axes) == "volumes"
    if VOLUME_FILES.matches(path.name):
        return _are_volumes(path.parent, [path.name])
    return len(spec.paths) == 1 and spec.columns is None and is_sheet(path) and _lists_volumes(path)


def _are_volumes(folder: Path, names: Sequence[str]) -> bool:
    scans = sum(name.lower().endswith(_ALWAYS_VOLUMES) for name in names)
    if scans and _FILES_PER_SCAN * scans >= len(names):
        return True
    # TIFF and NumPy files may hold anything, so they must be a good part of the folder, and are opened.
    unclear = [name for name in names if name.lower().endswith((*SUFFIXES["tiff"], *SUFFIXES["arrays"]))]
    if 4 * len(unclear) < len(names):
        return False
    verdicts = [_holds_volume(folder / name) for name in a_few(unclear, _HEADERS_SEEN)]
    return 2 * sum(verdicts) > len(verdicts)


def _holds_volume(path: Path) -> bool:
    try:
        with reading(path):
            return format_of(path).is_volume(path)
    except InputError:  # whichever kind reads the data set will name the damaged file
        return False


def _lists_volumes(path: Path) -> bool:
    if path.suffix.lower() != ".xlsx":  # a long table of numbers should not be parsed for this
        with reading(path), path.open("rb") as file:
            start = file.read(_BYTES_SEEN).replace(b"\0", b"").lower()
        if not any(suffix.encode() in start for suffix in (*VOLUME_FILES.suffixes, *_ALWAYS_VOLUMES)):
            return False
    from scatcli.sources.lists import lists_files
    from scatcli.sources.sheets.sheet import read_sheet

    if not lists_files(path, VOLUME_FILES):
        return False
    cells = read_sheet(path).head(_FILES_SEEN).to_numpy().ravel()
    names = [cell.replace("\\", "/") for cell in cells if VOLUME_FILES.matches(cell)]
    # A table of features may name the scan that each row was measured on, without the scans being here.
    is_narrow = len(cells) <= _FILES_PER_SCAN * len(names)
    is_present = any((path.parent / name).is_file() for name in a_few(names, _HEADERS_SEEN))
    return (is_narrow or is_present) and _are_volumes(path.parent, names)
