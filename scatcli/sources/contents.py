"""The three ways in which a public data set's folder is filled and checked."""

import logging
import shutil
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from scatcli.errors import InputError
from scatcli.sources.download import (
    DownloadError,
    PublishedFile,
    copy_verified,
    download,
    find_under,
    staging,
    unpack,
)
from scatcli.sources.failures import reading
from scatcli.sources.scanning import FileType, scan_folder

log = logging.getLogger(__name__)

_PNG_FILES = FileType("image", (".png",))


class Contents(Protocol):
    """What a data set's folder holds, and how it gets there."""

    @property
    def directions(self) -> str:
        """How to get the files by hand."""

    @property
    def published_names(self) -> list[str]:
        """The files that can be downloaded."""

    def is_in(self, folder: Path) -> bool: ...

    def install(self, folder: Path, source: Path | None) -> None:
        """Verify `folder`, and complete it from `source` or else by download."""


@dataclass(frozen=True)
class Files:
    """Files that are kept as published."""

    files: tuple[PublishedFile, ...]
    optional: tuple[PublishedFile, ...] = ()  # the data set is usable without these

    def only(self, names: Collection[str]) -> "Files":
        """With the optional files among `names` required, and the others left alone."""
        return Files((*self.files, *(file for file in self.optional if file.name in names)))

    @property
    def directions(self) -> str:
        return f"download {' and '.join(file.urls[0] for file in self.files)} into one folder"

    @property
    def published_names(self) -> list[str]:
        return [file.name for file in (*self.files, *self.optional)]

    def is_in(self, folder: Path) -> bool:
        return all(file.copies_in(folder) for file in self.files)

    def install(self, folder: Path, source: Path | None) -> None:
        for file in self.files:
            if not file.is_intact_in(folder):
                _obtain(file, folder, source)
        lacking = [file for file in self.optional if not file.is_intact_in(folder)]
        try:
            for file in lacking:
                if source is None or find_under(source, file.name):
                    _obtain(file, folder, source)
        except DownloadError as error:
            log.info("Only some configs need the remaining files, and they are left out: %s", error)


@dataclass(frozen=True)
class Archive:
    """An archive of class folders of PNG files that is kept unpacked, and so is checked by its structure."""

    file: PublishedFile
    root: str
    classes: int
    per_class: int
    size: tuple[int, int] | None = None  # where every image has the same

    @property
    def directions(self) -> str:
        return f"download {self.file.urls[0]} and unpack it (a folder is checked by structure, not checksum)"

    @property
    def published_names(self) -> list[str]:
        return [self.file.name]

    def is_in(self, folder: Path) -> bool:
        return (folder / self.root).is_dir()

    def install(self, folder: Path, source: Path | None) -> None:
        if self.is_in(folder):
            self._images_in(folder / self.root, "remove that folder and fetch again")
            return
        with staging(folder) as scratch:
            tree = scratch / self.root
            unpacked = self._find_unpacked(source) if source else None
            if unpacked is None:
                unpack(self._obtain_archive(scratch, source), scratch / "unpacked")
                unpacked = self._find_unpacked(scratch / "unpacked") or scratch / "unpacked"
            names = self._images_in(unpacked, f"give --from the whole unpacked {self.root} folder")
            for name in names:
                self._check_image(unpacked / name)
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(unpacked / name, tree / name)
            if not self.is_in(folder):  # a concurrent job may have finished first
                tree.rename(folder / self.root)

    def _find_unpacked(self, source: Path) -> Path | None:
        named = [path for path in find_under(source, self.root) if path.is_dir()]
        if named:
            return named[-1] if named[-1].parent == named[0] else named[0]  # unzipping may double the folder
        renamed = source.is_dir() and not find_under(source, self.file.name)
        return source if renamed else None

    def _obtain_archive(self, folder: Path, source: Path | None) -> Path:
        try:
            return _obtain(self.file, folder, source)
        except InputError as error:
            raise InputError(f"{error}, or unpack it and give --from the {self.root} folder") from error

    def _images_in(self, tree: Path, mend: str) -> list[str]:
        names = scan_folder(tree, _PNG_FILES).names
        counts = Counter(name.rpartition("/")[0] for name in names)
        uneven = [f"; {name or '.'} has {count}" for name, count in counts.items() if count != self.per_class]
        if len(counts) != self.classes or uneven:
            raise InputError(
                f"{tree} should hold {self.classes} class folders of {self.per_class} images, but has "
                f"{len(counts)} with images{''.join(uneven[:3])}: {mend}"
            )
        return names

    def _check_image(self, path: Path) -> None:
        from PIL import Image

        with reading(path), Image.open(path) as image:
            image.load()
            shape = (image.height, image.width)
        if self.size and shape != self.size:
            raise InputError(
                f"{path} has shape {shape}, but {self.root} holds images of {self.size}: "
                "give --from the published folder"
            )


@dataclass(frozen=True)
class Restricted:
    """Tables that users download themselves, under an agreement."""

    directions: str
    measurements: str  # a pattern for the tables that must be there
    ages: str  # a pattern for the tables that come with them

    @property
    def published_names(self) -> list[str]:
        return []

    def is_in(self, folder: Path) -> bool:
        return folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir())

    def install(self, folder: Path, source: Path | None) -> None:
        if source is None:
            if self.is_in(folder):
                return
            raise InputError(f"{folder.name} is restricted and cannot be downloaded: {by_hand(self, folder)}")
        tables = [source] if source.is_file() else find_under(source, self.measurements)
        if not tables:
            raise InputError(f"{source} holds no table named {self.measurements}: {by_hand(self, folder)}")
        with staging(folder) as scratch:
            for table in tables + find_under(source, self.ages):
                # copy2 keeps the permissions that protect restricted data.
                Path(shutil.copy2(table, scratch)).replace(folder / table.name)


def _obtain(file: PublishedFile, folder: Path, source: Path | None) -> Path:
    return copy_verified(file, source, folder) if source else download(file, folder)


def by_hand(contents: Contents, folder: Path) -> str:
    return f"to get it by hand, {contents.directions}, then run `scat fetch {folder.name} --from DIR`"
