"""Rescaling of coefficients before the model sees them."""

from typing import Self

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.step import Context, Step

LOG_FLOOR = 1e-3  # of the median training coefficient
_NOISE = 1e-5  # of the largest path; anything smaller is float32 rounding


class Normalizer(Step):
    """Rescales (n, paths, cells) in place. `fit` must see training rows only."""

    LEARNED = ("gain_", "floor_")

    def __init__(self, mode: str) -> None:
        self.mode = mode

    def fit(self, X: Array, context: Context) -> Self:
        if self.mode == "path":
            self.gain_ = _safe_inverse(np.sqrt(np.einsum("npc,npc->np", X, X).max(axis=0)))[:, None]
        elif self.mode == "log":
            sizes = np.abs(X[:: max(X.size >> 22, 1)])
            # Blank areas would drag the median down to rounding noise.
            sizes = sizes[sizes > _NOISE * sizes.max()]
            self.floor_ = LOG_FLOOR * float(np.median(sizes)) if sizes.size else 1.0
        return self

    def transform(self, X: Array, context: Context) -> Array:
        step = max(2**17 // X[0].size, 1)  # blocks that stay in the cache
        for start in range(0, len(X) if self.mode != "none" else 0, step):
            self._rescale(X[start : start + step])
        return X

    def _rescale(self, X: Array) -> None:
        if self.mode == "sqrt":
            sizes = np.abs(X)
            totals = sizes.sum(axis=(1, 2), keepdims=True)  # the squared norm of the roots
            sizes /= np.where(totals > 0, totals, 1)
            np.copysign(np.sqrt(sizes, out=sizes), X, out=X)
        elif self.mode == "log":
            np.log(np.abs(X) + self.floor_, out=X)
        else:
            X *= self.gain_


def _safe_inverse(sizes: Array) -> Array:
    return 1 / np.where(sizes > _NOISE * sizes.max(), sizes, np.inf)
