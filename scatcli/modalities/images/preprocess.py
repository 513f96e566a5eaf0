"""What happens to each image, on its own, before it is transformed."""

from collections.abc import Sequence

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.wavelet2d.settings import Shape

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_FULL_SCALE = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}


def to_planes(images: Array, color: str) -> Array:
    """(n, H, W) or (n, H, W, 3) stored pixels to (n, channels, H, W) float32, where white is 1."""
    if images.ndim == 3:
        planes = np.repeat(images[:, None], 3 if color == "channels" else 1, axis=1).astype(np.float32)
    elif color == "channels":
        planes = np.moveaxis(images, 3, 1).astype(np.float32, order="C")
    else:
        planes = np.multiply(images[:, None, ..., 0], _LUMA[0], dtype=np.float32)
        for channel in (1, 2):
            planes += np.multiply(images[:, None, ..., channel], _LUMA[channel], dtype=np.float32)
    planes /= _FULL_SCALE.get(images.dtype, 1)
    return planes


def resized_shape(
    shape: Shape, size: int | Sequence[int] | None, max_side: int | None, zoom: float = 1.0
) -> Shape:
    if size is not None:
        shape = (size, size) if isinstance(size, int) else (size[0], size[1])
    elif max_side is not None:
        zoom *= min(max_side / max(shape), 1)
    return max(round(shape[0] * zoom), 1), max(round(shape[1] * zoom), 1)


def resize(planes: Array, shape: Shape) -> Array:
    """Resample (..., H, W) with an anti-aliasing Lanczos filter."""
    if planes.shape[-2:] == shape:
        return planes
    from PIL import Image

    resized = [
        np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.LANCZOS, reducing_gap=3.0))
        for plane in planes.reshape(-1, *planes.shape[-2:])
    ]
    return np.reshape(resized, (*planes.shape[:-2], *shape))


def standardize(planes: Array) -> Array:
    """Zero mean and unit variance for each image. A blank image becomes zeros."""
    axes = (1, 2, 3)
    means = planes.mean(axes, keepdims=True, dtype=np.float64)
    centred = planes - means.astype(np.float32)
    deviations = np.sqrt(np.square(centred, dtype=np.float64).mean(axes, keepdims=True))
    is_blank = deviations <= 1e-6 * np.abs(means)
    return centred / np.where(is_blank, np.inf, deviations).astype(np.float32)
