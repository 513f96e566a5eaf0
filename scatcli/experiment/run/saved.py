"""A model that outlives its run: fit it for saving, score it on other data, and predict with it."""

import logging
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.config.user import read_config
from scatcli.errors import InputError
from scatcli.experiment.features.store import FeatureStore
from scatcli.experiment.plan.experiment import Experiment, Run
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.results.gather import gather
from scatcli.experiment.results.predictions import with_carried
from scatcli.experiment.results.schema import EvaluationResults
from scatcli.experiment.run.evaluate import answer, score, select, train
from scatcli.experiment.run.site_calibration import FEWEST_CONTROLS, SiteCalibration
from scatcli.modalities.base import Data, Modality, PredictOptions
from scatcli.modalities.registry import every_key, modality_named
from scatcli.pipeline.interval import gap_columns, interval_columns
from scatcli.pipeline.predictor import Answers, Predictor
from scatcli.pipeline.step import Context
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.store.documents import digest
from scatcli.store.folders import data_dir

log = logging.getLogger(__name__)


def fit_for_saving(experiment: Experiment, use_all: bool) -> Predictor:
    """The first run's predictor, or one that learns from every labelled sample."""
    run = experiment.first_run()
    parts = run.parts(use_all)
    if len(parts.test):
        counts = (f"{len(rows):,}" for rows in (parts.train, parts.test))
        log.info("It learns from %s samples, and leaves %s for a test. --all learns from those too.", *counts)
    predictor = train(experiment, run, parts, select(experiment, run, parts, always=True))
    predictor.input_spec |= experiment.modality.measure_inputs(experiment.data, parts.train)
    if _knows_near_copies(experiment, run):
        predictor.seen.sign(experiment.data.survey.sketches, parts.train)
    return predictor


def open_for_scoring(
    config: str, overrides: tuple[str, ...], device: str, predictor: Predictor, options: PredictOptions
) -> Experiment:
    """The experiment, with its data read as the model's training data was."""
    _check_options(predictor, options)

    def read(modality: Modality, spec: DatasetSpec) -> Dataset:
        if modality.name != predictor.kind:
            raise _other_data(predictor)
        return modality.read_to_score(spec, data_dir(), predictor.input_spec, predictor.task, options)

    return Experiment(read_config(config, overrides, every_key()), device, read=read)


def evaluate_model(
    experiment: Experiment, predictor: Predictor, permutations: int = 0
) -> tuple[EvaluationResults, Path]:
    """Score a saved model on the first run's test part, none of which it may have seen."""
    run = experiment.scoring_run()
    if predictor.task != experiment.task:
        raise _other_data(predictor)
    data = _conformed(predictor, experiment.data, PredictOptions())
    parts = _unseen_parts(experiment, run, predictor, data)
    if predictor.task == "classification":
        _check_class_names(predictor.classes, experiment.dataset.targets[parts.test])
    store = FeatureStore(
        data, experiment.modality, predictor.input_spec, experiment.device, data is experiment.data
    )
    outcome = score(predictor, store, Context.of(data.dataset), run, parts)
    name = digest([predictor.chosen, outcome.answers.scores.tolist()])[:8]
    folder = experiment.folder.with_name(f"{experiment.folder.name}-model-{name}")
    return gather(experiment, [(run, outcome)], folder, permutations), folder


def predict(
    predictor: Predictor,
    paths: list[Path],
    device: str,
    options: PredictOptions,
    controls: Sequence[Path] = (),
) -> dict[str, Array]:
    """The output's columns. Nothing is cached, so this runs where nothing can be written."""
    site = _site_calibration(predictor, list(controls), device, options) if controls else None
    dataset, answers, seen = _answer_new(predictor, paths, device, options)
    predictions = site(answers.predictions) if site else answers.predictions
    columns = {"id": dataset.ids, "prediction": predictions} | answers.class_columns(predictor.classes)
    gap_bias, margins = (site or predictor).gap_bias, (site or predictor).margins
    has_gaps = predictor.gap_bias is not None and dataset.labelled.any()
    if has_gaps:
        columns["target"] = dataset.targets
        columns |= gap_columns(np.where(seen, np.nan, dataset.targets), predictions, gap_bias)
    if seen.any():
        log.info(
            "The model was trained on %d of these samples, or on subjects with their ids (the first is %s), "
            "so their predictions flatter it%s. `scat evaluate --set split.by=folds` predicts every "
            "training sample with a model that never saw it. If these are other people, give them other ids.",
            seen.sum(),
            dataset.ids[seen][0],
            " and they get no gap" if has_gaps else "",
        )
    return with_carried(columns | interval_columns(predictions, margins), dataset.columns)


def _answer_new(
    predictor: Predictor, paths: list[Path], device: str, options: PredictOptions
) -> tuple[Dataset, Answers, Array]:
    """The samples, the model's answers, and a mask of those that it was trained on."""
    modality = modality_named(predictor.kind)
    dataset = read_new(predictor, paths, options)
    data = _conformed(predictor, Data(dataset, modality.survey(dataset, cached=False)), options)
    store = FeatureStore(data, modality, predictor.input_spec, device, cached=False)
    answers = answer(predictor, store, Context.of(data.dataset), np.arange(len(data.dataset)))
    return data.dataset, answers, predictor.seen.includes(data.dataset, data.survey.keys)


def _site_calibration(
    predictor: Predictor, paths: list[Path], device: str, options: PredictOptions
) -> SiteCalibration:
    if predictor.task != "regression":
        raise InputError("--calibrate-on corrects a number, and this model predicts classes: remove it")
    dataset, answers, seen = _answer_new(predictor, paths, device, replace(options, keep=()))
    usable = dataset.labelled & ~seen & (True if dataset.trainable is None else dataset.trainable)
    if usable.sum() < FEWEST_CONTROLS:
        raise InputError(
            f"--calibrate-on needs {FEWEST_CONTROLS} controls that have a true value, meet the model's "
            f"train_where and were not trained on, and {paths[0]} has {usable.sum()}: give more, or repeat "
            "the option for the table that holds the true values"
        )
    truth, predictions = dataset.targets[usable], answers.predictions[usable]
    site = SiteCalibration.fit(truth, predictions)
    log.info(
        "Calibrated on %d controls: %.3g x the prediction %+.3g. Their mean error goes from %.3g to %.3g, "
        "with each left out of the fit in turn.",
        *(len(truth), site.slope, site.offset, np.abs(predictions - truth).mean(), site.error),
    )
    return site


def read_new(predictor: Predictor, paths: list[Path], options: PredictOptions) -> Dataset:
    _check_options(predictor, options)
    dataset = modality_named(predictor.kind).read_new(paths, predictor.input_spec, predictor.task, options)
    for note in dataset.notes:
        log.info("%s", note)
    return dataset


def _check_options(predictor: Predictor, options: PredictOptions) -> None:
    honoured = modality_named(predictor.kind).PREDICT_OPTIONS
    for option in fields(options):
        if getattr(options, option.name) != option.default and option.name not in honoured:
            raise InputError(
                f"--{option.name.replace('_', '-')} does not apply to a model of {predictor.kind}: remove it"
            )


def _other_data(predictor: Predictor) -> InputError:
    return InputError(f"the model is for {predictor.task} of {predictor.kind}, and this data set is not")


def _check_class_names(known: Array, labels: Array) -> None:
    unknown = np.setdiff1d(labels, known)
    if np.isin(labels, unknown).all():
        raise InputError(
            f"the model knows none of these classes, such as {str(unknown[0])!r}: "
            f"label the samples with its names, such as {str(known[0])!r}"
        )
    if len(unknown):
        log.warning("The model does not know class %s: its samples count as errors.", ", ".join(unknown))


def _conformed(predictor: Predictor, data: Data, options: PredictOptions) -> Data:
    return modality_named(predictor.kind).conform(data, predictor.recipes, predictor.input_spec, options)


def _knows_near_copies(experiment: Experiment, run: Run) -> bool:
    return experiment.modality.SKETCHES_ARE_PORTABLE and run.splitter.links_near_copies


def _unseen_parts(experiment: Experiment, run: Run, predictor: Predictor, data: Data) -> Parts:
    dataset = experiment.dataset
    seen = predictor.seen.includes(dataset, data.survey.keys)
    if (
        experiment.user.tree.get("split", {}).keys() - {"link_similar"}
        or dataset.official_test is not None
        or seen.any()
    ):
        parts = run.parts(needs_test=True)
    else:
        log.info("The model has seen none of this data and no split is set, so all of it is scored.")
        parts = Parts(
            np.arange(0),
            np.flatnonzero(run.splitter.usable),
            np.arange(0),
            np.flatnonzero(~run.splitter.trainable),
        )
    if len(known := parts.test[seen[parts.test]]):
        raise InputError(
            f"the model was trained on {len(known):,} of the {len(parts.test):,} test samples, or on their "
            f"subjects (the first is {dataset.ids[known[0]]}), so the score would flatter it: "
            "use the split that it was fitted with, or new data with ids of its own"
        )
    # A given test part stays as it is. Where the model saw this data, the split has kept copies together.
    if dataset.official_test is not None or seen.any() or not _knows_near_copies(experiment, run):
        return parts
    is_copy = predictor.seen.resembles(experiment.data.survey.sketches, parts.test)
    if is_copy.any():
        first = dataset.ids[parts.test[is_copy][0]]
        found = f"{is_copy.sum():,} of the {len(is_copy):,} samples (the first is {first})"
        if 2 * is_copy.sum() > len(is_copy):
            raise InputError(
                f"the model was trained on near copies of {found}, so the score would flatter it: "
                "use new data or, if they only look alike, set split.link_similar=false"
            )
        log.info("The model was trained on near copies of %s, which are not scored.", found)
    return replace(parts, test=parts.test[~is_copy])
