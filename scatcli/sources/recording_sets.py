"""The folders of public recordings: checked by their files' contents, or brought by the user."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from scatcli.errors import InputError
from scatcli.sources.contents import by_hand
from scatcli.sources.download import PublishedFile, download, staging, unpack
from scatcli.sources.failures import reading


@dataclass(frozen=True)
class Snapshot:
    """Files from a repository's zip archive, whose own bytes may change while theirs do not."""

    address: str
    pattern: str  # the last folder and the name of each file that is kept
    count: int
    sha256: str  # of all their names and contents

    @property
    def directions(self) -> str:
        return f"download {self.address}"

    @property
    def published_names(self) -> list[str]:
        return [self.address.rpartition("/")[2]]

    def is_in(self, folder: Path) -> bool:
        return any(folder.glob(self.pattern))

    def install(self, folder: Path, source: Path | None) -> None:
        if self.is_in(folder):
            self._verify(_visible(folder, self.pattern), folder, "remove that folder and fetch again")
            return
        with staging(folder) as scratch:
            files = self._files_under(source or self._download(scratch), scratch / "unpacked")
            self._verify(files, source or self.address, f"give --from a whole copy of {self.address}")
            for file in files:
                (scratch / "tree" / file.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, scratch / "tree" / file.parent.name / file.name)
            for subfolder in list((scratch / "tree").iterdir()):
                if not (folder / subfolder.name).exists():  # a concurrent job may have finished first
                    subfolder.rename(folder / subfolder.name)

    def _download(self, folder: Path) -> Path:
        mirror, _, name = self.address.rpartition("/")
        return download(PublishedFile(name, None, (f"{mirror}/",)), folder)

    def _files_under(self, source: Path, spare: Path) -> list[Path]:
        name = self.pattern.rpartition("/")[2]
        if files := _visible(source, f"**/{name}"):
            return files
        for archive in [source] if source.is_file() else _visible(source, "*.zip"):
            unpack(archive, spare)
        return _visible(spare, f"**/{name}")

    def _verify(self, files: list[Path], place: object, mend: str) -> None:
        if len(files) != self.count:
            raise InputError(f"{place} should hold {self.count:,} recordings, and has {len(files):,}: {mend}")
        if contents_digest(files) != self.sha256:
            raise InputError(f"the recordings in {place} are damaged, renamed or of another version: {mend}")


@dataclass(frozen=True)
class OwnDownload:
    """Files that users download themselves, as we have no copy to take a checksum from."""

    directions: str
    pattern: str

    @property
    def published_names(self) -> list[str]:
        return []

    def is_in(self, folder: Path) -> bool:
        return any(folder.glob(self.pattern))

    def install(self, folder: Path, source: Path | None) -> None:
        if source is None and self.is_in(folder):
            return
        files = _visible(source, f"**/{self.pattern}") if source else []
        if not files:
            problem = f"{source} holds no {self.pattern}" if source else f"{folder.name} cannot be downloaded"
            raise InputError(f"{problem}: {by_hand(self, folder)}")
        with staging(folder) as scratch:
            for file in files:
                shutil.copyfile(file, scratch / file.name)
            for file in list(scratch.iterdir()):
                file.replace(folder / file.name)


def contents_digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files, key=lambda file: (file.parent.name, file.name)):
        with reading(file):
            digest.update(f"{file.parent.name}/{file.name}\0".encode() + file.read_bytes())
    return digest.hexdigest()


def _visible(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.glob(pattern) if not path.name.startswith(".")] if folder.is_dir() else []
