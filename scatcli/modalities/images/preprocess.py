"""What happens to each image, on its own, before it is transformed."""

import math

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_map
from scatcli.transforms.wavelet2d.settings import Shape

_LARGEST_UNSHARED = 100 * 100
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_FULL_SCALE = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}


def to_planes(images: Array, channels: int) -> Array:
    """(n, H, W) or (n, H, W, C) stored pixels to (n, channels, H, W) float32, where white is 1.

    A grey image is repeated in every channel. For one channel, colour becomes its brightness, and any
    other number of channels their mean.
    """
    if images.ndim == 3:
        planes = np.repeat(images[:, None], channels, axis=1).astype(np.float32)
    elif channels > 1:
        planes = np.moveaxis(images, 3, 1).astype(np.float32, order="C")
    elif images.shape[3] != len(_LUMA):
        planes = images.mean(axis=3, dtype=np.float32)[:, None]
    else:
        planes = np.multiply(images[:, None, ..., 0], _LUMA[0], dtype=np.float32)
        for channel in (1, 2):
            planes += np.multiply(images[:, None, ..., channel], _LUMA[channel], dtype=np.float32)
    planes /= _FULL_SCALE.get(images.dtype, 1)
    return planes


def mirrored_up_to(planes: Array, side: int) -> Array:
    """Repeat (..., H, W) in mirror image until no side is shorter than `side`. Its statistics stay."""
    extra = [(0, (-(-side // length) - 1) * length) for length in planes.shape[-2:]]
    return np.pad(planes, [(0, 0), (0, 0), *extra], "symmetric") if min(planes.shape[-2:]) < side else planes


def resize(planes: Array, shape: Shape) -> Array:
    """Resample (..., H, W) with an anti-aliasing Lanczos filter."""
    if planes.shape[-2:] == shape:
        return planes
    from PIL import Image

    def resized(plane: Array) -> Array:
        return np.asarray(
            Image.fromarray(plane).resize(shape[::-1], Image.Resampling.LANCZOS, reducing_gap=3.0)
        )

    # Threads pay only where Pillow's own work outweighs the call.
    each = parallel_map if math.prod(planes.shape[-2:]) > _LARGEST_UNSHARED else map
    return np.reshape(
        list(each(resized, planes.reshape(-1, *planes.shape[-2:]))), (*planes.shape[:-2], *shape)
    )


def standardize(planes: Array) -> Array:
    """Zero mean and unit variance for each image. A blank image becomes zeros."""
    axes = (1, 2, 3)
    means = planes.mean(axes, keepdims=True, dtype=np.float64)
    centred = planes - means.astype(np.float32)
    deviations = np.sqrt(np.square(centred, dtype=np.float64).mean(axes, keepdims=True))
    is_blank = deviations <= 1e-6 * np.abs(means)
    return centred / np.where(is_blank, np.inf, deviations).astype(np.float32)
