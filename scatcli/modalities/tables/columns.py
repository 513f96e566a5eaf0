"""Fills a table's empty cells, and puts its columns on one scale."""

from typing import Self

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.step import Context, Step

_ENOUGH_ROWS = 2000  # to judge a column's skew
_LEAST_SKEW = 0.75  # a column that is less lopsided stays as it is
_BENDS = 10 ** np.arange(0.5, 6.1, 0.5)  # from nearly a straight line to nearly a plain logarithm
_MARGIN = 0.5  # of the training range, on each side


class Unskew(Step):
    """Maps each column's training range to [0, 1], through the shifted logarithm that skews it least.

    A new value is held within a margin of that range, so that the exponential of a prediction stays sane.
    """

    LEARNED = ("starts_", "widths_", "bends_")

    def fit(self, X: Array, context: Context) -> Self:
        lowest, highest = np.nan_to_num(np.fmin.reduce(X)), np.nan_to_num(np.fmax.reduce(X))
        sample = X[:: len(X) // _ENOUGH_ROWS + 1]
        skews = _skews(sample)
        # The long tail is turned to the right.
        self.starts_ = np.where(skews < 0, highest, lowest)
        self.widths_ = np.where(skews < 0, -1, 1) * np.where(highest > lowest, highest - lowest, np.inf)
        skewed = np.flatnonzero(np.abs(skews) > _LEAST_SKEW)
        shares = (sample[:, skewed] - self.starts_[skewed]) / self.widths_[skewed]
        left = np.array([np.abs(_skews(np.log1p(bend * shares))) for bend in _BENDS])
        self.bends_ = np.zeros(X.shape[1])
        # The mildest bend that is nearly as good as any: a pile of zeros stays skewed under all of them.
        self.bends_[skewed] = _BENDS[np.argmax(left <= left.min(axis=0) + 0.1, axis=0)]
        return self

    def transform(self, X: Array, context: Context) -> Array:
        shares, bent = (X - self.starts_) / self.widths_, np.flatnonzero(self.bends_)
        bends = self.bends_[bent]
        shares[:, bent] = np.log1p(np.maximum(bends * shares[:, bent], -0.5)) / np.log1p(bends)
        return shares.clip(-_MARGIN, 1 + _MARGIN)


def _skews(X: Array) -> Array:
    is_known = ~np.isnan(X)
    counts = np.maximum(is_known.sum(axis=0), 1)
    centred = np.where(is_known, X - np.nansum(X, axis=0) / counts, 0)
    centred /= np.sqrt(np.square(centred).sum(axis=0) / counts) + 1e-300
    return (centred * centred * centred).sum(axis=0) / counts


class Columns(Step):
    """Replaces NaN by its column's mean over the fitting rows, and optionally standardises."""

    LEARNED = ("means_", "gains_")

    def __init__(self, standardize: bool, spare_flags: bool = False) -> None:
        self.standardize, self.spare_flags = standardize, spare_flags

    def fit(self, X: Array, context: Context) -> Self:
        counts = (~np.isnan(X)).sum(axis=0)
        self.means_ = np.nansum(X, axis=0) / np.maximum(counts, 1)
        deviations = np.sqrt(np.nansum((X - self.means_) ** 2, axis=0) / len(X))
        if self.spare_flags:  # standardised, a rare "yes" would lie far from every other row
            lowest, highest = np.fmin.reduce(X), np.fmax.reduce(X)
            is_flag = ((lowest == X) | (highest == X) | np.isnan(X)).all(axis=0)
            deviations = np.where(is_flag, highest - lowest, deviations)
        self.gains_ = 1 / np.where(deviations > 1e-12 * np.abs(self.means_), deviations, np.inf)
        return self

    def transform(self, X: Array, context: Context) -> Array:
        filled = np.where(np.isnan(X), self.means_, X)
        return (filled - self.means_) * self.gains_ if self.standardize else filled
