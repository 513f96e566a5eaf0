"""Gaussian kernel ridge that learns how much each feature matters, and takes any number of rows."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from scatcli.arrays import Array
from scatcli.models.base import Point
from scatcli.models.kernels import KernelSum, Products, kernel_groups
from scatcli.models.linalg import cholesky, penalised_solve, spread
from scatcli.models.parameters import RelevanceParameters

_PILOT_ROWS = 1000  # the pilot fits only have to rank the features
_PILOT_POINT, _PILOT_ALPHA = {"gamma": 0.25}, 0.1
_FEWEST_LANDMARKS, _MOST_LANDMARKS, _ROWS_PER_LANDMARK = 1000, 2000, 8
_JITTER = 1e-7  # keeps the landmarks' kernel invertible
_BLOCK_ROWS = 4096


class RelevanceKernel(RelevanceParameters, KernelSum):
    """Each round fits a pilot model, and stretches the features along which that fit is steep.

    Beyond 1,500 rows, only some of them are centres of the kernel (Nystrom's method). All rows are fitted.
    """

    def default_grid(self) -> dict[str, list[Any]]:
        return {"gamma": [0.03, 0.15, 0.7], "alpha": [3.0, 0.5, 0.08, 0.01, 0.001]}

    def working_bytes(self, rows: int, features: int) -> int:
        return 16 * rows * features + 32 * min(rows, _MOST_LANDMARKS) * min(rows, _BLOCK_ROWS)

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        targets, row_weights = self._target_columns(y), self._row_weights(y)
        row_weights = np.ones(len(X)) if row_weights is None else row_weights
        self.intercept_ = np.average(targets, axis=0, weights=row_weights)
        targets = targets - self.intercept_
        rows = self._fit_scaling(X.astype(np.float64))
        order = np.random.default_rng(0).permutation(len(X))
        pilot = order[:_PILOT_ROWS]
        stretches = self._stretches(rows[pilot], targets[pilot], row_weights[pilot])
        self.gain_ = self.gain_ * stretches
        rows *= stretches
        landmarks = np.clip(len(X) // _ROWS_PER_LANDMARK, _FEWEST_LANDMARKS, _MOST_LANDMARKS)
        is_exact = len(X) <= 1.5 * landmarks
        self.support_ = rows if is_exact else rows[order[:landmarks]]
        products = Products(self.support_, self.support_, self.device)
        self.weights_ = np.empty((len(grid), len(self.support_), targets.shape[1]))
        for point, places in kernel_groups(grid):
            kernel, alphas = products.kernel(point), [grid[place]["alpha"] for place in places]
            if is_exact:
                self.weights_[places] = [
                    penalised_solve(kernel.copy(), alpha, 1 / row_weights, targets) for alpha in alphas
                ]
            else:
                self.weights_[places] = self._on_landmarks(rows, targets, row_weights, kernel, point, alphas)

    def _stretches(self, rows: Array, targets: Array, row_weights: Array) -> Array:
        """A factor for each feature, under which the rows keep their total variance."""
        # Heavy rows keep the usual penalty, or the noise of a rare class would set the slopes.
        stretches, penalties = np.ones(rows.shape[1]), row_weights.max() / row_weights
        if targets.shape[1] > 10:  # a few random mixtures of the classes are as steep as all of them
            targets = targets @ np.random.default_rng(0).standard_normal((targets.shape[1], 10))
        for _ in range(self.rounds):
            stretched = rows * stretches
            kernel = Products(stretched, stretched, self.device).kernel(_PILOT_POINT, reuse=False)
            slopes = np.zeros(rows.shape[1])
            for weights in penalised_solve(kernel.copy(), _PILOT_ALPHA, penalties, targets).T:
                gradients = (kernel * weights) @ stretched - (kernel @ weights)[:, None] * stretched
                slopes += row_weights @ np.square(gradients)
            if not slopes.any():
                break
            # The fourth root moves only halfway, so a weak feature is not lost in the first round.
            stretches = (slopes * stretches**2) ** 0.25
            stretches /= stretches.max()
            stretches /= np.sqrt(spread(rows * stretches))
        return stretches

    def _on_landmarks(
        self,
        rows: Array,
        targets: Array,
        row_weights: Array,
        kernel: Array,
        point: Point,
        alphas: list[float],
    ) -> list[Array]:
        """The landmarks' weights for each penalty. `kernel` is the one between landmarks."""
        lower = cholesky(kernel, _JITTER)
        matrix, right = np.zeros_like(kernel), np.zeros((len(kernel), targets.shape[1]))
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            roots = np.sqrt(row_weights[block])[:, None]
            cross = Products(rows[block], self.support_, self.device).kernel(point, reuse=False) * roots
            features = solve_triangular(lower, cross.T, lower=True, overwrite_b=True, check_finite=False)
            matrix += features @ features.T
            right += features @ (targets[block] * roots)
        return [
            solve_triangular(lower, penalised_solve(matrix.copy(), alpha, 1.0, right), lower=True, trans="T")
            for alpha in alphas
        ]
