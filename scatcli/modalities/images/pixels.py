"""Rules that hold for every image, whichever kind of file it came from."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError, ScatError

MAX_PIXELS = 250_000_000  # the largest phone cameras give 200 million
_NEARLY_WHITE = 0.9


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn a decoder's failure into an error that names the file."""
    try:
        yield
    except ScatError:
        raise
    except Exception as error:  # on damaged input, decoders raise nearly every type there is
        cause = str(error).rstrip(".") or type(error).__name__
        raise InputError(f"cannot read {name} ({cause}): if it is damaged, replace or remove it") from error


def check_size(name: object, height: int, width: int) -> None:
    if not 0 < height * width <= MAX_PIXELS:
        raise InputError(
            f"{name} claims {width}x{height} pixels, but an image must have from 1 to {MAX_PIXELS:,}: "
            "reduce it, or cut it into tiles"
        )


def check_finite(name: object, pixels: Array) -> None:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{name} has a pixel that is NaN or infinite: fill it in, or remove the image")


def to_supported_type(pixels: Array) -> Array:
    """uint8, uint16 or float, in native byte order. Other integers take the scale of uint16."""
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "b":
        return np.where(pixels, np.uint8(255), np.uint8(0))
    if kind == "f":
        return pixels.astype(np.float32 if size <= 4 else np.float64, copy=False)
    if kind == "u" and size <= 2:
        return pixels.astype(f"u{size}", copy=False)
    return pixels.astype(np.float32) / np.float32(65535)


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
