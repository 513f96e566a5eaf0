"""A checksummed HDF5 file that holds a tree of JSON values and arrays, and never a pickle."""

import io
import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xxhash

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.store.atomic import write_bytes

# HDF5 leaves the start of a file to its user. The checksum there is verified before HDF5 parses anything.
_USER_BLOCK = 512
_SIGNATURE = b"scatcli document xxh3-128 "


def digest(value: Any) -> str:
    """A hash of anything that JSON can hold."""
    with_text_keys = json.loads(json.dumps(value, default=str))  # numbers and text cannot be sorted together
    return xxhash.xxh3_128_hexdigest(json.dumps(with_text_keys, sort_keys=True).encode())


def _header(content: memoryview) -> bytes:
    return (_SIGNATURE + xxhash.xxh3_128_hexdigest(content[_USER_BLOCK:]).encode()).ljust(_USER_BLOCK, b"\0")


def save_document(path: Path, kind: str, version: int, tree: Any) -> None:
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=_USER_BLOCK) as file:
        file.attrs.update(format=kind, format_version=version)
        arrays = file.create_group("arrays")

        def set_aside(value: Array | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name, is_text = str(len(arrays)), value.dtype.kind == "U"
            # HDF5 has no type for NumPy's text.
            arrays[name] = np.char.encode(value) if is_text and value.size else _plain(value)
            return {"$array": name, "dtype": value.dtype.str}

        file["tree"] = np.frombuffer(json.dumps(tree, default=set_aside).encode(), np.uint8)
    content = buffer.getbuffer()
    content[:_USER_BLOCK] = _header(content)
    write_bytes(path, content)


def _plain(array: Array) -> Array:
    return array.astype("S1") if array.dtype.kind == "U" else array


def load_document(path: Path, kind: str, version: int) -> Any:
    return load_versioned_document(path, kind, version)[1]


def load_versioned_document(path: Path, kind: str, version: int) -> tuple[int, Any]:
    """The file's format version, which is at most `version`, and its tree."""
    try:
        with path.open("rb") as stream:
            content = path.read_bytes() if stream.read(len(_SIGNATURE)) == _SIGNATURE else None
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from error
    if content is None:
        raise InputError(f"{path} is not a {kind} file")
    if content[:_USER_BLOCK] != _header(memoryview(content)):
        raise InputError(f"{path} is damaged or was altered: copy it again, or make it anew")
    with h5py.File(io.BytesIO(content), "r") as file:
        if file.attrs["format"] != kind:
            raise InputError(f"{path} is a {file.attrs['format']} file, not a {kind} file")
        if file.attrs["format_version"] > version:
            raise InputError(f"{path} comes from a later release: upgrade scatcli")

        def restore(node: dict[str, Any]) -> Any:
            if node.keys() != {"$array", "dtype"}:
                return node
            array = np.asarray(file["arrays"][node["$array"]][()])
            is_text = np.dtype(node["dtype"]).kind == "U" and array.size
            return (np.char.decode(array) if is_text else array).astype(node["dtype"], copy=False)

        return int(file.attrs["format_version"]), json.loads(file["tree"][()].tobytes(), object_hook=restore)
