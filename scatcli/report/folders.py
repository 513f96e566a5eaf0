"""Finds results folders, reads them, and gives each a name that lasts from one run to the next."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from scatcli.errors import InputError
from scatcli.experiment.results.folder import CONFIG_FILE, RESULTS_FILE, Results, read_results

_HASH = re.compile(r"-[0-9a-f]{10}(?:(-model)-[0-9a-f]{8})?$")


class Folder(NamedTuple):
    path: Path
    name: str  # begins the names of its figures and tables
    results: Results
    config: str


def read_folders(paths: Iterable[Path]) -> list[Folder]:
    found = {folder.resolve(): folder for path in paths for folder in _folders_at(path)}
    names = _distinct_names([folder.name for folder in found])
    return [
        Folder(folder, name, read_results(folder), _config(folder / CONFIG_FILE))
        for folder, name in zip(found.values(), names, strict=True)
    ]


def _folders_at(path: Path) -> list[Path]:
    if not path.is_dir():
        fault = "is a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {fault}: give the folder that `scat evaluate` or `scat study` named")
    if (path / RESULTS_FILE).exists():
        return [path]
    if inside := sorted(file.parent for file in path.glob(f"*/{RESULTS_FILE}")):
        return inside
    raise InputError(
        f"there is no {RESULTS_FILE} in {path} or in its folders: run `scat evaluate` or `scat study` first"
    )


def _distinct_names(folder_names: list[str]) -> list[str]:
    """Without the hash, unless two folders would then share a name, in any letter case."""
    whole = [re.sub(r"[^\w.-]+", "-", name)[:100] for name in folder_names]
    short = [_HASH.sub(r"\1", name) for name in whole]
    uses = Counter(map(str.casefold, short))
    names = [brief if uses[brief.casefold()] == 1 else name for brief, name in zip(short, whole, strict=True)]
    if len(set(map(str.casefold, names))) == len(names):
        return names
    return [f"{number}-{name}" for number, name in enumerate(names, 1)]


def _config(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
