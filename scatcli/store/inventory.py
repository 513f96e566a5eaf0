"""Lists and clears the cache's folders."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from scatcli.store.shards import SETTINGS_FILE

# Only folders named like ours are touched: SCAT_CACHE may point at a folder that holds other things.
_OURS = re.compile(r"(features|survey|runs)-[0-9a-f]{16}")


class Entry(NamedTuple):
    folder: Path
    files: int
    size: int
    settings: dict[str, Any]

    @property
    def words(self) -> list[str]:
        """What a selector can match, such as `J=3`."""
        flat: dict[str, Any] = {}
        for name, value in self.settings.items():
            flat |= value if isinstance(value, dict) else {name: value}
        return [
            f"{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in flat.items()
        ]

    def matches(self, selector: str) -> bool:
        """Whether the selector is the start of the folder's name or hash, or one of its settings."""
        name = self.folder.name
        setting = re.sub(r"^\w+\.", "", selector)  # `transform.J=3` is `J=3`
        return (
            name.startswith(selector) or name.partition("-")[2].startswith(selector) or setting in self.words
        )

    def remove(self) -> None:
        shutil.rmtree(self.folder)


def entries(root: Path, selector: str | None = None) -> list[Entry]:
    found = []
    for folder in sorted(path for path in root.glob("*") if _OURS.fullmatch(path.name) and path.is_dir()):
        settings: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            settings = dict(json.loads((folder / SETTINGS_FILE).read_bytes()))
        sizes = [path.stat().st_size for path in folder.glob("*.h5")]
        found.append(Entry(folder, len(sizes), sum(sizes), settings))
    return [entry for entry in found if selector is None or entry.matches(selector)]
