"""Checks new images against what a saved model was trained on."""

import logging
import math
from dataclasses import replace

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.base import Data, InputSpec
from scatcli.modalities.images import preprocess
from scatcli.modalities.images.brightness import ScaleCheck
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.modalities.survey import Survey
from scatcli.sources.dataset import Samples
from scatcli.transforms.wavelet2d.settings import Shape

log = logging.getLogger(__name__)

_SAME_VIEW = 1.25  # an image within this factor of the training sizes is taken as it is
_WIDER_VIEW = 2  # beyond this factor, a larger image may as well show more as show the same more finely


class Resized(Samples):
    """Some of the images at another size."""

    def __init__(self, images: Samples, shapes: Array) -> None:
        self._images, self._shapes = images, shapes

    def __len__(self) -> int:
        return len(self._images)

    def read(self, rows: Array) -> list[Array]:
        return [
            self._resized(image, self._shapes[row])
            for row, image in zip(rows, self._images.read(rows), strict=True)
        ]

    def _resized(self, image: Array, shape: Array) -> Array:
        channels, height, width = shape.tolist()
        if image.shape[:2] == (height, width):
            return image
        planes = preprocess.resize(preprocess.to_planes(image[None], channels), (height, width))[0]
        return np.moveaxis(planes, 0, -1) if channels > 1 else planes[0]


def conform_images(data: Data, recipes: list[ImageRecipe], spec: InputSpec, resize: bool) -> Data:
    check_channels(data, spec["channels"], are_apart(recipes))
    scale = scale_check(recipes, spec)
    scale.add_all(data.dataset.samples, data.dataset.ids)
    scale.finish()
    if "sides" in spec:
        data = _at_training_size(data, recipes, spec, resize)
    elif resize:
        raise InputError("this model does not record its training size, which --resize needs: fit it again")
    for recipe in recipes:
        if recipe.needs_one_size and not recipe.preprocess.size:
            _require_size(data, recipe, (spec["shape"][0], spec["shape"][1]))
    sizing = recipes[0].preprocess
    sizes = [((height, width), count) for (_, height, width), _, count in data.survey.distinct_shapes]
    if resized := sum(count for size, count in sizes if sizing.resized(size) != size):
        rule = "size" if sizing.size else "max_side" if sizing.max_side else "scale"
        log.info(
            "%d image(s) are resized by the model's preprocess.%s, %s.", resized, rule, getattr(sizing, rule)
        )
    return data


def are_apart(recipes: list[ImageRecipe]) -> bool:
    """Whether any recipe transforms each channel on its own."""
    return any(recipe.preprocess.color == "channels" for recipe in recipes)


def scale_check(recipes: list[ImageRecipe], spec: InputSpec) -> ScaleCheck:
    """A model that standardises every image takes any scale."""
    is_immune = all(recipe.preprocess.standardize for recipe in recipes)
    return ScaleCheck(None if is_immune else spec.get("brightness"))


def check_channels(data: Data, channels: int, are_apart: bool) -> None:
    for (found, _, _), first, _ in data.survey.distinct_shapes:
        check_channel_count(data.dataset.ids[first], found, channels, are_apart)


def check_channel_count(name: str, found: int, channels: int, are_apart: bool) -> None:
    """Grey and colour photos mix. Other channels are measurements, which nothing can stand in for."""
    allowed = {1, 3} if channels == 3 else {channels}
    if found not in allowed and (are_apart or found > 1):
        raise InputError(
            f"{name} has {found} channel(s), where the training images have "
            f"{'1 or 3' if channels == 3 else channels}: save them all with the same channels"
        )


def _at_training_size(data: Data, recipes: list[ImageRecipe], spec: InputSpec, resize: bool) -> Data:
    """A model that pools globally keeps its scale. One with a grid sees the whole image at one size."""
    if not resize and not (spec["resizes"] and any(recipe.needs_one_size for recipe in recipes)):
        return data
    survey, (least, most) = data.survey, spec["sides"]
    sides = np.sqrt(survey.shapes[:, 1] * survey.shapes[:, 2])
    if not resize and (wide := np.flatnonzero(sides > _WIDER_VIEW * most)).size:
        (_, height, width), usual = survey.shapes[wide[0]], spec["shape"]
        raise InputError(
            f"{data.dataset.ids[wide[0]]} is {height}x{width}, and the model learned from "
            f"{usual[0]}x{usual[1]}: if it shows a wider view, add --tile {min(usual)}; "
            "if the same view in more pixels, add --resize"
        )
    is_odd = resize | (sides > _SAME_VIEW * most) | (sides < least / _SAME_VIEW)
    if not is_odd.any():
        return data
    shapes = survey.shapes.copy()
    factors = math.sqrt(math.prod(spec["shape"])) / sides[is_odd]
    shapes[is_odd, 1:] = np.maximum(np.rint(shapes[is_odd, 1:] * factors[:, None]), 1)
    log.info("%d image(s) are resized to the training images' size.", is_odd.sum())
    dataset = replace(data.dataset, samples=Resized(data.dataset.samples, shapes))
    return Data(dataset, Survey(survey.keys, shapes, lambda: survey.sketches))


def _require_size(data: Data, recipe: ImageRecipe, trained: Shape) -> None:
    for (_, height, width), first, _ in data.survey.distinct_shapes:
        if recipe.preprocess.resized((height, width)) != recipe.preprocess.resized(trained):
            raise InputError(
                f"{data.dataset.ids[first]} is {height}x{width} and the model takes "
                f"{trained[0]}x{trained[1]}: resize it, or fit the model with preprocess.size"
            )
