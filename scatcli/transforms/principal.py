"""Principal components: of a class, of a table, or of the features that enter a kernel."""

import numpy as np
from scipy.linalg import lapack

from scatcli.arrays import Array

_LARGEST_EXACT = 1000  # beyond this many rows and columns, the exact eigenproblem dominates
_SPARE_DIRECTIONS, _ITERATIONS = 20, 3
_NEGLIGIBLE_VARIANCE = 1e-11  # of the largest
_RIDGE = 1e-13  # of the trace; it lets dependent rows be factorised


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
    for step in range(_ITERATIONS):
        axes = _orthonormal(axes @ centred.T) @ centred
        axes = _orthonormal(axes) if step < _ITERATIONS - 1 else _exact_axes(axes, count)
    return axes


def refined_axes(centred: Array, count: int) -> Array:
    """The same, and far quicker, for rows whose first coordinates are a good guess at the directions."""
    if count < 1:
        return centred[:0]
    scatter = centred.T @ centred
    axes = scatter[: count + _SPARE_DIRECTIONS]
    for _ in range(_ITERATIONS - 1):
        axes = _orthonormal(axes) @ scatter
    axes = _exact_axes(axes, count)
    # This works on squared variances, so beside a very strong direction it misses the weak ones.
    return axes if len(axes) == count else principal_axes(centred, count)


def _orthonormal(rows: Array) -> Array:
    """Rows that span the same space. Where the given ones are dependent, some are shorter than 1."""
    data = rows.astype(np.float64, copy=False)
    products = data @ data.T
    products.flat[:: len(data) + 1] += _RIDGE * (products.trace() or 1.0)
    inverse = lapack.dtrtri(np.linalg.cholesky(products), lower=True)[0]
    return (inverse @ data).astype(rows.dtype, copy=False)


def _exact_axes(centred: Array, count: int) -> Array:
    if not centred.size:
        return centred
    data, wide = centred.astype(np.float64, copy=False), len(centred) < centred.shape[1]
    variances, vectors = np.linalg.eigh(data @ data.T if wide else data.T @ data)
    kept = np.flatnonzero(variances > _NEGLIGIBLE_VARIANCE * variances[-1])[::-1][:count]
    axes = (vectors[:, kept] / np.sqrt(variances[kept])).T @ data if wide else vectors[:, kept].T
    return np.ascontiguousarray(axes, centred.dtype)
