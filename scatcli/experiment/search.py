"""Scores every candidate, and every point of its model's grid, on one set of folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.experiment.pipeline import Pipeline
from scatcli.experiment.plan import Experiment, Row
from scatcli.experiment.progress import progress
from scatcli.experiment.resources import check_memory
from scatcli.experiment.splits import Parts
from scatcli.models.base import Point
from scatcli.threads import parallel_algebra, thread_count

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


def training_rows(experiment: Experiment, recipe: Recipe, rows: Array, copies: int) -> Array:
    """Load rows that will be learned from, if they fit in memory beside a model's working copy."""
    count, width = (
        len(rows) * (1 + copies),
        experiment.pipeline(recipe).width(experiment.inputs.width(recipe)),
    )
    check_memory(experiment.pipeline(recipe).memory(count, width), count, width)
    return experiment.inputs.load(recipe, rows, copies)


def learn_features(experiment: Experiment, pipeline: Pipeline, X: Array, parts: Parts) -> tuple[Array, Array]:
    """Fit the pipeline up to its model on (rows, copies, ...), and return the model's X and y."""
    unlabelled = None
    if pipeline.steps and len(parts.unlabelled):
        unlabelled = experiment.inputs.load(pipeline.recipe, parts.unlabelled)[:, 0]
    features = pipeline.fit_features(X.reshape(-1, *X.shape[2:]), unlabelled)
    return features, np.repeat(experiment.dataset.targets[parts.train], X.shape[1])


def out_of_fold(
    experiment: Experiment, recipe: Recipe, rows: Array, folds: list[Parts], limit: int | None = None
) -> list[Array]:
    """For each fold of the sorted `rows`, (grid, held-out rows) predictions."""
    X = training_rows(experiment, recipe, rows, copy_count(recipe, len(rows), limit))

    def predict(fold: Parts) -> Array:
        pipeline = experiment.pipeline(recipe)
        features, targets = learn_features(experiment, pipeline, X[np.searchsorted(rows, fold.train)], fold)
        held_out = pipeline.features(X[np.searchsorted(rows, fold.test), 0])
        return pipeline.model.predict_grid(features, targets, held_out)

    probe = experiment.pipeline(recipe)
    fold_bytes = probe.memory(X.shape[0] * X.shape[1], probe.width(X[0, 0].size))
    # Reading unlabelled images touches the cache, which is for one thread at a time.
    is_light = fold_bytes * min(thread_count(), len(folds)) < _PARALLEL_BYTES and (
        experiment.is_table or not probe.steps
    )
    return parallel_algebra(predict, folds) if is_light else list(map(predict, folds))


def search(experiment: Experiment, row: Row, parts: Parts, seed: int, always: bool = False) -> list[Trial]:
    """Every trial, in order. A lone trial is scored only if `always`."""
    split, splitter = row.config.split, experiment.splitter
    models = [experiment.pipeline(candidate.config).model for candidate in row.candidates]
    limit = split.search_rows or min(filter(None, (model.SEARCH_ROWS for model in models)), default=None)
    parts = splitter.thinned(parts, limit, seed)
    folds = splitter.folds(parts, split, seed)
    if not folds or (len(models) == len(models[0].grid()) == 1 and not always):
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
