"""Rules that hold for every image, whichever kind of file it came from."""

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError

MAX_PIXELS = 250_000_000  # the largest phone cameras give 200 million
ORIENTATION_TAG = 274  # in TIFF and EXIF
_NEARLY_WHITE = 0.9
_ABSURD = 1e30  # mapping software marks holes with the largest float32
_NO_DATA_CODES = (-9999, -32767, -32768, -99999)


def check_size(name: object, height: int, width: int, channels: int = 1) -> None:
    if not 0 < height * width <= MAX_PIXELS or height * width * channels > 4 * MAX_PIXELS:
        raise InputError(
            f"{name} claims {width}x{height} pixels of {channels} channel(s), but an image must have "
            f"from 1 to {MAX_PIXELS:,}, and fewer above 4 channels: reduce it, or cut it into tiles"
        )


def is_measured(pixels: Array) -> bool:
    """False if a pixel is NaN or infinite, or could be a code for no data."""
    if pixels.dtype.kind not in "if":
        return True
    lowest, highest = float(pixels.min()), float(pixels.max())
    return lowest > -_ABSURD and highest < _ABSURD and lowest not in _NO_DATA_CODES


def check_measured(name: object, pixels: Array, no_data: float | None = None) -> None:
    """Refuse an image with holes. `no_data` is the code that its file declares for them."""
    if no_data is not None and (pixels == no_data).any():
        raise _has_holes(name, f"holds the no-data value {no_data:g}")
    if is_measured(pixels):
        return
    if not np.isfinite(pixels).all():
        raise _has_holes(name, "is NaN or infinite")
    lowest, highest = float(pixels.min()), float(pixels.max())
    if max(-lowest, highest) >= _ABSURD:
        raise _has_holes(name, f"holds the no-data value {max(lowest, highest, key=abs):g}")
    # A real measurement at such a value has others near it.
    if not ((pixels > lowest) & (pixels < lowest / 2)).any():
        raise _has_holes(name, f"holds the no-data value {lowest:g}")


def _has_holes(name: object, cause: str) -> InputError:
    return InputError(f"{name} has a pixel that {cause}: fill it in, or remove the image")


def to_supported_type(pixels: Array, integer_white: int | None = None) -> Array:
    """uint8, uint16 or float, in native byte order.

    Other integers become floats, with white at `integer_white`: by default 255 for int8, and else 65535.
    """
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "b":
        return np.where(pixels, np.uint8(255), np.uint8(0))
    if kind == "f":
        return pixels.astype(np.float32 if size <= 4 else np.float64, copy=False)
    if kind == "u" and size <= 2:
        return pixels.astype(f"u{size}", copy=False)
    return pixels.astype(np.float32) / np.float32(integer_white or (255 if size == 1 else 65535))


def is_of_unknown_white(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.str[1:] not in ("i1", "u1", "u2")


def white_level(pixels: Array) -> float:
    return 1.0 if pixels.dtype.kind == "f" else float(np.iinfo(pixels.dtype).max)


def flatten_alpha(pixels: Array, premultiplied: bool = False) -> Array:
    """Lay an (H, W, colours + alpha) image on white, or on black if white would hide it."""
    white = white_level(pixels)
    if pixels[..., -1].min() == white:
        return pixels[..., :-1]
    alpha = pixels[..., -1:].astype(np.float32) / white
    paint = pixels[..., :-1] * (np.float32(1) if premultiplied else alpha)
    if paint.mean() <= _NEARLY_WHITE * white * alpha.mean():
        paint += white * (1 - alpha)
    return (paint if pixels.dtype.kind == "f" else np.rint(paint).clip(0, white)).astype(pixels.dtype)


def stretched(pixels: Array, white: int) -> Array:
    """Unsigned pixels whose white is `white`, brought to the full range of their type."""
    return np.rint(pixels * (white_level(pixels) / white)).astype(f"u{pixels.itemsize}")


def upright(pixels: Array, orientation: int | None) -> Array:
    """Undo an EXIF orientation, which is a number from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
