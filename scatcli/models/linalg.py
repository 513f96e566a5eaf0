"""The matrix products on which the models spend their time."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from scatcli.arrays import Array
from scatcli.errors import InputError

_ROUNDING_ERRORS = 16


def inner(left: Array, right: Array, device: str) -> Array:
    """All inner products between the rows of two matrices."""
    if device == "cpu":
        # NumPy computes half of a matrix's product with itself, and mirrors it. With many short rows,
        # the mirroring takes longer than the other half would.
        is_narrow = left is right and len(left) > 10 * left.shape[1]
        return left @ (right.copy() if is_narrow else right).T
    from scatcli.transforms.torch_device import inner_products

    return inner_products(left, right, device)


def cholesky(matrix: Array, alpha: float, penalties: Array | float = 1.0) -> Array:
    """The lower factor of a symmetric matrix, with alpha x penalties added to its diagonal. Overwrites it."""
    matrix.flat[:: len(matrix) + 1] += alpha * penalties
    try:
        # The transpose is the same matrix in LAPACK's order, which spares a copy.
        return cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)[0]
    except LinAlgError as error:
        raise InputError(f"the kernel matrix is singular at model.alpha = {alpha:g}: raise it") from error


def penalised_solve(matrix: Array, alpha: float, penalties: Array | float, right: Array) -> Array:
    """The solution of (matrix + alpha diag(penalties)) x = right. Overwrites the matrix."""
    return cho_solve((cholesky(matrix, alpha, penalties), True), right, check_finite=False)


def squared_norms(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def rounding_share(values: Array) -> float:
    """Below this share of a sum of squares, a variance is only rounding in these values' type."""
    return _ROUNDING_ERRORS * float(np.finfo(values.dtype).eps)


def column_means(rows: Array) -> Array:
    # Summed in float64: down a long column, float32 would lose digits.
    return rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)


def spread(centred: Array) -> float:
    """The mean squared distance to the mean, which makes penalties independent of units."""
    return float(squared_norms(centred).mean(dtype=np.float64)) or 1.0
