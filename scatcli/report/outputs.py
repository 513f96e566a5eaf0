"""Writes a report's files over those of an earlier report, and over nothing else."""

from pathlib import Path

import xxhash

from scatcli.errors import InputError
from scatcli.store.atomic import write_bytes

LEDGER = ".scat-report"  # a hash and a name for each file that a report wrote here


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    ledger = folder / LEDGER
    known = set(ledger.read_text("utf-8", "replace").splitlines()) if ledger.is_file() else set()
    new = {_entry(name, content) for name, content in files.items()}
    for name in files:
        path = folder / name
        if path.parent.exists() and not path.parent.is_dir():
            raise InputError(
                f"{path.parent} is a file, and the report needs a folder there: choose another -o"
            )
        if path.exists() and not (path.is_file() and _entry(name, path.read_bytes()) in known | new):
            raise InputError(
                f"{path} exists and is not as `scat report` left it: choose another -o, or remove it"
            )
    # Until the last file is in place, both versions of each count as ours.
    _record(ledger, known | new)
    for name, content in files.items():
        write_bytes(folder / name, content, durable=False)
    _record(ledger, {entry for entry in known if entry.partition(" ")[2] not in files} | new)


def _entry(name: str, content: bytes) -> str:
    return f"{xxhash.xxh3_64_hexdigest(content)} {name}"


def _record(ledger: Path, entries: set[str]) -> None:
    write_bytes(ledger, "".join(f"{entry}\n" for entry in sorted(entries)).encode())
