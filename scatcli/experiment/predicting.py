"""Applies a saved model to new files. Nothing is cached, so it runs where nothing can be written."""

import logging
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.datasets.dataset import Dataset, DatasetSpec, Images, Table
from scatcli.datasets.load import load_images
from scatcli.experiment.image_step import ImageStep
from scatcli.experiment.inputs import ImageInputs, blocks
from scatcli.experiment.predictor import Predictor

log = logging.getLogger(__name__)


def predict(predictor: Predictor, paths: list[Path], device: str) -> dict[str, Array]:
    """The output's columns: id, prediction, then the scores, or the gap to a known target."""
    dataset = _read(predictor, paths)
    for note in dataset.notes:
        log.info("%s", note)
    if isinstance(dataset.samples, Table):
        values = dataset.samples.values
        parts = blocks(values, predictor.pipelines[0].width(values.shape[1]))
        scores = np.concatenate([predictor.scores(part for _ in predictor.pipelines) for part in parts])
    else:
        scores = _image_scores(predictor, dataset.samples, dataset.ids, device)
    columns = {"id": dataset.ids, "prediction": predictor.decide(scores)}
    columns |= {f"score_{label}": scores[:, number] for number, label in enumerate(predictor.classes)}
    if predictor.gap_bias is not None and dataset.labelled.any():
        gaps = columns["prediction"] - dataset.targets
        columns |= {
            "target": dataset.targets,
            "gap": gaps,
            "gap_corrected": gaps - np.polyval(predictor.gap_bias, dataset.targets),
        }
    return columns


def check_images(predictor: Predictor, inputs: ImageInputs) -> None:
    for pipeline, shape in zip(predictor.pipelines, predictor.image_shapes, strict=True):
        plain = pipeline.recipe.model_copy(update={"augment": type(pipeline.recipe.augment)()})
        inputs.check(plain, None if shape is None else (shape[0], shape[1]))
    step = ImageStep.of(predictor.pipelines[0].recipe, "cpu")
    if resized := sum(
        count for shape, _, count in inputs.distinct_shapes if step.resized_shape(shape) != shape
    ):
        rule = "size" if step.preprocess.size else "max_side"
        log.info(
            "%d image(s) are resized by the model's preprocess.%s, %s.",
            resized,
            rule,
            getattr(step.preprocess, rule),
        )


def _read(predictor: Predictor, paths: list[Path]) -> Dataset:
    if predictor.columns is None:
        return load_images(paths)
    from scatcli.datasets.tables import read_cohort

    return read_cohort(
        paths, DatasetSpec.model_validate(predictor.table_keys), predictor.columns, predictor.task
    )


def _image_scores(predictor: Predictor, images: Images, ids: Array, device: str) -> Array:
    inputs = ImageInputs(images, ids, device, cached=False)
    check_images(predictor, inputs)
    steps = [ImageStep.of(pipeline.recipe, device) for pipeline in predictor.pipelines]
    batches = inputs.batches(steps, np.arange(len(ids)))
    return np.concatenate([predictor.scores(step(batch) for step in steps) for _, batch in batches])
