"""Images that are one file each, and how to find them among a folder's litter."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import xxhash

from scatcli.arrays import KEY, Array
from scatcli.errors import InputError
from scatcli.modalities.images.decode import IMAGE_SUFFIXES, read_image
from scatcli.modalities.images.pixels import reading
from scatcli.sources.dataset import Images
from scatcli.threads import parallel_map

# Images that we cannot decode. Passing over them as litter would lose samples.
FOREIGN_SUFFIXES = frozenset(
    {
        ".heic",
        ".heif",
        ".avif",
        ".jxl",
        ".jp2",
        ".j2k",
        ".psd",
        ".svg",
        ".eps",
        ".tga",
        ".pcx",
        ".exr",
        ".hdr",
    }
    | {".dng", ".raw", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"}
    | {".dcm", ".dicom", ".nii", ".nii.gz", ".mgz", ".czi", ".nd2", ".lif", ".lsm", ".svs", ".fits"}
)
_IMAGE_ENDINGS = tuple(IMAGE_SUFFIXES | FOREIGN_SUFFIXES)
_HIDDEN_PREFIXES = (".", "__MACOSX", "@eaDir")
_FILES_PER_TASK = 64  # hashing a small file costs less than handing it to a thread


class FileImages(Images):
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def read(self, rows: Array) -> list[Array]:
        return parallel_map(read_image, [self.paths[row] for row in rows])

    def file_keys(self) -> Array:
        batches = [
            self.paths[start : start + _FILES_PER_TASK] for start in range(0, len(self), _FILES_PER_TASK)
        ]
        keys = parallel_map(lambda batch: [_file_key(path) for path in batch], batches)
        return np.array([key for batch in keys for key in batch], dtype=KEY)


def _file_key(path: Path) -> bytes:
    with reading(path):
        return xxhash.xxh3_128_digest(path.read_bytes())


def names_an_image(name: str) -> bool:
    """Whether the name is that of an image, readable or not."""
    return name.lower().endswith(_IMAGE_ENDINGS)


def as_text(name: str) -> str:
    """A file name that can be printed and saved even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


class Scan(NamedTuple):
    names: list[str]  # sorted POSIX paths, relative to the folder
    notes: list[str]


def scan_folder(folder: Path) -> Scan:
    """Every image at any depth under `folder`."""
    names: list[str] = []
    foreign: list[str] = []
    litter: Counter[str] = Counter()
    for name, hidden in _walk(folder):
        suffix = "." + name.rpartition(".")[2].lower()
        if hidden:
            litter["hidden"] += 1
        elif names_an_image(name):
            (names if suffix in IMAGE_SUFFIXES else foreign).append(name)
        else:
            litter[Path(name).suffix.lower() or "without a suffix"] += 1
    if foreign:
        _require_converted_copies(folder, foreign, names)
        litter["originals of converted images"] = len(foreign)
    kinds = ", ".join(f"{count} {as_text(kind)}" for kind, count in sorted(litter.items()))
    notes = [f"Passed over {litter.total()} other file(s) in {folder}: {kinds}."] if litter else []
    return Scan(sorted(names), notes)


def holds_images(folder: Path) -> bool:
    return any(not hidden and names_an_image(name) for name, hidden in _walk(folder))


def _require_converted_copies(folder: Path, foreign: list[str], readable: list[str]) -> None:
    stems = {name.rpartition(".")[0] for name in readable}
    lost = sorted(name for name in foreign if name.removesuffix(".gz").rpartition(".")[0] not in stems)
    if lost:
        raise InputError(
            f"{folder} has {len(lost)} image(s) in a format that cannot be read, such as {lost[0]}: "
            "convert them to PNG, JPEG or TIFF under the same names, or move them away"
        )


def _walk(folder: Path) -> Iterator[tuple[str, bool]]:
    """Each file's relative name, and whether it is hidden. A hidden folder counts as one file."""
    for directory, subfolders, files in os.walk(folder, onerror=_refuse_unlistable, followlinks=True):
        here = Path(directory)
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        hidden = [name for name in subfolders if name.startswith(_HIDDEN_PREFIXES)]
        subfolders[:] = [name for name in subfolders if name not in hidden and not _loops(here / name)]
        for name in files + hidden:
            yield prefix + name, name.startswith(_HIDDEN_PREFIXES)


def _loops(folder: Path) -> bool:
    """Whether this is a link back to a folder that leads to it."""
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.parents)


def _refuse_unlistable(error: OSError) -> NoReturn:
    raise InputError(f"cannot list {error.filename} ({error.strerror}): check its permissions") from error
