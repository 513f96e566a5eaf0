"""Encoders that describe a whole image by a few hundred numbers. All share one transform at each zoom."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import Batch, Encoder, SampleShape
from scatcli.modalities.images import curvature, path_statistics, preprocess
from scatcli.modalities.images.encoder import ImageEncoder
from scatcli.modalities.images.recipe import Summary
from scatcli.threads import parallel_map
from scatcli.transforms.wavelet2d.settings import Settings

_FINER_DETAIL = 2.5  # spots are looked for at up to this many times the working resolution
_CHUNK_PIXELS = 2**17  # worked on together; more would spill from the cache
_LEVEL_QUANTILES = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
_LEVEL_PIXELS = 64  # along a side; enough to estimate those quantiles

# The parts of each summary, and the weight of each of a part's standardised values in a squared distance.
# The larger weights keep a short part from being drowned by a long one.
_PARTS: dict[Summary, dict[str, float]] = {
    "oriented": {"ratios": 1, "relief": 4},
    "rotation_invariant": {"angles": 1, "relief": 1},
    "statistics": {"positions": 1, "spots": 1, "angles": 2, "relief": 2},
    "brightness": {"levels": 1},
}


@dataclass(frozen=True)
class SummaryEncoder(Encoder):
    images: ImageEncoder  # prepares the pixels, and holds the transform's settings
    summary: Summary

    @property
    def settings(self) -> dict[str, Any]:
        return self.images.settings | {"summary": self.summary}

    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        return len(self.weights), 1

    def held_values(self, shapes: Array) -> Array:
        return 4 * self.images.held_values(shapes)  # the batch also keeps their zooms and their maps

    @property
    def weights(self) -> Array:
        tables, (spot_levels, relief_levels) = self._tables, self._levels
        sizes = {
            "ratios": len(tables.parents),
            "angles": 1 + 2 * len(tables.orbits),
            "positions": 3 * int(np.sum(np.arange(len(tables.mirrors)) <= tables.mirrors)),
            "spots": spot_levels * len(curvature.SPOT_WEIGHTS),
            "relief": relief_levels * curvature.RELIEF_PER_LEVEL,
            "levels": 2 * len(_LEVEL_QUANTILES),
        }
        parts = [
            weight
            * np.resize(curvature.SPOT_WEIGHTS if name == "spots" else 1, self.images.channels * sizes[name])
            for name, weight in _PARTS[self.summary].items()
        ]
        return np.concatenate(parts, dtype=np.float32)

    def __call__(self, batch: Batch) -> Array:
        parts = [self._part(name, batch) for name in _PARTS[self.summary]]
        return np.hstack([part.reshape(len(batch.keys), -1) for part in parts])[:, :, None]

    @cached_property
    def _wavelet(self) -> Settings:
        """The statistics are taken over a grid of local averages."""
        assert self.images.wavelet is not None
        return replace(self.images.wavelet, pooling="grid")

    @property
    def _tables(self) -> path_statistics.PathTables:
        return path_statistics.path_tables(self._wavelet)

    @property
    def _levels(self) -> tuple[int, int]:
        """Of the pyramids for spots and for relief."""
        return (4, 3) if self._wavelet.J >= 4 else (2, 2)

    def _part(self, name: str, batch: Batch) -> Array:
        """(samples, channels, values). Summaries that share a part compute it once."""
        return batch.shared((self.images, name), lambda: self._computed(name, batch))

    def _computed(self, name: str, batch: Batch) -> Array:
        spot_levels, relief_levels = self._levels
        if name == "angles":
            ratios = self._part("ratios", batch)
            by_plane = path_statistics.over_angles(ratios.reshape(-1, ratios.shape[2]), self._tables)
            return by_plane.reshape(*ratios.shape[:2], -1)
        if name in ("ratios", "positions"):
            return self._part("scattering", batch)[..., self._columns_of(name)]
        if name == "levels":
            return batch.in_order(parallel_map(_levels, self.images.planes(batch)))
        if name == "spots":
            return _of_planes(
                lambda planes: curvature.spots(planes, spot_levels), self._finer().planes(batch), batch
            )
        if name == "relief":
            return _of_planes(
                lambda planes: curvature.relief(planes, relief_levels), self.images.planes(batch), batch
            )
        return _of_planes(self._scattered, self.images.planes(batch), batch, chunk_pixels=4 * _CHUNK_PIXELS)

    def _scattered(self, planes: Array) -> Array:
        """The ratios, then the statistics over position. The maps themselves are too large to keep."""
        scattering = replace(self.images, wavelet=self._wavelet).scattering
        maps = scattering.coefficients(preprocess.mirrored_up_to(planes[:, None], 2**self._wavelet.J)[:, 0])
        maps = path_statistics.positive(maps.reshape(*maps.shape[:2], -1))
        ratios = path_statistics.ratios(maps, self._tables)
        return np.hstack([ratios, path_statistics.over_positions(maps, self._tables)])

    def _columns_of(self, name: str) -> slice:
        paths = len(self._tables.parents)
        return slice(paths) if name == "ratios" else slice(paths, None)

    def _finer(self) -> ImageEncoder:
        """The same images, less reduced."""
        sizing = self.images.preprocess
        finer = {
            "scale": max(min(_FINER_DETAIL * sizing.scale, 1), sizing.scale),
            "max_side": sizing.max_side and round(_FINER_DETAIL * sizing.max_side),
        }
        return replace(self.images, preprocess=sizing.model_copy(update=finer))


def _of_planes(
    function: Callable[[Array], Array], stacks: list[Array], batch: Batch, chunk_pixels: int = _CHUNK_PIXELS
) -> Array:
    """(samples, channels, values), from a function of non-negative (planes, H, W)."""

    def of_chunk(chunk: Array) -> Array:
        planes = chunk.reshape(-1, *chunk.shape[2:])
        lowest = planes.min(axis=(1, 2), keepdims=True)
        return function(planes - np.minimum(lowest, 0)).reshape(*chunk.shape[:2], -1)

    chunks = [
        c for stack in stacks for c in np.array_split(stack, min(stack.size // chunk_pixels + 1, len(stack)))
    ]
    return batch.in_order(parallel_map(of_chunk, chunks))


def _levels(planes: Array) -> Array:
    """Quantiles of each channel, and of how it differs from the next."""
    steps = [-(-side // _LEVEL_PIXELS) for side in planes.shape[2:]]
    pixels = planes[:, :, :: steps[0], :: steps[1]].reshape(*planes.shape[:2], -1)
    ordered = np.sort(np.stack([pixels, pixels - np.roll(pixels, 1, axis=1)], axis=2))
    places = np.rint(np.multiply(_LEVEL_QUANTILES, ordered.shape[-1] - 1)).astype(int)
    return ordered[..., places].reshape(*planes.shape[:2], -1)
