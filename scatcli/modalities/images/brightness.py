"""Tells new images that are stored on another scale than the training images from merely dark ones."""

import logging
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.depths import MOST_BRIGHTNESS_RATIO, is_too_dark, looks_like_14_bits, peak
from scatcli.modalities.images.pixels import white_level
from scatcli.sources.dataset import Samples
from scatcli.threads import parallel_map

log = logging.getLogger(__name__)

_STRAY_PIXELS = 0.001  # so small a share of bright pixels may be dust or a sensor's fault
_STRAY_IMAGES = 0.05  # so small a share of dim training images says nothing of the scale
_FLOAT_RATIO = 16  # floats that never pass 1 are not dark images on a scale that reaches this far
_TYPE_NAMES = {"uint8": "8-bit", "uint16": "16-bit"}


def describe_brightness(images: Samples, rows: Array) -> dict[str, Any] | None:
    """How the training images are stored, and how far their brightest pixels reach. None if all are blank."""

    def describe(row: Array) -> tuple[str, float]:
        image = images.read(row)[0]
        return _type_name(image), _content_peak(image)

    types, peaks = zip(*parallel_map(describe, list(rows[:, None])), strict=True)
    if not (shown := [value for value in peaks if value]):
        return None
    dim = float(np.quantile(shown, _STRAY_IMAGES, method="lower"))
    return {"types": sorted(set(types)), "dim": dim, "bright": max(shown)}


class ScaleCheck:
    """Give it each new image with `add`, then call `finish`. With `trained` None, it checks nothing."""

    def __init__(self, trained: dict[str, Any] | None) -> None:
        self._trained = trained
        self._brightest: dict[str, tuple[float, str]] = {}  # the peak and the image's name, for each type

    def add_all(self, images: Samples, names: Array) -> None:
        if self._trained:
            rows = list(np.arange(len(images))[:, None])
            parallel_map(lambda row: self.add(images.read(row)[0], names[row[0]]), rows)

    def add(self, image: Array, name: str) -> None:
        kind = _type_name(image)
        # Eight bits have one scale only, however dark or bright the image is.
        if not self._trained or (kind == "8-bit" and kind in self._trained["types"]):
            return
        reached, limit = _content_peak(image), MOST_BRIGHTNESS_RATIO * self._trained["bright"]
        if reached > limit:
            level = limit * white_level(image)
            if np.mean((image > level) | (image < -level)) > _STRAY_PIXELS:
                raise self._refusal(f"{name} is {kind} and reaches {reached:.3g} of white")
        if reached > self._brightest.get(kind, (0, ""))[0]:
            self._brightest[kind] = reached, name

    def finish(self) -> None:
        """One bright image of a type shows that the others of that type are merely dark."""
        if not (trained := self._trained):
            return
        for kind, (reached, name) in self._brightest.items():
            follows_16_bits = trained["types"] == ["16-bit"] and kind != "16-bit"
            if follows_16_bits and looks_like_14_bits(trained["bright"], reached):
                raise self._refusal(f"{name} is {kind} and reaches {reached:.3g} of white")
            is_new_16_bit = kind == "16-bit" and kind not in trained["types"]
            is_darker = looks_like_14_bits if is_new_16_bit else is_too_dark
            if reached >= trained["dim"] or not is_darker(reached, trained["bright"]):
                continue
            found = f"the new {kind} images, such as {name}, reach only {reached:.3g} of white"
            is_unit_float = kind == "float" and reached <= 1 and trained["dim"] > _FLOAT_RATIO
            if kind not in trained["types"] or is_unit_float:
                raise self._refusal(found)
            log.warning(
                "All of %s, far less than the training images. They are taken to be dark images.", found
            )

    def _refusal(self, found: str) -> InputError:
        trained: Any = self._trained
        return InputError(
            f"{found}, where the {' and '.join(trained['types'])} training images reach "
            f"{trained['dim']:.3g} to {trained['bright']:.3g}: save the new images at the training images' "
            "depth and scale, or fit the model with preprocess.standardize"
        )


def _type_name(image: Array) -> str:
    return _TYPE_NAMES.get(image.dtype.name, "float")


def _content_peak(image: Array) -> float:
    """A blank image is blank on any scale, so its peak counts as zero."""
    return 0.0 if image.min() == image.max() else peak(image)
