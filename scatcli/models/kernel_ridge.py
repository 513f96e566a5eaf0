"""Gaussian kernel ridge, for numbers or for class indicators."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import clone

from scatcli.arrays import Array
from scatcli.models.base import Point
from scatcli.models.closed_form import LeastSquaresFolds
from scatcli.models.folds import Fold
from scatcli.models.kernels import KernelSum, Products, gaussian_sums, kernel_groups
from scatcli.models.linalg import penalised_solve
from scatcli.models.parameters import KernelRidgeParameters
from scatcli.models.systems import KernelSystem, working_type

EXACT_ROWS = 24_000  # a 2.3 GB kernel matrix
BLOCK_ROWS = 6_000
SWEEPS = 2
_DOUBLE_PRECISION_ROWS = 2_000
_WEIGHTED_DOUBLE_ROWS = 12_000  # a rare class has tiny penalties, which float32 would round away
_NEIGHBOURS = 64
_SHARED_KERNEL_ROWS = 12_000  # folds that share a kernel hold five matrices of its size


class KernelRidge(KernelRidgeParameters, KernelSum):
    """Solves (K + alpha I) w = y: exactly for up to `EXACT_ROWS`, and by sweeps over blocks beyond."""

    def default_grid(self) -> dict[str, list[Any]]:
        if self.task == "classification":
            return {"gamma": [0.25, 1.0], "alpha": [0.001, 0.03, 1.0]}
        return {"gamma": [0.03, 0.1, 0.3, 1.0], "alpha": [10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.001]}

    def working_bytes(self, rows: int, features: int) -> int:
        size = 8 if self.class_weight != "none" and rows <= _WEIGHTED_DOUBLE_ROWS else 4
        solving = rows**2 if rows <= EXACT_ROWS else rows * features + 2 * BLOCK_ROWS**2
        return size * (rows * features + solving)

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        targets, row_weights = self._target_columns(y), self._row_weights(y)
        dtype: type = np.float64 if len(X) <= _DOUBLE_PRECISION_ROWS else np.float32
        if row_weights is not None and _DOUBLE_PRECISION_ROWS < len(X) <= _WEIGHTED_DOUBLE_ROWS:
            dtype = working_type(min(point["alpha"] for point in grid), row_weights)
        self.support_ = self._fit_scaling(X).astype(dtype, copy=False)
        self.intercept_ = np.average(targets, axis=0, weights=row_weights)
        targets = (targets - self.intercept_).astype(self.support_.dtype)
        # A heavier row is penalised less, so it is fitted more closely.
        penalties = (np.ones(len(X)) if row_weights is None else 1 / row_weights).astype(targets.dtype)
        if len(X) > EXACT_ROWS:
            self.weights_ = np.array([self._solve_by_blocks(targets, penalties, point) for point in grid])
            return
        products, groups = Products(self.support_, self.support_, self.device), kernel_groups(grid)
        weights = {}
        for kernel, places in groups:
            matrix = products.kernel(kernel, reuse=len(groups) > 1)
            for place in places:
                spare = matrix if place == places[-1] else matrix.copy()
                weights[place] = penalised_solve(spare, grid[place]["alpha"], penalties, targets)
        self.weights_ = np.array([weights[place] for place in range(len(grid))])

    def _solve_by_blocks(self, targets: Array, penalties: Array, point: Point) -> Array:
        """Block Gauss-Seidel: each block in turn fits exactly what the others leave unexplained.

        After any step, the weights lean towards the block that came last. Their mean over the steps of
        the last sweep does not, and predicts about as well as one or two more sweeps would.
        """
        weights, mean, gamma = np.zeros_like(targets), np.zeros_like(targets), point["gamma"]
        # Neighbouring rows, such as the copies of one image, converge fastest in the same block.
        runs = np.array_split(np.arange(len(targets)), -(-len(targets) // _NEIGHBOURS))
        ends = np.linspace(0, len(targets), -(-len(targets) // BLOCK_ROWS) + 1).astype(int)
        rows = np.empty_like(self.support_, order="C")
        for sweep in range(SWEEPS):
            order = np.concatenate([runs[run] for run in np.random.default_rng(sweep).permutation(len(runs))])
            np.take(self.support_, order, axis=0, out=rows, mode="clip")  # other modes make a second copy
            for start, stop in pairwise(ends):
                block, members = order[start:stop], rows[start:stop]
                unexplained = targets[block]
                # In the first sweep, the later rows have no weights yet.
                for others in (slice(start), slice(stop, None if sweep else stop)):
                    unexplained -= gaussian_sums(
                        members, rows[others], weights[order[others]], gamma, self.device
                    )
                kernel = Products(members, members, self.device).kernel(point, reuse=False)
                weights[block] = penalised_solve(kernel, point["alpha"], penalties[block], unexplained)
                if sweep == SWEEPS - 1:
                    mean += weights / (len(ends) - 1)
        return mean

    def _fold_scores(
        self, X: Array, y: Array, folds: list[Fold], scored_copies: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        if X.shape[0] * X.shape[1] > _SHARED_KERNEL_ROWS:
            yield from super()._fold_scores(X, y, folds, scored_copies)
            return
        grid, problem = self.grid(), LeastSquaresFolds(self, y, folds, X.shape[1], scored_copies)
        alphas, groups = np.array([point["alpha"] for point in grid]), kernel_groups(grid)
        # The scaling uses no labels, so all folds share it.
        rows = clone(self)._fit_scaling(X.reshape(-1, X.shape[2]))
        rows = rows.astype(working_type(alphas.min(), problem.weights), copy=False)
        products = Products(rows, rows, self.device)
        for kernel, places in groups:
            system = KernelSystem(products.kernel(kernel, reuse=places is not groups[-1][1]))
            for some, samples, scores in problem.scores(system, alphas[places]):
                yield np.take(places, some), samples, scores
