"""Reads one kind of sample from folders, lists and array files.

Lists are imported only where they are used, because they load pandas.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from scatcli.errors import InputError
from scatcli.sources.arrayfiles import is_array_file, open_arrays
from scatcli.sources.arraysets import ArrayFile, read_array_set
from scatcli.sources.axes import guess_axes, kind_of_axes, settle_axes
from scatcli.sources.dataset import Dataset, DatasetSpec, Samples
from scatcli.sources.failures import existing
from scatcli.sources.folders import label_by_folder
from scatcli.sources.joined import JoinedSamples
from scatcli.sources.registry import public_data
from scatcli.sources.scanning import FileType, Scan, as_text, first_files, holds_files, scan_folder
from scatcli.sources.stacks import Stack, StackedSamples

_COLUMN_KEYS = ("target", "subject", "group", "task", "missing", "train_where")
_FILES_SEEN = 1000


class SampleReader(ABC):
    """A kind of data gives its name, its files' suffixes, and how its files and arrays become samples."""

    kind: str  # as in `dataset.kind`
    file_type: FileType

    @abstractmethod
    def from_files(self, paths: Sequence[Path], axes: str | None) -> Samples:
        """One sample a file. `axes` is `dataset.axes`, for files that do not name their own."""

    @abstractmethod
    def from_stacks(self, stacks: Mapping[str, Stack], axes: str) -> StackedSamples:
        """One sample a row."""

    def is_stack(self, path: Path) -> bool:
        """Whether a file that is given for prediction holds many samples, rather than one."""
        return is_array_file(path)

    def scan(self, folder: Path, axes: str | None) -> Scan:
        """The files under `folder` that are samples."""
        return scan_folder(folder, self.file_type)

    def recognises(self, spec: DatasetSpec) -> bool:
        """Whether `spec` describes this kind of data. Downloads nothing, and reads no sample.

        An array whose shape could mean several kinds is recognised by all of them, and reading it asks which.
        """
        if spec.name is not None:
            return public_data(spec.name).kind == self.kind
        if not spec.paths:
            raise InputError("the config names no data: set dataset.name or dataset.path")
        first = existing(spec.paths[0])
        if spec.kind or spec.axes:
            return (spec.kind or kind_of_axes(spec.axes or "")) == self.kind
        if first.is_dir():
            return holds_files(first, self.file_type)
        if is_array_file(first):
            guess = guess_axes(ArrayFile(first, open_arrays(first)).shape)
            return guess is None or kind_of_axes(guess) == self.kind
        if not self._is_list(first):
            return self.file_type.matches(first.name)
        from scatcli.sources.lists import lists_files

        return len(spec.paths) == 1 and spec.columns is None and lists_files(first, self.file_type)

    def read(self, spec: DatasetSpec) -> Dataset:
        """The labelled samples at `dataset.path`."""
        path, *others = map(existing, spec.paths)
        if spec.axes and kind_of_axes(spec.axes) != self.kind:
            raise InputError(
                f"dataset.axes={spec.axes} does not describe {self.kind}: mend it or dataset.kind"
            )
        if len(others) <= 1 and all(file.is_file() and is_array_file(file) for file in (path, *others)):
            allow_only(spec, ("path", "axes", *_COLUMN_KEYS), "an array file")
            file = ArrayFile(path, open_arrays(path), *others)
            return read_array_set(file, self._stacked(file, spec.kind, spec.axes), spec)
        if others:
            raise InputError(
                f"for {self.kind}, dataset.path is one folder, list or array file, "
                f"or two arrays ({self.kind} and labels)"
            )
        if path.is_dir() and spec.pattern:
            from scatcli.sources.patterns import label_by_pattern

            allow_only(spec, ("path", "axes", "pattern", *_COLUMN_KEYS), f"a folder of {self.kind}")
            return label_by_pattern(self.read_folder(path, spec.axes), spec)
        if path.is_dir():
            allow_only(spec, ("path", "axes"), f"a folder of {self.kind}, whose subfolders are its classes")
            return self.read_folder(path, spec.axes)
        if not self._is_list(path):
            raise InputError(
                f"{path} is not a data set: give a folder of {self.kind}, a table (.csv, .tsv, .txt, .xlsx) "
                "or an array file (.npy, .npz, .h5, IDX); unpack an archive first"
            )
        from scatcli.sources.lists import read_list

        allow_only(spec, ("path", "axes", "id", "pattern", "keep", *_COLUMN_KEYS), f"a list of {self.kind}")
        return read_list(path, spec, self.file_type, lambda paths: self.from_files(paths, spec.axes))

    def read_folder(self, folder: Path, axes: str | None = None) -> Dataset:
        names, notes = self.scan(folder, axes)
        if not names:
            raise self._holds_none(folder)
        return label_by_folder(self.from_files([folder / name for name in names], axes), names, notes)

    def read_new(self, paths: Sequence[Path], axes: str | None = None) -> Dataset:
        """Unlabelled samples from any mix of files, folders, array files and lists, in the given order.

        `axes` are those of the training data, and apply to arrays of the same rank.
        """
        ids: list[str] = []
        notes: list[str] = []
        sources: list[Samples] = []
        files: list[Path] = []  # consecutive files form one source, so that they are decoded in parallel
        for path in map(existing, paths):
            if path.is_file() and self.is_stack(path):
                file = ArrayFile(path, open_arrays(path))
                applies = axes is not None and "N" in axes.upper() and len(axes) == len(file.shape)
                stack = self._stacked(file, self.kind, axes if applies else None)
                ids += [f"{path.as_posix()}[{index}]" for index in range(len(stack))]
                notes += stack.notes
                sources += [self.from_files(files, axes), stack]
                files = []
            else:
                names, found = self._files_at(path, axes, notes)
                ids += names
                files += found
        sources = [source for source in (*sources, self.from_files(files, axes)) if len(source)]
        samples = sources[0] if len(sources) == 1 else JoinedSamples(sources)
        return Dataset(samples, np.array([as_text(name) for name in ids]), np.full(len(ids), ""), notes=notes)

    def _holds_none(self, folder: Path) -> InputError:
        suffixes = Counter(Path(name).suffix.lower() for name in first_files(folder, _FILES_SEEN))
        if not (usual := next((suffix for suffix, _ in suffixes.most_common() if suffix), None)):
            return InputError(f"{folder} holds no {self.kind}: put them in one subfolder for each class")
        return InputError(
            f"{folder} holds no {self.kind}, and mostly {as_text(usual)} files: if those are the samples, "
            "save them as PNG or TIFF for images, WAV, CSV or .npy for signals, or NIfTI for volumes"
        )

    def _stacked(self, file: ArrayFile, kind: str | None, axes: str | None) -> StackedSamples:
        settled = settle_axes(str(file.path), file.shape, self.kind, kind, axes)
        return self.from_stacks(file.open_stacks(), settled)

    def _files_at(self, path: Path, axes: str | None, notes: list[str]) -> tuple[list[str], list[Path]]:
        if self._is_list(path):
            from scatcli.sources.lists import listed_files

            return listed_files(path, self.file_type)
        files = [path]
        if path.is_dir():
            scan = self.scan(path, axes)
            if not scan.names:
                raise InputError(
                    f"{path} holds no {self.file_type.noun} files, and the model takes {self.kind}: "
                    "give a folder of those, or name an array file or a list itself"
                )
            files = [path / name for name in scan.names]
            notes += scan.notes
        return [file.as_posix() for file in files], files

    def _is_list(self, path: Path) -> bool:
        return not self.file_type.matches(path.name) and is_sheet(path)


def is_sheet(path: Path) -> bool:
    if path.is_dir() or is_array_file(path):
        return False
    from scatcli.sources.sheets.sheet import TABLE_SUFFIXES

    return path.suffix.lower() in TABLE_SUFFIXES


def allow_only(spec: DatasetSpec, allowed: tuple[str, ...], source: str) -> None:
    """Refuse keys that would be ignored. Every source has a kind, and can be classified."""
    for key, value in spec:
        if value is not None and key not in ("kind", *allowed) and (key, value) != ("task", "classification"):
            named = "dataset.keep, or a contrast," if key == "keep" else f"dataset.{key}"
            raise InputError(f"{named} does not apply to {source}: remove it")
