"""Finds the files that are samples among a folder's litter."""

import os
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeVar

from scatcli.errors import InputError

File = TypeVar("File", str, Path)

_HIDDEN_PREFIXES = (".", "__MACOSX", "@eaDir")


@dataclass(frozen=True)
class FileType:
    """The files that hold one kind of sample. Suffixes are in lower case."""

    noun: str  # for messages: image
    suffixes: tuple[str, ...]
    foreign_suffixes: tuple[str, ...] = ()  # samples that cannot be decoded, and must not pass for litter
    usual_formats: str = ""  # what to convert those to

    def matches(self, name: str) -> bool:
        """Whether the name is that of a sample, readable or not."""
        name = name.lower()
        return name.endswith(self.suffixes) or name.endswith(self.foreign_suffixes)


def without_suffix(name: str) -> str:
    return name.removesuffix(".gz").rpartition(".")[0]


def a_few(files: Sequence[File], most: int) -> Sequence[File]:
    """At most `most` of the files, always the same ones, for a check that cannot afford them all."""
    return files if len(files) <= most else random.Random(0).sample(files, most)


def as_text(name: str) -> str:
    """A file name that can be printed and saved even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


class Scan(NamedTuple):
    names: list[str]  # sorted POSIX paths, relative to the folder
    notes: list[str]


def scan_folder(folder: Path, file_type: FileType) -> Scan:
    """Every sample at any depth under `folder`."""
    names: list[str] = []
    foreign: list[str] = []
    litter: Counter[str] = Counter()
    for name, hidden in _walk(folder):
        if hidden:
            litter["hidden"] += 1
        elif name.lower().endswith(file_type.suffixes):
            names.append(name)
        elif file_type.matches(name):
            foreign.append(name)
        else:
            litter[Path(name).suffix.lower() or "without a suffix"] += 1
    if foreign:
        _require_converted_copies(folder, foreign, names, file_type)
        litter[f"originals of converted {file_type.noun}s"] = len(foreign)
    kinds = ", ".join(f"{count} {as_text(kind)}" for kind, count in sorted(litter.items()))
    notes = [f"Passed over {litter.total()} other file(s) in {folder}: {kinds}."] if litter else []
    return Scan(sorted(names), notes)


def first_files(folder: Path, most: int) -> list[str]:
    """The relative names of some files that are not hidden, for a quick look at what a folder holds."""
    return list(islice((name for name, hidden in _walk(folder) if not hidden), most))


def holds_files(folder: Path, file_type: FileType) -> bool:
    return any(not hidden and file_type.matches(name) for name, hidden in _walk(folder))


def _require_converted_copies(
    folder: Path, foreign: list[str], readable: list[str], file_type: FileType
) -> None:
    stems = set(map(without_suffix, readable))
    lost = sorted(name for name in foreign if without_suffix(name) not in stems)
    if lost:
        raise InputError(
            f"{folder} has {len(lost)} {file_type.noun}(s) in a format that cannot be read, "
            f"such as {lost[0]}: convert them to {file_type.usual_formats} under the same names, "
            "or move them away"
        )


def _walk(folder: Path) -> Iterator[tuple[str, bool]]:
    """Each file's relative name, and whether it is hidden. A hidden folder counts as one file."""
    for directory, subfolders, files in os.walk(folder, onerror=_refuse_unlistable, followlinks=True):
        here = Path(directory)
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        hidden = [name for name in subfolders if name.startswith(_HIDDEN_PREFIXES)]
        subfolders[:] = [name for name in subfolders if name not in hidden and not _loops(here / name)]
        for name in files + hidden:
            yield prefix + name, name.startswith(_HIDDEN_PREFIXES)


def _loops(folder: Path) -> bool:
    """Whether this is a link back to a folder that leads to it."""
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.parents)


def _refuse_unlistable(error: OSError) -> NoReturn:
    raise InputError(f"cannot list {error.filename} ({error.strerror}): check its permissions") from error
