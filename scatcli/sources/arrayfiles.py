"""Open .npy, .npz, HDF5 and IDX files as named arrays. Nothing is ever unpickled."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from scatcli.errors import InputError
from scatcli.sources.failures import reading
from scatcli.sources.idx import idx_shape, is_idx_file, open_idx
from scatcli.sources.mapped import MappedArray
from scatcli.sources.stacks import Stack, check_count

_CHUNK_CACHE_BYTES = 1 << 26  # h5py's automatic chunks cut across thousands of samples


class StoredArray(NamedTuple):
    """An array is opened only if it is used, so that unrelated ones cost nothing and cannot fail."""

    shape: Callable[[], tuple[int, ...]]  # reads only the header
    open: Callable[[], Stack]


StoredArrays: TypeAlias = dict[str, StoredArray]


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in _CONTAINERS or is_idx_file(path)


def open_arrays(path: Path) -> StoredArrays:
    """The arrays in a file, by name. A file that is one array calls it `data`."""
    if is_idx_file(path):
        return {"data": StoredArray(partial(idx_shape, path), partial(open_idx, path))}
    with reading(path):
        return _CONTAINERS[path.suffix.lower()](path)


def _npy_arrays(path: Path) -> StoredArrays:
    return {"data": _stored_npy(path, member=None)}


def _npz_arrays(path: Path) -> StoredArrays:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if any(member.comment for member in members):  # a damaged length swallows the entries that follow
        raise ValueError("its list of arrays is not as NumPy writes it")
    return {member.filename.removesuffix(".npy"): _stored_npy(path, member.filename) for member in members}


def _stored_npy(path: Path, member: str | None) -> StoredArray:
    name = f"{member} in {path}" if member else str(path)

    def shape() -> tuple[int, ...]:
        with _npy_stream(path, member) as stream:
            return _read_npy_header(name, stream)[0]

    def open_array() -> Stack:
        with _npy_stream(path, member) as stream:
            return _map_npy(name, stream, packed=bool(member))

    return StoredArray(shape, open_array)


@contextmanager
def _npy_stream(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    with reading(path), path.open("rb") as file:
        if member is None:
            yield file
        else:
            with zipfile.ZipFile(file) as archive, archive.open(member) as stream:
                yield stream


def _read_npy_header(name: str, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which are unsafe to load: "
            "save samples as one numeric array, and text with .astype(str)"
        )
    return shape, fortran, dtype


def _map_npy(name: str, stream: IO[bytes], packed: bool) -> Stack:
    shape, fortran, dtype = _read_npy_header(name, stream)
    return MappedArray(name, stream, shape, dtype, packed=packed, order="F" if fortran else "C")


def _hdf5_arrays(path: Path) -> StoredArrays:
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

    def shape(name: str) -> tuple[int, ...]:
        with reading(path):
            return tuple(file[name].shape)

    names: list[str] = []
    file.visit(names.append)
    return {
        name: StoredArray(partial(shape, name), partial(open_dataset, name))
        for name in names
        if isinstance(file[name], h5py.Dataset)
    }


_CONTAINERS = {".npy": _npy_arrays, ".npz": _npz_arrays, ".h5": _hdf5_arrays, ".hdf5": _hdf5_arrays}
