"""Reads NIfTI and FreeSurfer's MGH files, turned so that (D, H, W) run right, forwards and up."""

import gzip
import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.affines import voxel_sizes
from nibabel.orientations import apply_orientation, io_orientation
from numpy.lib.recfunctions import structured_to_unstructured

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.volumes.voxels import Header, check_real, time_series

_MILLIMETRES = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and micrometres
_SPACE_UNIT_BITS = 7


def read_header(path: Path, axes: str | None) -> Header:
    image: Any = nibabel.load(path)
    shape, stored = tuple(map(int, image.shape)), image.get_data_dtype()
    if len(shape) < 3:
        raise InputError(
            f"{path} has shape {shape}, and so is not a volume: save it as an image, or remove it"
        )
    # The fourth axis is time. The fifth holds the parts of a vector, which are channels.
    if len(shape) > 3 and shape[3] > 1 and "C" not in (axes or "").upper():
        raise time_series(path, shape[3], "DHWC")
    check_real(path, stored[0].kind if stored.names else stored.kind)
    order = np.argsort(_orientation(path, image)[:, 0])
    unit = _MILLIMETRES.get(int(image.header.get("xyzt_units", 0)) & _SPACE_UNIT_BITS, 1.0)
    return Header(
        tuple(shape[axis] for axis in order),
        math.prod(shape[3:]) * len(stored.names or [None]),
        tuple((unit * voxel_sizes(image.affine)[order]).tolist()),
    )


def read_voxels(path: Path, axes: str | None) -> Array:
    """(D, H, W, channels), with the header's slope and intercept applied."""
    opener: Any = gzip.open if path.name.lower().endswith((".gz", ".mgz")) else open
    image_type: Any = type(nibabel.load(path))
    with opener(path, "rb") as stream:
        image = image_type.from_stream(stream)
        if image.get_data_dtype().names:  # red, green and blue
            voxels = structured_to_unstructured(image.dataobj.get_unscaled())
        else:
            voxels = image.get_fdata(dtype=np.float32)
        while stream.read(2**20):  # gzip compares its checksum only at the end
            pass
    return apply_orientation(voxels.reshape(*voxels.shape[:3], -1), _orientation(path, image))


def _orientation(path: Path, image: Any) -> Array:
    """For each stored axis, the nearest of the body's axes and whether it runs backwards."""
    if not np.isfinite(image.affine).all() or np.isnan(orientation := io_orientation(image.affine)).any():
        raise InputError(f"{path} has a header with no valid voxel size or orientation: mend or remove it")
    return orientation
