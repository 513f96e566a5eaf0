"""Volumes in array files: many in one file, or one in each. An array declares no spacing."""

import math
from collections.abc import Mapping
from pathlib import Path

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.volumes.voxels import (
    MOST_CHANNELS,
    Header,
    check_measured,
    check_real,
    check_size,
    is_measured,
)
from scatcli.sources.arrayfiles import open_arrays
from scatcli.sources.axes import guess_axes
from scatcli.sources.stacks import Stack, StackedSamples


class StackedVolumes(StackedSamples):
    def __init__(self, stacks: Mapping[str, Stack], axes: str) -> None:
        super().__init__(stacks, axes)
        size, channels = self.sample_shape[:3], math.prod(self.sample_shape[3:])
        check_size(f"each volume of {next(iter(stacks))}", size, channels)

    def convert(self, samples: Array, name: str, rows: Array) -> Array:
        if not is_measured(samples):
            for row, volume in zip(rows, samples, strict=True):
                check_measured(f"volume {row} of {name}", volume)
        return samples[..., 0] if samples.shape[4:] == (1,) else samples


def is_volume(path: Path) -> bool:
    """Whether a file clearly holds one volume."""
    shape = open_arrays(path)["data"].shape()
    return len(shape) == 4 or (len(shape) == 3 and min(shape) > MOST_CHANNELS)


def read_header(path: Path, axes: str | None) -> Header:
    stack = open_arrays(path)["data"].open()
    check_real(path, stack.dtype.kind)
    shape = [stack.shape[axis] for axis in _axis_order(path, stack.shape, axes)]
    return Header(tuple(shape[:3]), math.prod(shape[3:]))


def read_voxels(path: Path, axes: str | None) -> Array:
    """(D, H, W, channels), as stored."""
    stack = open_arrays(path)["data"].open()
    voxels = stack[:].transpose(_axis_order(path, stack.shape, axes))
    return voxels.reshape(*voxels.shape[:3], -1)


def _axis_order(path: Path, shape: tuple[int, ...], axes: str | None) -> list[int]:
    names = (axes or "").upper().replace("N", "")
    if len(names) != len(shape):
        names = (guess_axes((1, *shape), "volumes") or "")[1:]
        if not names or ("C" in names and shape[names.index("C")] > MOST_CHANNELS):
            raise InputError(
                f"{path} has shape {shape}, which is not that of one volume: "
                "remove it or, if it has many channels, set dataset.axes to CDHW or DHWC"
            )
    return [names.index(name) for name in "DHWC" if name in names]
