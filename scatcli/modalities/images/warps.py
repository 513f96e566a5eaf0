"""Affine warps of images: deskewing, and random copies for training.

A warp is a 3x3 matrix that takes (row, column, 1) of the result, measured from the centre, to the
place in the source that it shows. Matrix products compose warps, so an image is resampled once.
"""

from functools import reduce

import numpy as np
import xxhash
from scipy.special import ndtri

from scatcli.arrays import Array
from scatcli.transforms.engine.filters import centred


def background(planes: Array) -> Array:
    """(n, channels, 1, 1): the median of each image's border."""
    border = np.concatenate([planes[..., 0, :], planes[..., -1, :], planes[..., 0], planes[..., -1]], axis=-1)
    return np.median(border, axis=-1)[..., None, None]


def deskewing(planes: Array) -> Array:
    """The warps that centre each image's ink, dark or light, and shear it upright."""
    ink = np.abs(planes - background(planes)).sum(axis=1, dtype=np.float64)
    ink /= np.maximum(ink.sum(axis=(1, 2), keepdims=True), 1e-300)
    rows, columns = centred(ink.shape[1]), centred(ink.shape[2])
    by_row, column_moment = ink.sum(axis=2), (ink * columns).sum(axis=2)
    mean_row, mean_column = (by_row * rows).sum(axis=1), column_moment.sum(axis=1)
    variance = (by_row * rows**2).sum(axis=1) - mean_row**2
    covariance = (column_moment * rows).sum(axis=1) - mean_row * mean_column
    warps = np.tile(np.eye(3), (len(ink), 1, 1))
    # A nearly horizontal stroke has no meaningful slant.
    warps[:, 1, 0] = np.clip(covariance / np.maximum(variance, 1e-6), -1, 1)
    warps[:, 0, 2], warps[:, 1, 2] = mean_row, mean_column
    return warps


def random_normals(keys: Array, seed: tuple[int, ...]) -> Array:
    """(n, 8) standard normal numbers, which depend on each key and `seed` alone."""
    hashes = b"".join(xxhash.xxh3_128_digest(key + repr(seed).encode()) for key in keys.tolist())
    return ndtri((np.frombuffer(hashes, "<u2").reshape(-1, 8) + 0.5) / 2**16)


def random_warps(normal: Array, distortion: float, rotation: float, shift: float) -> Array:
    """Warps from the first seven of each row's normal numbers. The sizes are standard deviations."""
    cos, sin = np.cos(rotation * normal[:, 4]), np.sin(rotation * normal[:, 4])
    turns = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    warps = np.tile(np.eye(3), (len(normal), 1, 1))
    warps[:, :2, :2] = turns @ (np.eye(2) + distortion * normal[:, :4].reshape(-1, 2, 2))
    warps[:, :2, 2] = shift * normal[:, 5:7]
    return warps


def warp(planes: Array, warps: Array) -> Array:
    """Resample (n, channels, H, W) floats bilinearly. What comes from outside is background."""
    from scatcli.modalities.images.bilinear import resample  # loads Numba

    centre, matrices = (np.array(planes.shape[2:]) - 1) / 2, np.ascontiguousarray(warps[:, :2, :2])
    offsets = centre + warps[:, :2, 2] - matrices @ centre
    fills, warped = np.ascontiguousarray(background(planes)[..., 0, 0]), np.empty(planes.shape, planes.dtype)
    resample(np.ascontiguousarray(planes), matrices, offsets, fills, warped)
    return warped


def thicken(planes: Array, amounts: Array) -> Array:
    """Grow each image's bright areas by up to one pixel, or shrink them where its amount is negative."""
    amounts = np.clip(amounts, -1, 1).astype(planes.dtype)[:, None, None, None]
    signed = planes * np.sign(amounts)
    padded = np.pad(signed, ((0, 0), (0, 0), (1, 1), (1, 1)), "edge")
    neighbours = [
        padded[..., :-2, 1:-1],
        padded[..., 2:, 1:-1],
        padded[..., 1:-1, :-2],
        padded[..., 1:-1, 2:],
    ]
    return planes + amounts * (reduce(np.maximum, neighbours, signed) - signed)
