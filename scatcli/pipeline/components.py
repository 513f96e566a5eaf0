"""Principal components as a step: of the raw values, or of the features that enter a model."""

from typing import Self

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.step import Context, Step
from scatcli.transforms.principal import principal_axes

_ENOUGH_ROWS = 20_000  # to estimate a few hundred components
_BLOCK_ROWS = 4096


class PrincipalComponents(Step):
    """Maps (n, ...) to (n, 1, components)."""

    LEARNED = ("mean_", "axes_")

    def __init__(self, components: int) -> None:
        self.components = components

    def fit(self, X: Array, context: Context) -> Self:
        flat = X.reshape(len(X), -1)
        if len(flat) > _ENOUGH_ROWS:
            flat = flat[np.random.default_rng(0).permutation(len(flat))[:_ENOUGH_ROWS]]
        self.mean_ = flat.mean(axis=0, dtype=np.float64).astype(X.dtype)
        axes = principal_axes(flat - self.mean_, self.components)
        self.axes_ = axes if len(axes) else np.zeros_like(self.mean_[None])
        return self

    def transform(self, X: Array, context: Context) -> Array:
        flat = X.reshape(len(X), -1)
        starts = range(0, len(X), _BLOCK_ROWS)
        blocks = [(flat[start : start + _BLOCK_ROWS] - self.mean_) @ self.axes_.T for start in starts]
        return np.concatenate(blocks)[:, None]
