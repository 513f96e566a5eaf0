"""IDX, the format of MNIST and its look-alikes."""

import gzip
import re
import struct
from pathlib import Path
from typing import IO, cast

import numpy as np

from scatcli.errors import InputError
from scatcli.modalities.images.mapped import MappedArray
from scatcli.modalities.images.pixels import reading
from scatcli.modalities.images.stacks import StackedImages
from scatcli.sources.dataset import Dataset
from scatcli.threads import parallel_map

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_FOLDER_NAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


def is_idx_file(path: Path) -> bool:
    return re.search(r"[-._]idx\d?(-\w+)?(\.gz)?$", path.name.lower()) is not None


def open_idx(path: Path) -> MappedArray:
    with reading(path), path.open("rb") as file:
        packed = file.peek(2)[:2] == b"\x1f\x8b"
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
        zeros, code, rank = struct.unpack(">HBB", stream.read(4))
        if zeros or code not in _TYPES:
            raise ValueError("it does not start as an IDX file does")
        shape = struct.unpack(f">{rank}I", stream.read(4 * rank))
        return MappedArray(str(path), stream, shape, np.dtype(_TYPES[code]), packed=packed)


def is_idx_folder(folder: Path) -> bool:
    return any(_find(folder, name) for name in _FOLDER_NAMES)


def read_idx_folder(folder: Path) -> Dataset:
    """MNIST's four files, gzipped or not. The t10k pair is the test part."""
    paths = [_find(folder, name) or folder / name for name in _FOLDER_NAMES]
    if missing := [path.name for path in paths if not path.exists()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}: an IDX data set needs all four files")
    train, train_labels, test, test_labels = parallel_map(open_idx, paths)
    images = StackedImages({str(paths[0]): train, str(paths[2]): test})
    for stack, labels, path in ((train, train_labels, paths[1]), (test, test_labels, paths[3])):
        if labels.shape != stack.shape[:1]:
            raise InputError(
                f"{path} has shape {labels.shape}, but there are {stack.shape[0]} images: replace it"
            )
    classes, codes = np.unique(np.concatenate([train_labels[:], test_labels[:]]), return_inverse=True)
    return Dataset(
        images,
        images.ids(),
        classes.astype(str)[codes],
        official_test=np.arange(len(images)) >= train.shape[0],
        notes=images.notes,
    )


def _find(folder: Path, name: str) -> Path | None:
    # Some unpackers write train-images.idx3-ubyte.
    spellings = (f"{name}.gz", name, name.replace("-idx", ".idx"))
    return next((folder / spelling for spelling in spellings if (folder / spelling).is_file()), None)
