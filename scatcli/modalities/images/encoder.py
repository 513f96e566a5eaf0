"""From stored pixels to raw coefficients: resize, warp, standardise, scatter."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import Batch, Encoder, Encoding, SampleShape
from scatcli.modalities.images import preprocess, warps
from scatcli.modalities.images.recipe import ImageRecipe, Preprocess
from scatcli.threads import parallel_map
from scatcli.transforms.wavelet2d.settings import Settings, Shape


class RandomWarp(NamedTuple):
    seed: int
    copy: int
    thickness: float
    distortion: float
    rotation: float
    shift: float


@dataclass(frozen=True)
class ImageEncoder(Encoder):
    preprocess: Preprocess
    wavelet: Settings | None  # None passes the pixels on
    channels: int = 1  # after preprocessing
    zoom: float = 1.0
    warp: RandomWarp | None = None
    device: str = field(default="cpu", compare=False)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "transform": {"kind": "wavelet", **asdict(self.wavelet)} if self.wavelet else {"kind": "none"},
            "preprocess": self.preprocess.model_dump(),
            "channels": self.channels,
            "zoom": self.zoom,
            "warp": self.warp,
        }

    def resized(self, shape: Shape) -> Shape:
        return self.preprocess.resized(shape, self.zoom)

    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        size = self.resized((shape[1], shape[2]))
        if self.wavelet is None:
            return self.channels, *size
        cells = (1, 1) if self.wavelet.pools_globally else self.wavelet.output_shape(size)
        return self.channels * self.wavelet.path_count, *cells

    def held_values(self, shapes: Array) -> Array:
        pixels = shapes[:, 1] * shapes[:, 2] * max(self.zoom * self.preprocess.scale, 1) ** 2
        if self.preprocess.size:
            pixels = np.maximum(pixels, np.prod(self.resized((1, 1))))
        return pixels * np.maximum(shapes[:, 0], self.channels)

    def __call__(self, batch: Batch) -> Array:
        sizing = self.preprocess.size, self.preprocess.max_side, self.preprocess.scale, self.zoom
        stacks = batch.shared(
            (self.channels, sizing), lambda: parallel_map(self._resized_planes, batch.stacks)
        )
        return batch.in_order(
            batch.each_stack(lambda number: self._encoded(stacks[number], batch.keys[batch.places[number]]))
        )

    def _resized_planes(self, images: Array) -> Array:
        planes = preprocess.to_planes(images, self.channels)
        return preprocess.resize(planes, self.resized(planes.shape[2:]))

    def _encoded(self, planes: Array, keys: Array) -> Array:
        planes = self._warped(planes, keys)
        if self.preprocess.standardize:
            planes = preprocess.standardize(planes)
        if self.wavelet is None:
            return planes.copy()
        if self.wavelet.pools_globally:  # an odd strip among larger images must not limit their J
            planes = preprocess.mirrored_up_to(planes, 2**self.wavelet.J // 2 + 1)
        from scatcli.transforms.wavelet2d import WaveletScattering  # loads scikit-learn

        scattering = WaveletScattering(**asdict(self.wavelet), device=self.device)
        coefficients = scattering.coefficients(planes.reshape(-1, *planes.shape[2:]))
        return coefficients.reshape(len(planes), -1, *coefficients.shape[2:])

    def _warped(self, planes: Array, keys: Array) -> Array:
        upright = warps.deskewing(planes) if self.preprocess.deskew else np.eye(3)
        if self.warp is None:
            return warps.warp(planes, upright) if self.preprocess.deskew else planes
        seed, copy, thickness, *sizes = self.warp
        normal = warps.random_normals(keys, (seed, copy))
        planes = warps.warp(planes, upright @ warps.random_warps(normal, *sizes))
        return warps.thicken(planes, thickness * normal[:, 7])


def image_encoding(recipe: ImageRecipe, channels: int, device: str) -> Encoding:
    """`channels` is how many the images have where they are transformed apart."""
    channels = channels if recipe.preprocess.color == "channels" else 1
    plain, augment = ImageEncoder(recipe.preprocess, recipe.wavelet, channels, device=device), recipe.augment
    sizes = augment.thickness, augment.distortion, augment.rotation, augment.shift
    copies = [replace(plain, zoom=scale) for scale in augment.scales]
    copies += [replace(plain, warp=RandomWarp(augment.seed, copy, *sizes)) for copy in range(augment.copies)]
    return Encoding(tuple((encoder,) for encoder in (plain, *copies)), augment.max_rows)
