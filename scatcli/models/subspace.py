"""Fewer coordinates for rows that nearly lie in a small subspace, as finely sampled coefficients do."""

from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.models.linalg import column_means, inner, rounding_share, squared_norms
from scatcli.threads import at_most, parallel_algebra, thread_count
from scatcli.transforms.principal import principal_axes

DIMENSIONS = 700
LEADING = 200  # the most dimensions that a model may take from these coordinates
# What is lost is compared with what is kept beyond the leading coordinates. Beside the total variance,
# which one nuisance such as brightness can swamp, all of the fine detail could look negligible.
_MOST_LOST = 0.3
_MIXED_ROWS = 8  # in each of the random sums that span the subspace
_TRIAL_ROWS = 200
_BLOCK_VALUES = 2**23


class Projection(NamedTuple):
    coordinates: Array  # (rows, up to DIMENSIONS), strongest first
    lost: Array  # each row's squared distance from the subspace


def project(X: Array, numbers: Array, device: str) -> Projection | None:
    """None if the rows are too few or too short to gain from it, or if too much would be lost.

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
    lost, allowed = np.empty((2, len(X)), X.dtype)

    def fill(rows: Array | slice) -> None:
        centred = X[rows] - centre
        kept = coordinates[rows] = inner(centred, axes, device)
        total = squared_norms(centred)
        lost[rows] = total - squared_norms(kept)
        allowed[rows] = _MOST_LOST * squared_norms(kept[:, LEADING:]) + rounding_share(X) * total

    fill(trial_rows)  # most data fail here, before the large product
    if lost[trial_rows].sum() > allowed[trial_rows].sum():
        return None
    step = max(_BLOCK_VALUES // X.shape[1], 256)
    with at_most(thread_count() if device == "cpu" else 1):
        parallel_algebra(fill, [slice(start, start + step) for start in range(0, len(X), step)])
    return Projection(coordinates, lost) if np.bincount(numbers, lost - allowed).max() <= 0 else None
