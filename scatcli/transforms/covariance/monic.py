"""Monic cubic wavelets: a spline between two quartiles of the spectrum, at geometric scales."""

import math

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.covariance.family import Family

_SCALE_RANGE = 20  # the ratio of the largest scale to the smallest
# The spline runs between the knots x1 and x2, and its peak is about 0.3 x2 / x1, so that ratio is capped.
# With few rows for each column, sampling noise alone drives x1 towards 0. The cap is then near the ratio
# of a well-sampled cohort. With more rows the cap is loose, and only collinear columns reach it.
_FEW_ROWS_A_COLUMN = 2
_MAX_KNOT_RATIO_FEW_ROWS = 4
_MAX_KNOT_RATIO = 50
_MIN_UPPER_KNOT = 1e-6


class Monic(Family):
    @property
    def gamma(self) -> float:
        return 1.0

    def fit_shape(self, spectrum: Array, eigenvectors: Array, rows: int) -> dict[str, float]:
        ascending, size = np.sort(spectrum), len(spectrum)
        x2 = max(float(ascending[min(math.ceil(3 * size / 4), size - 1)]), _MIN_UPPER_KNOT)
        max_ratio = _MAX_KNOT_RATIO_FEW_ROWS if rows < _FEW_ROWS_A_COLUMN * size else _MAX_KNOT_RATIO
        x1 = max(float(ascending[size // 4]), x2 / max_ratio)
        knots = {"x1": x1, "x2": x2, "largest": float(ascending[-1]) or self.gamma}
        diagonals = self._wavelets(spectrum, **knots) @ (eigenvectors**2).T
        return {**knots, "c": float(diagonals.max()) or 1.0}

    def responses(self, x: Array) -> Array:
        x1, x2, largest, c = (self.shape[name] for name in ("x1", "x2", "largest", "c"))
        low_pass = c * np.exp(-((x / (0.6 * largest / _SCALE_RANGE)) ** 4))
        return np.vstack([low_pass, self._wavelets(x, x1, x2, largest)])

    def _wavelets(self, x: Array, x1: float, x2: float, largest: float) -> Array:
        scales = x2 / largest * _SCALE_RANGE ** np.linspace(0, 1, self.J - 1)
        t = scales[:, None] * x
        width = x2 - x1
        s = (np.clip(t, x1, x2) - x1) / (width or 1)
        spline = 1 + 2 * width * s * (1 - s) * ((1 - s) / x1 + s / x2)
        # Each of the three factors is 1 outside its own piece.
        return (np.minimum(t, x1) / x1) ** 2 * spline * (x2 / np.maximum(t, x2)) ** 2
