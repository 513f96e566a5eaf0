"""What all models share: a grid of penalties, scored on held-out rows."""

import itertools
from collections.abc import Iterator
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.models.folds import make_folds

Point: TypeAlias = dict[str, Any]  # one value for each tuned parameter

_FLOATS = [np.float64, np.float32]
_BLOCK_VALUES = 2**24


class TunedModel(BaseEstimator):
    """A tuned parameter is a value, a list of values to choose from, or "auto" for a default list.

    A subclass learns every point of a grid at once in `_learn`, and scores them all in `_score_grid`.
    """

    SEARCH_ROWS: ClassVar[int | None] = None  # for a model whose cost is worse than linear
    task: str
    log_target: bool = False
    cv: Any = 5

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

    def working_bytes(self, rows: int, features: int) -> int:
        """Roughly the memory that learning takes, beside the features."""
        return rows * features

    def grid(self) -> list[Point]:
        axes = self._axes()
        return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]

    def predict_grid(self, X: Array, y: Array, held_out: Array) -> Array:
        """(grid, held_out) predictions, after learning from `X` and `y` alone."""
        model, grid = clone(self), self.grid()
        model._learn_targets(X, y, grid)
        return np.concatenate(
            [model.decide(scores) for scores in model._scored_blocks(held_out, grid)], axis=1
        )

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
        """Choose from the grid by cross-validation, keeping `groups` together, then learn from all rows."""
        samples, targets = validate_data(self, X, y, dtype=_FLOATS, y_numeric=self.task == "regression")
        if self.task == "classification":
            check_classification_targets(targets)
        grid = self.grid()
        folds = self._folds(samples, targets, groups) if len(grid) > 1 else []
        losses = [
            self.losses(self.predict_grid(samples[train], targets[train], samples[held]), targets[held])
            for train, held in folds
        ]
        best = self.smooth(np.hstack(losses).mean(axis=1)).argmin() if losses else 0
        return self.fit_point(samples, targets, grid[best])

    def fit_point(self, X: Array, y: Array, point: Point) -> Self:
        self._learn_targets(X, y, [point])
        self.best_params_ = point
        return self

    def scores(self, X: ArrayLike) -> Array:
        """(n, classes), larger for likelier classes; or (n, 1) predicted numbers."""
        samples = self._checked(X)
        return np.concatenate([scores[0] for scores in self._scored_blocks(samples, [self.best_params_])])

    def decide(self, scores: Array) -> Array:
        return self.classes_[scores.argmax(axis=-1)] if self.task == "classification" else scores[..., 0]

    def predict(self, X: ArrayLike) -> Array:
        return self.decide(self.scores(X))

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)

    def _blocks(self, X: Array) -> Iterator[Array]:
        step = max(_BLOCK_VALUES // self._values_per_row(), 256)
        return (X[start : start + step] for start in range(0, len(X), step))

    def _axes(self) -> dict[str, list[Any]]:
        axes = {}
        for name, default in self.default_grid().items():
            value = getattr(self, name)
            axes[name] = default if isinstance(value, str) and value == "auto" else np.ravel(value).tolist()
            if not axes[name] or any(isinstance(item, str | None) or not item >= 0 for item in axes[name]):
                raise InputError(f"{name} must be 'auto', a number from 0, or a list of them, not {value!r}")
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
        if self.task == "classification":
            self.classes_, numbers = np.unique(y, return_inverse=True)
            return self._learn(X, numbers, grid)
        if self.log_target and y.min() <= 0:
            raise InputError(f"model.log_target needs positive targets, and one is {y.min():g}")
        y = np.log(y) if self.log_target else y
        self.target_mean_, self.target_scale_ = float(y.mean()), float(y.std()) or 1.0
        return self._learn(X, (y - self.target_mean_) / self.target_scale_, grid)

    def _target_columns(self, y: Array) -> Array:
        """What least squares should match: one indicator a class, or the numbers."""
        return np.eye(len(self.classes_))[y] if self.task == "classification" else y[:, None]

    def _scored_blocks(self, X: Array, grid: list[Point]) -> Iterator[Array]:
        for block in self._blocks(X):
            scores = self._score_grid(block, grid)
            if self.task == "regression":
                scores = scores.astype(np.float64) * self.target_scale_ + self.target_mean_
            yield np.exp(scores) if self.log_target and self.task == "regression" else scores
