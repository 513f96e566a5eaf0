"""Affine class models with penalised model selection (Bruna and Mallat, Algorithms 2 and 3)."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from scatcli.arrays import Array
from scatcli.models import subspace
from scatcli.models.affine_folds import AffineFolds
from scatcli.models.affine_losses import dimension_costs, negated_losses, residuals_after, unit_of_beta
from scatcli.models.base import Point, TunedModel
from scatcli.models.folds import Fold, rows_of, training_part
from scatcli.models.linalg import column_means, inner, squared_norms
from scatcli.models.parameters import AffineParameters
from scatcli.models.targets import class_weights, with_absent_classes
from scatcli.threads import Result, parallel_algebra, thread_count
from scatcli.transforms.principal import principal_axes, refined_axes

AxisFinder: TypeAlias = Callable[[Array, int], Array]

_BETAS = [0.0, *(float(f"{beta:.2g}") for beta in np.logspace(-5, 0.5, 34))]
_GRAM_ROWS = 10_000  # a 400 MB matrix
_GRAM_CLASS_ROWS = 1000
_SMALL_CLASS_ROWS = 50
_PARALLEL_VALUES = 2**22
_MANY_FEATURES = 512
_MOST_SCORES = 2**27
_MOST_THREADS = 8  # each holds a block, of up to some 200 MB
_CACHED_VALUES = 2**18
_LEAST_SUBSPACE_DIMENSION = 50  # smaller models cost less than finding the subspace


class AffineClassifier(AffineParameters, TunedModel):
    """Picks the class whose mean and first k principal directions come closest, at a cost of beta k.

    It learns from (n, features) samples and (n,) classes. If `beta` is "auto" or a list, `fit` chooses
    its value by cross-validation.

    Parameters
    ----------
    cv : int, splitter or list, default 5
        A number of folds, a scikit-learn splitter, or a list of (training, validation) rows.
    device : str, default 'cpu'
        "cpu", or a torch device for the projections.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    beta_ : float
        The value of `beta` that was chosen.

    Notes
    -----
    k is held to half the feature count, as a model with nearly as many dimensions as there are features
    would fit every sample.

    Each class is fitted alone and has no prior, so there is no intercept to balance. But a common class has
    more directions, and a small beta favours it. With `class_weight="balanced"`, every class counts equally
    in the unit of beta and in the errors that choose beta. A dictionary from class to weight acts as a
    prior as well.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from scatcli import AffineClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> AffineClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.97
    True
    """

    LEARNED = ("axes_", "centre_", "means_", "offsets_", "scale_")
    task = "classification"
    axes_: Array  # (k, classes, features)
    centre_: Array
    means_: Array  # of each class, less `centre_`
    offsets_: Array  # (k, classes): each mean's coordinate along its axes
    scale_: float  # the unit of beta

    @property
    def beta_(self) -> float:
        return self.best_params_["beta"]

    def default_grid(self) -> dict[str, list[Any]]:
        return {"beta": _BETAS}

    def scores_with_statistics(self, X: ArrayLike) -> tuple[Array, dict[str, Array]]:
        losses, dimensions = self.select(X)
        return -losses, {"mean_dimension": dimensions}

    def residuals(self, X: ArrayLike) -> Array:
        """(k, n, classes): the squared distance to each class's space of each dimension k from 0."""
        blocks = self._in_blocks(self._residuals, self._checked(X))
        return np.concatenate(blocks, axis=2).transpose(0, 2, 1)

    def select(self, X: ArrayLike) -> tuple[Array, Array]:
        """Each class's loss, (n, classes), and the dimension of the space that wins, (n,)."""

        def of_block(block: Array) -> tuple[Array, Array]:
            penalised = self._residuals(block)
            penalised += dimension_costs([self.beta_], self.scale_, penalised)[:, :, None]
            losses = penalised.min(axis=0).T - self._priors()
            return losses, penalised[:, losses.argmin(axis=1), np.arange(len(block))].argmin(axis=0)

        losses, dimensions = zip(*self._in_blocks(of_block, self._checked(X)), strict=True)
        return np.concatenate(losses), np.concatenate(dimensions)

    def as_indicators(self, scores: Array) -> Array:
        """Each class's share of the inverse squared losses, which is free of the features' units."""
        losses = np.maximum(-scores, 1e-6 * np.abs(scores).mean(axis=1, keepdims=True) + 1e-30)
        nearness = (losses.min(axis=1, keepdims=True) / losses) ** 2
        return nearness / nearness.sum(axis=1, keepdims=True)

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        self._learn_rows(X, np.arange(len(X)), y)

    def _learn_rows(self, X: Array, rows: Array, y: Array, axes_of: AxisFinder = principal_axes) -> None:
        """`y` holds the class numbers of these `rows`. Only one class's are copied at a time."""
        counts = np.bincount(y)
        limit = min(self.max_dimension, X.shape[1] // 2, counts.max() - 1)
        means = np.empty((len(counts), X.shape[1]), X.dtype)
        # A class with few samples keeps zero directions, which cost beta and gain nothing.
        self.axes_ = np.zeros((limit, *means.shape), X.dtype)

        def fit_class(label: int) -> None:
            members = X[rows[y == label]]
            means[label] = column_means(members)
            members -= means[label]
            axes = axes_of(members, min(limit, len(members) - 1))
            self.axes_[: len(axes), label] = axes

        # Copying and eigenproblems gain little from BLAS's threads, so many large classes run side by side.
        if 2 <= thread_count() <= len(counts) / 2 and X.size > _PARALLEL_VALUES:
            parallel_algebra(fit_class, range(len(counts)))
        else:
            for label in range(len(counts)):
                fit_class(label)
        # Measured from the middle of the data, float32 distances keep their digits.
        self.centre_ = column_means(means)
        self.means_ = means - self.centre_
        self.offsets_ = np.einsum("kcd,cd->kc", self.axes_, self.means_)

        def nearest_mean(block: Array) -> Array:
            parts = np.array_split(block, min(len(block) * X.shape[1] // _CACHED_VALUES + 1, len(block)))
            return np.concatenate([self._distances(X[part] - self.centre_).min(axis=1) for part in parts])

        nearest = self._in_blocks(nearest_mean, rows)
        self.scale_ = unit_of_beta(np.concatenate(nearest), self._row_weights(y))

    def _fold_scores(
        self, X: Array, y: Array, folds: list[Fold], scored_copies: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        samples, copies, features = X.shape
        scores = self._fold_scorer(X.reshape(-1, features), np.repeat(y, copies))
        for fold in folds:
            train = rows_of(training_part(fold, samples), copies)
            yield np.arange(len(self.grid())), fold[1], scores(train, rows_of(fold[1], copies, scored_copies))

    def _fold_predictions(self, X: Array, y: Array, folds: list[tuple[Array, Array]]) -> Iterator[Array]:
        classes = np.unique(y)
        saves_time = X.shape[1] >= _MANY_FEATURES and len(self.grid()) * len(X) * len(classes) <= _MOST_SCORES
        # A user's own folds may repeat rows, which the shortcuts do not allow for.
        if not (saves_time and isinstance(self.cv, int)):
            return super()._fold_predictions(X, y, folds)
        scores = self._fold_scorer(X, y)
        return (classes[scores(train, held).argmax(axis=2)] for train, held in folds)

    def _fold_scorer(self, X: Array, y: Array) -> Callable[[Array, Array], Array]:
        """The quickest way from training rows and held rows to (grid, held, classes) scores."""
        refitted = partial(self._refitted_scores, X, y, principal_axes)
        if isinstance(self.class_weight, dict):  # the shortcuts have no priors
            return refitted
        numbers = np.unique(y, return_inverse=True)[1]
        largest_class, limit = np.bincount(numbers).max(), min(self.max_dimension, X.shape[1] // 2)
        # A class with more rows than features is cheaper to fit from its features.
        class_limit = min(max(X.shape[1], _SMALL_CLASS_ROWS), _GRAM_CLASS_ROWS)
        if len(X) <= _GRAM_ROWS and largest_class <= class_limit:
            spaces = AffineFolds(X, numbers, limit, self.class_weight, self.device)
            return partial(spaces.scores, betas=[point["beta"] for point in self.grid()])
        if not _LEAST_SUBSPACE_DIMENSION <= min(limit, largest_class) <= subspace.LEADING:
            return refitted
        projection = subspace.project(X, numbers, self.device)
        if projection is None or projection.coordinates.shape[1] < 2 * min(limit, largest_class):
            return refitted
        projected = partial(self._refitted_scores, projection.coordinates, y, refined_axes)
        return lambda train, held: projected(train, held) - projection.lost[held, None]

    def _refitted_scores(self, X: Array, y: Array, axes_of: AxisFinder, train: Array, held: Array) -> Array:
        """What `score_grid` gives, without a copy of the training rows, which may be gigabytes."""
        model, grid = clone(self), self.grid()
        model.n_features_in_ = X.shape[1]
        model._learn_rows(X, train, model._encode_targets(y[train]), axes_of)
        scores = model._in_blocks(
            lambda block: model._score_grid(X[block], grid), held, model._scores_per_row(grid)
        )
        return with_absent_classes(np.concatenate(scores, axis=1), np.isin(np.unique(y), model.classes_))

    def _in_blocks(
        self, function: Callable[[Array], Result], rows: Array, scores_per_row: int = 1
    ) -> list[Result]:
        """BLAS would share out only the products, so on a few cores, large blocks run side by side."""
        blocks, threads = list(self._blocks(rows, scores_per_row)), thread_count()
        is_small = len(rows) * self._values_per_row() < _PARALLEL_VALUES
        if is_small or self.device != "cpu" or not 2 <= threads <= min(_MOST_THREADS, len(rows)):
            return [function(block) for block in blocks]
        count = min(threads * math.ceil(len(blocks) / threads), len(rows))
        return parallel_algebra(function, np.array_split(rows, count))

    def _values_per_row(self) -> int:
        return 2 * max(self.n_features_in_, self.offsets_.size)

    def _distances(self, centred: Array) -> Array:
        products = inner(centred, self.means_, self.device)
        return squared_norms(centred)[:, None] - 2 * products + squared_norms(self.means_)

    def _residuals(self, X: Array) -> Array:
        """(k, classes, n)"""
        centred = X - self.centre_
        products = inner(self.axes_.reshape(-1, X.shape[1]), centred, self.device)
        coordinates = products.reshape(*self.offsets_.shape, len(X))
        coordinates -= self.offsets_[:, :, None]
        return residuals_after(self._distances(centred).T, coordinates)

    def _priors(self) -> Array:
        """What is added to each class's score."""
        if not isinstance(self.class_weight, dict):
            return np.zeros(len(self.classes_), self.axes_.dtype)
        # The log prior of a round Gaussian whose total variance is `scale_`.
        priors = class_weights(self.class_weight, self.classes_, np.arange(len(self.classes_)))
        return (2 * self.scale_ / self.n_features_in_ * np.log(priors / priors.max())).astype(
            self.axes_.dtype
        )

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        scores = negated_losses(self._residuals(X), [point["beta"] for point in grid], self.scale_)
        return scores.transpose(0, 2, 1) + self._priors()
