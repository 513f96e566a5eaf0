"""The affine model's folds from one Gram matrix, so that their cost does not grow with the features.

Classes of equal size are fitted as one batch, and a fold fits again only the classes that it takes rows from.
"""

from functools import cached_property

import numpy as np

from scatcli.arrays import Array
from scatcli.models.linalg import column_means, inner
from scatcli.models.targets import class_weights, with_absent_classes

_CACHED_VALUES = 2**16
_ROUNDING_ERRORS = 16  # a variance within so many of zero is no direction


def unit_of_beta(nearest: Array, weights: Array | None) -> float:
    """The mean of the training rows' squared distances to their nearest class mean."""
    mean = nearest.mean(dtype=np.float64) if weights is None else np.average(nearest, weights=weights)
    return max(float(mean), 0.0)


def _negated_losses(residuals: Array, betas: list[float], unit: float) -> Array:
    """(betas, rows, classes), from the (k, rows, classes) residuals."""
    costs = (unit * np.outer(np.arange(len(residuals)), betas)).astype(residuals.dtype)[:, :, None, None]
    scores = np.empty((len(betas), *residuals.shape[1:]), residuals.dtype)
    step = max(_CACHED_VALUES // scores[:, 0].size, 1)
    for start in range(0, scores.shape[1], step):
        best, negated = scores[:, start : start + step], -residuals[:, start : start + step]
        best[:] = negated[0]
        for cost, candidate in zip(costs[1:], negated[1:], strict=True):
            np.maximum(best, candidate - cost, out=best)
    return scores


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
        noise = _ROUNDING_ERRORS * np.finfo(gram.dtype).eps * np.trace(products, axis1=1, axis2=2)
        lengths = np.sqrt(np.where(variances > noise[:, None], variances, np.inf))
        # Each axis is a combination of the members, with coefficients that sum to zero.
        axes = (vectors - vectors.mean(axis=1, keepdims=True)) / lengths[:, None]
        self.axes = np.ascontiguousarray(axes.transpose(0, 2, 1), gram.dtype)
        self.with_mean = with_mean[:, :, None].astype(gram.dtype)

    def distances(self) -> Array:
        """(classes, all rows) squared distances to the means."""
        return self._distances(self.gram[self.members], self.gram.diagonal())

    def residuals(self, rows: Array) -> Array:
        """(k, rows, classes) squared distances to the space of each dimension from 0."""
        products = self.gram[rows].T[self.members]
        gains = (self.axes @ (products - self.with_mean)).transpose(1, 0, 2)
        distances = self._distances(products, self.gram[rows, rows])
        return np.concatenate([distances[None], distances - np.cumsum(gains**2, axis=0)]).transpose(0, 2, 1)

    def _distances(self, products: Array, norms: Array) -> Array:
        return norms - 2 * products.mean(axis=1) + self.mean_norms[:, None]


class AffineFolds:
    """Scores rows of `X` by the model of other rows. `numbers` gives each row's class."""

    def __init__(self, X: Array, numbers: Array, max_dimension: int, class_weight: str, device: str) -> None:
        centred = X - column_means(X)
        self.gram = inner(centred, centred, device)
        self.numbers, self.counts = numbers, np.bincount(numbers)
        self.max_dimension, self.class_weight = max_dimension, class_weight

    def scores(self, train: Array, held: Array, betas: list[float]) -> Array:
        """(betas, held, classes) negated losses."""
        counts = np.bincount(self.numbers[train], minlength=len(self.counts))
        is_changed = counts < self.counts
        changed = self._fit(train[is_changed[self.numbers[train]]])
        unit = self._unit(train, counts, changed)
        residuals, labels = [], []
        for spaces in [*([] if is_changed.all() else self._whole_classes), *changed]:
            # The whole form of a changed class has seen the held rows, and must not be used.
            used = ~is_changed[spaces.labels] if spaces not in changed else slice(None)
            residuals.append(spaces.residuals(held)[..., used])
            labels.append(spaces.labels[used])
        # A class with fewer dimensions than the others gains nothing from more.
        table = np.full((max(map(len, residuals)), len(held), len(counts)), np.inf, self.gram.dtype)
        for columns, values in zip(labels, residuals, strict=True):
            table[: len(values), :, columns] = values
        return with_absent_classes(
            _negated_losses(table.compress(counts > 0, axis=2), betas, unit), counts > 0
        )

    def _fit(self, rows: Array) -> list[_Spaces]:
        rows = rows[np.argsort(self.numbers[rows], kind="stable")]
        sizes = np.bincount(self.numbers[rows])[self.numbers[rows]]
        batches = [rows[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
        return [_Spaces(self.gram, self.numbers[batch[:, 0]], batch, self.max_dimension) for batch in batches]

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
        for spaces in changed:
            nearest = np.minimum(nearest, spaces.distances().min(axis=0))
        numbers = (np.cumsum(counts > 0) - 1)[self.numbers[train]]  # among the classes that remain
        return unit_of_beta(
            nearest[train], class_weights(self.class_weight, np.flatnonzero(counts), numbers)[numbers]
        )
