"""A small description of a volume that a noisier, rescaled or resampled copy of it nearly shares."""

from itertools import permutations

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import as_sketches
from scatcli.modalities.volumes.resampling import resample

_SIDE = 12
_DETAIL_WIDTH = 1.0  # in thumbnail voxels; anything broader is what all scans of one organ share
_SPACE = (1, 2, 3)


def sketch_volumes(stack: Array) -> Array:
    """(n, 2, values): the fine detail of a thumbnail, and a form of it that flips and quarter turns keep."""
    from scipy.fft import dctn
    from scipy.ndimage import gaussian_filter

    grey = stack.mean(axis=4, dtype=np.float32) if stack.ndim == 5 else stack
    small = resample(grey, [side / _SIDE for side in grey.shape[1:]])
    detail = small - gaussian_filter(small, _DETAIL_WIDTH, axes=_SPACE)
    detail[np.ptp(small, axis=_SPACE) <= 1e-5 * np.abs(small).max(axis=_SPACE)] = 0  # rounding is not detail
    detail /= np.maximum(np.abs(detail).max(axis=_SPACE, keepdims=True), 1e-30)

    # A flip changes only the signs of cosine coefficients, and swapping axes permutes them.
    sizes = np.abs(dctn(detail, axes=_SPACE))
    unoriented = np.sort([sizes.transpose(0, *order) for order in permutations(_SPACE)], axis=0)
    # The six places that a permutation exchanges hold the same sorted values, so each keeps another one.
    places = np.indices((_SIDE,) * 3)
    ranks = 2 * places.argmax(axis=0) + (np.sign(places - np.roll(places, 1, axis=0)).sum(axis=0) > 0)
    unoriented = np.take_along_axis(unoriented, ranks[None, None], axis=0)[0]
    return as_sketches(np.stack([detail, unoriented], axis=1).reshape(len(stack), 2, -1))
