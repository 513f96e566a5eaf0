"""The torch backend: the same operators as matrix products, on any device and with gradients."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from scatcli.arrays import Array
from scatcli.parameters import with_descriptions
from scatcli.transforms.torch_device import full_precision, to_device, torch
from scatcli.transforms.wavelet2d.cascade import Cascade
from scatcli.transforms.wavelet2d.operators import Filtering, Operator, morlet_corrections, oblique_pairs
from scatcli.transforms.wavelet2d.pixels import as_float32
from scatcli.transforms.wavelet2d.settings import Path, Settings, WaveletParameters

Tensor: TypeAlias = Any  # maps are (images, maps, H, W)

_BAND_OUTPUTS = 64  # a band is cut into dense blocks of so many outputs, so that cost stays linear
_BATCH_PIXELS = 2**23
_ROWS, _COLUMNS = -2, -1


class TorchScattering(torch.nn.Module):
    """`WaveletScattering` as a differentiable module, from (..., H, W) to (..., paths, h, w).

    It takes that class's parameters, has no weights, and runs on the device of its input.

    Examples
    --------
    >>> TorchScattering(J=2)(torch.rand(4, 3, 32, 32)).shape
    torch.Size([4, 3, 49, 8, 8])
    """

    __doc__ = with_descriptions(__doc__ or "", WaveletParameters)

    def __init__(self, **parameters: Any) -> None:
        super().__init__()
        parameters.pop("device", None)  # an estimator's `get_params()` includes it
        self.settings = WaveletParameters(**parameters).settings

    def forward(self, images: Tensor) -> Tensor:
        planes = images.reshape(-1, *images.shape[-2:]).to(torch.promote_types(images.dtype, torch.float32))
        coefficients = _scatter(self.settings, planes)
        return coefficients.reshape(*images.shape[:-2], *coefficients.shape[1:])


def scatter_on(device: str, settings: Settings, images: Array) -> Array:
    """(n, H, W) real images to (n, paths, h, w) float32 coefficients."""
    count, height, width = images.shape
    output = np.empty((count, settings.path_count, *settings.output_shape((height, width))), np.float32)
    size = max(_BATCH_PIXELS // (height * width * settings.orientations ** max(settings.order - 2, 0)), 1)
    for start in range(0, count, size):
        pixels, gains = as_float32(images[start : start + size], start)
        coefficients = _scatter(settings, to_device(pixels, device)).cpu().numpy()
        output[start : start + size] = (
            coefficients if gains is None else coefficients * gains[:, None, None, None]
        )
    return output


def _scatter(settings: Settings, images: Tensor) -> Tensor:
    shape, backend = (images.shape[1], images.shape[2]), _Backend(settings)
    settings.output_shape(shape)
    with full_precision(), torch.autocast(images.device.type, enabled=False):
        Cascade(settings, shape, backend).scatter(images[:, None])
    places = {path: place for place, path in enumerate(backend.paths)}
    return torch.cat(backend.averages, dim=1)[:, [places[path] for path in settings.paths]]


class _Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.averages: list[Tensor] = []
        self.paths: list[Path] = []

    def smooth(self, maps: Tensor, filtering: Filtering) -> Tensor:
        return _apply(_apply(maps, filtering.rows, _ROWS, (0,))[0], filtering.columns, _COLUMNS, (0,))[0]

    def wavelet_modulus(self, maps: Tensor, bank: Filtering) -> Tensor:
        return _modulus(*self.wavelet_parts(maps, bank))

    def wavelet_parts(self, maps: Tensor, bank: Filtering) -> tuple[Tensor, Tensor]:
        count, gaussian = self.settings.orientations, bank.rows.weights.shape[1] - 1
        corrections = (morlet_corrections(bank) * (self.settings.wavelet == "morlet")).tolist()
        rows = _apply(maps, bank.rows, _ROWS, tuple(range(gaussian + 1)))
        cos, sin, mean = _apply(rows[gaussian], bank.columns, _COLUMNS, (0, 1, gaussian))
        parts = {0: (cos.sub(mean, alpha=corrections[1]), sin)}
        if count % 2 == 0:
            cos, sin = _apply(rows[:2], bank.columns, _COLUMNS, (gaussian,))[0]
            parts[count // 2] = cos.sub(mean, alpha=corrections[0]), sin
        for angle in oblique_pairs(count):
            products = _apply(
                rows[2 * angle : 2 * angle + 2], bank.columns, _COLUMNS, (2 * angle, 2 * angle + 1)
            )
            (cos_cos, sin_cos), (cos_sin, sin_sin) = products
            shared = cos_cos.sub(mean, alpha=corrections[angle + 1])
            parts[angle] = shared - sin_sin, sin_cos + cos_sin
            parts[count - angle] = shared + sin_sin, sin_cos - cos_sin
        real, imaginary = zip(*(parts[angle] for angle in range(count)), strict=True)
        return torch.stack(real, dim=2).flatten(1, 2), torch.stack(imaginary, dim=2).flatten(1, 2)

    def angular_modulus(self, maps: Tensor, orbits: Sequence[Sequence[int]], wave: Operator) -> Tensor:
        along_angle = maps[:, torch.tensor([list(orbit) for orbit in orbits])].movedim(2, -1)
        return _modulus(*_apply(along_angle, wave, _COLUMNS, (0, 1))[..., 0])

    def emit(self, maps: Tensor, average: Filtering, paths: Sequence[Path]) -> None:
        self.averages.append(self.smooth(maps, average))
        self.paths += paths

    def batches(self, maps: Tensor, paths: Sequence[Path]) -> list[tuple[Tensor, Sequence[Path]]]:
        return [(maps, paths)]  # few, large products

    def scope(self) -> AbstractContextManager[None]:
        return nullcontext()


def _modulus(real: Tensor, imaginary: Tensor) -> Tensor:
    # At zero the gradient of hypot is NaN, and that of a complex modulus is 0.
    return torch.complex(real, imaginary).abs() if real.requires_grad else torch.hypot(real, imaginary)


def _apply(maps: Tensor, operator: Operator, axis: int, filters: tuple[int, ...]) -> Tensor:
    """Some of an operator's filters along one axis; they become a new first axis."""
    results = []
    for start, matrix in _dense_blocks(operator, filters, maps.device, maps.dtype):
        window = maps.narrow(axis, start, matrix.shape[1])
        product = matrix @ window if axis == _ROWS else window @ matrix.T
        results.append(product.unflatten(axis, (len(filters), -1)).movedim(axis - 1, 0))
    return torch.cat(results, dim=axis) if len(results) > 1 else results[0]


@lru_cache(maxsize=2048)
def _dense_blocks(
    operator: Operator, filters: tuple[int, ...], device: Any, dtype: Any
) -> list[tuple[int, Tensor]]:
    """For each block of outputs: its first input, and a (filters * outputs, inputs) matrix."""
    blocks = []
    for first in range(0, operator.outputs, _BAND_OUTPUTS):
        index = operator.index[first : first + _BAND_OUTPUTS]
        outputs, pairs, sides = np.nonzero(index < operator.inputs)
        inputs = index[outputs, pairs, sides]
        matrix = np.zeros((len(filters), len(index), np.ptp(inputs) + 1))
        for place, number in enumerate(filters):
            signs = np.where(sides & number % 2, -1, 1)
            np.add.at(
                matrix[place], (outputs, inputs - inputs.min()), signs * operator.weights[pairs, number]
            )
        # A tensor made in inference mode could not serve a later call that needs gradients.
        with torch.inference_mode(False):
            blocks.append((int(inputs.min()), torch.from_numpy(np.vstack(list(matrix))).to(device, dtype)))
    return blocks
