"""From a run's training part to a predictor: search, then refit the winner."""

from dataclasses import asdict

import numpy as np

from scatcli.config.recipe import Recipe
from scatcli.errors import InputError
from scatcli.experiment.identity import subject_keys
from scatcli.experiment.image_step import ImageStep
from scatcli.experiment.inputs import ImageInputs
from scatcli.experiment.pieces import kept
from scatcli.experiment.plan import Experiment, Run
from scatcli.experiment.predictor import Predictor
from scatcli.experiment.search import (
    Trial,
    copy_count,
    learn_features,
    out_of_fold,
    search,
    training_rows,
    winners,
)
from scatcli.experiment.splits import Parts
from scatcli.modalities.load import resolve_spec
from scatcli.sources.dataset import Table
from scatcli.store.folders import data_dir


def training_parts(experiment: Experiment, run: Run, use_all: bool = False) -> Parts:
    splitter = experiment.splitter
    parts = splitter.everything() if use_all else splitter.parts(run.row.config.split, run.repeat)
    if len(np.unique(experiment.dataset.targets[parts.train])) < 2:
        raise InputError(
            f"the {len(parts.train)} training samples do not have two different "
            "targets: raise split.train_size, "
            "or check that the samples are distinct and come from several subjects"
        )
    return parts


def searched(
    experiment: Experiment, run: Run, parts: Parts, kind: str = "search", always: bool = False
) -> list[Trial]:
    def compute() -> list[dict[str, object]]:
        return [asdict(trial) for trial in search(experiment, run.row, parts, run.seed, always)]

    found = kept(experiment, run, kind, compute)
    if always and found[0]["error"] is None:  # kept by a run that had nothing to choose
        found = kept(experiment, run, f"{kind}-scored", compute)
    return [Trial(**values) for values in found]


def train(experiment: Experiment, run: Run, parts: Parts, trials: list[Trial]) -> Predictor:
    best, pipelines = winners(trials, run.row.config.average), []
    for trial in best:
        recipe = run.row.candidates[trial.candidate].config
        pipeline = experiment.pipeline(recipe)
        X = training_rows(experiment, recipe, parts.train, copy_count(recipe, len(parts.train)))
        features, targets = learn_features(experiment, pipeline, X, parts)
        del X  # it may be far larger than the features
        pipeline.model.fit_point(features, targets, trial.point)
        pipelines.append(pipeline)
    samples = experiment.dataset.samples
    # Unlabelled rows count as seen only where a step learned from them.
    seen = np.concatenate([parts.train, parts.unlabelled]) if any(p.steps for p in pipelines) else parts.train
    return Predictor(
        experiment.task,
        pipelines,
        best[0].settings(run.row),
        np.unique(experiment.inputs.keys[seen]),
        np.unique(subject_keys(experiment.dataset, seen)),
        [_required_shape(experiment, pipeline.recipe) for pipeline in pipelines],
        samples.columns if isinstance(samples, Table) else None,
    )


def fit_for_saving(experiment: Experiment, use_all: bool) -> Predictor:
    """The first repeat's predictor, with what `predict` needs to read and to correct a new cohort."""
    run = experiment.first_run()
    parts = training_parts(experiment, run, use_all)
    trials = searched(experiment, run, parts, "search-all" if use_all else "search")
    predictor = train(experiment, run, parts, trials)
    if experiment.is_table:
        spec = resolve_spec(run.row.config.dataset, data_dir())
        predictor.table_keys = spec.model_dump(mode="json", include={"id", "target", "subject"})
        if experiment.task == "regression":
            predictor.gap_bias = _gap_bias(experiment, run, parts, winners(trials, run.row.config.average))
    return predictor


def _required_shape(experiment: Experiment, recipe: Recipe) -> list[int] | None:
    if not (isinstance(experiment.inputs, ImageInputs) and recipe.needs_one_size):
        return None
    return list(ImageStep.of(recipe, "cpu").resized_shape(experiment.inputs.distinct_shapes[0][0]))


def _gap_bias(experiment: Experiment, run: Run, parts: Parts, best: list[Trial]) -> list[float] | None:
    """Regression pulls predictions towards the mean: the young look older, and the old younger."""
    folds = experiment.splitter.folds(parts, run.row.config.split, run.seed)
    if not folds:
        return None
    predictions = []
    for trial in best:
        recipe = run.row.candidates[trial.candidate].config
        fixed = recipe.model_copy(update={"model": recipe.model.model_copy(update=trial.point)})
        predictions.append(np.hstack(out_of_fold(experiment, fixed, parts.train, folds))[0])
    truth = experiment.dataset.targets[np.concatenate([fold.test for fold in folds])]
    return np.polyfit(truth, np.mean(predictions, axis=0) - truth, 1).tolist()
