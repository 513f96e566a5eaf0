"""Principal components: of a class, of a table, or of the features that enter a kernel."""

import numpy as np

from scatcli.arrays import Array

_LARGEST_EXACT = 1000  # beyond this many rows and columns, the exact eigenproblem dominates
_SPARE_DIRECTIONS, _ITERATIONS = 20, 3
_NEGLIGIBLE_VARIANCE = 1e-11  # of the largest


def principal_axes(centred: Array, count: int) -> Array:
    """Up to `count` orthonormal directions of largest variance, as rows."""
    if count < 1:
        return centred[:0]
    if min(centred.shape) <= max(_LARGEST_EXACT, 4 * count):
        return _exact_axes(centred, count)
    # Subspace iteration. Each half-step is made orthonormal again, without which
    # float32 would lose all but the strongest directions. That takes only matrix products, and is
    # much faster than the LU and QR steps of a library's randomised SVD.
    size = count + _SPARE_DIRECTIONS
    axes = (
        np.random.default_rng(0).standard_normal((size, centred.shape[1]), np.float32).astype(centred.dtype)
    )
    for _ in range(_ITERATIONS):
        axes = _exact_axes(_exact_axes(axes @ centred.T, size) @ centred, size)
    return axes[:count]


def _exact_axes(centred: Array, count: int) -> Array:
    if not centred.size:
        return centred
    data, wide = centred.astype(np.float64, copy=False), len(centred) < centred.shape[1]
    variances, vectors = np.linalg.eigh(data @ data.T if wide else data.T @ data)
    kept = np.flatnonzero(variances > _NEGLIGIBLE_VARIANCE * variances[-1])[::-1][:count]
    axes = (vectors[:, kept] / np.sqrt(variances[kept])).T @ data if wide else vectors[:, kept].T
    return np.ascontiguousarray(axes, centred.dtype)
