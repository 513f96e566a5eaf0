"""The pieces of an experiment that several studies take."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.plan.experiment import Experiment, Run
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.run.evaluate import select, train
from scatcli.modalities.images.encoder import ImageEncoder
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.pipeline.pipeline import Pipeline
from scatcli.progress import progress
from scatcli.transforms.wavelet2d import WaveletScattering


def each_pipeline(experiment: Experiment) -> Iterator[tuple[Run, Parts, Pipeline]]:
    """Each run's winner, trained."""
    with progress(len(experiment.runs), experiment.name, "run") as bar:
        for run in experiment.runs:
            parts = run.parts(needs_test=True)
            (member,) = train(experiment, run, parts, select(experiment, run, parts)).members
            yield run, parts, member.pipeline
            bar.update()


def encoded(experiment: Experiment, pipeline: Pipeline, rows: Array) -> Array:
    """What the pipeline takes for these rows."""
    return experiment.store.load(experiment.store.encoding(pipeline.recipe), rows)[:, 0]


def shuffled_rows(experiment: Experiment) -> Array:
    return np.random.default_rng(experiment.rows[0].config.split.seed).permutation(len(experiment.dataset))


def grey_images(experiment: Experiment, rows: Array) -> Array:
    """(rows, H, W) pixels as the transform would get them, in rising order of row."""
    encoder = ImageEncoder(_image_recipe(experiment).preprocess, None)
    batches = experiment.store.batches([encoder], np.sort(rows))
    return np.concatenate([encoder(batch)[:, 0] for _, batch in batches])


def scattering(experiment: Experiment, **changes: Any) -> WaveletScattering:
    transform: Any = _image_recipe(experiment).transform
    return WaveletScattering(**transform.parameters() | changes)


def _image_recipe(experiment: Experiment) -> ImageRecipe:
    return cast(ImageRecipe, experiment.rows[0].candidates[0].recipe)
