"""Scores a predictor on a test part, for each run of the protocol or for a saved model."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.experiment.inputs import ImageInputs, Inputs, blocks, open_inputs
from scatcli.experiment.metrics import MAIN_METRIC, score
from scatcli.experiment.pieces import kept
from scatcli.experiment.plan import Experiment, Run
from scatcli.experiment.predicting import check_images
from scatcli.experiment.predictor import Predictor
from scatcli.experiment.search import Trial
from scatcli.experiment.splits import Parts
from scatcli.experiment.training import searched, train, training_parts
from scatcli.sources.dataset import Table

if TYPE_CHECKING:
    from scatcli.models.affine import AffineClassifier

log = logging.getLogger(__name__)

Piece = dict[str, Any]  # all that the results need to know of one run


def evaluate_run(experiment: Experiment, run: Run) -> Piece:
    def compute() -> Piece:
        parts = with_test(training_parts(experiment, run))
        _warn_of_unlearned_classes(experiment, parts)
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
    dataset, run = experiment.dataset, experiment.scoring_run()
    inputs = _inputs_for(experiment, predictor)
    seen = predictor.has_seen(dataset, inputs.keys)
    has_split = experiment.source.tree.get("split") or dataset.official_test is not None
    if has_split or seen.any():
        parts = with_test(experiment.splitter.parts(run.row.config.split, run.repeat))
    else:
        log.info("The model has seen none of this data and no split is set, so all of it is scored.")
        parts = Parts(np.arange(0), np.flatnonzero(experiment.splitter.usable), np.arange(0))
    if len(known := parts.test[seen[parts.test]]):
        raise InputError(
            f"the model was trained on {len(known):,} of the {len(parts.test):,} test samples, or on their "
            f"subjects (the first is {dataset.ids[known[0]]}), so the score would flatter it: "
            "use the split that it was fitted with, or new data with ids of its own"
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


def with_test(parts: Parts) -> Parts:
    if not len(parts.test):
        raise InputError(
            "no labelled sample is left to test on: lower split.train_size, or add samples "
            "(a class needs two distinct samples, of different subjects, to be tested)"
        )
    return parts


def _warn_of_unlearned_classes(experiment: Experiment, parts: Parts) -> None:
    targets = experiment.dataset.targets
    if experiment.task == "classification" and len(
        absent := np.setdiff1d(targets[parts.test], targets[parts.train])
    ):
        log.warning("No training sample is of class %s: its test samples count as errors.", ", ".join(absent))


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
    return open_inputs(replace(dataset, samples=Table(values, predictor.columns)), experiment.device)


def _tested(experiment: Experiment, inputs: Inputs, run: Run, parts: Parts, predictor: Predictor) -> Piece:
    # Rows outside train_where are predicted, but not scored.
    rows = np.concatenate([parts.test, np.flatnonzero(~experiment.splitter.trainable)])
    scores, dimensions = _scores(inputs, predictor, rows)
    count, truth = len(parts.test), experiment.dataset.targets[parts.test]
    predictions = predictor.decide(scores)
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
    if dimensions is not None:
        piece["metrics"]["mean_dimension"] = float(dimensions[:count].mean())
    if experiment.task == "classification":
        # How far the true class fell short of the winner, which ranks the mistakes.
        true_scores = np.where(truth[:, None] == predictor.classes, scores[:count], -np.inf).max(axis=1)
        piece["margins"] = true_scores - scores[:count].max(axis=1)
    if predictor.pipelines[0].recipe.transform.kind == "covariance":
        piece["spectrum"] = _spectrum(predictor.pipelines[0].steps["transform"])
    return piece


def _spectrum(transform: Any) -> dict[str, Any]:
    grid = transform.gamma_ * np.sin(np.linspace(0, np.pi / 2, 300)) ** 2  # filters are narrow at the ends
    return {
        "wavelet": transform.wavelet,
        "eigenvalues": transform.spectrum_,
        "grid": grid,
        "responses": transform.responses(grid),
    }


def _scores(inputs: Inputs, predictor: Predictor, rows: Array) -> tuple[Array, Array | None]:
    """The scores, a block at a time, and the dimensions that an affine model selected."""
    recipes, first = [pipeline.recipe for pipeline in predictor.pipelines], predictor.pipelines[0]
    inputs.prepare(recipes, rows)
    parts = blocks(rows, first.width(inputs.width(first.recipe)))
    loaded = ([inputs.load(recipe, part)[:, 0] for recipe in recipes] for part in parts)
    if first.recipe.model.kind != "affine":
        return np.concatenate([predictor.scores(block) for block in loaded]), None
    model = cast("AffineClassifier", first.model)
    losses, dimensions = zip(*(model.select(first.features(X)) for (X,) in loaded), strict=True)
    return -np.concatenate(losses), np.concatenate(dimensions)
