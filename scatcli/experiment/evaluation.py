"""Scores a predictor on a test part, for each run of the protocol or for a saved model."""

import logging
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.datasets.dataset import Table
from scatcli.errors import InputError
from scatcli.experiment.inputs import ImageInputs, Inputs, TableInputs, blocks, subject_keys
from scatcli.experiment.metrics import MAIN_METRIC, score
from scatcli.experiment.pieces import kept
from scatcli.experiment.plan import Experiment, Run
from scatcli.experiment.predicting import check_images
from scatcli.experiment.predictor import Predictor
from scatcli.experiment.search import Trial
from scatcli.experiment.splits import Parts
from scatcli.experiment.training import searched, train, training_parts
from scatcli.models.affine import AffineClassifier
from scatcli.transforms.covariance import CovarianceScattering

log = logging.getLogger(__name__)

Piece = dict[str, Any]  # all that the results need to know of one run


def evaluate_run(experiment: Experiment, run: Run) -> Piece:
    def compute() -> Piece:
        parts = _with_test(training_parts(experiment, run))
        trials = searched(experiment, run, parts)
        piece = _tested(experiment, experiment.inputs, run, parts, train(experiment, run, parts, trials))
        metric = MAIN_METRIC[experiment.task]
        label = ", ".join(
            f"{name}={value}" for name, value in (run.row.settings | {"seed": run.seed}).items()
        )
        log.info("%s: %s %.3g", label, metric, piece["metrics"][metric])
        return piece | {"validation": validation_scores(experiment, run, trials)}

    return kept(experiment, run, "run", compute)


def evaluate_saved(experiment: Experiment, predictor: Predictor) -> Piece:
    """Score a saved model on the first repeat's test part, none of which it may have seen."""
    run = experiment.first_run()
    parts = _with_test(experiment.splitter.parts(run.row.config.split, run.repeat))
    inputs = _inputs_for(experiment, predictor)
    seen = np.isin(inputs.keys[parts.test], predictor.sample_keys)
    if experiment.dataset.subjects is not None:
        seen |= np.isin(subject_keys(experiment.dataset, parts.test), predictor.subject_keys)
    if seen.any():
        raise InputError(
            f"the model was trained on {seen.sum():,} of the {len(seen):,} "
            "test samples, or on their subjects "
            f"(the first is {experiment.dataset.ids[parts.test[seen][0]]}), so the score would flatter it. "
            "Use the split that it was fitted with, or new data"
        )
    return _tested(experiment, inputs, run, parts, predictor) | {"validation": []}


def validation_scores(experiment: Experiment, run: Run, trials: list[Trial]) -> list[dict[str, Any]]:
    metric = MAIN_METRIC[experiment.task]
    return [
        {
            "settings": trial.settings(run.row),
            "metrics": {metric: trial.error, f"{metric}_std": trial.error_std, "smoothed": trial.smoothed},
        }
        for trial in trials
        if trial.error is not None
    ]


def _with_test(parts: Parts) -> Parts:
    if not len(parts.test):
        raise InputError("no labelled sample is left to test on: lower split.train_size, or add samples")
    return parts


def _inputs_for(experiment: Experiment, predictor: Predictor) -> Inputs:
    dataset, inputs = experiment.dataset, experiment.inputs
    if experiment.task != predictor.task or experiment.is_table != (predictor.columns is not None):
        kind = "a table" if predictor.columns else "images"
        raise InputError(f"the model is for {predictor.task} of {kind}, and this data set is not")
    if isinstance(inputs, ImageInputs):
        check_images(predictor, inputs)
    if not isinstance(dataset.samples, Table) or predictor.columns is None:
        return inputs
    if absent := [name for name in predictor.columns if name not in dataset.samples.columns]:
        raise InputError(f"the model needs the column {absent[0]!r}, which this data set lacks")
    values = dataset.samples.values[:, [dataset.samples.columns.index(name) for name in predictor.columns]]
    return TableInputs(
        Table(values, predictor.columns), dataset.ids if dataset.subjects is None else dataset.subjects
    )


def _tested(experiment: Experiment, inputs: Inputs, run: Run, parts: Parts, predictor: Predictor) -> Piece:
    # Rows outside train_where are predicted, but not scored.
    rows = np.concatenate([parts.test, np.flatnonzero(~experiment.splitter.trainable)])
    scores, dimensions = _scores(inputs, predictor, rows)
    predictions, truth, count = (
        predictor.decide(scores),
        experiment.dataset.targets[parts.test],
        len(parts.test),
    )
    piece: Piece = {
        "seed": run.seed,
        "chosen": predictor.chosen,
        "metrics": score(experiment.task, truth, predictions[:count]),
        "train_count": len(parts.train),
        "test_count": count,
        "rows": rows,
        "predictions": predictions,
    }
    if run.row.config.split.by == "group":
        piece["group"] = experiment.splitter.held_out_groups()[run.repeat]
    if dimensions:
        piece["metrics"]["mean_dimension"] = float(np.concatenate(dimensions)[:count].mean())
    if experiment.task == "classification":
        is_true = truth[:, None] == predictor.classes
        piece["margins"] = np.where(is_true, scores[:count], scores[:count].min(axis=1, keepdims=True)).max(
            axis=1
        ) - scores[:count].max(axis=1)
    transform = predictor.pipelines[0].steps.get("transform")
    if isinstance(transform, CovarianceScattering):
        grid = transform.gamma_ * np.sin(np.linspace(0, np.pi / 2, 300)) ** 2
        piece["spectrum"] = {
            "wavelet": transform.wavelet,
            "eigenvalues": transform.spectrum_,
            "grid": grid,
            "responses": transform.responses(grid),
        }
    return piece


def _scores(inputs: Inputs, predictor: Predictor, rows: Array) -> tuple[Array, list[Array]]:
    """The scores, a block at a time, and the dimensions that an affine model selected."""
    recipes, first = [pipeline.recipe for pipeline in predictor.pipelines], predictor.pipelines[0]
    inputs.prepare(recipes, rows)
    scores, dimensions = [], []
    for block in blocks(rows, first.width(inputs.width(first.recipe))):
        loaded = (inputs.load(recipe, block)[:, 0] for recipe in recipes)
        if isinstance(first.model, AffineClassifier):
            losses, selected = first.model.select(first.features(next(loaded)))
            scores.append(-losses)
            dimensions.append(selected)
        else:
            scores.append(predictor.scores(loaded))
    return np.concatenate(scores), dimensions
