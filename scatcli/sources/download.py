"""Bring published files into a folder, from mirrors or from disk. Only verified files are kept."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scatcli.errors import InputError, ScatError

STALL_SECONDS = 30.0  # a mirror that sends nothing for this long is given up


class DownloadError(ScatError):
    """No mirror gave the file. The registry adds how else to get it."""


@dataclass(frozen=True)
class PublishedFile:
    name: str
    checksum: str | None  # "algorithm:hex digest"; None for an archive whose contents are verified instead
    mirrors: tuple[str, ...]  # addresses of the folders that hold it
    gunzipped_checksum: str | None = None  # browsers and some servers undo the gzip

    @property
    def urls(self) -> list[str]:
        return [mirror + self.name for mirror in self.mirrors]

    @property
    def forms(self) -> dict[str, str | None]:
        """The names that the file may have on disk, each with its checksum."""
        gunzipped = (
            {self.name.removesuffix(".gz"): self.gunzipped_checksum} if self.gunzipped_checksum else {}
        )
        return {self.name: self.checksum, **gunzipped}

    def verified_name(self, path: Path) -> str | None:
        """The name of the form whose checksum `path` has, if there is one."""
        for name, checksum in self.forms.items():
            if checksum is None:
                return name
            algorithm, digest = checksum.split(":")
            with path.open("rb") as stream:
                if hashlib.file_digest(stream, algorithm).hexdigest() == digest:
                    return name
        return None

    def copies_in(self, folder: Path) -> list[Path]:
        return [folder / name for name in self.forms if (folder / name).is_file()]

    def is_intact_in(self, folder: Path) -> bool:
        copies = self.copies_in(folder)
        return bool(copies) and all(self.verified_name(copy) == copy.name for copy in copies)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder on `folder`'s file system, from which finished work is renamed into place."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
            yield Path(scratch)
    finally:
        with suppress(OSError):
            folder.rmdir()  # succeeds only if a failure left it empty


def download(file: PublishedFile, folder: Path) -> Path:
    """Try each mirror in turn until one gives a file with the right checksum."""
    if os.environ.get("SCAT_OFFLINE"):
        raise DownloadError(f"{file.name} is missing or damaged, and SCAT_OFFLINE forbids downloads")
    import pooch
    import requests

    from scatcli.progress import progress

    failures = []
    with staging(folder) as scratch:
        for url in file.urls:
            try:
                with progress(1, file.name, "byte") as bar:  # pooch sets the total
                    downloader = pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=STALL_SECONDS)
                    downloader(url, scratch / file.name, None)
            except requests.HTTPError as error:
                failures.append(f"{url}: HTTP {str(error).partition(' for url')[0]}")
            except requests.RequestException as error:
                failures.append(
                    f"{url}: the connection failed, stalled or broke off ({type(error).__name__})"
                )
            else:
                if kept := _keep_if_verified(file, scratch / file.name, folder):
                    return kept
                failures.append(f"{url}: the checksum is not the published one, so the file was discarded")
    raise DownloadError(f"cannot download {file.name} ({'; '.join(failures)})")


def find_under(source: Path, name: str) -> list[Path]:
    """Everything called `name` at or below `source`, nearest first."""
    found = [source] if source.name == name else []
    return found + sorted(source.rglob(name), key=lambda path: (len(path.parts), path))


def copy_verified(file: PublishedFile, source: Path, folder: Path) -> Path:
    """Copy `file` from anywhere under `source`."""
    candidates = [path for name in file.forms for path in find_under(source, name) if path.is_file()]
    if not candidates:
        raise InputError(f"{source} does not hold {file.name}: get it from {file.urls[0]} and put it there")
    with staging(folder) as scratch:
        for candidate in candidates:
            if kept := _keep_if_verified(file, shutil.copyfile(candidate, scratch / file.name), folder):
                return kept
    raise InputError(
        f"{candidates[0]} does not have the published checksum, so it is damaged or another version: "
        f"get it again from {file.urls[0]}"
    )


def _keep_if_verified(file: PublishedFile, staged: Path, folder: Path) -> Path | None:
    name = file.verified_name(staged)
    if name is None:
        return None
    for other in file.forms.keys() - {name}:  # a damaged copy in the other form would be read first
        (folder / other).unlink(missing_ok=True)
    return staged.replace(folder / name)


def unpack(archive: Path, folder: Path) -> None:
    """Extract a zip or tar file. No member can land outside `folder`."""
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(folder)
        else:
            with tarfile.open(archive) as tarred:
                _extract_plain_files(tarred, folder)
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot unpack {archive.name} ({error}): get it again") from error


def _extract_plain_files(archive: tarfile.TarFile, folder: Path) -> None:
    """Makes no link or device. `extractall` has a filter for that only from Python 3.11.4."""
    root = folder.resolve()
    for member in archive:
        target = (root / member.name).resolve()
        if not target.is_relative_to(root):
            raise tarfile.TarError(f"{member.name} lies outside the archive's folder")
        if member.isdir():
            target.mkdir(parents=True, exist_ok=True)
        elif member.isfile() and (content := archive.extractfile(member)):
            target.parent.mkdir(parents=True, exist_ok=True)
            with content, target.open("wb") as file:
                shutil.copyfileobj(content, file)
        else:
            raise tarfile.TarError(f"{member.name} is neither a file nor a folder")
