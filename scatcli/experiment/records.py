"""Keeps each finished search and run, so that an interruption loses only the one in progress."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from scatcli.errors import InputError
from scatcli.store import FEATURES_VERSION, RUNS_VERSION
from scatcli.store.documents import digest, load_document, save_document
from scatcli.store.folders import cache_dir
from scatcli.store.shards import label_folder

_FORMAT = "scat run"


class Records:
    """The finished work on one data set. A record is JSON values and arrays, named by all that shaped it."""

    def __init__(self, experiment_name: str, fingerprint: str) -> None:
        self._experiment_name = experiment_name
        self._folder = cache_dir() / f"runs-{digest([fingerprint, FEATURES_VERSION, RUNS_VERSION])[:16]}"

    def find(self, kind: str, identity: Any) -> Any:
        """The record, or None if it is absent or damaged."""
        with suppress(InputError):
            return load_document(self._path(kind, identity), _FORMAT, RUNS_VERSION)
        return None

    def find_or_compute(self, kind: str, identity: Any, compute: Callable[[], Any]) -> Any:
        if (record := self.find(kind, identity)) is None:
            record = compute()
            label_folder(self._folder, {"experiment": self._experiment_name})
            save_document(self._path(kind, identity), _FORMAT, RUNS_VERSION, record)
        return record

    def _path(self, kind: str, identity: Any) -> Path:
        return self._folder / f"{kind}-{digest(identity)}.h5"
