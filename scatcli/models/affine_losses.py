"""From a sample's coordinates in each class's affine space to its penalised losses."""

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_map

_CACHED_VALUES = 2**18


def unit_of_beta(nearest: Array, weights: Array | None) -> float:
    """The mean of the training rows' squared distances to their nearest class mean."""
    mean = nearest.mean(dtype=np.float64) if weights is None else np.average(nearest, weights=weights)
    return max(float(mean), 0.0)


def residuals_after(distances: Array, coordinates: Array) -> Array:
    """What is left of squared distances after none, and after each, of the (k, ...) coordinates."""
    residuals = np.empty((len(coordinates) + 1, *distances.shape), coordinates.dtype)
    residuals[0] = distances
    for k, coordinate in enumerate(coordinates):
        np.subtract(residuals[k], coordinate * coordinate, out=residuals[k + 1])
    return residuals


def dimension_costs(betas: list[float], unit: float, residuals: Array) -> Array:
    """(k, betas): what is added to the residuals of each dimension."""
    return (unit * np.outer(np.arange(len(residuals)), betas)).astype(residuals.dtype)


def negated_losses(residuals: Array, betas: list[float], unit: float) -> Array:
    """(betas, ...) from (k, ...) residuals: the least sum of a residual and its cost, negated."""
    flat, rising = residuals.reshape(len(residuals), -1), sorted(betas)
    costs = dimension_costs(rising, unit, flat)[:, :, None]
    scores = np.empty((len(betas), flat.shape[1]), flat.dtype)
    step = max(_CACHED_VALUES // len(betas), 1)

    def fill(start: int) -> None:
        block = flat[:, start : start + step]
        losses = np.repeat(block[:1], len(betas), axis=0)
        candidates = np.empty_like(losses)
        # A dimension can win only under the betas at which it gains more than it costs.
        counts = np.searchsorted(np.multiply(unit, rising), (block[:-1] - block[1:]).max(axis=1))
        for k, count in enumerate(counts.tolist(), start=1):
            np.add(block[k], costs[k, :count], out=candidates[:count])
            np.minimum(losses[:count], candidates[:count], out=losses[:count])
        scores[np.argsort(betas), start : start + step] = np.negative(losses, out=losses)

    parallel_map(fill, range(0, flat.shape[1], step))
    return scores.reshape(-1, *residuals.shape[1:])
