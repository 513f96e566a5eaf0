"""How an image's brightness curves, at several scales. Rare values mark small spots, pits and cracks."""

from collections.abc import Iterator

import numpy as np

from scatcli.arrays import Array

_QUANTILES = np.array([0, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 1])
_CENTRAL = slice(2, 7)  # of those: 1% to 99%
_MAPS = 5
_DARK_FLOOR = 0.1  # of the mean brightness; it keeps the logarithm from blowing up noise in the shadows
_MARGIN = 10  # the inner part leaves out one such share of each side, where an object's edge often lies

# How much each of a level's spot values counts. A small defect moves only the extreme quantiles.
SPOT_WEIGHTS = np.tile([6, 6, 2, 1, 1, 1, 2, 6, 6], 2 * _MAPS)
RELIEF_PER_LEVEL = 2 * len(_QUANTILES[_CENTRAL])


def spots(images: Array, levels: int) -> Array:
    """(n, values): quantiles of each curvature map, over the whole image and over its inner part."""
    parts = []
    for maps in _curvature_maps(images, levels):
        top, left = (min(max(side // _MARGIN, 1), (side - 1) // 2) for side in maps.shape[2:])
        inner = maps[:, :, top : maps.shape[2] - top, left : maps.shape[3] - left]
        parts += [_quantiles(maps), _quantiles(inner)]
    return np.concatenate(parts, axis=1).reshape(len(images), -1)


def relief(images: Array, levels: int) -> Array:
    """(n, values): quantiles of the principal curvatures, over their range, and so free of contrast.

    They tell bright ridges from dark valleys, which a wavelet's modulus cannot.
    """
    parts = []
    for maps in _curvature_maps(images, levels):
        found = _quantiles(maps[:, :2])[..., _CENTRAL]
        parts.append(found / (found[:, :1, -1:] - found[:, 1:, :1] + np.float32(1e-6)))
    return np.concatenate(parts, axis=1).reshape(len(images), -1)


def _curvature_maps(images: Array, levels: int) -> Iterator[Array]:
    """For each level of a pyramid, (n, 5, H, W): the Hessian's two eigenvalues, then xx, yy and |xy|."""
    floor = _DARK_FLOOR * images.mean(axis=(1, 2), keepdims=True) + np.float32(1e-12)
    level = np.log1p(images / floor)
    for _ in range(levels):
        # Each map is kept at every second pixel, which is also the next level.
        smooth = _blurred(np.pad(level, ((0, 0), (3, 3), (3, 3)), "edge"))
        before, here, after = slice(None, -2, 2), slice(1, -1, 2), slice(2, None, 2)
        level = smooth[:, here, here].copy()
        maps = np.empty((len(images), _MAPS, *level.shape[1:]), np.float32)
        xx = np.subtract(smooth[:, here, before] + smooth[:, here, after], 2 * level, out=maps[:, 2])
        yy = np.subtract(smooth[:, before, here] + smooth[:, after, here], 2 * level, out=maps[:, 3])
        across = smooth[:, after] - smooth[:, before]
        xy = np.abs((across[:, :, after] - across[:, :, before]) / 4, out=maps[:, 4])
        middle, half_gap = (xx + yy) / 2, (xx - yy) / 2
        radius = np.sqrt(half_gap * half_gap + xy * xy)
        maps[:, 0], maps[:, 1] = middle + radius, middle - radius
        yield maps


def _blurred(images: Array) -> Array:
    """The binomial filter 1 4 6 4 1 along both axes, which takes two pixels from each edge."""
    for _ in range(4):
        images = images[:, 1:] + images[:, :-1]
    for _ in range(4):
        images = images[:, :, 1:] + images[:, :, :-1]
    return images / 256


def _quantiles(maps: Array) -> Array:
    ordered = np.sort(maps.reshape(*maps.shape[:2], -1))
    return ordered[..., np.rint(_QUANTILES * (ordered.shape[-1] - 1)).astype(int)]
