"""Small files and short cuts for the readers' tests."""

import gzip
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scatcli.modalities.registry import modality_of
from scatcli.sources.dataset import DatasetSpec


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)


def write_images(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(6, 5, seed=seed)).save(folder / name)


def write_idx(path, array, shape=None):
    shape = shape or array.shape
    data = struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape) + array.tobytes()
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def load_dataset(spec, data_dir):
    return modality_of(spec).read(spec, data_dir)


def load(path, **keys):
    return load_dataset(DatasetSpec(path=path, **keys), Path("unused"))


def pixels(dataset):
    return dataset.samples.read(np.arange(len(dataset)))


def real_data(name):
    """The folder that holds the real data set `name`. Skips the test if there is none."""
    data_dir = Path(os.environ.get("SCAT_TEST_DATA", "data"))
    if not (data_dir / name).is_dir():
        pytest.skip(f"{name} is not in {data_dir}: run `scat fetch {name}`, or set SCAT_TEST_DATA")
    return data_dir
