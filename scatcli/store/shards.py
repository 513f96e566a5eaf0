"""The feature cache: immutable HDF5 shards of rows, each row keyed by its sample's content.

A shard is named after the checksum of its bytes. Readers take the union of the sound shards, so
any number of writers can add to a folder, and a kill loses only the shard in progress.
"""

import io
import json
import logging
import mmap
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xxhash

from scatcli.arrays import KEY, Array
from scatcli.errors import ScatError
from scatcli.store.atomic import remove_abandoned, write_bytes
from scatcli.store.documents import digest
from scatcli.threads import at_most, parallel_map

log = logging.getLogger(__name__)

SETTINGS_FILE = "settings.json"
_COPIED_BYTES = 2**20  # at a time, so that they pass through the processor's cache
_BYTES_PER_THREAD = 2**23


def label_folder(folder: Path, settings: dict[str, Any]) -> None:
    """Say what a cache folder holds, for `scat cache list`."""
    if not (folder / SETTINGS_FILE).exists():
        write_bytes(folder / SETTINGS_FILE, json.dumps(settings, indent=1).encode(), durable=False)


def _mapped_rows(path: Path) -> Array:
    """Mapped, so that only the wanted rows are read."""
    with h5py.File(path, "r", locking=False) as file:
        stored = file["rows"]
        return np.asarray(np.memmap(path, stored.dtype, "r", stored.id.get_offset(), stored.shape))


class Shards:
    """The rows computed under one set of `settings`."""

    def __init__(self, root: Path, kind: str, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.folder = root / f"{kind}-{digest(settings)[:16]}"
        self._keys: dict[Path, Array] = {}
        self._verified: set[Path] = set()
        remove_abandoned(self.folder)

    def holds(self, keys: Array) -> Array:
        """A mask of the keys that a sound shard holds."""
        found = np.zeros(len(keys), bool)
        for _, _, places in self._locate(keys):
            found[places] = True
        return found

    def read(self, keys: Array) -> Array:
        """The rows for `keys`, in their order."""
        located = self._locate(keys)
        if sum(len(places) for _, _, places in located) < len(keys):
            raise ScatError(f"{self.folder} was cleared or damaged while in use: run the command again")
        if not located:
            return np.empty(0)
        first = _mapped_rows(located[0][0])
        rows = np.empty((len(keys), *first.shape[1:]), first.dtype)
        step = _COPIED_BYTES // max(rows[0].nbytes, 1) + 1

        def copy(shard: tuple[Path, Array, Array]) -> None:
            path, numbers, places = shard
            stored = first if shard is located[0] else _mapped_rows(path)
            for start in range(0, len(places), step):
                rows[places[start : start + step]] = stored[numbers[start : start + step]]

        with at_most(rows.nbytes // _BYTES_PER_THREAD + 1):
            parallel_map(copy, located)
        return rows

    def write(self, keys: Array, rows: Array) -> None:
        label_folder(self.folder, self.settings)
        buffer = io.BytesIO()
        # From this format on, HDF5 checksums its own structures, so damage gives an error.
        with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
            file.create_dataset("keys", data=keys.view(np.uint8).reshape(len(keys), -1), fletcher32=True)
            file["rows"] = rows
        path = self.folder / f"{xxhash.xxh3_128_hexdigest(buffer.getbuffer())}.h5"
        write_bytes(path, buffer.getbuffer(), durable=False)
        self._keys[path] = keys
        self._verified.add(path)

    def _locate(self, keys: Array) -> list[tuple[Path, Array, Array]]:
        """(shard, its row numbers, their places in `keys`), with each place at most once."""
        if not len(keys):
            return []
        wanted, places = np.unique(keys, return_inverse=True)
        shards, numbers = np.full(len(wanted), -1), np.zeros(len(wanted), int)
        paths = sorted(self.folder.glob("*.h5"))
        for shard, path in enumerate(paths):
            held = self._keys_of(path)
            slots = np.minimum(np.searchsorted(wanted, held), len(wanted) - 1)
            useful = np.flatnonzero((wanted[slots] == held) & (shards[slots] < 0))
            if len(useful) and self._is_sound(path):
                shards[slots[useful]], numbers[slots[useful]] = shard, useful
        shards, numbers = shards[places], numbers[places]
        order = np.argsort(shards, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(shards[order])) + 1)
        return [(paths[shards[group[0]]], numbers[group], group) for group in groups if shards[group[0]] >= 0]

    def _keys_of(self, path: Path) -> Array:
        if path not in self._keys:
            try:
                with h5py.File(path, "r", locking=False) as file:
                    self._keys[path] = file["keys"][()].view(KEY).ravel()
            except (OSError, KeyError, RuntimeError, ValueError):
                self._is_sound(path)
                return np.empty(0, KEY)
        return self._keys[path]

    def _is_sound(self, path: Path) -> bool:
        if path not in self._verified:
            try:
                with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    is_sound = xxhash.xxh3_128_hexdigest(content) == path.stem
            except FileNotFoundError:
                return False
            except ValueError:  # an empty file cannot be mapped
                is_sound = False
            if not is_sound:
                log.warning("A cache shard is damaged; its rows will be computed again: %s", path)
                with suppress(OSError):
                    path.unlink()
                return False
            self._verified.add(path)
        return True
