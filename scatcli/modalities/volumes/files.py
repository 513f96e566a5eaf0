"""Volumes that are one file each, brought to one spacing along every axis."""

import math
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median_low
from types import ModuleType

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.volumes.resampling import resample_sample, resampled_size
from scatcli.modalities.volumes.voxels import Header, check_measured, check_size
from scatcli.sources.failures import reading
from scatcli.sources.files import FileSamples
from scatcli.sources.scanning import FileType
from scatcli.threads import parallel_map

# Each format's module has `read_header` and `read_voxels`. It is imported only once such a file is met.
SUFFIXES = {"nifti": (".nii.gz", ".nii", ".mgz", ".mgh"), "tiff": (".tif", ".tiff"), "arrays": (".npy",)}
VOLUME_FILES = FileType(
    noun="volume",
    suffixes=tuple(suffix for suffixes in SUFFIXES.values() for suffix in suffixes),
    foreign_suffixes=(".nrrd", ".nhdr", ".mha", ".mhd", ".mnc", ".img", ".img.gz", ".mrc", ".ims"),
    usual_formats="NIfTI or TIFF",
)

_FREE_VOXELS = 128**3  # interpolation may raise a volume's number of voxels up to this
_SAME_SPACING = 0.002  # a smaller difference is the rounding of a header
_OTHER_UNIT = 30  # spacings that differ by more than this factor were not measured in the same unit


class VolumeFiles(FileSamples):
    """`spacing` is in millimetres. Left out, it is the usual one among the files, or None if none has any."""

    def __init__(self, paths: Sequence[Path], axes: str | None, spacing: float | None = None) -> None:
        self.axes = axes
        self.headers = parallel_map(partial(read_header, axes=axes), paths)
        declared = [_equal_spacing(header) for header in self.headers if header.spacing]
        self.spacing = spacing or (median_low(declared) if declared else None)
        self._steps = {
            path: _steps(path, header, self.spacing) for path, header in zip(paths, self.headers, strict=True)
        }
        super().__init__(paths, self._read_one, settings=f"{axes} {self.spacing}")

    @property
    def notes(self) -> list[str]:
        notes = []
        if count := sum(steps != (1, 1, 1) for steps in self._steps.values()):
            notes.append(f"{count} volume(s) are resampled to {self.spacing:g} mm along every axis.")
        unknown = [path for path, header in zip(self.paths, self.headers, strict=True) if not header.spacing]
        if unknown and self.spacing:
            notes.append(
                f"{len(unknown)} file(s), such as {unknown[0]}, declare no spacing, "
                f"and are taken to have {self.spacing:g} mm."
            )
        return notes

    def _read_one(self, path: Path) -> Array:
        return resample_sample(read_voxels(path, self.axes), self._steps[path])


def read_header(path: Path, axes: str | None) -> Header:
    with reading(path):
        header = format_of(path).read_header(path, axes)
    check_size(path, header.size, header.channels)
    return header


def read_voxels(path: Path, axes: str | None) -> Array:
    """(D, H, W, channels) at the file's own spacing. Read its header first, which checks its size."""
    with reading(path), np.errstate(over="ignore"):
        voxels = format_of(path).read_voxels(path, axes)
    check_measured(path, voxels)
    return voxels


def format_of(path: Path) -> ModuleType:
    for name, suffixes in SUFFIXES.items():
        if path.name.lower().endswith(suffixes):
            return import_module(f"{__package__}.{name}")
    raise InputError(f"{path} is not in a format for volumes: convert it to {VOLUME_FILES.usual_formats}")


def _equal_spacing(header: Header) -> float:
    """The finest spacing of the three, or else the finest that does not swell a large volume."""
    assert header.spacing
    voxels = math.prod(header.size)
    finest_affordable = (voxels * math.prod(header.spacing) / max(voxels, _FREE_VOXELS)) ** (1 / 3)
    return float(f"{max(min(header.spacing), finest_affordable):.4g}")


def _steps(path: Path, header: Header, spacing: float | None) -> tuple[float, ...]:
    """How many of the file's voxels one new voxel spans, along each axis."""
    if not (header.spacing and spacing):
        return (1, 1, 1)
    own = _equal_spacing(header)
    if not 1 / _OTHER_UNIT < own / spacing < _OTHER_UNIT:
        raise InputError(
            f"{path} has voxels of {own:g} mm, where the training volumes have {spacing:g} mm: "
            "mend the unit in its header, or remove it"
        )
    ratios = [float(f"{spacing / side:.5g}") for side in header.spacing]
    steps = tuple(1 if abs(ratio - 1) < _SAME_SPACING else ratio for ratio in ratios)
    check_size(f"{path}, resampled to {spacing:g} mm,", resampled_size(header.size, steps), header.channels)
    return steps
