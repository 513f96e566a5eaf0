"""Decode one image file to its pixels."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.pixels import (
    ORIENTATION_TAG,
    check_measured,
    check_size,
    flatten_alpha,
    stretched,
    to_supported_type,
    upright,
)
from scatcli.sources.failures import reading
from scatcli.sources.scanning import FileType

IMAGE_FILES = FileType(
    noun="image",
    suffixes=(
        *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff"),
        *(".bmp", ".gif", ".webp", ".pbm", ".pgm", ".ppm", ".pnm"),
    ),
    foreign_suffixes=(
        *(".heic", ".heif", ".avif", ".jxl", ".jp2", ".j2k", ".psd", ".svg", ".eps", ".tga", ".pcx", ".exr"),
        *(".hdr", ".dng", ".raw", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".dcm", ".dicom"),
        *(".nii", ".nii.gz", ".mgz", ".czi", ".nd2", ".lif", ".lsm", ".svs", ".fits"),
    ),
    usual_formats="PNG, JPEG or TIFF (or NIfTI, for scans in three dimensions)",
)
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_SIGNATURE = b"\x89PNG"
_PNG_DEPTH_OFFSET = 24


def read_image(path: Path, axes: str | None = None) -> Array:
    """(H, W) or (H, W, C), upright and opaque, in uint8, uint16 or float. `axes` is `dataset.axes`."""
    with reading(path):
        data = path.read_bytes()
        if data.startswith(_TIFF_SIGNATURES):
            from scatcli.modalities.images.tiff import decode_tiff

            pixels = decode_tiff(path, data, axes)
        else:
            pixels = _decode_with_pillow(path, data)
    return np.ascontiguousarray(pixels[..., 0] if pixels.ndim == 3 and _is_grey(pixels) else pixels)


def stored_type(path: Path) -> str:
    """The type of a PNG or TIFF file's pixels, from its header. Other formats count as uint8."""
    if path.suffix.lower() not in (".png", ".tif", ".tiff"):
        return "uint8"
    with reading(path), path.open("rb") as file:
        header = file.read(_PNG_DEPTH_OFFSET + 1)
        if header.startswith(_TIFF_SIGNATURES):
            from scatcli.modalities.images import tiff

            return tiff.stored_type(path)
    return (
        "uint16" if header.startswith(_PNG_SIGNATURE) and header[_PNG_DEPTH_OFFSET:] == b"\x10" else "uint8"
    )


def _decode_with_pillow(path: Path, data: bytes) -> Array:
    from PIL import Image, UnidentifiedImageError

    Image.MAX_IMAGE_PIXELS = None  # `check_size` takes over: Pillow's limit is below that of real cameras
    try:
        image = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is damaged, or is not a {', '.join(_PILLOW_FORMATS)} image: convert or remove it"
        ) from None
    check_size(path, image.height, image.width)
    # Cameras append previews and depth maps to a JPEG (MPO); viewers show the first picture.
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise InputError(f"{path} holds several pages or frames: save each as its own file")
    if image.format == "PNG":
        Image.open(io.BytesIO(data), formats=["PNG"]).verify()  # decoding alone skips the checksums
    if image.format == "PPM" and (deep := _deep_colour_ppm(image, data)) is not None:
        return deep
    image.load()

    if image.format == "PNG" and data[_PNG_DEPTH_OFFSET] == 16:
        import imagecodecs  # Pillow keeps only 8 bits of colour

        pixels = imagecodecs.png_decode(data)
    elif image.mode.startswith(("I", "F")):
        pixels = to_supported_type(np.asarray(image))
        check_measured(path, pixels)
    else:
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels = flatten_alpha(pixels)
    return upright(pixels, image.getexif().get(ORIENTATION_TAG))


def _deep_colour_ppm(image: Any, data: bytes) -> Array | None:
    """The pixels of a colour PPM with more than 8 bits, which Pillow would reduce."""
    decoder, _, offset, options = image.tile[0]
    if image.mode != "RGB" or decoder == "raw" or options[-1] <= 255:
        return None
    count = 3 * image.width * image.height
    if decoder == "ppm_plain":
        values = np.array(data[offset:].split()[:count], np.uint16)
    else:
        values = np.frombuffer(data, ">u2", count, offset)
    return stretched(values.reshape(image.height, image.width, 3), white=options[-1])


def _is_grey(pixels: Array) -> bool:
    if pixels.shape[2] != 3:
        return bool(pixels.shape[2] == 1)
    # A sparse look first settles nearly every colour photo.
    views = pixels[::16, ::16], pixels
    return all(np.array_equal(view[..., 0], view[..., channel]) for view in views for channel in (1, 2))
