"""A small description of an image that another exposure, size or compression of it nearly shares."""

from functools import lru_cache

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import as_sketches

_SIDE = 24
_LARGEST_READ = 512  # pixels along a side; of a larger image, evenly spaced ones are enough
_DETAIL_WIDTH = 1.0  # in thumbnail pixels; anything broader is lighting
_CONTRAST_WIDTH = 2.0
_CONTRAST_FLOOR = 0.3  # of the image's mean contrast, so that noise in a flat area is not blown up


def sketch_images(stack: Array) -> Array:
    """(n, 2, values): the fine detail of a thumbnail, and a form of it that flips and quarter turns keep."""
    steps = [-(-side // _LARGEST_READ) for side in stack.shape[1:3]]
    pixels = stack[:, :: steps[0], :: steps[1]].astype(np.float32)
    grey = pixels.mean(axis=3) if pixels.ndim == 4 else pixels
    grey -= grey.min(axis=(1, 2), keepdims=True)
    grey /= np.maximum(grey.max(axis=(1, 2), keepdims=True), 1e-30)
    small = _shrinking(grey.shape[1]) @ grey @ _shrinking(grey.shape[2]).T

    detail = small - _blurred(small, _DETAIL_WIDTH)
    contrast = np.sqrt(_blurred(detail**2, _CONTRAST_WIDTH))
    detail /= contrast + _CONTRAST_FLOOR * contrast.mean(axis=(1, 2), keepdims=True) + 1e-30

    # A flip changes only the signs of cosine coefficients, and a transposition swaps them in pairs.
    sizes = np.abs(_cosines() @ detail @ _cosines().T)
    swapped = sizes.swapaxes(1, 2)
    upper = np.triu(np.ones((_SIDE, _SIDE), bool))
    unoriented = np.where(upper, np.maximum(sizes, swapped), np.minimum(sizes, swapped))
    return as_sketches(np.stack([detail, unoriented], axis=1).reshape(len(stack), 2, -1))


@lru_cache(maxsize=1024)
def _shrinking(length: int) -> Array:
    """(_SIDE, length): how much of each thumbnail pixel each pixel covers."""
    edges = np.arange(length + 1) * _SIDE / length
    return np.diff(np.clip(edges - np.arange(_SIDE)[:, None], 0, 1), axis=1).astype(np.float32)


def _blurred(images: Array, width: float) -> Array:
    return _gaussian(width) @ images @ _gaussian(width).T


@lru_cache
def _gaussian(width: float) -> Array:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(_SIDE), np.arange(_SIDE)) / width) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@lru_cache
def _cosines() -> Array:
    return np.cos(np.pi / _SIDE * np.outer(np.arange(_SIDE), np.arange(_SIDE) + 0.5)).astype(np.float32)
