"""Gradient boosting of shallow trees, for numbers or for class indicators."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from scatcli.arrays import Array
from scatcli.models.base import Point, TunedModel
from scatcli.models.parameters import TreesParameters

_LEAST_LEAF_ROWS = 5


class BoostedTrees(TreesParameters, TunedModel):
    """Each tree fits what the earlier ones left, on the best of one random threshold for each feature.

    Random thresholds need no sorting, and their sum is smoother than that of the best thresholds.
    The nodes of all trees are kept in shared arrays, in which a leaf is its own child.
    """

    LEARNED = ("intercept_", "roots_", "features_", "thresholds_", "children_", "values_")

    def default_grid(self) -> dict[str, list[Any]]:
        return {"trees": [15, 30, 60, 100, 150, 200]}

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        targets, row_weights = self._target_columns(y), self._row_weights(y)
        self.intercept_ = np.average(targets, axis=0, weights=row_weights)
        unexplained, rows = targets - self.intercept_, np.asfortranarray(_single(X))
        random, fitted = np.random.RandomState(0), []
        # A leaf must outweigh a few rows of the rarest class, or it would learn them one by one.
        heaviest = 0 if row_weights is None else row_weights.max() / row_weights.sum()
        limits = {
            "min_samples_leaf": _LEAST_LEAF_ROWS,
            "min_weight_fraction_leaf": min(_LEAST_LEAF_ROWS * heaviest, 0.1),
        }
        with config_context(skip_parameter_validation=True):
            for _ in range(max(point["trees"] for point in grid)):
                tree = ExtraTreeRegressor(max_depth=self.depth, random_state=random, **limits)
                fitted.append(tree.fit(rows, unexplained, row_weights, check_input=False).tree_)
                unexplained -= self.rate * fitted[-1].value[fitted[-1].apply(rows), :, 0]
        sizes = [tree.node_count for tree in fitted]
        self.roots_ = np.cumsum([0, *sizes[:-1]])
        self.features_ = np.concatenate([tree.feature for tree in fitted]).clip(0)
        self.thresholds_ = np.concatenate([tree.threshold for tree in fitted])
        self.values_ = self.rate * np.concatenate([tree.value[:, :, 0] for tree in fitted])
        children = np.hstack([[tree.children_left, tree.children_right] for tree in fitted])
        self.children_ = np.where(children < 0, np.arange(sum(sizes)), children + self.roots_.repeat(sizes))

    def _values_per_row(self) -> int:
        return self.n_features_in_ + len(self.roots_) * (4 + len(self.intercept_))

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        rows, nodes = _single(X), np.tile(self.roots_, (len(X), 1))
        for _ in range(self.depth):
            goes_right = np.take_along_axis(rows, self.features_[nodes], axis=1) > self.thresholds_[nodes]
            nodes = self.children_[goes_right.astype(int), nodes]
        sums = self.values_[nodes.T].cumsum(axis=0)
        return sums[[point["trees"] - 1 for point in grid]] + self.intercept_


def _single(X: Array) -> Array:
    """The trees compare in float32."""
    limit = np.finfo(np.float32).max
    return X.clip(-limit, limit).astype(np.float32)
