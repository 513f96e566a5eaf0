"""Rescaling of coefficients before the model sees them."""

from typing import Self

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.step import Context, Step

LOG_FLOOR = 1e-3  # of the median training coefficient
_LEAST_DEVIATION = 1e-3  # of the mean deviation
_FAR_OUT = 16  # times the median row's squared length, once standardised
_LONGEST = 4  # a row's mean square is held to this, where training had far-out rows
_ENOUGH_ROWS = 10_000  # to estimate a mean and a deviation
_NOISE = 1e-5  # of the largest path; anything smaller is float32 rounding


class Normalizer(Step):
    """Rescales (n, paths, cells) in place. `fit` must see training rows only.

    `weights` says how much each value counts in a squared distance, once it is standardised.
    """

    LEARNED = ("gain_", "floor_", "mean_", "longest_")

    def __init__(self, mode: str, weights: Array | None = None) -> None:
        self.mode, self.weights = mode, weights

    def fit(self, X: Array, context: Context) -> Self:
        if self.mode == "path":
            self.gain_ = _safe_inverse(np.sqrt(np.einsum("npc,npc->np", X, X).max(axis=0)))[:, None]
        if self.mode.startswith("log"):
            sizes = np.abs(X[:: max(X.size >> 22, 1)])
            # Blank areas would drag the median down to rounding noise.
            sizes = sizes[sizes > _NOISE * sizes.max()]
            self.floor_ = LOG_FLOOR * float(np.median(sizes)) if sizes.size else 1.0
        if self.mode.endswith("standardize"):
            self._fit_scale(X)
        return self

    def transform(self, X: Array, context: Context) -> Array:
        step = max(2**17 // X[0].size, 1)  # blocks that stay in the cache
        for start in range(0, len(X) if self.mode != "none" else 0, step):
            self._rescale(X[start : start + step])
        return X

    def _fit_scale(self, X: Array) -> None:
        if len(X) > _ENOUGH_ROWS:
            X = X[np.random.default_rng(0).permutation(len(X))[:_ENOUGH_ROWS]]
        values = np.log(np.abs(X) + self.floor_) if self.mode.startswith("log") else X
        self._fit_columns(values)
        # A blank image is so far from all others that it would set every deviation by itself.
        lengths = np.square((values - self.mean_) * self.gain_).mean(axis=(1, 2))
        if (is_far := lengths > _FAR_OUT * np.median(lengths)).any():
            self._fit_columns(values[~is_far])
            self.longest_ = _LONGEST * float(1 if self.weights is None else self.weights.mean())

    def _fit_columns(self, values: Array) -> None:
        self.mean_ = values.mean(axis=0, dtype=np.float64).astype(values.dtype)
        deviations = np.sqrt(np.square(values - self.mean_).mean(axis=0))
        # A value that barely varies in training must not swamp the others when a new sample moves it.
        deviations += _LEAST_DEVIATION * deviations.mean() or 1.0
        roots = 1 if self.weights is None else np.sqrt(self.weights).reshape(values.shape[1:])
        self.gain_ = roots / deviations

    def _rescale(self, X: Array) -> None:
        if self.mode == "sqrt":
            sizes = np.abs(X)
            totals = sizes.sum(axis=(1, 2), keepdims=True)  # the squared norm of the roots
            sizes /= np.where(totals > 0, totals, 1)
            np.copysign(np.sqrt(sizes, out=sizes), X, out=X)
        if self.mode.startswith("log"):
            np.log(np.abs(X) + self.floor_, out=X)
        if self.mode.endswith("standardize"):
            X -= self.mean_
        if self.mode.endswith(("path", "standardize")):
            X *= self.gain_
        if hasattr(self, "longest_"):
            X /= np.sqrt(np.maximum(np.square(X).mean(axis=(1, 2), keepdims=True) / self.longest_, 1))


def _safe_inverse(sizes: Array) -> Array:
    return 1 / np.where(sizes > _NOISE * sizes.max(), sizes, np.inf)
