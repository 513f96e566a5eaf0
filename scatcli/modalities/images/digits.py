"""The two small digit sets that come in formats of their own."""

from pathlib import Path

import numpy as np

from scatcli.modalities.images.stacks import StackedImages
from scatcli.sources.dataset import Dataset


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
