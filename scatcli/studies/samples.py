"""The pieces of an experiment that several studies take."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.evaluation import with_test
from scatcli.experiment.image_step import ImageStep
from scatcli.experiment.inputs import ImageInputs
from scatcli.experiment.plan import Experiment, Run
from scatcli.experiment.splits import Parts
from scatcli.experiment.training import training_parts
from scatcli.progress import progress
from scatcli.transforms.wavelet2d import WaveletScattering


def scored_parts(experiment: Experiment, run: Run) -> Parts:
    return with_test(training_parts(experiment, run))


def each_run(experiment: Experiment) -> Iterator[tuple[Run, Parts]]:
    with progress(len(experiment.runs), experiment.name, "run") as bar:
        for run in experiment.runs:
            yield run, scored_parts(experiment, run)
            bar.update()


def shuffled_rows(experiment: Experiment) -> Array:
    return np.random.default_rng(experiment.rows[0].config.split.seed).permutation(len(experiment.dataset))


def grey_images(experiment: Experiment, rows: Array) -> Array:
    """(rows, H, W) pixels as the transform would get them, in rising order of row."""
    step = ImageStep(experiment.rows[0].candidates[0].config.preprocess, None)
    batches = cast(ImageInputs, experiment.inputs).batches([step], np.sort(rows))
    return np.concatenate([step(batch)[:, 0] for _, batch in batches])


def scattering(experiment: Experiment, **changes: Any) -> WaveletScattering:
    return WaveletScattering(**experiment.rows[0].config.transform.parameters() | changes)
