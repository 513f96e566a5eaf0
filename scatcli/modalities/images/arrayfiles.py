"""Open .npy, .npz, HDF5 and IDX files as named arrays. Nothing is ever unpickled."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np

from scatcli.errors import InputError
from scatcli.modalities.images.idx import is_idx_file, open_idx
from scatcli.modalities.images.mapped import MappedArray
from scatcli.modalities.images.pixels import reading
from scatcli.modalities.images.stacks import Stack, check_count

# Each array is opened only if it is used, so that unrelated ones cost nothing and cannot fail.
Openers: TypeAlias = dict[str, Callable[[], Stack]]

_CHUNK_CACHE_BYTES = 1 << 26  # h5py's automatic chunks cut across thousands of images


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in _CONTAINERS or is_idx_file(path)


def open_arrays(path: Path) -> Openers:
    """The arrays in a file, by name. A file that is one array calls it `images`."""
    if is_idx_file(path):
        return {"images": partial(open_idx, path)}
    with reading(path):
        return _CONTAINERS[path.suffix.lower()](path)


def _npy_arrays(path: Path) -> Openers:
    def open_array() -> Stack:
        with reading(path), path.open("rb") as stream:
            return _map_npy(str(path), stream, packed=False)

    return {"images": open_array}


def _npz_arrays(path: Path) -> Openers:
    def open_member(member: str) -> Stack:
        with reading(path), zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            return _map_npy(f"{member} in {path}", stream, packed=True)

    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if any(member.comment for member in members):  # a damaged length swallows the entries that follow
        raise ValueError("its list of arrays is not as NumPy writes it")
    return {member.filename.removesuffix(".npy"): partial(open_member, member.filename) for member in members}


def _map_npy(name: str, stream: IO[bytes], packed: bool) -> Stack:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which are unsafe to load: "
            "save images as one numeric array, and text with .astype(str)"
        )
    return MappedArray(name, stream, shape, dtype, packed=packed, order="F" if fortran else "C")


def _hdf5_arrays(path: Path) -> Openers:
    import h5py

    # Without locks, which some cluster file systems lack. The file closes with its last array.
    file = h5py.File(path, "r", locking=False, rdcc_nbytes=_CHUNK_CACHE_BYTES, rdcc_nslots=10007)

    def open_dataset(name: str) -> Stack:
        with reading(path):
            dataset = file[name]
            check_count(f"{name} in {path}", len(dataset))
            if dataset.size and not dataset.is_virtual and dataset.id.get_storage_size() == 0:
                raise ValueError(f"{name} was created but never written")
            return dataset

    names: list[str] = []
    file.visit(names.append)
    return {name: partial(open_dataset, name) for name in names if isinstance(file[name], h5py.Dataset)}


_CONTAINERS = {".npy": _npy_arrays, ".npz": _npz_arrays, ".h5": _hdf5_arrays, ".hdf5": _hdf5_arrays}
