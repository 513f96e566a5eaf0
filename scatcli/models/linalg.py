"""The matrix products on which the models spend their time."""

import numpy as np

from scatcli.arrays import Array


def inner(left: Array, right: Array, device: str) -> Array:
    """All inner products between the rows of two matrices."""
    if device == "cpu":
        return left @ right.T
    from scatcli.transforms.torch_device import full_precision, to_device

    dtype = np.result_type(left, right)
    with full_precision():
        return (
            (
                to_device(left.astype(dtype, copy=False), device)
                @ to_device(right.astype(dtype, copy=False), device).T
            )
            .cpu()
            .numpy()
        )


def squared_norms(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def column_means(rows: Array) -> Array:
    # Summed in float64: down a long column, float32 would lose digits.
    return rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)


def spread(centred: Array) -> float:
    """The mean squared distance to the mean, which makes penalties independent of units."""
    return float(squared_norms(centred).mean(dtype=np.float64)) or 1.0
