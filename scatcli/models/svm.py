"""Support vector machines: BLAS computes the kernels, and scikit-learn's libsvm solves."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.models.base import Point
from scatcli.models.kernels import KernelModel, Products, kernel_groups
from scatcli.models.parameters import SvmParameters

WHOLE_KERNEL_ROWS = 12_000  # beyond this, each pair of classes gets its own kernel matrix
_TUBE = 0.1  # of the target's standard deviation


class SupportVectors(SvmParameters, KernelModel):
    """One against one for classes, and epsilon-insensitive regression for numbers."""

    LEARNED = ("centre_", "gain_", "support_", "weights_", "weight_rows_", "weight_columns_", "intercepts_")

    def default_grid(self) -> dict[str, list[Any]]:
        if self.chosen_kernel == "polynomial":
            return {"degree": [1, 2, 3, 4], "C": [0.1, 1.0, 10.0, 100.0]}
        if self.task == "classification":
            return {"gamma": [0.03, 0.1, 0.3, 1.0], "C": [1.0, 10.0, 100.0, 1000.0]}
        return {"gamma": [0.03, 0.1, 0.3, 1.0, 2.0], "C": [0.3, 1.0, 3.0, 10.0]}

    def working_bytes(self, rows: int, features: int) -> int:
        largest_problem = rows if self.task == "regression" else min(rows, WHOLE_KERNEL_ROWS)
        return 4 * rows * features + 12 * largest_problem**2

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        if self.task == "classification" and len(self.classes_) < 2:
            raise InputError("an svm cannot learn from one class: give it samples of another")
        rows, row_weights = self._fit_scaling(X), self._row_weights(y)
        problems = [np.arange(len(X))]
        if self.task == "classification" and len(X) > WHOLE_KERNEL_ROWS:
            problems = [np.flatnonzero(np.isin(y, pair)) for pair in self._pairs()]
        machines: list[list[tuple[Any, Array]]] = [[] for _ in grid]
        for members in problems:
            subset = rows[members]
            products = Products(subset, subset, self.device)
            for kernel, places in kernel_groups(grid):
                matrix = products.kernel(kernel, len(grid) > 1).astype(np.float64, copy=False)
                for place in places:
                    machines[place].append(self._solve(matrix, y, row_weights, grid[place]["C"], members))
        solutions = list(itertools.chain(*machines))
        weights = sparse.hstack([weights for weights, _ in solutions]).tocoo()
        used, self.weight_rows_ = np.unique(weights.row, return_inverse=True)
        self.support_ = rows[used] if len(used) else rows[:1]
        self.weight_columns_, self.weights_ = weights.col, weights.data
        self.intercepts_ = np.concatenate([intercepts for _, intercepts in solutions]).reshape(len(grid), -1)

    def _pairs(self) -> Array:
        return np.transpose(np.triu_indices(len(self.classes_), 1))

    def _solve(
        self, kernel: Array, y: Array, row_weights: Array | None, C: float, members: Array
    ) -> tuple[Any, Array]:
        """Sparse (rows, machines) weights, and intercepts. A positive margin votes for the first class."""
        from sklearn.svm import SVC, SVR

        size, y = len(y), y[members]
        if self.task == "regression":
            solver = SVR(kernel="precomputed", C=C, epsilon=_TUBE).fit(kernel, y)
            place = members[solver.support_], np.zeros_like(solver.support_)
            return sparse.coo_array((solver.dual_coef_[0], place), shape=(size, 1)), solver.intercept_
        solver = SVC(kernel="precomputed", C=C)
        solver.fit(kernel, y, sample_weight=None if row_weights is None else row_weights[members])
        count = len(solver.classes_)
        machine = np.zeros((count, count), int)
        machine[np.triu_indices(count, 1)] = np.arange(len(solver.intercept_))
        # libsvm lists each support vector's weight against every class but its own.
        own, slot = np.repeat(np.arange(count), solver.n_support_), np.arange(count - 1)[:, None]
        columns = (machine + machine.T)[own, slot + (slot >= own)]
        place = np.tile(members[solver.support_], count - 1), columns.ravel()
        sign = -1 if count == 2 else 1  # scikit-learn flips the binary case
        weights = sparse.coo_array(
            (sign * solver.dual_coef_.ravel(), place), shape=(size, len(solver.intercept_))
        )
        weights.eliminate_zeros()
        return weights, sign * solver.intercept_

    def _scores_per_row(self, grid: list[Point]) -> int:
        return max(super()._scores_per_row(grid), self.intercepts_.shape[1])  # a margin for each pair

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        products, count = self._products_with_support(X), self.intercepts_.shape[1]
        shape = self.intercepts_.size, len(self.support_)
        weights = sparse.csr_array((self.weights_, (self.weight_columns_, self.weight_rows_)), shape=shape)
        scores = {}
        for kernel, places in kernel_groups(grid):
            matrix = np.ascontiguousarray(products.kernel(kernel).T, np.float64)
            for place in places:
                margins = (weights[place * count : (place + 1) * count] @ matrix).T + self.intercepts_[place]
                scores[place] = margins if self.task == "regression" else self._votes(margins)
        return np.array([scores[place] for place in range(len(grid))])

    def _votes(self, margins: Array) -> Array:
        first, second = (sparse.eye_array(len(self.classes_), format="csr")[side] for side in self._pairs().T)
        votes = (margins > 0) @ first + (margins <= 0) @ second
        totals = margins @ (first - second)
        return votes + totals / (3 * (np.abs(totals) + 1))  # too small to outweigh a vote; it breaks ties
