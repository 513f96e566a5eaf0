"""IDX, the format of MNIST and its look-alikes."""

import gzip
import re
import struct
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from scatcli.sources.failures import reading
from scatcli.sources.mapped import MappedArray

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def is_idx_file(path: Path) -> bool:
    return re.search(r"[-._]idx\d?(-\w+)?(\.gz)?$", path.name.lower()) is not None


def idx_shape(path: Path) -> tuple[int, ...]:
    with reading(path), path.open("rb") as file:
        return _read_header(_unzipped(file))[0]


def open_idx(path: Path) -> MappedArray:
    with reading(path), path.open("rb") as file:
        stream = _unzipped(file)
        return MappedArray(str(path), stream, *_read_header(stream), packed=stream is not file)


def _unzipped(file: BufferedReader) -> IO[bytes]:
    return cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    zeros, code, rank = struct.unpack(">HBB", stream.read(4))
    if zeros or code not in _TYPES:
        raise ValueError("it does not start as an IDX file does")
    return struct.unpack(f">{rank}I", stream.read(4 * rank)), np.dtype(_TYPES[code])
