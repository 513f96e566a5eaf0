"""Affine class models with penalised model selection (Bruna and Mallat, Algorithms 2 and 3)."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from scatcli.arrays import Array
from scatcli.models.affine_folds import AffineFolds, unit_of_beta
from scatcli.models.base import Point, TunedModel
from scatcli.models.folds import Fold, rows_of, training_part
from scatcli.models.linalg import column_means, inner, squared_norms
from scatcli.models.parameters import AffineParameters
from scatcli.models.targets import class_weights, with_absent_classes
from scatcli.threads import parallel_algebra, thread_count
from scatcli.transforms.principal import principal_axes

_BETAS = [0.0, *(float(f"{beta:.2g}") for beta in np.logspace(-5, 0.5, 34))]
_GRAM_ROWS = 10_000  # a 400 MB matrix
_GRAM_CLASS_ROWS = 1000
_SMALL_CLASS_ROWS = 50
_PARALLEL_VALUES = 2**22
_CACHED_VALUES = 2**20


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
        return np.concatenate([self._residuals(block) for block in self._blocks(self._checked(X))], axis=1)

    def select(self, X: ArrayLike) -> tuple[Array, Array]:
        """Each class's loss, (n, classes), and the dimension of the space that wins, (n,)."""
        losses, dimensions = [], []
        for block in self._blocks(self._checked(X)):
            penalised = self._residuals(block) + self._penalties(self.beta_)
            losses.append(penalised.min(axis=0))
            dimensions.append(penalised[:, np.arange(len(block)), losses[-1].argmin(axis=1)].argmin(axis=0))
        return np.concatenate(losses), np.concatenate(dimensions)

    def as_indicators(self, scores: Array) -> Array:
        """Each class's share of the inverse squared losses, which is free of the features' units."""
        losses = np.maximum(-scores, 1e-6 * np.abs(scores).mean(axis=1, keepdims=True) + 1e-30)
        nearness = (losses.min(axis=1, keepdims=True) / losses) ** 2
        return nearness / nearness.sum(axis=1, keepdims=True)

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        self._learn_rows(X, np.arange(len(X)), y)

    def _learn_rows(self, X: Array, rows: Array, y: Array) -> None:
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
            axes = principal_axes(members, min(limit, len(members) - 1))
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
        blocks = np.array_split(rows, len(rows) * X.shape[1] // _CACHED_VALUES + 1)
        nearest = [self._distances(X[block] - self.centre_).min(axis=1) for block in blocks]
        self.scale_ = unit_of_beta(np.concatenate(nearest), self._row_weights(y))

    def _fold_scores(
        self, X: Array, y: Array, folds: list[Fold], scored_copies: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        samples, copies, features = X.shape
        numbers = np.repeat(np.unique(y, return_inverse=True)[1], copies)
        # A class with more rows than features is cheaper to fit from its features.
        largest_class = min(max(features, _SMALL_CLASS_ROWS), _GRAM_CLASS_ROWS)
        is_gram_small = len(numbers) <= _GRAM_ROWS and np.bincount(numbers).max() <= largest_class
        rows, betas = X.reshape(-1, features), [point["beta"] for point in self.grid()]
        scores: Callable[[Array, Array], Array] = partial(self._refitted_scores, rows, np.repeat(y, copies))
        if is_gram_small and not isinstance(self.class_weight, dict):
            limit = min(self.max_dimension, features // 2)
            spaces = AffineFolds(rows, numbers, limit, self.class_weight, self.device)
            scores = partial(spaces.scores, betas=betas)
        for fold in folds:
            train = rows_of(training_part(fold, samples), copies)
            yield np.arange(len(betas)), fold[1], scores(train, rows_of(fold[1], copies, scored_copies))

    def _refitted_scores(self, X: Array, y: Array, train: Array, held: Array) -> Array:
        """What `score_grid` gives, without a copy of the training rows, which may be gigabytes."""
        model, grid = clone(self), self.grid()
        model.n_features_in_ = X.shape[1]
        model._learn_rows(X, train, model._encode_targets(y[train]))
        blocks = model._blocks(held, model._scores_per_row(grid))
        scores = [model._score_grid(X[block], grid) for block in blocks]
        return with_absent_classes(np.concatenate(scores, axis=1), np.isin(np.unique(y), model.classes_))

    def _values_per_row(self) -> int:
        return 2 * max(self.n_features_in_, self.offsets_.size)

    def _distances(self, centred: Array) -> Array:
        products = inner(centred, self.means_, self.device)
        return squared_norms(centred)[:, None] - 2 * products + squared_norms(self.means_)

    def _residuals(self, X: Array) -> Array:
        centred, (dimensions, classes) = X - self.centre_, self.offsets_.shape
        gains = inner(self.axes_.reshape(-1, X.shape[1]), centred, self.device).reshape(
            dimensions, classes, len(X)
        )
        gains -= self.offsets_[:, :, None]
        residuals = np.empty((dimensions + 1, classes, len(X)), gains.dtype)
        residuals[0] = self._distances(centred).T
        for k, gain in enumerate(gains):
            np.subtract(residuals[k], gain * gain, out=residuals[k + 1])
        return residuals.transpose(0, 2, 1)

    def _penalties(self, beta: float) -> Array:
        """What is added to the (k, n, classes) residuals."""
        penalties = (beta * self.scale_ * np.arange(len(self.axes_) + 1))[:, None, None]
        if isinstance(self.class_weight, dict):
            # The log prior of a round Gaussian whose total variance is `scale_`.
            priors = class_weights(self.class_weight, self.classes_, np.arange(len(self.classes_)))
            penalties = penalties - 2 * self.scale_ / self.n_features_in_ * np.log(priors / priors.max())
        return penalties.astype(self.axes_.dtype)

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        residuals = self._residuals(X)
        return np.array([-(residuals + self._penalties(point["beta"])).min(axis=0) for point in grid])
