"""Rules that hold for every volume, whichever kind of file it came from."""

import math
from typing import NamedTuple

from scatcli.arrays import Array
from scatcli.errors import InputError

MAX_VOXELS = 2**29  # of all channels together; 2 GB as float32
MOST_CHANNELS = 8  # an unnamed axis that is no longer could hold channels as well as slices
_LARGEST_VALUE = 1e15  # its square must fit float32. Larger values are codes for missing data


class Header(NamedTuple):
    """What a file says of its volume, along (D, H, W)."""

    size: tuple[int, ...]
    channels: int = 1
    spacing: tuple[float, ...] | None = None  # in millimetres, where the file declares it


def check_size(name: object, size: tuple[int, ...], channels: int) -> None:
    if not 0 < math.prod(size) * channels <= MAX_VOXELS:
        raise InputError(
            f"{name} has {in_words(size)} voxels of {channels} channel(s), but a volume must have "
            f"from 1 to {MAX_VOXELS:,} values: reduce it, or cut it into blocks"
        )


def check_real(name: object, kind: str) -> None:
    if kind not in "buif":
        raise InputError(f"{name} does not hold real numbers: save its magnitude, or remove it")


def is_measured(voxels: Array) -> bool:
    if voxels.dtype.kind != "f":
        return True
    return float(voxels.min()) > -_LARGEST_VALUE and float(voxels.max()) < _LARGEST_VALUE


def check_measured(name: object, voxels: Array) -> None:
    if not is_measured(voxels):
        raise InputError(
            f"{name} has a voxel that is NaN, infinite or beyond {_LARGEST_VALUE:g}: "
            "fill it in, or remove the volume"
        )


def time_series(name: object, frames: int, axes: str) -> InputError:
    return InputError(
        f"{name} is a time series of {frames} frames, not one volume: save one frame or their mean, "
        f"or set dataset.axes={axes} if the frames are channels"
    )


def in_words(size: tuple[int, ...] | list[int]) -> str:
    return "x".join(map(str, size))
