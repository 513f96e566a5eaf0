"""From a data set's description, or the paths given for prediction, to volumes."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from scatcli.arrays import Array
from scatcli.modalities.images.masks import find_masks, passed_over_masks
from scatcli.modalities.volumes import bids
from scatcli.modalities.volumes.arrays import StackedVolumes
from scatcli.modalities.volumes.files import VOLUME_FILES, VolumeFiles, read_header, read_voxels
from scatcli.modalities.volumes.subjects import with_named_subjects
from scatcli.sources.arrayfiles import open_arrays
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.sources.reader import SampleReader, allow_only
from scatcli.sources.scanning import Scan
from scatcli.sources.stacks import Stack

# What FreeSurfer, BIDS and the Medical Segmentation Decathlon call their masks.
_MASK_WORD = re.compile(
    r"(?<![a-z])([ad]seg|wmparc|ribbon|brainmask|roi|labelst[rs])(?![a-z])", re.IGNORECASE
)
_BIDS_KEYS = ("path", "axes", "target", "task", "subject", "group", "keep", "missing", "train_where")


class VolumeReader(SampleReader):
    kind = "volumes"
    file_type = VOLUME_FILES

    def __init__(self, spacing: float | None = None, channels: int = 1) -> None:
        """`spacing` and `channels` are those of a saved model."""
        self._spacing, self._channels = spacing, channels
        self._notes: list[str] = []

    def from_files(self, paths: Sequence[Path], axes: str | None) -> VolumeFiles:
        files = VolumeFiles(paths, axes, self._spacing)
        self._notes += files.notes
        return files

    def from_stacks(self, stacks: Mapping[str, Stack], axes: str) -> StackedVolumes:
        if self._spacing:
            self._notes.append(f"Arrays declare no spacing, and are taken to have {self._spacing:g} mm.")
        return StackedVolumes(stacks, axes)

    def is_stack(self, path: Path) -> bool:
        if path.suffix.lower() != ".npy":
            return super().is_stack(path)
        shape = open_arrays(path)["data"].shape()
        is_one = len(shape) == 3 or (len(shape) == 4 and (self._channels > 1 or shape[3] == 1))
        return not is_one

    def scan(self, folder: Path, axes: str | None) -> Scan:
        scan = super().scan(folder, axes)
        if bids.is_bids(folder):
            scan = bids.raw_scans(scan)
        names, notes = bids.of_one_kind(scan)
        if masks := _find_masks(folder, names, axes):
            notes.append(passed_over_masks(folder, masks))
        return Scan([name for name in names if name not in masks], notes)

    def read(self, spec: DatasetSpec) -> Dataset:
        folder = spec.paths[0]
        is_plain_folder = len(spec.paths) == 1 and folder.is_dir() and not spec.pattern
        if is_plain_folder and bids.is_bids(folder):
            allow_only(spec, _BIDS_KEYS, "a BIDS folder")
            from_files = partial(self.from_files, axes=spec.axes)
            dataset = bids.read_participants(folder, self.scan(folder, spec.axes), spec, from_files)
        else:
            dataset = with_named_subjects(super().read(spec), subjects_are_guessed=is_plain_folder)
        return self._with_notes(dataset)

    def read_new(self, paths: Sequence[Path], axes: str | None = None) -> Dataset:
        # A shell's `new/*` names each scan's sidecars too.
        scans = [path for path in paths if path.suffix.lower() not in bids.SIDECAR_SUFFIXES]
        return self._with_notes(super().read_new(scans or paths, axes))

    def _with_notes(self, dataset: Dataset) -> Dataset:
        dataset.notes.extend(self._notes)
        return dataset


def _find_masks(folder: Path, names: list[str], axes: str | None) -> set[str]:
    """The rules for images serve, given names in their terms and each volume's slices end to end."""
    originals = {_MASK_WORD.sub(r"mask_\1", name.removesuffix(".gz")): name for name in names}

    def as_image(alias: Path) -> Array:
        path = folder / originals[alias.relative_to(folder).as_posix()]
        *_, width = read_header(path, axes).size
        return read_voxels(path, axes)[..., :1].reshape(-1, width)

    return {originals[alias] for alias in find_masks(folder, list(originals), as_image)}
