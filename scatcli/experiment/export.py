"""Caches an experiment's coefficients, and exports one setting's as a plain HDF5 file."""

import json
from pathlib import Path

import h5py
import numpy as np

from scatcli import __version__
from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.errors import InputError
from scatcli.experiment.image_step import ImageStep
from scatcli.experiment.inputs import BLOCK_BYTES, blocks
from scatcli.experiment.pipeline import Pipeline
from scatcli.experiment.plan import Experiment
from scatcli.experiment.resources import check_disk
from scatcli.experiment.rows import set_options
from scatcli.experiment.splits import Parts
from scatcli.sources.dataset import Table
from scatcli.store.atomic import replacing
from scatcli.store.documents import digest
from scatcli.transforms.covariance import CovarianceScattering

FORMAT, FORMAT_VERSION = "scat features", 1


def shard_rows(experiment: Experiment, shard: int = 0, shards: int = 1) -> Array:
    """A fixed part of the sample list, whatever the cache holds."""
    count = len(experiment.dataset)
    return np.arange(count * shard // shards, count * (shard + 1) // shards)


def cache_features(experiment: Experiment, shard: int = 0, shards: int = 1) -> int:
    """Cache every candidate's coefficients, and return how many samples had to be computed."""
    recipes = [candidate.config for row in experiment.rows for candidate in row.candidates]
    return experiment.inputs.prepare(recipes, shard_rows(experiment, shard, shards))


def only_setting(experiment: Experiment) -> Recipe:
    settings: dict[str, tuple[Recipe, dict[str, object]]] = {}
    for row in experiment.rows:
        for candidate in row.candidates:
            config, chosen = candidate.config, row.settings | candidate.settings
            # A fitted transform also depends on the training rows.
            sections = {"preprocess", "transform", *(["split"] if experiment.pipeline(config).steps else [])}
            relevant = {key: value for key, value in chosen.items() if key.partition(".")[0] in sections}
            settings.setdefault(digest(config.model_dump(include=sections)), (config, relevant))
    if len(settings) > 1:
        options = set_options([chosen for _, chosen in settings.values()])
        raise InputError(f"-o exports one setting, and the config has {len(settings)}: add {options}")
    return next(iter(settings.values()))[0]


def export_features(experiment: Experiment, recipe: Recipe, path: Path) -> tuple[int, ...]:
    dataset, inputs, pipeline = experiment.dataset, experiment.inputs, experiment.pipeline(recipe)
    parts, rows = _parts(experiment), np.arange(len(dataset))
    fitted_on = np.concatenate([parts.train, parts.unlabelled]) if pipeline.steps else parts.train
    if pipeline.steps:
        pipeline.fit_coefficients(inputs.load(recipe, fitted_on)[:, 0])
    first = pipeline.coefficients(inputs.load(recipe, rows[:1])[:, 0])
    check_disk(path.parent, len(rows) * first.nbytes)
    text = h5py.string_dtype()
    with replacing(path) as temporary, temporary.open("w+b") as stream, h5py.File(stream, "w") as file:
        settings = recipe.model_dump(
            mode="json", include={"transform"} if experiment.is_table else {"transform", "preprocess"}
        )
        file.attrs.update(
            format=FORMAT, format_version=FORMAT_VERSION, scatcli=__version__, settings=json.dumps(settings)
        )
        file.attrs.update({name: value for name, value in settings["transform"].items() if value is not None})
        features = file.create_dataset("features", (len(rows), *first.shape[1:]), first.dtype)
        for block in blocks(rows, first.size, 2 * BLOCK_BYTES):
            features[block[0] : block[-1] + 1] = pipeline.coefficients(inputs.load(recipe, block)[:, 0])
        file["split"] = np.isin(rows, fitted_on).astype(np.uint8)
        for name, values in {
            "ids": dataset.ids,
            "labels": dataset.targets,
            **_labels(experiment, pipeline),
        }.items():
            file[name] = values.astype(object).astype(text) if values.dtype.kind == "U" else values
    return len(rows), *first.shape[1:]


def _parts(experiment: Experiment) -> Parts:
    splitter = experiment.splitter
    if not splitter.usable.any():
        return splitter.everything()
    # Sweeping the training size does not alter stateless coefficients; the first row's split is marked.
    return splitter.parts(experiment.rows[0].config.split, 0)


def _labels(experiment: Experiment, pipeline: Pipeline) -> dict[str, Array]:
    """What the axes of `/features` stand for."""
    recipe, samples, transform = pipeline.recipe, experiment.dataset.samples, pipeline.steps.get("transform")
    if isinstance(samples, Table):
        paths = transform.paths_ if isinstance(transform, CovarianceScattering) else np.zeros((1, 0), int)
        return {"paths": paths, "columns": np.array(samples.columns)}
    scattering = ImageStep.of(recipe, "cpu").scattering
    paths = scattering.paths if scattering else np.zeros((1, 0, 2), int)
    if recipe.preprocess.color == "grey" or transform:
        return {"paths": paths}
    return {"paths": np.concatenate([paths] * 3), "channels": np.repeat(np.arange(3), len(paths))}
