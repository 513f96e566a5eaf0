"""Fits a recipe's pipeline on given rows. The search and the final training both go through it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.experiment.features.store import FeatureStore
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.resources import check_memory, memory_limit
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.step import Context
from scatcli.sources.dataset import Dataset
from scatcli.threads import parallel_algebra, thread_count

if TYPE_CHECKING:
    from scatcli.models.base import Point

_PARALLEL_BYTES = 3 * 2**30  # over all the folds that run at once


@dataclass(frozen=True)
class _Loaded:
    """Encoded samples, looked up by their row numbers."""

    rows: Array  # sorted
    values: Array  # (rows, 1 + copies, ...)

    def of(self, rows: Array) -> Array:
        return self.values[np.searchsorted(self.rows, rows)]


class Learner:
    def __init__(self, store: FeatureStore, dataset: Dataset) -> None:
        self.store, self.task = store, dataset.task
        self.targets, self.context = dataset.targets, Context.of(dataset)

    def pipeline(self, recipe: Recipe) -> Pipeline:
        first, *others = self.store.encoding(recipe).encoders()
        return self.store.modality.pipeline(
            recipe, self.task, self.store.device, None if others else first.weights
        )

    def learning_size(self, recipe: Recipe, rows: int) -> tuple[int, int, int]:
        """Roughly the bytes that learning from so many rows takes, then the rows, then the features."""
        pipeline, encoders = self.pipeline(recipe), self.store.encoding(recipe).encoders()
        width = pipeline.width(self.store.width(encoders))
        own = pipeline.model.working_bytes(rows, min(width, recipe.components or width))
        return 2 * encoders[0].ITEM_BYTES * rows * width + own, rows, width  # a fold copies the features

    def fit_side_by_side(self, recipes: list[Recipe], parts: Parts, limit: int | None = None) -> bool:
        """Whether the memory allows a thread for each of these recipes at once."""
        samples, needs = len(parts.train), []
        for recipe in recipes:
            rows = samples * (1 + self.store.encoding(recipe).copy_count(samples, limit))
            needs.append(self.learning_size(recipe, rows)[0])
        return sum(sorted(needs)[-thread_count() :]) < min(_PARALLEL_BYTES, memory_limit() // 2)

    def fit(self, recipe: Recipe, point: "Point", parts: Parts) -> tuple[Pipeline, int]:
        """The pipeline, trained at one point of its model's grid, and the copies that each sample had."""
        pipeline, X = self.pipeline(recipe), self._load(recipe, parts.train)
        copies, spare = X.shape[1] - 1, self._unlabelled(recipe, parts.unlabelled)
        features = self._fit_features(pipeline, X, parts, spare)
        del X  # it may be far larger than the features
        pipeline.model.fit_point(features, np.repeat(self.targets[parts.train], 1 + copies), point)
        return pipeline, copies

    def refitted_scores(self, recipe: Recipe, parts: Parts, folds: list[Parts], limit: int | None) -> Array:
        """(grid, the folds' test rows, columns) scores, with every step fitted again in each fold."""
        if len(folds) > 1 and self._folds_can_share(recipe):
            return self.shared_scores(recipe, parts, folds, limit)
        encoding, copies = self.store.encoding(recipe), self._copy_count(recipe, len(parts.train), limit)
        load: Callable[[Array], Array] = partial(self.store.load_once, encoding, copies=copies)
        if len(folds) > 1:  # all is loaded first, so that they share only arrays and can run side by side
            load = _Loaded(parts.train, self.store.load(encoding, parts.train, copies)).of
        spare, classes = self._unlabelled(recipe, parts.unlabelled), np.unique(self.targets[parts.train])
        scored = 1 + copies if encoding.scores_copies else 1

        def score(fold: Parts) -> Array:
            pipeline = self.pipeline(recipe)
            features = self._fit_features(pipeline, load(fold.train), fold, spare)
            context = self.context.take(np.repeat(fold.test, scored))
            held_out = pipeline.features(_as_rows(load(fold.test)[:, :scored]), context)
            targets = np.repeat(self.targets[fold.train], 1 + copies)
            scores = pipeline.model.score_grid(features, targets, held_out, classes)
            return (
                scores.reshape(len(scores), len(fold.test), scored, -1).mean(axis=2) if scored > 1 else scores
            )

        is_light = len(folds) > 1 and self.fit_side_by_side([recipe] * len(folds), parts, limit)
        return np.concatenate(parallel_algebra(score, folds) if is_light else list(map(score, folds)), axis=1)

    def shared_scores(self, recipe: Recipe, parts: Parts, folds: list[Parts], limit: int | None) -> Array:
        """The same, with the steps fitted once. They see no labels, and the folds can share their work."""
        pipeline, X = self.pipeline(recipe), self._load(recipe, parts.train, limit)
        features = self._fit_features(pipeline, X, parts, self._unlabelled(recipe, parts.unlabelled))
        places = [
            (np.searchsorted(parts.train, f.train), np.searchsorted(parts.train, f.test)) for f in folds
        ]
        scores = pipeline.model.held_out_scores(
            features.reshape(*X.shape[:2], -1),
            self.targets[parts.train],
            places,
            average_copies=self.store.encoding(recipe).scores_copies,
        )
        return scores[:, np.concatenate([test for _, test in places])]

    def _folds_can_share(self, recipe: Recipe) -> bool:
        """Whether `shared_scores` gives the same: no step learns, and the model's shortcut is safe."""
        learns = self.store.modality.steps(recipe) or recipe.components or recipe.normalize != "none"
        return recipe.model_type.HAS_SHARED_FOLDS and not learns

    def _load(self, recipe: Recipe, rows: Array, limit: int | None = None) -> Array:
        """Training rows with their copies."""
        return self.store.load(self.store.encoding(recipe), rows, self._copy_count(recipe, len(rows), limit))

    def _copy_count(self, recipe: Recipe, samples: int, limit: int | None) -> int:
        """The copies that each training sample gets, if they fit in memory beside the model's own arrays."""
        copies = self.store.encoding(recipe).copy_count(samples, limit)
        check_memory(*self.learning_size(recipe, samples * (1 + copies)))
        return copies

    def _unlabelled(self, recipe: Recipe, rows: Array) -> _Loaded | None:
        """None unless a step learns from such rows."""
        if not (len(rows) and self.store.modality.steps(recipe)):
            return None
        return _Loaded(rows, self.store.load(self.store.encoding(recipe), rows))

    def _fit_features(self, pipeline: Pipeline, X: Array, parts: Parts, spare: _Loaded | None) -> Array:
        rows = np.repeat(parts.train, X.shape[1])
        if spare is None:
            return pipeline.fit_features(_as_rows(X), self.context.take(rows))
        context = self.context.take(np.concatenate([rows, parts.unlabelled]))
        return pipeline.fit_features(_as_rows(X), context, spare.of(parts.unlabelled)[:, 0])


def _as_rows(X: Array) -> Array:
    """Every copy as a row of its own."""
    return X.reshape(-1, *X.shape[2:])
