"""Short descriptions of a whole volume, which do not depend on its size."""

from functools import lru_cache

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.wavelet3d.settings import Settings

_QUANTILES = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999)
INTENSITY_COUNT = len(_QUANTILES) + 2
_ROUNDING = 1e-6  # of a volume's largest coefficient


def path_ratios(coefficients: Array, wavelet: Settings) -> Array:
    """(..., paths) global coefficients to (..., paths - 1) logarithms, without the path of order 0.

    Paths rise and fall together with a volume's contrast. Each is therefore divided by its parent, and
    each other power by the plain mean, which leaves how a pattern is arranged and how sparse it is.
    """
    sizes = coefficients[..., 1:].astype(np.float64) ** (1 / np.array(wavelet.path_powers[1:]))
    largest = sizes.max(axis=-1, keepdims=True)
    # A blank volume gets zeros. Huge negative logarithms would swamp the spread of all the others.
    logs = np.log(sizes + np.where(largest > 0, _ROUNDING * largest, 1))
    with_order_0 = np.insert(logs, 0, 0, axis=-1)  # so that the first layer is divided by 1
    return (logs - with_order_0[..., _divisors(wavelet)]).astype(np.float32)


@lru_cache(maxsize=16)
def _divisors(wavelet: Settings) -> list[int]:
    """For each path but the first, the number of the path that it is divided by."""
    labels = list(zip(wavelet.wavelet_paths, wavelet.path_powers, strict=True))
    numbers = {label: number for number, label in enumerate(labels)}
    return [numbers[path[:-1] if power == 1 else path, 1] for path, power in labels[1:]]


def intensities(volumes: Array) -> Array:
    """(..., D, H, W) to (..., INTENSITY_COUNT): the voxels' quantiles, mean and standard deviation."""
    voxels = np.sort(volumes.reshape(*volumes.shape[:-3], -1), axis=-1)
    quantiles = voxels[..., np.rint(np.array(_QUANTILES) * (voxels.shape[-1] - 1)).astype(int)]
    moments = np.stack([voxels.mean(axis=-1), voxels.std(axis=-1)], axis=-1)
    return np.concatenate([quantiles, moments], axis=-1)
