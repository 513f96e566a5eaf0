"""Reads a z-stack from a multi-page, ImageJ or OME TIFF file."""

import math
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import tifffile

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.tiff import check_directory, main_picture
from scatcli.modalities.volumes.voxels import MOST_CHANNELS, Header, check_real, time_series

_UNNAMED = "QI"  # tifffile's letters for an axis of which the file says nothing
_LETTERS = str.maketrans("DHW", "ZYX")
_MILLIMETRES = {"m": 1e3, "cm": 10.0, "mm": 1.0, "nm": 1e-6, "å": 1e-7, "inch": 25.4} | dict.fromkeys(
    ("µm", "μm", "um", "\\u00b5m", "micron", "microns", "micrometer"), 1e-3
)


class _Planes(NamedTuple):
    axes: str  # in tifffile's letters
    shape: tuple[int, ...]
    kind: str  # of the values, as NumPy names it
    read: Callable[[], Array]


def is_volume(path: Path) -> bool:
    """Whether the file clearly holds slices, and not just the channels or the frames of an image."""
    with tifffile.TiffFile(path) as file:
        if not (file.pages.is_multipage or file.is_imagej or file.pages.first.imagedepth > 1):
            return False
        planes = _loose_pages(file) or _planes_of(file.series[0])
    sizes = dict(zip(planes.axes, planes.shape, strict=True))
    has_channels_last = planes.axes[-1] == "X" and 4 * sizes["X"] <= min(planes.shape[:-1])
    has_many_pages = any(
        name in _UNNAMED and size > MOST_CHANNELS
        for name, size in zip(planes.axes, planes.shape, strict=True)
    )
    return sizes.get("Z", 1) > 1 or (has_many_pages and sizes["X"] > MOST_CHANNELS and not has_channels_last)


def read_header(path: Path, axes: str | None) -> Header:
    with _opened(path) as (file, planes):
        check_real(path, planes.kind)
        shape = [planes.shape[axis] for axis in _axis_order(path, planes, axes)]
        return Header(tuple(shape[:3]), math.prod(shape[3:]), _spacing(file))


def read_voxels(path: Path, axes: str | None) -> Array:
    """(D, H, W, channels), as stored."""
    with _opened(path) as (_, planes):
        voxels = planes.read().reshape(planes.shape).transpose(_axis_order(path, planes, axes))
    return voxels.reshape(*voxels.shape[:3], -1)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, _Planes]]:
    with (
        path.open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
        tifffile.TiffFile(stream) as file,
    ):
        check_directory(file, data)
        planes = _loose_pages(file)
        if not planes and sum(series.ndim > 2 and "S" not in series.axes for series in file.series) > 1:
            raise InputError(f"{path} holds several stacks: save each as its own file")
        yield file, planes or _planes_of(main_picture(path, file, data))


def _planes_of(series: Any) -> _Planes:
    return _Planes(series.axes, series.shape, series.dtype.kind, lambda: series.asarray(maxworkers=1))


def _loose_pages(file: Any) -> _Planes | None:
    """Slices that were appended one at a time, so that each is a series of its own."""
    first, count = file.pages.first, len(file.series)
    if file.is_ome or count == 1 or any(series.shape != first.shape for series in file.series):
        return None
    return _Planes(
        "I" + first.axes,
        (count, *first.shape),
        first.dtype.kind,
        lambda: file.asarray(key=range(count), maxworkers=1),
    )


def _axis_order(path: Path, planes: _Planes, axes: str | None) -> list[int]:
    """The stored axes as depth, height, width and then the rest, which must all be channels."""
    names, given = planes.axes, (axes or "").upper().replace("N", "").translate(_LETTERS)
    if len(given) == len(names) and not ("Z" in names and set(names) <= set("ZYXCS")):
        names = given
    others = {axis: name for axis, name in enumerate(names) if name not in "ZYXS" and planes.shape[axis] > 1}
    if "Z" not in names and len(others) == 1:
        ((axis, name),) = others.items()
        # Unless told otherwise, tifffile calls the planes of an ImageJ file channels, however many.
        if name in _UNNAMED or (name == "C" and planes.shape[axis] > MOST_CHANNELS):
            names, others = names[:axis] + "Z" + names[axis + 1 :], {}
    if "Z" in names and "T" in others.values():
        as_channels = names.replace("T", "C").translate(str.maketrans("ZYX", "DHW"))
        raise time_series(path, planes.shape[names.index("T")], as_channels)
    if set(others.values()) - {"C"}:
        raise InputError(
            f"{path} has shape {planes.shape}, and does not say which axis is the depth: "
            "set dataset.axes, such as DHW or DCHW"
        )
    if "Z" not in names:
        raise InputError(f"{path} holds one image, not a z-stack: remove it, or set dataset.kind=images")
    order = [names.index(name) for name in "ZYX"]
    return order + [axis for axis in range(len(names)) if axis not in order]


def _spacing(file: Any) -> tuple[float, ...] | None:
    """None unless the file gives the distance between its slices as well as the size of its pixels."""
    if file.is_ome:
        image = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
        sizes = [pixels.get(f"PhysicalSize{axis}", 0) for axis in "ZYX"]
        units = [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"]
    elif file.is_imagej and (notes := file.imagej_metadata).keys() & {"spacing", "unit"}:
        # ImageJ leaves out a spacing of 1, and the unit of an axis that shares the unit of x.
        across, down = file.pages.first.resolution
        sizes = [abs(notes.get("spacing", 1)), down and 1 / down, across and 1 / across]
        units = [notes.get(key, notes.get("unit", "")) for key in ("zunit", "yunit", "unit")]
    else:
        return None
    # An unknown unit, such as the pixel, still gives the right proportions.
    spacing = tuple(
        size * _MILLIMETRES.get(unit.lower(), 1.0) for size, unit in zip(sizes, units, strict=True)
    )
    return spacing if all(0 < size < math.inf for size in spacing) else None
