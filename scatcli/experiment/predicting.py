"""Applies a saved model to new files. Nothing is cached, so it runs where nothing can be written."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.image_step import ImageStep
from scatcli.experiment.inputs import ImageInputs, Inputs, blocks, open_inputs
from scatcli.experiment.predictor import Predictor
from scatcli.modalities.load import load_images
from scatcli.sources.dataset import Dataset

log = logging.getLogger(__name__)


def predict(predictor: Predictor, paths: list[Path], device: str) -> dict[str, Array]:
    """The output's columns: id, prediction, then the scores, or the gap to a known target."""
    dataset = _read(predictor, paths)
    for note in dataset.notes:
        log.info("%s", note)
    inputs = open_inputs(dataset, device, cached=False)
    if len(seen := dataset.ids[predictor.has_seen(dataset, inputs.keys)]):
        log.info(
            "The model was trained on %d of these samples, or on subjects with their ids (the first is %s), "
            "so their predictions flatter it. `scat evaluate` writes held-out ones.",
            len(seen),
            seen[0],
        )
    scores = np.concatenate([predictor.scores(block) for block in _input_blocks(predictor, inputs)])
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
    from scatcli.modalities.tables.new_rows import read_new

    return read_new(paths, {"columns": predictor.columns, "keys": predictor.table_keys}, predictor.task)


def _input_blocks(predictor: Predictor, inputs: Inputs) -> Iterator[Iterable[Array]]:
    """For one block of samples after another, what each pipeline takes."""
    recipes, rows = [pipeline.recipe for pipeline in predictor.pipelines], np.arange(len(inputs.keys))
    if isinstance(inputs, ImageInputs):
        check_images(predictor, inputs)
        steps = [ImageStep.of(recipe, inputs.device) for recipe in recipes]
        for _, batch in inputs.batches(steps, rows):
            yield (step(batch) for step in steps)
    else:
        for part in blocks(rows, predictor.pipelines[0].width(inputs.width(recipes[0]))):
            yield (inputs.load(recipe, part)[:, 0] for recipe in recipes)
