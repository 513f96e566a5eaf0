"""What all models share: a grid of penalties, scored on held-out rows."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.models.folds import Fold, make_folds, training_part
from scatcli.models.parameters import ModelParameters
from scatcli.models.targets import class_weights, with_absent_classes

Point: TypeAlias = dict[str, Any]  # one value for each tuned parameter

_FLOATS = [np.float64, np.float32]
_BLOCK_VALUES = 2**24


class TunedModel(ModelParameters, BaseEstimator):
    """A tuned parameter is a value, a list of values to choose from, or "auto" for a default list.

    A subclass learns every point of a grid at once in `_learn`, and scores them all in `_score_grid`.
    In Python, `class_weight` may also be a dictionary from class to weight, as in scikit-learn.
    """

    LEARNED: ClassVar[tuple[str, ...]]  # the attributes that `_learn` sets
    task: str
    log_target: bool = False
    cv: Any
    device: str

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self.task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def default_grid(self) -> dict[str, list[Any]]:
        """The values for "auto". The curve along the last parameter is smoothed, and ties go to the first."""
        raise NotImplementedError

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        """`y` holds class numbers from 0, or numbers of zero mean and unit variance."""
        raise NotImplementedError

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        """(grid, n, classes) scores, larger for likelier classes; or (grid, n, 1) numbers."""
        raise NotImplementedError

    def _values_per_row(self) -> int:
        """How many temporary values scoring one row takes."""
        return self.n_features_in_

    def _scores_per_row(self, grid: list[Point]) -> int:
        return len(grid) * (len(self.classes_) if self.task == "classification" else 1)

    def working_bytes(self, rows: int, features: int) -> int:
        """Roughly the memory that learning takes, beside the features."""
        return rows * features

    def grid(self) -> list[Point]:
        self._check_parameters()
        axes = self._axes()
        return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]

    def score_grid(self, X: Array, y: Array, held_out: Array, classes: Array | None = None) -> Array:
        """(grid, held_out, columns) scores, after learning from `X` and `y` alone.

        The columns follow `classes`, which is sorted and may hold more than `y` does. For numbers, there
        is one column of predictions.
        """
        model, grid = clone(self), self.grid()
        model._learn_targets(X, y, grid)
        is_present = np.ones(1, bool)
        if self.task == "classification":
            is_present = np.isin(model.classes_ if classes is None else classes, model.classes_)
        scores, start = self._blank_scores(len(held_out), len(is_present)), 0
        for block in model._scored_blocks(held_out, grid):
            scores[:, start : start + block.shape[1]] = with_absent_classes(block, is_present)
            start += block.shape[1]
        return scores

    def held_out_scores(
        self, X: Array, y: Array, folds: Sequence[Fold], *, average_copies: bool = False
    ) -> Array:
        """(grid, n, columns): each sample's scores from the fold that holds it out, or NaN if none does.

        `X` is (n, copies, features), and every copy is a training row. A fold is (training, validation)
        sample numbers, where a training part of None means all the others. A sample's score is that of its
        first copy, or the mean over its copies. The columns follow the sorted classes of `y`.
        """
        scored_copies = X.shape[1] if average_copies else 1
        scores = self._blank_scores(len(X), len(np.unique(y)) if self.task == "classification" else 1)
        folds = [fold for fold in folds if len(fold[1])]
        X = X if X.dtype in _FLOATS else X.astype(np.float64)
        for points, samples, block in self._fold_scores(X, y, folds, scored_copies):
            by_copy = block.reshape(len(block), len(samples), scored_copies, -1)
            scores[np.ix_(points, samples)] = by_copy.mean(axis=2) if scored_copies > 1 else block
        return scores

    def _fold_scores(
        self, X: Array, y: Array, folds: list[Fold], scored_copies: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Places in the grid, validation samples, and their (places, samples x copies, columns) scores."""
        points, classes = np.arange(len(self.grid())), np.unique(y)
        for fold in folds:
            train, held = training_part(fold, len(X)), fold[1]
            rows, held_out = X[train].reshape(-1, X.shape[2]), X[held, :scored_copies].reshape(-1, X.shape[2])
            yield points, held, self.score_grid(rows, np.repeat(y[train], X.shape[1]), held_out, classes)

    def _blank_scores(self, rows: int, columns: int) -> Array:
        shape = len(self.grid()), rows, columns
        # With hundreds of classes, these scores are the largest array of a search.
        is_large = columns > 1 and np.prod(shape) > _BLOCK_VALUES
        return np.full(shape, np.nan, np.float32 if is_large else np.float64)

    def losses(self, predictions: Array, truth: Array) -> Array:
        """Each prediction's part in the error percentage or the mean absolute error."""
        return (
            100.0 * (predictions != truth) if self.task == "classification" else np.abs(predictions - truth)
        )

    def smooth(self, errors: Array) -> Array:
        """Average each error with its neighbours', on a fine grid. A lone dip is usually luck."""
        name, values = list(self._axes().items())[-1]
        if not isinstance(getattr(self, name), str) or len(values) < 12:
            return errors
        curves = np.pad(errors.reshape(-1, len(values)), ((0, 0), (2, 2)), "edge")
        windows = np.lib.stride_tricks.sliding_window_view(curves, 5, axis=1)
        return np.round(windows @ np.array([1, 2, 3, 2, 1]) / 9, 10).ravel()

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose from the grid by cross-validation, then learn from all of the (n, features) rows.

        `y` and `groups` have shape (n,). The rows of one group stay in one fold.
        """
        samples, targets = validate_data(self, X, y, dtype=_FLOATS, y_numeric=self.task == "regression")
        if self.task == "classification":
            check_classification_targets(targets)
        grid = self.grid()
        folds = self._folds(samples, targets, groups) if len(grid) > 1 else []
        best = self.smooth(self._grid_errors(samples, targets, folds)).argmin() if folds else 0
        return self.fit_point(samples, targets, grid[best])

    def _fold_predictions(self, X: Array, y: Array, folds: list[tuple[Array, Array]]) -> Iterator[Array]:
        """Each fold's (grid, held rows) predictions."""
        grid = self.grid()
        for train, held in folds:
            model = clone(self)
            model._learn_targets(X[train], y[train], grid)
            yield np.hstack([model.decide(scores) for scores in model._scored_blocks(X[held], grid)])

    def _grid_errors(self, X: Array, y: Array, folds: list[tuple[Array, Array]]) -> Array:
        by_fold = zip(self._fold_predictions(X, y, folds), folds, strict=True)
        losses = [self.losses(predictions, y[held]) for predictions, (_, held) in by_fold]
        weights = None
        if self.class_weight != "none":
            classes, numbers = np.unique(np.concatenate([y[held] for _, held in folds]), return_inverse=True)
            weights = class_weights(self.class_weight, classes, numbers)[numbers]
        return np.average(np.hstack(losses), axis=1, weights=weights)

    def fit_point(self, X: Array, y: Array, point: Point) -> Self:
        self._learn_targets(X, y, [point])
        self.best_params_ = point
        return self

    def scores(self, X: ArrayLike) -> Array:
        """(n, classes), larger for likelier classes; or (n, 1) predicted numbers."""
        samples = self._checked(X)
        return np.concatenate([scores[0] for scores in self._scored_blocks(samples, [self.best_params_])])

    def scores_with_statistics(self, X: ArrayLike) -> tuple[Array, dict[str, Array]]:
        """`scores`, and figures for each sample whose means are reported as metrics."""
        return self.scores(X), {}

    def as_indicators(self, scores: Array) -> Array:
        """Class scores that a stack can add to others: in line with 1 for the true class, and 0 otherwise."""
        return scores if self.FITS_INDICATORS else softmax(scores, axis=1)

    def decide(self, scores: Array) -> Array:
        return self.classes_[scores.argmax(axis=-1)] if self.task == "classification" else scores[..., 0]

    def predict(self, X: ArrayLike) -> Array:
        """Map (n, features) samples to (n,) classes or numbers."""
        return self.decide(self.scores(X))

    @available_if(lambda model: model.task == "classification")
    def decision_function(self, X: ArrayLike) -> Array:
        """(n, classes) scores or, for two classes, the second's advantage."""
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy for classes, or R squared for numbers."""
        measure = accuracy_score if self.task == "classification" else r2_score
        return measure(y, self.predict(X), sample_weight=sample_weight)

    def state(self) -> dict[str, Any]:
        """All that was learned, as JSON values and arrays."""
        check_is_fitted(self)
        return {name: getattr(self, name) for name in self._state_names()}

    def restore(self, state: Mapping[str, Any]) -> Self:
        """Take up the `state()` of a model with the same parameters."""
        for name in self._state_names():
            if name not in state:
                raise InputError(f"the saved {self.KIND} model lacks {name}: fit it again")
            setattr(self, name, state[name])
        return self

    def _state_names(self) -> tuple[str, ...]:
        targets = ("classes_",) if self.task == "classification" else ("target_mean_", "target_scale_")
        return ("n_features_in_", "best_params_", *targets, *self.LEARNED)

    def _check_parameters(self) -> None:
        self.check_task(self.task, vars(self))
        declared = copy(self)
        if isinstance(self.class_weight, dict):  # which a config cannot hold
            declared.class_weight = "none"
        declared.checked()

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)

    def _blocks(self, X: Array, scores_per_row: int = 1) -> Iterator[Array]:
        step = max(_BLOCK_VALUES // self._values_per_row(), 256)
        step = min(step, _BLOCK_VALUES // scores_per_row + 1)
        return (X[start : start + step] for start in range(0, len(X), step))

    def _axes(self) -> dict[str, list[Any]]:
        axes = {}
        for name, default in self.default_grid().items():
            value = getattr(self, name)
            axes[name] = default if isinstance(value, str) else np.ravel(value).tolist()
        return axes

    def _folds(self, X: Array, y: Array, groups: ArrayLike | None) -> list[tuple[Array, Array]]:
        if hasattr(self.cv, "split"):
            return list(self.cv.split(X, y, groups))
        if not isinstance(self.cv, int | np.integer):
            return list(self.cv)
        if self.cv < 2:
            raise InputError(f"cv must be at least 2 folds, not {self.cv}")
        strata = y if self.task == "classification" else np.zeros(len(y))
        return make_folds(
            strata, np.arange(len(y)) if groups is None else np.asarray(groups), int(self.cv), seed=0
        )

    def _learn_targets(self, X: Array, y: Array, grid: list[Point]) -> None:
        self.n_features_in_: int = X.shape[1]
        self._learn(X, self._encode_targets(y), grid)

    def _encode_targets(self, y: Array) -> Array:
        """Class numbers from 0, or numbers of zero mean and unit variance."""
        if self.task == "classification":
            self.classes_, numbers = np.unique(y, return_inverse=True)
            return numbers
        if self.log_target and y.min() <= 0:
            raise InputError(f"model.log_target needs positive targets, and one is {y.min():g}")
        y = np.log(y) if self.log_target else y
        self.target_mean_, self.target_scale_ = float(y.mean()), float(y.std()) or 1.0
        return (y - self.target_mean_) / self.target_scale_

    def _in_target_units(self, scores: Array) -> Array:
        if self.task == "classification":
            return scores
        scores = scores.astype(np.float64) * self.target_scale_ + self.target_mean_
        return np.exp(scores) if self.log_target else scores

    def _row_weights(self, y: Array) -> Array | None:
        """Each row's weight, from its class number. None means that all rows count the same."""
        return None if self.class_weight == "none" else class_weights(self.class_weight, self.classes_, y)[y]

    def _target_columns(self, y: Array) -> Array:
        """What least squares should match: one indicator a class, or the numbers."""
        return np.eye(len(self.classes_))[y] if self.task == "classification" else y[:, None]

    def _scored_blocks(self, X: Array, grid: list[Point]) -> Iterator[Array]:
        for block in self._blocks(X, self._scores_per_row(grid)):
            yield self._in_target_units(self._score_grid(block, grid))
