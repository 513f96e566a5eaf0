"""Fewer coordinates for rows that nearly lie in a small subspace, as finely sampled coefficients do."""

import numpy as np

from scatcli.arrays import Array
from scatcli.models.linalg import column_means, inner, squared_norms
from scatcli.threads import parallel_algebra
from scatcli.transforms.principal import principal_axes

DIMENSIONS = 800
LEADING = 200  # the most dimensions that a model may take from these coordinates
_MIXED_ROWS = 8  # in each of the random sums that span the subspace
_TRIAL_ROWS = 200
_BLOCK_VALUES = 2**23
_MOST_LOST = 0.3  # of the variance that the coordinates hold beyond the leading ones


def subspace_coordinates(X: Array, numbers: Array, device: str) -> Array | None:
    """(rows, up to `DIMENSIONS`) coordinates, strongest first; or None if they would lose too much.

    The subspace is found without labels. `numbers` gives each row's class, only so that a loss in a
    rare class does not pass unseen.
    """
    if X.shape[1] < 2 * DIMENSIONS or len(X) < 4 * DIMENSIONS:
        return None
    order = np.random.default_rng(0).permutation(len(X))
    trial_rows, others = order[:_TRIAL_ROWS], order[_TRIAL_ROWS:]
    centre = column_means(X[others[:DIMENSIONS]])
    sums = np.zeros((DIMENSIONS, X.shape[1]), X.dtype)
    for number in range(min(len(others) // DIMENSIONS, _MIXED_ROWS)):
        sums += X[others[number * DIMENSIONS : (number + 1) * DIMENSIONS]]
        sums -= centre
    axes = principal_axes(sums, DIMENSIONS)
    coordinates = np.empty((len(X), len(axes)), X.dtype)
    excess = np.empty(len(X))  # of each row's loss over what is allowed

    def project(rows: Array | slice) -> None:
        centred = X[rows] - centre
        kept = coordinates[rows] = inner(centred, axes, device)
        total = squared_norms(centred)
        allowed = _MOST_LOST * squared_norms(kept[:, LEADING:]) + 16 * np.finfo(X.dtype).eps * total
        excess[rows] = total - squared_norms(kept) - allowed

    project(trial_rows)  # most data fail here, before the large product
    if excess[trial_rows].sum() > 0:
        return None
    step = max(_BLOCK_VALUES // X.shape[1], 256)
    parallel_algebra(project, [slice(start, start + step) for start in range(0, len(X), step)])
    return coordinates if np.bincount(numbers, excess).max() <= 0 else None
