"""Linear least squares with a penalty, for numbers or for class indicators."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.models.base import Point, TunedModel
from scatcli.models.closed_form import LeastSquaresFolds
from scatcli.models.folds import Fold
from scatcli.models.linalg import column_means, spread
from scatcli.models.parameters import RidgeParameters
from scatcli.models.systems import LinearSystem, smaller_spectrum, working_type

_MOST_WEIGHTS = 2**24  # over a whole grid


class Ridge(RidgeParameters, TunedModel):
    """`alpha` is relative to the mean squared distance to the mean."""

    LEARNED = ("centre_", "intercept_", "weights_")
    _factors: tuple[Array, Array, Array, float] | None = None

    def default_grid(self) -> dict[str, list[Any]]:
        return {"alpha": [float(f"{alpha:.2g}") for alpha in np.logspace(3, -5, 33)]}

    def working_bytes(self, rows: int, features: int) -> int:
        return 8 * rows * features + 32 * min(rows, features) ** 2

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        self.centre_ = column_means(X)
        centred, targets = np.subtract(X, self.centre_, dtype=np.float64), self._target_columns(y)
        unit, row_weights = spread(centred), self._row_weights(y)
        self.intercept_ = np.average(targets, axis=0, weights=row_weights)
        targets = targets - self.intercept_
        if row_weights is not None:
            self.centre_ = (row_weights @ X / row_weights.sum()).astype(X.dtype)
            np.subtract(X, self.centre_, out=centred, dtype=np.float64)
            centred *= np.sqrt(row_weights)[:, None]
            targets *= np.sqrt(row_weights)[:, None]
        # One eigendecomposition, of the smaller Gram matrix, serves every penalty.
        variances, vectors, wide = smaller_spectrum(centred, self.device)
        projected = vectors.T @ (targets if wide else centred.T @ targets)
        if len(grid) > 1 and len(grid) * X.shape[1] * targets.shape[1] > _MOST_WEIGHTS:
            # Too many to store, so each penalty is applied while scoring.
            self._factors = centred.T @ vectors if wide else vectors, projected, variances, unit
            return
        shrunk = np.hstack([projected / (variances + point["alpha"] * unit)[:, None] for point in grid])
        weights = centred.T @ (vectors @ shrunk) if wide else vectors @ shrunk
        self.weights_ = weights.reshape(X.shape[1], len(grid), -1)

    def _fold_scores(
        self, X: Array, y: Array, folds: list[Fold], scored_copies: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        alphas, rows = np.array([point["alpha"] for point in self.grid()]), X.reshape(-1, X.shape[2])
        problem = LeastSquaresFolds(self, y, folds, X.shape[1], scored_copies)
        # The scaling uses no labels, so all folds share it.
        rows = (rows - column_means(rows)).astype(working_type(alphas.min(), problem.weights), copy=False)
        rows *= spread(rows) ** -0.5
        return problem.scores(LinearSystem(rows, self.device), alphas)

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        if self._factors is not None:
            axes, projected, variances, unit = self._factors
            coordinates = (X - self.centre_) @ axes
            scores = [coordinates / (variances + point["alpha"] * unit) @ projected for point in grid]
            return np.array(scores) + self.intercept_
        return np.tensordot(X - self.centre_, self.weights_, 1).transpose(1, 0, 2) + self.intercept_
