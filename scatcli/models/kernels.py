"""Gaussian and polynomial kernels, both derived from one matrix of inner products."""

import numpy as np

from scatcli.arrays import Array
from scatcli.models.base import Point, TunedModel
from scatcli.models.linalg import column_means, inner, spread, squared_norms
from scatcli.threads import parallel_algebra, parallel_map, thread_count

_TILE = 512, 512  # rows, and rows of the support
_DEVICE_TILE = 8192, 8192


class Products:
    """The inner products between two sets of rows, computed once for all kernels."""

    def __init__(self, left: Array, right: Array, device: str) -> None:
        self.values = inner(left, right, device)
        self.left_norms, self.right_norms = squared_norms(left), squared_norms(right)

    def kernel(self, point: Point, reuse: bool = True) -> Array:
        """(1 + <x, y>)^degree, or exp(-gamma |x - y|^2). Without `reuse`, it overwrites the products."""
        result = np.empty_like(self.values) if reuse else self.values
        step = max(2**18 // result.shape[1], 1)  # blocks that stay in the cache

        def fill(start: int) -> None:
            rows = slice(start, start + step)
            if "degree" in point:
                base = self.values[rows] + 1
                result[rows] = base
                for _ in range(int(point["degree"]) - 1):
                    result[rows] *= base
                return
            block = np.multiply(self.values[rows], 2 * point["gamma"], out=result[rows])
            block -= point["gamma"] * self.left_norms[rows, None]
            block -= point["gamma"] * self.right_norms
            np.exp(block, out=block)

        starts = range(0, len(result), step)
        if len(starts) < 16:
            for start in starts:
                fill(start)
        else:
            parallel_map(fill, starts)
        return result


def gaussian_sums(rows: Array, support: Array, weights: Array, gamma: float, device: str) -> Array:
    """exp(-gamma |row - support|^2) @ weights, a tile at a time, so that the kernel stays in the cache."""
    # Two more columns put the whole exponent into one product.
    left = np.column_stack([2 * gamma * rows, -gamma * squared_norms(rows), np.ones(len(rows), rows.dtype)])
    height, width = _TILE if device == "cpu" else _DEVICE_TILE

    def add_up(starts: Array) -> Array:
        sums = np.zeros((len(rows), weights.shape[1]), weights.dtype)
        for start in starts:
            some = support[start : start + width]
            right = np.column_stack([some, np.ones(len(some), some.dtype), -gamma * squared_norms(some)])
            for top in range(0, len(rows), height):
                tile = inner(left[top : top + height], right, device)
                sums[top : top + height] += np.exp(tile, out=tile) @ weights[start : start + width]
        return sums

    shares = np.array_split(np.arange(0, len(support), width), thread_count() if device == "cpu" else 1)
    return np.sum(parallel_algebra(add_up, shares), axis=0)


def kernel_groups(grid: list[Point]) -> list[tuple[Point, list[int]]]:
    """Each distinct kernel, with the places in the grid that use it."""
    places: dict[tuple[str, float], list[int]] = {}
    for place, point in enumerate(grid):
        name = "degree" if "degree" in point else "gamma"
        places.setdefault((name, point[name]), []).append(place)
    return [({name: value}, members) for (name, value), members in places.items()]


class KernelModel(TunedModel):
    """Kernels see centred rows of unit mean square, so `gamma` and `degree` are free of units."""

    support_: Array

    def _fit_scaling(self, X: Array) -> Array:
        self.centre_ = column_means(X)
        centred = X - self.centre_
        self.gain_ = spread(centred) ** -0.5
        centred *= self.gain_
        return centred

    def _products_with_support(self, X: Array) -> Products:
        return Products((X - self.centre_) * self.gain_, self.support_, self.device)

    def _values_per_row(self) -> int:
        return max(len(self.support_), self.n_features_in_) // 4 + 1


class KernelSum(KernelModel):
    """Its scores are an intercept, plus the kernel at each row of the support times a weight."""

    LEARNED = ("centre_", "gain_", "support_", "intercept_", "weights_")

    intercept_: Array
    weights_: Array  # (grid, support, columns)

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        products = self._products_with_support(X)
        scores = np.empty((len(grid), len(X), len(self.intercept_)))
        for kernel, places in kernel_groups(grid):
            scores[places] = products.kernel(kernel, len(grid) > 1) @ self.weights_[places] + self.intercept_
        return scores
