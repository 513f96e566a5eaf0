"""Fills a table's empty cells, and puts its columns on one scale."""

from typing import Self

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.step import Context, Step


class Columns(Step):
    """Replaces NaN by its column's mean over the fitting rows, and optionally standardises."""

    LEARNED = ("means_", "gains_")

    def __init__(self, standardize: bool) -> None:
        self.standardize = standardize

    def fit(self, X: Array, context: Context) -> Self:
        counts = (~np.isnan(X)).sum(axis=0)
        self.means_ = np.nansum(X, axis=0) / np.maximum(counts, 1)
        deviations = np.sqrt(np.nansum((X - self.means_) ** 2, axis=0) / len(X))
        self.gains_ = 1 / np.where(deviations > 1e-12 * np.abs(self.means_), deviations, np.inf)
        return self

    def transform(self, X: Array, context: Context) -> Array:
        filled = np.where(np.isnan(X), self.means_, X)
        return (filled - self.means_) * self.gains_ if self.standardize else filled
