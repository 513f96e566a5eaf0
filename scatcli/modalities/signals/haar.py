"""The shortest wavelets: differences of running means. They keep their sign, and so a series' shape."""

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.signals.recipe import Haar


def haar_maps(signals: Array, haar: Haar) -> Array:
    """(n, channels, length) to (n, channels * paths, length): the signal, then each lag's differences."""
    count, channels, length = signals.shape
    maps = np.empty((count, channels, haar.path_count, length), np.float32)
    maps[:, :, 0] = signals
    # An offset would round the differences of a faint signal away.
    centred = signals - signals.mean(axis=2, keepdims=True)
    for number, lag in enumerate(haar.lags):
        current = _running_mean(centred, lag) if haar.smooth else centred
        for moment in range(haar.moments):
            # An odd lag leans left and right in turn, so that the result stays centred.
            before = (lag + 1 - moment % 2) // 2
            padded = np.pad(current, ((0, 0), (0, 0), (before, lag - before)), "edge")
            current = maps[:, :, 1 + number * haar.moments + moment]
            np.subtract(padded[:, :, lag:], padded[:, :, :-lag], out=current)
    return maps.reshape(count, -1, length)


def haar_labels(haar: Haar) -> Array:
    """(paths, 2): each path's lag, and how many differences it takes. The signal itself has zeros."""
    return np.array([(0, 0), *((lag, 1 + moment) for lag in haar.lags for moment in range(haar.moments))])


def _running_mean(signals: Array, width: int) -> Array:
    from scipy.ndimage import uniform_filter1d

    return np.asarray(uniform_filter1d(signals, width, axis=2))
