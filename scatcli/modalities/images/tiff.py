"""Decode a TIFF file as one image, with all its channels and at its full depth."""

import io
import logging
import re
import struct
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images import pixels as rules
from scatcli.sources.axes import guess_axes

_NO_DATA_TAG = 42113  # GDAL's
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_PRINT_COLOURS = (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
_STACK_NAMES = {"Z": "a z-stack", "T": "a time series"}

# tifffile logs the oddities that it reads past. Those that change the pixels are checked for here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def decode_tiff(path: Path, data: bytes, axes: str | None = None) -> Array:
    """(H, W, C). `axes`, as in `dataset.axes`, overrules what the file says of a third axis."""
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        picture = main_picture(path, file, data)
        page = picture.keyframe
        order = _axis_order(path, picture, axes)
        shape = [picture.shape[axis] for axis in order]
        rules.check_size(path, shape[0], shape[1], int(np.prod(shape[2:])))
        if page.photometric in _PRINT_COLOURS:
            return _converted_to_rgb(data)
        pixels = picture.asarray(maxworkers=1).reshape(picture.shape).transpose(order)
        pixels = pixels.reshape(*shape[:2], -1)
        rules.check_measured(path, pixels, _no_data_code(page, pixels))
        if page.photometric == PHOTOMETRIC.PALETTE and pixels.shape[2] == page.samplesperpixel:
            pixels = _with_palette(pixels, page)
        else:
            pixels = _at_full_scale(pixels, page)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            pixels[..., 0] = rules.white_level(pixels) - pixels[..., 0]
        # Axes with N describe the arrays that a model was trained on, and say nothing of a file's alpha.
        if page.extrasamples and sorted((axes or "").upper()) != ["C", "H", "W"]:
            pixels = _without_alpha(pixels, page)
        return rules.upright(pixels, page.tags.valueof(rules.ORIENTATION_TAG))


def stored_type(path: Path) -> str:
    with tifffile.TiffFile(path) as file:
        return str(file.pages.first.dtype)


def main_picture(path: Path, file: Any, data: bytes | mmap) -> Any:
    """The page, or series of pages, of which any others are thumbnails or masks."""
    page_count = len(file.pages)
    check_directory(file, data)
    if page_count == 1 and file.is_ome:  # its description may cover other files too
        picture, others = file.pages.first, []
    else:
        picture, *others = sorted(file.series, key=lambda series: -series.keyframe.size)
        if file.is_imagej and picture.kind != "imagej" and file.imagej_metadata.get("images", 1) > page_count:
            raise ValueError("it holds fewer planes than it declares")
    width = picture.keyframe.imagewidth
    for other in (series.keyframe for series in others):
        if not (other.is_reduced or other.is_mask or 2 * other.imagewidth <= width):
            raise _not_one_image(path, "several pages")
    page = picture.keyframe
    ends = [start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True)]
    is_spread = file.is_ome and any(part is None or part.parent is not file for part in picture.pages or ())
    if not ends or max(ends) > len(data) or is_spread:
        raise ValueError("some of its pixels are not in the file")
    return picture


def check_directory(file: Any, data: bytes | mmap) -> None:
    """In a file that is cut short, tifffile passes over the pages and tags that it cannot reach."""
    link, page = file.pages.next_page_offset, file.pages.first
    (tag_count,) = struct.unpack_from(file.tiff.tagnoformat, data, page.offset)
    last_link = data[link : link + file.tiff.offsetsize]
    lost_tags = len(page.tags.values()) < tag_count
    if lost_tags or last_link != bytes(file.tiff.offsetsize):
        raise ValueError("its TIFF directory is incomplete")


def _axis_order(path: Path, picture: Any, axes: str | None) -> list[int]:
    """The stored axes as height, width and then the rest, which must all be channels."""
    names, shape = picture.axes, picture.shape
    if "Q" in names and len(shape) == 3:
        # An array that was saved with no names. Only one with its channels last cannot be a stack of planes.
        names = "YXC" if guess_axes((1, *shape)) == "NHWC" or shape[2] == 1 else names
        given = (axes or "").upper().replace("N", "")
        if len(given) == 3:
            names = given.translate(str.maketrans("HW", "YX"))
    order = [names.index("Y"), names.index("X")]
    for axis, name in enumerate(names):
        if name not in "YXCS" and shape[axis] > 1 and "C" not in (axes or "").upper():
            raise _not_one_image(path, f"{_STACK_NAMES.get(name, 'several pages')} ({shape[axis]} planes)")
    return order + [axis for axis in range(len(names)) if axis not in order]


def _not_one_image(path: Path, contents: str) -> InputError:
    return InputError(
        f"{path} holds {contents}, not one image: save one plane or a projection, "
        "set dataset.kind=volumes if the planes are slices, or dataset.axes=CHW if they are channels"
    )


def _converted_to_rgb(data: bytes) -> Array:
    from PIL import Image

    return np.asarray(Image.open(io.BytesIO(data), formats=["TIFF"]).convert("RGB"))  # turns it upright too


def _no_data_code(page: Any, pixels: Array) -> float | None:
    """The declared code, unless it is plain black or white, as in the margins of an aerial photo."""
    text = page.tags.valueof(_NO_DATA_TAG)
    code = float(text.replace(",", ".")) if text else 0
    return None if code == 0 or pixels.dtype == np.uint8 else code


def _with_palette(pixels: Array, page: Any) -> Array:
    # Colours are stored in 16 bits, though some programs fill only the lower 8.
    palette = (page.colormap >> 8 if page.colormap.max() > 255 else page.colormap).astype(np.uint8)
    return np.dstack([palette.T[pixels[..., 0].astype(np.intp)], pixels[..., 1:].astype(np.uint8)])


def _at_full_scale(pixels: Array, page: Any) -> Array:
    """Stretch a declared depth, such as 12 bits, over the type that holds it."""
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        declared = re.search(r'SignificantBits="(\d+)"', page.description) if page.is_ome else None
        bits = int(declared[1]) if declared else page.bitspersample
        if 0 < bits < 8 * pixels.itemsize and pixels.max() < 2**bits:
            return rules.stretched(pixels, 2**bits - 1)
    return rules.to_supported_type(pixels)


def _without_alpha(pixels: Array, page: Any) -> Array:
    """Apply the extra channel that is declared to be transparency, and keep the others."""
    colours = pixels.shape[2] - len(page.extrasamples)
    kind = next((extra for extra in page.extrasamples if extra in _ALPHAS), None)
    white = rules.white_level(pixels)
    if kind is None:
        is_padding = page.photometric == PHOTOMETRIC.RGB and (pixels[..., colours:] == white).all()
        return pixels[..., :colours] if is_padding else pixels
    index = colours + page.extrasamples.index(kind)
    alpha = pixels[..., index]
    # Unless told otherwise, tifffile declares the last of any four channels to be alpha. A real one is
    # opaque over much of what it shows, or else the same everywhere.
    if page.is_shaped and np.ptp(alpha) > 0 and 10 * (alpha == white).sum() < np.count_nonzero(alpha):
        return pixels
    flat = rules.flatten_alpha(pixels[..., [*range(colours), index]], kind == EXTRASAMPLE.ASSOCALPHA)
    return np.dstack([flat, np.delete(pixels, index, axis=2)[..., colours:]])
