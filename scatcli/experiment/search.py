"""Scores every candidate, and every point of its model's grid, on one set of folds."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.experiment.plan import Experiment
from scatcli.experiment.resources import check_memory, memory_limit
from scatcli.experiment.rows import Row
from scatcli.experiment.splits import Parts
from scatcli.progress import progress
from scatcli.threads import parallel_algebra, thread_count

if TYPE_CHECKING:
    from scatcli.experiment.pipeline import Pipeline
    from scatcli.models.base import Point

log = logging.getLogger(__name__)

_PARALLEL_BYTES = 3 * 2**30  # over all the folds that run at once


@dataclass(frozen=True)
class Trial:
    """One candidate, at one point of its grid."""

    candidate: int
    point: Point
    error: float | None = None  # None where nothing was held out
    error_std: float | None = None  # over folds
    smoothed: float = 0.0

    def settings(self, row: Row) -> dict[str, Any]:
        return row.candidates[self.candidate].settings | {
            f"model.{name}": value for name, value in self.point.items()
        }


def copy_count(recipe: Recipe, rows: int, limit: int | None = None) -> int:
    """How many training copies each of `rows` images gets."""
    augment = recipe.augment
    most = min(augment.max_rows, limit or augment.max_rows) // rows - 1
    return max(min(augment.copies + len(augment.scales), most), 0)


def search_limit(experiment: Experiment, row: Row) -> int | None:
    """The most rows that the search learns from."""
    limits = (experiment.pipeline(candidate.config).model.SEARCH_ROWS for candidate in row.candidates)
    return row.config.split.search_rows or min(filter(None, limits), default=None)


def learning_size(experiment: Experiment, recipe: Recipe, rows: int) -> tuple[int, int, int]:
    """The bytes, rows and features that learning from so many rows takes."""
    pipeline = experiment.pipeline(recipe)
    width = pipeline.width(experiment.inputs.width(recipe))
    return pipeline.memory(rows, width), rows, width


def training_rows(experiment: Experiment, recipe: Recipe, rows: Array, copies: int) -> Array:
    """Load rows that will be learned from, if they fit in memory beside a model's working copy."""
    check_memory(*learning_size(experiment, recipe, len(rows) * (1 + copies)))
    return experiment.inputs.load(recipe, rows, copies)


def learn_features(experiment: Experiment, pipeline: Pipeline, X: Array, parts: Parts) -> tuple[Array, Array]:
    """Fit the pipeline up to its model on (rows, copies, ...), and return the model's X and y."""
    unlabelled = _unlabelled(experiment, pipeline, parts.unlabelled)
    return _learned(pipeline, X, experiment.dataset.targets[parts.train], unlabelled)


def _unlabelled(experiment: Experiment, pipeline: Pipeline, rows: Array) -> Array | None:
    """The unlabelled rows, if a step learns from them."""
    return experiment.inputs.load(pipeline.recipe, rows)[:, 0] if pipeline.steps and len(rows) else None


def _learned(pipeline: Pipeline, X: Array, targets: Array, unlabelled: Array | None) -> tuple[Array, Array]:
    return pipeline.fit_features(X.reshape(-1, *X.shape[2:]), unlabelled), np.repeat(targets, X.shape[1])


def out_of_fold(
    experiment: Experiment, recipe: Recipe, rows: Array, folds: list[Parts], limit: int | None = None
) -> list[Array]:
    """For each fold of the sorted `rows`, (grid, held-out rows) predictions."""
    # All is loaded first, so that the folds share nothing but arrays and can run side by side.
    X = training_rows(experiment, recipe, rows, copy_count(recipe, len(rows), limit))
    spare_rows = np.unique(np.concatenate([fold.unlabelled for fold in folds]))
    spare = _unlabelled(experiment, experiment.pipeline(recipe), spare_rows)

    def predict(fold: Parts) -> Array:
        pipeline, labels = experiment.pipeline(recipe), experiment.dataset.targets[fold.train]
        unlabelled = None if spare is None else spare[np.searchsorted(spare_rows, fold.unlabelled)]
        features, targets = _learned(pipeline, X[np.searchsorted(rows, fold.train)], labels, unlabelled)
        held_out = pipeline.features(X[np.searchsorted(rows, fold.test), 0])
        scores = pipeline.model.score_grid(features, targets, held_out)
        is_classes = experiment.task == "classification"
        return np.unique(targets)[scores.argmax(axis=-1)] if is_classes else scores[..., 0]

    fold_bytes, _, _ = learning_size(experiment, recipe, X.shape[0] * X.shape[1])
    is_light = fold_bytes * min(thread_count(), len(folds)) < min(_PARALLEL_BYTES, memory_limit() // 2)
    return parallel_algebra(predict, folds) if is_light else list(map(predict, folds))


def search(experiment: Experiment, row: Row, parts: Parts, seed: int, always: bool = False) -> list[Trial]:
    """Every trial, in order. A lone trial is scored only if `always`."""
    split, splitter = row.config.split, experiment.splitter
    models = [experiment.pipeline(candidate.config).model for candidate in row.candidates]
    limit = search_limit(experiment, row)
    parts = splitter.thinned(parts, limit, seed)
    folds = splitter.folds(parts, split, seed)
    has_choice = len(models) > 1 or len(models[0].grid()) > 1
    if has_choice and not folds:
        log.warning("Too few training samples to hold any out: the first candidate is used, untested.")
    if not folds or not (has_choice or always):
        return [Trial(0, models[0].grid()[0])]

    experiment.inputs.prepare([candidate.config for candidate in row.candidates], parts.train)
    trials, targets = [], experiment.dataset.targets
    with progress(len(models), "searching", "candidate") as bar:
        for number, (candidate, model) in enumerate(zip(row.candidates, models, strict=True)):
            predictions = out_of_fold(experiment, candidate.config, parts.train, folds, limit)
            losses = [model.losses(p, targets[fold.test]) for p, fold in zip(predictions, folds, strict=True)]
            errors = np.hstack(losses).mean(axis=1)
            spreads = np.std([loss.mean(axis=1) for loss in losses], axis=0, ddof=min(len(folds) - 1, 1))
            columns = (errors.tolist(), spreads.tolist(), model.smooth(errors).tolist())
            trials += [Trial(number, *values) for values in zip(model.grid(), *columns, strict=True)]
            bar.update()
    return trials


def winners(trials: list[Trial], count: int) -> list[Trial]:
    """The best trial of each of the `count` best candidates. Ties go to the earlier one."""
    best: dict[int, Trial] = {}
    for trial in sorted(trials, key=lambda trial: trial.smoothed):
        best.setdefault(trial.candidate, trial)
    return list(best.values())[:count]
