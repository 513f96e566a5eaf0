"""Samples that are one file each."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import xxhash

from scatcli.arrays import KEY, Array
from scatcli.sources.dataset import Samples
from scatcli.sources.failures import reading
from scatcli.threads import parallel_map

_FILES_PER_TASK = 64  # hashing a small file costs less than handing it to a thread


class FileSamples(Samples):
    """`settings` spells out any option that changes what `decode` gives, so that the keys change with it."""

    def __init__(self, paths: Sequence[Path], decode: Callable[[Path], Array], settings: str = "") -> None:
        self.paths, self._decode = paths, decode
        self._seed = xxhash.xxh3_64_intdigest(settings.encode()) if settings else 0

    def __len__(self) -> int:
        return len(self.paths)

    def read(self, rows: Array) -> list[Array]:
        return parallel_map(self._decode, [self.paths[row] for row in rows])

    def file_keys(self) -> Array:
        batches = [
            self.paths[start : start + _FILES_PER_TASK] for start in range(0, len(self), _FILES_PER_TASK)
        ]
        keys = parallel_map(lambda batch: [self._file_key(path) for path in batch], batches)
        return np.array([key for batch in keys for key in batch], dtype=KEY)

    def _file_key(self, path: Path) -> bytes:
        with reading(path):
            return xxhash.xxh3_128_digest(path.read_bytes(), seed=self._seed)
