"""Predicts large samples tile by tile, holding one sample at a time."""

from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.experiment.features.store import FeatureStore
from scatcli.experiment.run.evaluate import answer
from scatcli.experiment.run.saved import read_new
from scatcli.modalities.base import Data, PredictOptions
from scatcli.modalities.registry import modality_named
from scatcli.modalities.tiled import Tiled
from scatcli.pipeline.predictor import Answers, Predictor
from scatcli.pipeline.step import Context
from scatcli.sources.dataset import Dataset

_MOST_OVERVIEWS = 64  # more panels than these would be too small to read


def predict_tiles(
    predictor: Predictor, paths: list[Path], device: str, options: PredictOptions, with_overviews: bool
) -> tuple[dict[str, Array], list[Array]]:
    """The output's columns, with one row a tile, and if asked a small picture of each sample."""
    dataset = read_new(predictor, paths, options)
    if with_overviews and len(dataset) > _MOST_OVERVIEWS:
        raise InputError(
            f"a map holds up to {_MOST_OVERVIEWS} {predictor.kind}, and these are {len(dataset):,}: "
            "give fewer at a time, or leave out --map"
        )
    samples = modality_named(predictor.kind).cut(dataset, predictor.recipes, predictor.input_spec, options)
    tables, overviews = [], []
    for row, tiled in enumerate(samples):
        answers = _answer_tiles(predictor, tiled, device)
        kept = {name: np.repeat(cells[row], len(tiled.ids)) for name, cells in dataset.columns.items()}
        table = {"id": tiled.ids, "prediction": answers.predictions} | tiled.columns
        table |= answers.class_columns(predictor.classes)
        tables.append(table | {name: cells for name, cells in kept.items() if name not in table})
        if with_overviews:
            overviews.append(tiled.overview())
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}, overviews


def _answer_tiles(predictor: Predictor, tiled: Tiled, device: str) -> Answers:
    modality, count = modality_named(predictor.kind), len(tiled.windows)
    windows = Dataset(tiled.windows, np.repeat(tiled.ids, count // len(tiled.ids)), np.full(count, ""))
    data = Data(windows, modality.survey(windows, cached=False))
    store = FeatureStore(data, modality, predictor.input_spec, device, cached=False)
    answers = answer(predictor, store, Context(), np.arange(count))
    return answers if count == len(tiled.ids) else _mean_of_windows(predictor, answers, len(tiled.ids))


def _mean_of_windows(predictor: Predictor, answers: Answers, tiles: int) -> Answers:
    def mean(values: Array) -> Array:
        return values.reshape(tiles, -1, *values.shape[1:]).mean(axis=1)

    if predictor.task == "regression":
        return Answers(mean(answers.predictions), mean(answers.scores))
    scores = mean(answers.scores)
    return Answers(
        predictor.members[0].pipeline.model.decide(scores),
        scores,
        predictor.calibration.probabilities(scores) if predictor.calibration else None,
        None if answers.novelty is None else mean(answers.novelty),
    )
