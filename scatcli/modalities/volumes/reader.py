"""From a data set's description, or the paths given for prediction, to volumes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.images.masks import find_masks, passed_over_masks
from scatcli.modalities.volumes.arrays import StackedVolumes
from scatcli.modalities.volumes.files import VOLUME_FILES, VolumeFiles, read_header, read_voxels
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.sources.reader import SampleReader
from scatcli.sources.related import can_be_held_out, own_where_unknown
from scatcli.sources.scanning import Scan
from scatcli.sources.stacks import Stack

# What FreeSurfer, BIDS and the Medical Segmentation Decathlon call their masks.
_MASK_WORD = re.compile(
    r"(?<![a-z])([ad]seg|wmparc|ribbon|brainmask|roi|labelst[rs])(?![a-z])", re.IGNORECASE
)
# How BIDS, ADNI and OASIS name a person.
_SUBJECT = re.compile(r"(?<![A-Za-z0-9])(sub-[A-Za-z]*\d[A-Za-z0-9]*|\d{3}_S_\d{4,5}|OAS\d_?\d{4})")


class VolumeReader(SampleReader):
    kind = "volumes"
    file_type = VOLUME_FILES

    def __init__(self, spacing: float | None = None) -> None:
        """`spacing` is that of a saved model."""
        self._spacing = spacing
        self._notes: list[str] = []

    def from_files(self, paths: Sequence[Path], axes: str | None) -> VolumeFiles:
        files = VolumeFiles(paths, axes, self._spacing)
        self._notes += files.notes
        return files

    def from_stacks(self, stacks: Mapping[str, Stack], axes: str) -> StackedVolumes:
        if self._spacing:
            self._notes.append(f"Arrays declare no spacing, and are taken to have {self._spacing:g} mm.")
        return StackedVolumes(stacks, axes)

    def scan(self, folder: Path, axes: str | None) -> Scan:
        names, notes = super().scan(folder, axes)
        if masks := _find_masks(folder, names, axes):
            notes.append(passed_over_masks(folder, masks))
        return Scan([name for name in names if name not in masks], notes)

    def read(self, spec: DatasetSpec) -> Dataset:
        return self._with_notes(_with_named_subjects(super().read(spec)))

    def read_new(self, paths: Sequence[Path], axes: str | None = None) -> Dataset:
        return self._with_notes(super().read_new(paths, axes))

    def _with_notes(self, dataset: Dataset) -> Dataset:
        dataset.notes.extend(self._notes)
        return dataset


def _with_named_subjects(dataset: Dataset) -> Dataset:
    """Several scans of one person often lie side by side, and only their names tell."""
    if dataset.subjects is not None:
        return dataset
    named = np.array([found[1] if (found := _SUBJECT.search(name)) else "" for name in dataset.ids.tolist()])
    subjects = own_where_unknown(named, dataset.ids)
    if len(set(subjects.tolist())) == len(subjects) or not can_be_held_out(subjects, dataset.targets):
        return dataset
    note = f"Names such as {max(named.tolist())} are read as subjects, each kept on one side of every split."
    return replace(dataset, subjects=subjects, notes=[*dataset.notes, note])


def _find_masks(folder: Path, names: list[str], axes: str | None) -> set[str]:
    """The rules for images serve, given names in their terms and each volume's slices end to end."""
    originals = {_MASK_WORD.sub(r"mask_\1", name.removesuffix(".gz")): name for name in names}

    def as_image(alias: Path) -> Array:
        path = folder / originals[alias.relative_to(folder).as_posix()]
        *_, width = read_header(path, axes).size
        return read_voxels(path, axes)[..., :1].reshape(-1, width)

    return {originals[alias] for alias in find_masks(folder, list(originals), as_image)}
