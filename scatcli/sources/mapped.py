"""Raw arrays inside files, read by rows so that resident memory stays flat."""

import math
import os
import shutil
import tempfile
import threading
import weakref
from typing import IO, Any, Literal

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError, ScatError
from scatcli.sources.stacks import check_count

_COPY_BYTES = 1 << 20


class MappedArray:
    """The array that fills `stream` from its position to its end.

    A stream that is not a plain file is `packed`, and is first unpacked to a temporary file.
    """

    def __init__(
        self,
        name: str,
        stream: IO[bytes],
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        *,
        packed: bool,
        order: Literal["C", "F"] = "C",
    ) -> None:
        self.shape, self.dtype, self._order = shape or (1,), dtype, order
        check_count(name, self.shape[0])
        self._offset = 0 if packed else stream.tell()
        self._file = tempfile.TemporaryFile() if packed else os.fdopen(os.dup(stream.fileno()), "rb")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()  # np.memmap moves the file's position
        if packed:
            _unpack(name, stream, self._file)
        claimed, held = math.prod(shape) * dtype.itemsize, self._file.seek(0, os.SEEK_END) - self._offset
        if claimed != held:
            raise InputError(
                f"{name} is truncated or damaged: its header claims {shape}, or {claimed:,} bytes, "
                f"but it holds {held:,}; replace it"
            )

    def __getitem__(self, slices: slice | tuple[slice, ...]) -> Array:
        # A new mapping each time: a lasting one would keep every page that was ever read resident.
        with self._lock:
            mapped = np.memmap(self._file, self.dtype, "r", self._offset, self.shape, self._order)
        return np.asarray(mapped[slices])


def _unpack(name: str, stream: IO[bytes], file: IO[bytes]) -> None:
    try:
        shutil.copyfileobj(stream, file, _COPY_BYTES)
    except OSError as error:
        if error.errno is None:  # the decompressor's complaint, not the disk's
            raise
        raise ScatError(
            f"cannot unpack {name} ({error.strerror}): set TMPDIR to a folder with room"
        ) from error
