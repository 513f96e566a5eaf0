"""Changes the spacing or the size of volumes, about their centre."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from scatcli.arrays import Array

_CUBIC_REACH = 2  # in voxels of the coarser grid


def resampled_size(size: Sequence[int], steps: Sequence[float]) -> tuple[int, ...]:
    """The size once each axis is sampled every `step` of its voxels."""
    return tuple(max(round(length / step), 1) for length, step in zip(size, steps, strict=True))


def resample(volumes: Array, steps: Sequence[float]) -> Array:
    """(..., D, H, W) sampled every `step` voxels along each axis, as float32."""
    volumes = volumes.astype(np.float32, copy=False)
    # The axis that shrinks most comes first, which leaves the least work for the others.
    for axis in sorted(range(-3, 0), key=lambda axis: -steps[axis]):
        if steps[axis] == 1:
            continue
        matrix, shape = _cubic_weights(volumes.shape[axis], steps[axis]), list(volumes.shape)
        if axis == -1:
            volumes = volumes @ matrix.T
        else:
            volumes = matrix @ volumes.reshape(*shape[:axis], shape[axis], -1)
        shape[axis] = len(matrix)
        volumes = volumes.reshape(shape)
    return volumes


def resample_sample(volume: Array, steps: Sequence[float]) -> Array:
    """The same for one volume with any channels last. A single channel gets no axis."""
    channels = np.moveaxis(volume.reshape(*volume.shape[:3], -1), -1, 0)
    # Copied into one layout first, so that the sums do not depend on how the file was oriented.
    channels = resample(np.ascontiguousarray(channels, np.float32), steps)
    return channels[0] if len(channels) == 1 else np.ascontiguousarray(np.moveaxis(channels, 0, -1))


def framed(volumes: Array, size: Sequence[int]) -> Array:
    """(..., D, H, W) cropped to `size`, or padded to it with their outermost voxels."""
    for axis, wanted in zip(range(-3, 0), size, strict=True):
        if (length := volumes.shape[axis]) != wanted:
            volumes = volumes.take(np.arange(wanted) + (length - wanted) // 2, axis, mode="clip")
    return volumes


@lru_cache(maxsize=64)
def _cubic_weights(length: int, step: float) -> Array:
    """(outputs, length): Catmull-Rom interpolation, widened against aliasing where the step exceeds 1."""
    (count,) = resampled_size([length], [step])
    places = (np.arange(count) - (count - 1) / 2) * step + (length - 1) / 2
    gaps = np.abs(places[:, None] - np.arange(length)) / max(step, 1)
    near, far = (1.5 * gaps - 2.5) * gaps**2 + 1, ((2.5 - 0.5 * gaps) * gaps - 4) * gaps + 2
    weights = np.where(gaps < 1, near, np.where(gaps < _CUBIC_REACH, far, 0))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
