"""Images, as the engine sees them."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.config.keys import Tree
from scatcli.config.schema import Choices
from scatcli.errors import InputError
from scatcli.modalities.base import Data, InputSpec, Modality, PredictOptions
from scatcli.modalities.encoder import Encoding, SampleShape
from scatcli.modalities.images import defaults, reader, sizes
from scatcli.modalities.images.brightness import describe_brightness
from scatcli.modalities.images.encoding import image_encoding
from scatcli.modalities.images.network import pin_network, through_network
from scatcli.modalities.images.network_keys import Network
from scatcli.modalities.images.new_images import check_channels, conform_images
from scatcli.modalities.images.pixels import is_of_unknown_white
from scatcli.modalities.images.preview import thumbnail
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.modalities.images.sketch import sketch_images
from scatcli.modalities.images.tiles import cut_images
from scatcli.modalities.tiled import Tiled
from scatcli.pipeline.pipeline import Pipeline
from scatcli.sources.dataset import Dataset, DatasetSpec, Task

_COLOURS = 3


class Images(Modality[ImageRecipe]):
    name = "images"
    recipe_type = ImageRecipe
    HOW_TO_LABEL = "put the images in one folder a class, or list them with labels in a CSV"
    PREDICT_OPTIONS = ("resize", "tile")

    def recognises(self, spec: DatasetSpec) -> bool:
        return reader.recognises(spec)

    def read(self, spec: DatasetSpec, data_dir: Path) -> Dataset:
        return reader.read(spec, data_dir)

    def read_new(
        self, paths: list[Path], input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        return reader.read_new(paths, input_spec["axes"], input_spec.get("integer_white"))

    def write_sample(self, sample: Array, stem: Path) -> Path:
        import tifffile

        if is_of_unknown_white(sample.dtype):  # in one array, all the images together would settle it
            raise InputError(f"{sample.dtype} does not say what white is: use uint8, uint16 or float images")
        # With its axes unnamed, so that they are read as an array's would be.
        tifffile.imwrite(path := stem.with_suffix(".tif"), sample, photometric="minisblack")
        return path

    def shape_of(self, sample: Array) -> SampleShape:
        return sample.shape[2] if sample.ndim == 3 else 1, *sample.shape[:2]

    def sketch(self, stack: Array) -> Array:
        return sketch_images(stack)

    def settings_from_data(self, tree: Tree, data: Data, automatic: bool, notes: list[str]) -> dict[str, Any]:
        chosen, settings = tree.get("preprocess", {}), {}
        check_channels(data, channels := _channels(data), are_apart=True)
        if channels != _COLOURS and "color" not in chosen:
            settings["preprocess.color"] = "channels"
        if automatic and not {"size", "max_side", "scale"} & chosen.keys():
            for dotted, value in sizes.reduction(data.survey).items():
                settings[dotted] = value
                notes.append(f"The images are large, so they are reduced: {dotted} is {value}.")
        return settings

    def default_search(self, base: ImageRecipe, chosen: set[str], data: Data, task: Task) -> list[Choices]:
        blocks = defaults.default_search(base, chosen, data.survey, task)
        if isinstance(base.transform, Network):  # it has a size of its own
            return [{k: v for k, v in block.items() if k != "preprocess.size"} for block in blocks]
        return blocks

    def settings_to_run(self, recipe: ImageRecipe, data: Data, notes: list[str]) -> dict[str, Any]:
        if isinstance(recipe.transform, Network):
            return pin_network(recipe, data.dataset.samples)
        if not recipe.needs_one_size or recipe.preprocess.size:
            return {}
        stored = {(height, width) for (_, height, width), _, _ in data.survey.distinct_shapes}
        # A model that reduces large images also takes any other size; others insist on their own.
        if len(stored) == 1 and recipe.preprocess.max_side is None:
            return {}
        size = sizes.usual_size(data.survey, recipe.preprocess)
        if stored != {size}:
            notes.append(f"For grid pooling, images are resized to {size[0]}x{size[1]} (preprocess.size).")
        return {"preprocess.size": list(size)}

    def check(self, recipe: ImageRecipe, data: Data) -> None:
        if recipe.wavelet:
            shorter, longer = sizes.median_size(data.survey, recipe.preprocess)
            zoom = min([1, *recipe.augment.scales])
            try:
                recipe.wavelet.output_shape((max(round(shorter * zoom), 1), max(round(longer * zoom), 1)))
            except InputError as error:
                raise InputError(f"{error}; lower transform.J") from error

    def encoding(self, recipe: ImageRecipe, input_spec: InputSpec, device: str) -> Encoding:
        encoding = image_encoding(recipe, input_spec["channels"], device)
        if isinstance(recipe.transform, Network):
            return through_network(encoding, recipe.transform, device)
        return encoding

    def input_spec(self, data: Data, rows: Array, spec: DatasetSpec, automatic: bool) -> InputSpec:
        sides = np.sqrt(data.survey.shapes[rows, 1:].prod(axis=1))
        return {
            "channels": _channels(data),
            "axes": spec.axes,
            "integer_white": getattr(data.dataset.samples, "integer_white", None),
            "shape": list(sizes.usual_size(data.survey)),
            "sides": [float(sides.min()), float(sides.max())],  # of a square with the same area
            "resizes": automatic,
        }

    def measure_inputs(self, data: Data, rows: Array) -> InputSpec:
        return {"brightness": describe_brightness(data.dataset.samples, rows)}

    def cut(
        self, dataset: Dataset, recipes: list[ImageRecipe], input_spec: InputSpec, options: PredictOptions
    ) -> Iterator[Tiled]:
        assert options.tile
        return cut_images(dataset, recipes, input_spec, options.tile, options.resize)

    def conform(
        self, data: Data, recipes: list[ImageRecipe], input_spec: InputSpec, options: PredictOptions
    ) -> Data:
        return conform_images(data, recipes, input_spec, options.resize)

    def axis_labels(self, pipeline: Pipeline, input_spec: InputSpec) -> dict[str, Array]:
        from scatcli.transforms.wavelet2d import WaveletScattering

        recipe: Any = pipeline.recipe
        if recipe.summary != "none" or isinstance(recipe.transform, Network):  # its values are not paths
            return {}
        paths = (
            WaveletScattering(**asdict(recipe.wavelet)).paths if recipe.wavelet else np.zeros((1, 0, 2), int)
        )
        if recipe.preprocess.color == "grey" or pipeline.steps:
            return {"paths": paths}
        channels = np.arange(input_spec["channels"])
        return {"paths": np.concatenate([paths] * len(channels)), "channels": np.repeat(channels, len(paths))}

    def preview(self, dataset: Dataset, row: int) -> bytes:
        return thumbnail(dataset.samples.read(np.array([row]))[0])


def _channels(data: Data) -> int:
    """How many channels most of the images have. Grey counts as colour, as a photo may be either."""
    counts = data.survey.shapes[:, 0]
    return int(np.bincount(np.where(counts == 1, _COLOURS, counts)).argmax())


MODALITY = Images()
