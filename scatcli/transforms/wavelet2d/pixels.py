"""Checks pixels, and brings them into the range where float32 squares are safe."""

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError

_SAFE_EXPONENT = 30


class BadImageError(InputError):
    def __init__(self, number: int) -> None:
        super().__init__(
            f"image {number} has a NaN or infinite pixel, or one beyond float32: mend or remove it"
        )
        self.number = number


def as_float32(images: Array, first_number: int) -> tuple[Array, Array | None]:
    """Contiguous float32 images, and the gain by which to multiply each one's coefficients, if any."""
    with np.errstate(over="ignore"):
        pixels = np.ascontiguousarray(images, np.float32)
    if images.dtype.kind != "f":
        return pixels, None
    flat = pixels.reshape(len(pixels), -1)
    peaks = np.maximum(flat.max(axis=1), -flat.min(axis=1))
    if not np.isfinite(peaks).all():
        raise BadImageError(first_number + int(np.isfinite(peaks).argmin()))
    exponents = np.frexp(peaks)[1]
    if np.abs(exponents).max() <= _SAFE_EXPONENT:
        return pixels, None
    # The transform is homogeneous, and scaling by a power of two is exact.
    return np.ldexp(pixels, -exponents[:, None, None]), np.ldexp(1.0, exponents)
