"""A small description of an image that another exposure, size, compression or framing of it nearly shares."""

from functools import lru_cache

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import as_sketches

_SIDE = 24
_LARGEST_READ = 512  # pixels along a side; of a larger image, evenly spaced ones are enough
_DETAIL_WIDTH = 1.0  # in thumbnail pixels; anything broader is lighting
_CONTRAST_WIDTH = 2.0
_CONTRAST_FLOOR = 0.3  # of the image's mean contrast, so that noise in a flat area is not blown up
_RING_FREQUENCIES = np.pi * np.linspace(0.15, 0.9, 12)  # in radians a thumbnail pixel
_ANGLES, _HARMONICS = 32, 12  # around half a ring
_COMPARED_RINGS = 3  # each ring is compared with so many further ones


def sketch_images(stack: Array) -> Array:
    """(n, 2, values): the fine detail of a thumbnail, and a form of it that shifts, turns and flips keep."""
    steps = [-(-side // _LARGEST_READ) for side in stack.shape[1:3]]
    pixels = stack[:, :: steps[0], :: steps[1]].astype(np.float32)
    grey = pixels.mean(axis=3) if pixels.ndim == 4 else pixels
    grey -= grey.min(axis=(1, 2), keepdims=True)
    grey /= np.maximum(grey.max(axis=(1, 2), keepdims=True), 1e-30)
    small = _shrinking(grey.shape[1]) @ grey @ _shrinking(grey.shape[2]).T

    detail = small - _blurred(small, _DETAIL_WIDTH)
    contrast = np.sqrt(_blurred(detail**2, _CONTRAST_WIDTH))
    detail /= contrast + _CONTRAST_FLOOR * contrast.mean(axis=(1, 2), keepdims=True) + 1e-30
    detail = detail.reshape(len(stack), -1)
    return as_sketches(np.stack([detail, _unframed(detail)], axis=1))


def _unframed(detail: Array) -> Array:
    """The speckle of the spectrum, which is as much an image's own as its detail is.

    A shift leaves the spectrum's sizes as they are, and a turn moves them along its rings. That turns
    the phase of a harmonic alike on every ring, so the product of one ring's with the conjugate of
    another's stays. A flip changes only that product's imaginary part.
    """
    real, imaginary = np.hsplit(detail @ _ring_waves(), 2)
    sizes = np.sqrt(real**2 + imaginary**2).reshape(len(detail), -1, _ANGLES)
    sizes /= sizes.mean(axis=2, keepdims=True) + 1e-30
    harmonics = np.fft.rfft(sizes)[:, :, 1 : 1 + _HARMONICS]
    parts = [np.abs(harmonics)]
    for apart in range(1, 1 + _COMPARED_RINGS):
        products = harmonics[:, apart:] * harmonics[:, :-apart].conj()
        parts.append(products.real / np.sqrt(2 * np.abs(products) + 1e-30))
    values = np.concatenate(parts, axis=1).reshape(len(detail), -1)
    return np.pad(values, [(0, 0), (0, detail.shape[1] - values.shape[1])])  # all views are equally long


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
def _ring_waves() -> Array:
    """(pixels, waves): the cosines, then the sines, by ring and angle. They fade out towards the rim."""
    y, x = (np.indices((_SIDE, _SIDE)) - (_SIDE - 1) / 2).reshape(2, -1, 1)
    window = np.cos(np.pi / 2 * np.minimum(np.hypot(x, y) / (_SIDE / 2 + 1), 1))
    angles = np.arange(_ANGLES) * np.pi / _ANGLES
    phases = np.kron(_RING_FREQUENCIES, x * np.cos(angles) + y * np.sin(angles))
    return (window * np.hstack([np.cos(phases), np.sin(phases)])).astype(np.float32)
