"""What is learned from the training signals, before the model."""

from typing import Self

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.signals.encoder import INSTANTS
from scatcli.modalities.tables.scattering import CovarianceStep
from scatcli.pipeline.step import Context, Step

_KNOTS = 17
_ENOUGH_ROWS = 2000  # to place the knots
_ENOUGH_INSTANTS = 100_000  # to estimate a covariance
_BLOCK_VALUES = 2**16  # blocks that stay in the cache


class Ranks(Step):
    """Replaces each value by the share of training signals that have a lower one."""

    LEARNED = ("knots_",)

    def fit(self, X: Array, context: Context) -> Self:
        ordered = np.sort(X[:: -(-len(X) // _ENOUGH_ROWS)], axis=0)
        self.knots_ = ordered[np.linspace(0, len(ordered) - 1, _KNOTS).round().astype(int)]
        return self

    def transform(self, X: Array, context: Context) -> Array:
        gaps = np.diff(self.knots_, axis=0)
        # Values that differ by rounding alone must not be spread over the whole range.
        least = 1e-4 * np.abs(self.knots_).max(axis=(0, 2), keepdims=True) + 1e-30
        slopes, step = 1 / np.maximum(gaps, least), max(_BLOCK_VALUES // X[0].size, 1)
        for start in range(0, len(X), step):
            block = X[start : start + step]
            ranks, passed = np.zeros_like(block), np.empty_like(block)
            for knot, slope in zip(self.knots_[:-1], slopes, strict=True):
                np.subtract(block, knot, out=passed)
                passed *= slope
                ranks += np.clip(passed, 0, 1, out=passed)
            block[:] = ranks / len(slopes)
        return X


class AcrossChannels(CovarianceStep):
    """Covariance scattering of each instant's channels, then its mean and deviation over time."""

    def fit(self, X: Array, context: Context) -> Self:
        return super().fit(_by_instant(X[:: -(-len(X) * INSTANTS // _ENOUGH_INSTANTS)]), context)

    def transform(self, X: Array, context: Context) -> Array:
        summaries = []
        for block in np.array_split(X, min(-(-X.size // (4 * _BLOCK_VALUES)), len(X))):
            coefficients = super().transform(_by_instant(block), context)
            in_time = coefficients.reshape(len(block), INSTANTS, *coefficients.shape[1:])
            summaries.append(np.concatenate([in_time.mean(axis=1), in_time.std(axis=1)], axis=2))
        return np.concatenate(summaries)

    def width(self, inputs: int) -> int:
        return 2 * super().width(inputs // INSTANTS)


def _by_instant(X: Array) -> Array:
    return X.transpose(0, 2, 1).reshape(-1, X.shape[1])
