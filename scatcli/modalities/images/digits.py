"""The digit sets, and MNIST's look-alikes, which come in layouts of their own."""

from pathlib import Path

import numpy as np

from scatcli.errors import InputError
from scatcli.modalities.images.stacks import StackedImages
from scatcli.sources.dataset import Dataset
from scatcli.sources.idx import open_idx
from scatcli.threads import parallel_map

_FOLDER_NAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


def read_digits() -> Dataset:
    """scikit-learn's 8x8 digits, mapped from 0..16 to [0, 1]."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = StackedImages({"digits": (digits.images / 16).astype(np.float32)})
    return Dataset(images, images.ids(), digits.target.astype("U1"))


def read_usps(folder: Path) -> Dataset:
    """Rows of a label and 256 values, mapped from [-1, 1] to [0, 1]."""
    # loadtxt also finds the name with .gz added.
    train, test = (np.loadtxt(folder / name, dtype=np.float32) for name in ("zip.train", "zip.test"))
    rows = np.concatenate([train, test])
    images = StackedImages({"usps": (rows[:, 1:].reshape(-1, 16, 16) + 1) / 2})
    classes = rows[:, 0].astype(int).astype("U1")
    return Dataset(images, images.ids(), classes, official_test=np.arange(len(rows)) >= len(train))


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
