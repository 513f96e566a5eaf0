"""The affine model's folds from one Gram matrix, so that their cost does not grow with the features.

Classes of equal size are fitted as one batch, and a fold fits again only the classes that it takes rows from.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.models.affine_losses import negated_losses, residuals_after, unit_of_beta
from scatcli.models.linalg import column_means, inner, rounding_share
from scatcli.models.targets import class_weights, with_absent_classes
from scatcli.threads import Item, Result, parallel_algebra, parallel_map, thread_count

_PARALLEL_CLASS_ROWS = 64
_BLOCK_ROWS = 500
_TRIAL_ROWS = 64


def _product_type(members: Array, max_dimension: int) -> np.dtype[Any]:
    """The rows' own type, unless its rounding would hide directions that the model needs.

    That happens beside one far stronger direction, such as brightness.
    """
    weakest = min(max_dimension, len(members) * 3 // 4)  # the last few may be lost to copies
    variances = np.linalg.eigvalsh(inner(members, members, "cpu").astype(np.float64))[::-1]
    noise = rounding_share(members) * variances.sum()
    return members.dtype if variances[weakest] > noise else np.dtype(np.float64)


class _Spaces:
    """The affine spaces of classes of one size, whose rows are the (classes, size) `members`."""

    def __init__(self, gram: Array, labels: Array, members: Array, max_dimension: int) -> None:
        self.gram, self.labels, self.members = gram, labels, members
        products = gram[members[:, :, None], members[:, None, :]].astype(np.float64)
        with_mean = products.mean(axis=2)
        self.mean_norms = with_mean.mean(axis=1).astype(gram.dtype)
        centred = (
            products - with_mean[:, :, None] - with_mean[:, None] + with_mean.mean(axis=1)[:, None, None]
        )
        variances, vectors = np.linalg.eigh(centred)
        dimensions = min(max_dimension, members.shape[1] - 1)
        variances, vectors = variances[:, ::-1][:, :dimensions], vectors[:, :, ::-1][:, :, :dimensions]
        noise = rounding_share(gram) * np.trace(products, axis1=1, axis2=2)
        lengths = np.sqrt(np.where(variances > noise[:, None], variances, np.inf))
        # Each axis is a combination of the members, with coefficients that sum to zero.
        axes = (vectors - vectors.mean(axis=1, keepdims=True)) / lengths[:, None]
        self.axes = np.ascontiguousarray(axes.transpose(0, 2, 1), gram.dtype)
        self.with_mean = with_mean[:, :, None].astype(gram.dtype)

    def distances(self) -> Array:
        """(classes, all rows) squared distances to the means."""
        return self._distances(self.gram[self.members], self.gram.diagonal())

    def residuals(self, columns: Array, norms: Array) -> Array:
        """(k, classes, rows) squared distances to each space, from the rows' `columns` of the Gram matrix."""
        products = columns[self.members]
        distances = self._distances(products, norms)
        products -= self.with_mean
        return residuals_after(distances, (self.axes @ products).transpose(1, 0, 2))

    def _distances(self, products: Array, norms: Array) -> Array:
        return norms - 2 * products.mean(axis=1) + self.mean_norms[:, None]


class AffineFolds:
    """Scores rows of `X` by the model of other rows. `numbers` gives each row's class."""

    def __init__(self, X: Array, numbers: Array, max_dimension: int, class_weight: str, device: str) -> None:
        centre = column_means(X[:: len(X) // _BLOCK_ROWS + 1])  # any point amid the rows will do
        some_of_a_class = np.flatnonzero(numbers == np.bincount(numbers).argmax())[:_TRIAL_ROWS]
        centre = centre.astype(_product_type(X[some_of_a_class] - centre, max_dimension))
        centred = np.empty(X.shape, centre.dtype)
        blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(X), _BLOCK_ROWS)]
        parallel_map(lambda rows: np.subtract(X[rows], centre, out=centred[rows]), blocks)
        self.gram = inner(centred, centred, device)
        self.numbers, self.counts = numbers, np.bincount(numbers)
        self.max_dimension, self.class_weight = max_dimension, class_weight
        self._is_large = self.counts.max() >= _PARALLEL_CLASS_ROWS

    def scores(self, train: Array, held: Array, betas: list[float]) -> Array:
        """(betas, held, classes) negated losses."""
        counts = np.bincount(self.numbers[train], minlength=len(self.counts))
        is_changed = counts < self.counts
        changed = self._fit(train[is_changed[self.numbers[train]]])
        unit = self._unit(train, counts, changed)
        whole = [] if is_changed.all() else self._whole_classes
        columns, norms = self.gram.take(held, axis=1), self.gram[held, held]
        residuals = self._each(lambda spaces: spaces.residuals(columns, norms), whole + changed)
        table = np.zeros((max(map(len, residuals)), len(counts), len(held)), self.gram.dtype)
        # The whole form of a changed class has seen the held rows. It comes first, and is overwritten.
        for spaces, values in zip(whole + changed, residuals, strict=True):
            table[: len(values), spaces.labels] = values
            table[len(values) :, spaces.labels] = values[-1]  # it gains nothing from more dimensions
        scores = negated_losses(table.compress(counts > 0, axis=1), betas, unit)
        return with_absent_classes(scores.transpose(0, 2, 1), counts > 0)

    def _fit(self, rows: Array) -> list[_Spaces]:
        rows = rows[np.argsort(self.numbers[rows], kind="stable")]
        sizes = np.bincount(self.numbers[rows])[self.numbers[rows]]
        batches = [rows[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
        if self._is_large:
            batches = [
                part for batch in batches for part in np.array_split(batch, min(len(batch), thread_count()))
            ]
        return self._each(
            lambda batch: _Spaces(self.gram, self.numbers[batch[:, 0]], batch, self.max_dimension), batches
        )

    def _each(self, function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        """Eigenproblems and copying gain little from BLAS's threads, so large classes run side by side."""
        return parallel_algebra(function, items) if self._is_large else [function(item) for item in items]

    @cached_property
    def _whole_classes(self) -> list[_Spaces]:
        return self._fit(np.arange(len(self.numbers)))

    @cached_property
    def _whole_distances(self) -> tuple[Array, Array]:
        """Every row's squared distance to the mean of each whole class, and the nearest of these classes."""
        distances = np.empty((len(self.numbers), len(self.counts)), self.gram.dtype)
        for spaces in self._whole_classes:
            distances[:, spaces.labels] = spaces.distances().T
        return distances, distances.argmin(axis=1)

    def _unit(self, train: Array, counts: Array, changed: list[_Spaces]) -> float:
        nearest, is_whole = np.full(len(self.numbers), np.inf), counts == self.counts
        if is_whole.any():
            distances, closest = self._whole_distances
            nearest, moved = distances[np.arange(len(closest)), closest], ~is_whole[closest]
            nearest[moved] = distances[moved][:, is_whole].min(axis=1)
        nearest = np.min(
            [nearest, *self._each(lambda spaces: spaces.distances().min(axis=0), changed)], axis=0
        )
        numbers = (np.cumsum(counts > 0) - 1)[self.numbers[train]]  # among the classes that remain
        return unit_of_beta(
            nearest[train], class_weights(self.class_weight, np.flatnonzero(counts), numbers)[numbers]
        )
