"""Linear least squares with a penalty, for numbers or for class indicators."""

from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.models.base import Point, TunedModel
from scatcli.models.linalg import column_means, inner, spread
from scatcli.models.parameters import RidgeParameters


class Ridge(RidgeParameters, TunedModel):
    """`alpha` is relative to the mean squared distance to the mean."""

    LEARNED = ("centre_", "intercept_", "weights_")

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
        wide = len(X) < X.shape[1]
        side = centred if wide else centred.T
        variances, vectors = np.linalg.eigh(inner(side, side, self.device))
        kept = variances > 1e-12 * variances[-1]
        variances, vectors = variances[kept], vectors[:, kept]
        projected = vectors.T @ (targets if wide else centred.T @ targets)
        shrunk = np.hstack([projected / (variances + point["alpha"] * unit)[:, None] for point in grid])
        weights = centred.T @ (vectors @ shrunk) if wide else vectors @ shrunk
        self.weights_ = weights.reshape(X.shape[1], len(grid), -1)

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        return np.tensordot(X - self.centre_, self.weights_, 1).transpose(1, 0, 2) + self.intercept_
