"""From stored pixels to raw coefficients: resize, warp, standardise, scatter."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import Batch, Encoder, SampleShape
from scatcli.modalities.images import preprocess, warps
from scatcli.modalities.images.recipe import Preprocess
from scatcli.threads import parallel_map
from scatcli.transforms.wavelet2d.settings import Settings, Shape

if TYPE_CHECKING:
    from scatcli.transforms.wavelet2d import WaveletScattering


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

    @property
    def scattering(self) -> "WaveletScattering":
        from scatcli.transforms.wavelet2d import WaveletScattering  # loads scikit-learn

        assert self.wavelet is not None
        return WaveletScattering(**asdict(self.wavelet), device=self.device)

    def __call__(self, batch: Batch) -> Array:
        stacks = self.planes(batch)
        return batch.in_order(batch.each_stack(lambda number: self._encoded(stacks[number])))

    def planes(self, batch: Batch) -> list[Array]:
        """For each of the batch's stacks, the (n, channels, H, W) pixels that the transform gets."""
        sizing = self.preprocess.size, self.preprocess.max_side, self.preprocess.scale, self.zoom
        stacks = batch.shared((self.channels, sizing), lambda: self._resized_stacks(batch))
        if not (self.warp or self.preprocess.deskew or self.preprocess.standardize):
            return stacks
        return batch.each_stack(
            lambda number: self._adjusted(stacks[number], batch.keys[batch.places[number]])
        )

    def _resized_stacks(self, batch: Batch) -> list[Array]:
        def resized(planes: Array) -> Array:
            return preprocess.resize(planes, self.resized(planes.shape[2:]))

        converted = batch.shared(
            self.channels,
            lambda: parallel_map(lambda stack: preprocess.to_planes(stack, self.channels), batch.stacks),
        )
        return batch.each_stack(lambda number: resized(converted[number]))

    def _adjusted(self, planes: Array, keys: Array) -> Array:
        planes = self._warped(planes, keys)
        return preprocess.standardize(planes) if self.preprocess.standardize else planes

    def _encoded(self, planes: Array) -> Array:
        if self.wavelet is None:
            return planes.copy()
        if self.wavelet.pools_globally:  # an odd strip among larger images must not limit their J
            planes = preprocess.mirrored_up_to(planes, 2**self.wavelet.J // 2 + 1)
        coefficients = self.scattering.coefficients(planes.reshape(-1, *planes.shape[2:]))
        return coefficients.reshape(len(planes), -1, *coefficients.shape[2:])

    def _warped(self, planes: Array, keys: Array) -> Array:
        upright = warps.deskewing(planes) if self.preprocess.deskew else np.eye(3)
        if self.warp is None:
            return warps.warp(planes, upright) if self.preprocess.deskew else planes
        seed, copy, thickness, *sizes = self.warp
        normal = warps.random_normals(keys, (seed, copy))
        planes = warps.warp(planes, upright @ warps.random_warps(normal, *sizes))
        return warps.thicken(planes, thickness * normal[:, 7])
