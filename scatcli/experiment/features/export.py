"""Writes one recipe's raw coefficients as a plain HDF5 file."""

import json
from pathlib import Path

import h5py
import numpy as np

from scatcli import __version__
from scatcli.arrays import Array
from scatcli.experiment.features.store import BLOCK_BYTES, FeatureStore, split_by_size
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.resources import check_disk
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.step import Context
from scatcli.sources.dataset import Dataset
from scatcli.store.atomic import replacing

FORMAT, FORMAT_VERSION = "scat features", 1
LATER_KEYS = {"augment", "normalize", "components", "model"}  # of a recipe; raw coefficients ignore them


def export_features(
    store: FeatureStore, dataset: Dataset, pipeline: Pipeline, parts: Parts, path: Path
) -> tuple[int, ...]:
    """Returns the shape of `/features`. Fitted steps learn from the training part alone."""
    encoding, context, rows = store.encoding(pipeline.recipe), Context.of(dataset), np.arange(len(dataset))
    fitted_on = np.concatenate([parts.train, parts.unlabelled]) if pipeline.steps else parts.train
    if pipeline.steps:
        pipeline.fit_coefficients(store.load(encoding, fitted_on)[:, 0], context.take(fitted_on))

    def coefficients(block: Array) -> Array:
        return pipeline.coefficients(store.load(encoding, block)[:, 0], context.take(block))

    first = coefficients(rows[:1])
    check_disk(path.parent, len(rows) * first.nbytes)
    settings = pipeline.recipe.model_dump(mode="json", exclude=LATER_KEYS)
    labels = {"ids": dataset.ids, "labels": dataset.targets} | store.modality.axis_labels(
        pipeline, store.input_spec
    )
    with replacing(path) as temporary, temporary.open("w+b") as stream, h5py.File(stream, "w") as file:
        file.attrs.update(
            format=FORMAT, format_version=FORMAT_VERSION, scatcli=__version__, settings=json.dumps(settings)
        )
        file.attrs.update({name: value for name, value in settings["transform"].items() if value is not None})
        features = file.create_dataset("features", (len(rows), *first.shape[1:]), first.dtype)
        for block in split_by_size(rows, first.size, 2 * BLOCK_BYTES):
            features[block[0] : block[-1] + 1] = coefficients(block)
        file["split"] = np.isin(rows, fitted_on).astype(np.uint8)
        for name, values in labels.items():
            file[name] = (
                values.astype(object).astype(h5py.string_dtype()) if values.dtype.kind == "U" else values
            )
    return len(rows), *first.shape[1:]
