"""Volumes, as the engine sees them."""

from pathlib import Path
from typing import Any, cast

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import Choices
from scatcli.errors import InputError
from scatcli.modalities.base import Data, InputSpec, Modality, PredictOptions
from scatcli.modalities.encoder import Encoding, SampleShape
from scatcli.modalities.volumes import defaults, new_volumes, recognition
from scatcli.modalities.volumes.encoder import VolumeEncoder
from scatcli.modalities.volumes.preview import three_slices
from scatcli.modalities.volumes.reader import VolumeReader
from scatcli.modalities.volumes.recipe import VolumeRecipe
from scatcli.modalities.volumes.sketch import sketch_volumes
from scatcli.modalities.volumes.voxels import check_size, in_words
from scatcli.pipeline.pipeline import Pipeline
from scatcli.sources.dataset import Dataset, DatasetSpec, Task

_WIDEST_FRAME = 2  # times the median side, so that one odd volume does not leave the others mostly padding


class Volumes(Modality[VolumeRecipe]):
    name = "volumes"
    recipe_type = VolumeRecipe
    HOW_TO_LABEL = (
        "put the volumes in one folder a class, list them with labels in a CSV, "
        "or set dataset.pattern to read their names"
    )
    PREDICT_OPTIONS = ("resize",)

    def recognises(self, spec: DatasetSpec) -> bool:
        return recognition.recognises(spec)

    def read(self, spec: DatasetSpec, data_dir: Path) -> Dataset:
        return VolumeReader().read(spec)

    def read_to_score(
        self, spec: DatasetSpec, data_dir: Path, input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        return VolumeReader(input_spec["spacing"]).read(spec)

    def read_new(
        self, paths: list[Path], input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        # With --resize the headers' scale is beside the point, and may well be wrong.
        spacing = None if options.resize else input_spec["spacing"]
        return VolumeReader(spacing, input_spec["channels"]).read_new(paths, input_spec["axes"])

    def shape_of(self, sample: Array) -> SampleShape:
        return sample.shape[3] if sample.ndim == 4 else 1, *sample.shape[:3]

    def sketch(self, stack: Array) -> Array:
        return sketch_volumes(stack)

    def default_search(self, base: VolumeRecipe, chosen: set[str], data: Data, task: Task) -> list[Choices]:
        size = np.median(data.survey.shapes[:, 1:], axis=0)
        return defaults.default_search(base, chosen, size, _spacing(data) or 1.0)

    def settings_to_run(self, recipe: VolumeRecipe, data: Data, notes: list[str]) -> dict[str, Any]:
        if not recipe.needs_one_size or recipe.preprocess.size:
            return {}
        sizes = data.survey.shapes[:, 1:]
        frame = np.minimum(sizes.max(axis=0), _WIDEST_FRAME * np.median(sizes, axis=0).astype(int)).tolist()
        if np.ptp(sizes, axis=0).any():
            cropped = int((sizes > frame).any(axis=1).sum())
            notes.append(
                f"For a grid, the volumes are padded to {in_words(frame)} voxels (preprocess.size)."
                + (f" {cropped} far larger one(s) are cropped." if cropped else "")
            )
        return {"preprocess.size": list(VolumeEncoder.of(recipe, _spacing(data)).resampled_size((1, *frame)))}

    def check(self, recipe: VolumeRecipe, data: Data) -> None:
        shapes, encoder = data.survey.shapes, VolumeEncoder.of(recipe, _spacing(data))
        new_volumes.check_channels(data, channels := _channels(data))
        largest = int(shapes.prod(axis=1).argmax())
        for size in filter(None, (encoder.resampled_size(tuple(shapes[largest].tolist())), encoder.frame)):
            check_size(f"{data.dataset.ids[largest]}, after preprocess,", size, channels)
        if recipe.wavelet:
            usual = tuple(np.median(shapes, axis=0).astype(int).tolist())
            try:
                recipe.wavelet.output_shape(encoder.frame or encoder.resampled_size(usual))
            except InputError as error:
                raise InputError(f"{error}; lower transform.J or preprocess.spacing") from error

    def encoding(self, recipe: VolumeRecipe, input_spec: InputSpec, device: str) -> Encoding:
        return Encoding.of(VolumeEncoder.of(recipe, input_spec["spacing"], device))

    def input_spec(self, data: Data, rows: Array, spec: DatasetSpec, automatic: bool) -> InputSpec:
        shapes = data.survey.shapes[rows]
        sides = new_volumes.sides(shapes)
        return {
            "channels": _channels(data),
            "axes": getattr(data.dataset.samples, "axes", spec.axes),
            "spacing": _spacing(data),
            "size": np.median(shapes[:, 1:], axis=0).astype(int).tolist(),
            "sides": [float(sides.min()), float(sides.max())],
        }

    def measure_inputs(self, data: Data, rows: Array) -> InputSpec:
        return {"contrasts": new_volumes.contrast_range(data.dataset.samples, rows)}

    def conform(
        self, data: Data, recipes: list[VolumeRecipe], input_spec: InputSpec, options: PredictOptions
    ) -> Data:
        new_volumes.check_channels(data, input_spec["channels"])
        if options.resize:
            data = new_volumes.resized(data, input_spec)
        if any(recipe.needs_one_size for recipe in recipes):
            new_volumes.check_view(data, input_spec)
        if not all(recipe.preprocess.standardize for recipe in recipes):
            new_volumes.check_scale(data, input_spec)
        return data

    def axis_labels(self, pipeline: Pipeline, input_spec: InputSpec) -> dict[str, Array]:
        recipe = cast(VolumeRecipe, pipeline.recipe)
        spacing = recipe.preprocess.spacing or input_spec["spacing"]
        known = {"spacing": np.array(spacing)} if input_spec["spacing"] else {}
        if recipe.wavelet is None or recipe.summary != "none":  # its values are not paths
            return known
        scattering, channels = VolumeEncoder.of(recipe, spacing).scattering, input_spec["channels"]
        return known | {
            "paths": np.tile(scattering.paths, (channels, 1, 1)),
            "powers": np.tile(scattering.powers, channels),
            "channels": np.repeat(np.arange(channels), len(scattering.paths)),
        }

    def preview(self, dataset: Dataset, row: int) -> bytes:
        return three_slices(dataset.samples.read(np.array([row]))[0])


def _spacing(data: Data) -> float | None:
    """That of the volumes as they are read, in millimetres. None if no file declares one."""
    return getattr(data.dataset.samples, "spacing", None)


def _channels(data: Data) -> int:
    return int(np.bincount(data.survey.shapes[:, 0]).argmax())


MODALITY = Volumes()
