"""The stateless half of the image pipeline: stored pixels in, raw coefficients out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Augment, Preprocess, Recipe, Wavelet
from scatcli.experiment import FEATURES_VERSION
from scatcli.modalities.images import preprocess, warps
from scatcli.threads import parallel_map
from scatcli.transforms.wavelet2d.settings import Shape

if TYPE_CHECKING:
    from scatcli.transforms.wavelet2d import WaveletScattering


class Batch:
    """Decoded images, grouped by shape. It remembers resized pixels, which candidates share."""

    def __init__(self, images: Sequence[Array] | Array, keys: Array) -> None:
        self.keys = keys
        self.resized: dict[object, list[tuple[Array, Array]]] = {}
        self.stacks = (
            [(np.arange(len(images)), images)] if isinstance(images, np.ndarray) else _stacked(images)
        )


def _stacked(images: Sequence[Array]) -> list[tuple[Array, Array]]:
    places: dict[object, list[int]] = {}
    for place, image in enumerate(images):
        # A large photo stays alone: stacking would copy it, and leave a thread idle.
        places.setdefault(place if image.size > 2**20 else (image.shape, image.dtype), []).append(place)
    return [
        (
            np.array(group),
            np.array([images[place] for place in group]) if len(group) > 1 else images[group[0]][None],
        )
        for group in places.values()
    ]


@dataclass(frozen=True)
class ImageStep:
    preprocess: Preprocess
    wavelet: Wavelet | None  # None passes the pixels on
    zoom: float = 1.0
    # seed, copy, thickness, distortion, rotation, shift
    warp: tuple[int, int, float, float, float, float] | None = None
    device: str = field(default="cpu", compare=False)

    @classmethod
    def of(cls, recipe: Recipe, device: str) -> "ImageStep":
        return cls(
            recipe.preprocess,
            recipe.transform if isinstance(recipe.transform, Wavelet) else None,
            device=device,
        )

    def copies(self, augment: Augment) -> list["ImageStep"]:
        """The steps that make an image's training copies."""
        sizes = (augment.thickness, augment.distortion, augment.rotation, augment.shift)
        variants: list[dict[str, Any]] = [{"zoom": scale} for scale in augment.scales]
        variants += [{"warp": (augment.seed, copy, *sizes)} for copy in range(augment.copies)]
        return [
            ImageStep(self.preprocess, self.wavelet, device=self.device, **variant) for variant in variants
        ]

    @property
    def settings(self) -> dict[str, Any]:
        """All that the result depends on, beside the pixels."""
        transform = self.wavelet.model_dump() if self.wavelet else {"kind": "none"}
        return {
            "version": FEATURES_VERSION,
            "transform": transform,
            "preprocess": self.preprocess.model_dump(),
            "zoom": self.zoom,
            "warp": self.warp,
        }

    @property
    def scattering(self) -> "WaveletScattering | None":
        from scatcli.transforms.wavelet2d import WaveletScattering  # loads scikit-learn

        return WaveletScattering(**self.wavelet.parameters(), device=self.device) if self.wavelet else None

    def resized_shape(self, shape: Shape) -> Shape:
        return preprocess.resized_shape(shape, self.preprocess.size, self.preprocess.max_side, self.zoom)

    def output_shape(self, shape: Shape) -> tuple[int, int, int]:
        shape, channels = self.resized_shape(shape), 3 if self.preprocess.color == "channels" else 1
        if self.wavelet is None:
            return channels, *shape
        settings = self.wavelet.settings
        return channels * settings.path_count, *settings.output_shape(shape)

    def feature_count(self, shape: Shape) -> int:
        return math.prod(self.output_shape(shape))

    def __call__(self, batch: Batch) -> Array:
        """(n, paths, h, w) coefficients."""
        sizing = self.preprocess.color, self.preprocess.size, self.preprocess.max_side, self.zoom
        if sizing not in batch.resized:
            batch.resized[sizing] = parallel_map(
                lambda stack: (stack[0], self._resized(stack[1])), batch.stacks
            )
        results = [self._transformed(planes, batch.keys[places]) for places, planes in batch.resized[sizing]]
        if len(results) == 1:
            return results[0]
        return np.concatenate(results)[np.argsort(np.concatenate([places for places, _ in batch.stacks]))]

    def _resized(self, images: Array) -> Array:
        planes = preprocess.to_planes(images, self.preprocess.color)
        return preprocess.resize(planes, self.resized_shape(planes.shape[2:]))

    def _transformed(self, planes: Array, keys: Array) -> Array:
        upright = warps.deskewing(planes) if self.preprocess.deskew else np.eye(3)
        if self.warp:
            seed, copy, thickness, *sizes = self.warp
            normal = warps.random_normals(keys, (seed, copy))
            planes = warps.warp(planes, upright @ warps.random_warps(normal, *sizes))
            planes = warps.thicken(planes, thickness * normal[:, 7])
        elif self.preprocess.deskew:
            planes = warps.warp(planes, upright)
        if self.preprocess.standardize:
            planes = preprocess.standardize(planes)
        if (scattering := self.scattering) is None:
            return planes.copy()
        coefficients = scattering.coefficients(planes.reshape(-1, *planes.shape[2:]))
        return coefficients.reshape(len(planes), -1, *coefficients.shape[2:])
