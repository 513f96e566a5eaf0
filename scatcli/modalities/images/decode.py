"""Decode one image file to the pixels that a viewer shows."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.pixels import (
    check_measured,
    check_size,
    flatten_alpha,
    to_supported_type,
    white_level,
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
    usual_formats="PNG, JPEG or TIFF",
)
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_TIFF_HEADER_SIZES = {b"II*\0": 8, b"MM\0*": 8, b"II+\0": 16, b"MM\0+": 16}
_PNG_DEPTH_OFFSET = 24

# TIFF and EXIF tags.
_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _ORIENTATION = 256, 257, 258, 262, 274
_SAMPLES, _PLANAR, _EXTRA_SAMPLES = 277, 284, 338
_WHITE_IS_ZERO, _SEPARATE_PLANES, _PREMULTIPLIED, _STRAIGHT_ALPHA = 0, 2, (1,), (2,)
_COLOURS_BY_PHOTOMETRIC = {0: 1, 1: 1, 2: 3}


def read_image(path: Path) -> Array:
    """(H, W) or (H, W, 3), upright and opaque, in uint8, uint16 or float."""
    with reading(path):
        data = path.read_bytes()
        pixels = (
            _decode_tiff(path, data) if data[:4] in _TIFF_HEADER_SIZES else _decode_with_pillow(path, data)
        )
    check_measured(path, pixels)
    return np.ascontiguousarray(pixels[..., 0] if pixels.ndim == 3 and _is_grey(pixels) else pixels)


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
        raise _several_pages(path)
    if image.format == "PNG":
        Image.open(io.BytesIO(data), formats=["PNG"]).verify()  # decoding alone skips the checksums
    image.load()

    if image.format == "PNG" and data[_PNG_DEPTH_OFFSET] == 16:
        import imagecodecs  # Pillow keeps only 8 bits of colour

        pixels = imagecodecs.png_decode(data)
    elif image.mode.startswith(("I", "F")):
        pixels = to_supported_type(np.asarray(image))
    else:
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels = flatten_alpha(pixels)
    return _upright(pixels, image.getexif().get(_ORIENTATION))


def _decode_tiff(path: Path, data: bytes) -> Array:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    tags = ImageFileDirectory_v2(data[: _TIFF_HEADER_SIZES[data[:4]]])
    stream = io.BytesIO(data)
    stream.seek(tags.next)
    tags.next = -1  # stays so if the directory is cut short, of which Pillow only warns
    tags.load(stream)
    if tags.next == -1 or _WIDTH not in tags or _HEIGHT not in tags:
        raise ValueError("its TIFF directory is incomplete")
    if tags.next:
        raise _several_pages(path)
    if max(tags.get(_BITS, (1,))) < 16:
        return _decode_with_pillow(path, data)
    return _decode_deep_tiff(path, data, tags)


def _decode_deep_tiff(path: Path, data: bytes, tags: Any) -> Array:
    """16 bits or more a sample, most layouts of which Pillow truncates or refuses."""
    import imagecodecs

    check_size(path, tags[_HEIGHT], tags[_WIDTH])
    extra, samples = tags.get(_EXTRA_SAMPLES), tags.get(_SAMPLES, 1)
    has_alpha = extra in (_PREMULTIPLIED, _STRAIGHT_ALPHA)
    if samples - has_alpha != _COLOURS_BY_PHOTOMETRIC.get(tags.get(_PHOTOMETRIC, 1)):
        raise InputError(f"{path} has {samples} channels that are not grey or RGB: save it as one of those")
    pixels = to_supported_type(imagecodecs.tiff_decode(data))
    if pixels.ndim == 3 and tags.get(_PLANAR) == _SEPARATE_PLANES:
        pixels = np.moveaxis(pixels, 0, -1)
    pixels = pixels.reshape(tags[_HEIGHT], tags[_WIDTH], samples)
    if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        pixels[..., 0] = white_level(pixels) - pixels[..., 0]
    if has_alpha:
        pixels = flatten_alpha(pixels, premultiplied=extra == _PREMULTIPLIED)
    return _upright(pixels, tags.get(_ORIENTATION))


def _several_pages(path: Path) -> InputError:
    return InputError(
        f"{path} holds several pages or frames: save each as its own file, or the stack as .npy or HDF5"
    )


def _upright(pixels: Array, orientation: int | None) -> Array:
    """Undo an EXIF orientation, which is a number from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def _is_grey(pixels: Array) -> bool:
    # A sparse look first settles nearly every colour photo.
    return all((view[..., 1:] == view[..., :1]).all() for view in (pixels[::16, ::16], pixels))
