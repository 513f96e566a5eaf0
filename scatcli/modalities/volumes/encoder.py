"""From stored voxels to raw coefficients: resample, standardise, frame, scatter, summarise."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import Batch, Encoder, SampleShape
from scatcli.modalities.volumes import summaries
from scatcli.modalities.volumes.recipe import Summary, VolumeRecipe
from scatcli.modalities.volumes.resampling import framed, resample, resampled_size
from scatcli.threads import parallel_map
from scatcli.transforms.wavelet3d.settings import Settings

if TYPE_CHECKING:
    from scatcli.transforms.wavelet3d.estimator import WaveletScattering3D

_TASK_VOXELS = 2**20  # resampled by one thread at a time
_FLAT = 1e-6  # of a volume's mean; a smaller deviation is rounding


@dataclass(frozen=True)
class VolumeEncoder(Encoder):
    step: float  # how many stored voxels a resampled one spans
    standardize: bool
    frame: tuple[int, ...] | None
    wavelet: Settings | None  # None passes the voxels on
    summary: Summary
    device: str = field(default="cpu", compare=False)

    @classmethod
    def of(cls, recipe: VolumeRecipe, stored_spacing: float | None, device: str = "cpu") -> "VolumeEncoder":
        preprocess = recipe.preprocess
        step = preprocess.spacing / (stored_spacing or 1) if preprocess.spacing else 1.0
        return cls(
            round(step, 6), preprocess.standardize, preprocess.frame, recipe.wavelet, recipe.summary, device
        )

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "data": "volumes",
            "transform": {"kind": "wavelet", **asdict(self.wavelet)} if self.wavelet else {"kind": "none"},
            "preprocess": {"step": self.step, "standardize": self.standardize, "size": self.frame},
            "summary": self.summary,
        }

    def resampled_size(self, shape: SampleShape) -> tuple[int, ...]:
        return resampled_size(shape[1:], [self.step] * 3)

    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        channels, size = shape[0], self.frame or self.resampled_size(shape)
        if self.summary == "intensity":
            return channels * summaries.INTENSITY_COUNT, 1, 1, 1
        if self.wavelet is None:
            return channels, *size
        paths = len(self.wavelet.paths) - (self.summary == "ratios")
        return channels * paths, *(
            (1, 1, 1) if self.wavelet.pools_globally else self.wavelet.output_shape(size)
        )

    def held_values(self, shapes: Array) -> Array:
        voxels = shapes[:, 1:].prod(axis=1) / min(self.step, 1) ** 3
        return shapes[:, 0] * np.maximum(voxels, np.prod(self.frame or 0))

    @property
    def scattering(self) -> "WaveletScattering3D":
        from scatcli.transforms.wavelet3d.estimator import WaveletScattering3D  # loads scikit-learn

        assert self.wavelet is not None
        return WaveletScattering3D(**asdict(self.wavelet), device=self.device)

    def __call__(self, batch: Batch) -> Array:
        stacks = batch.shared(
            (self.step, self.standardize),
            lambda: batch.each_stack(lambda number: self._prepared(batch.stacks[number])),
        )
        return batch.in_order(batch.each_stack(lambda number: self._encoded(stacks[number])))

    def _prepared(self, stack: Array) -> Array:
        """(n, channels, D, H, W) float32 volumes."""

        def prepare(volumes: Array) -> Array:
            volumes = resample(volumes, [self.step] * 3)
            return _standardized(volumes) if self.standardize else volumes

        stack = np.moveaxis(stack, -1, 1) if stack.ndim == 5 else stack[:, None]
        count = max(_TASK_VOXELS // stack[0].size, 1)
        return np.concatenate(parallel_map(prepare, np.split(stack, range(count, len(stack), count))))

    def _encoded(self, volumes: Array) -> Array:
        volumes = framed(volumes, self.frame) if self.frame else volumes
        if self.summary == "intensity":
            return summaries.intensities(volumes).reshape(len(volumes), -1, 1, 1, 1)
        if self.wavelet is None:
            return volumes.copy()
        size, least = volumes.shape[2:], 2**self.wavelet.J // 2 + 1
        if max(size) < least:  # a tiny volume among larger ones must not limit their J
            volumes = framed(volumes, (least, *size[1:]))
        coefficients = self.scattering.coefficients(volumes.reshape(-1, *volumes.shape[2:]))
        if self.summary == "ratios":
            ratios = summaries.path_ratios(coefficients[..., 0, 0, 0], self.wavelet)
            return ratios.reshape(len(volumes), -1, 1, 1, 1)
        return coefficients.reshape(len(volumes), -1, *coefficients.shape[2:])


def _standardized(volumes: Array) -> Array:
    """A flat channel becomes zeros."""
    space = (2, 3, 4)
    means = volumes.mean(space, np.float64, keepdims=True)
    centred = volumes - means.astype(np.float32)
    deviations = np.sqrt(np.square(centred).mean(space, np.float64, keepdims=True))
    centred /= np.where(deviations <= _FLAT * np.abs(means), np.inf, deviations).astype(np.float32)
    return centred
