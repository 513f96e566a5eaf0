"""The torch backend: the same steps as matrix products, on any device and with gradients."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.parameters import with_descriptions
from scatcli.transforms.torch_device import full_precision, to_device, torch, without_autocast
from scatcli.transforms.wavelet1d.cascade import INPUT, Averaging, Filtering, Halving, Map, margins, plan
from scatcli.transforms.wavelet1d.filters import FRACTIONS, Smoother
from scatcli.transforms.wavelet1d.pieces import Piece, cut, joined_means
from scatcli.transforms.wavelet1d.settings import Settings, SignalWaveletParameters

Tensor: TypeAlias = Any  # maps are (signals, samples), with both margins

_BLOCK = 32  # a filter is applied as a dense matrix with so many outputs, so that cost stays linear


class TorchScattering1D(torch.nn.Module):
    """`WaveletScattering1D` as a differentiable module, from (..., length) to (..., paths, frames).

    It takes that class's parameters, has no weights, and runs on the device of its input.

    Examples
    --------
    >>> import torch
    >>> from scatcli import TorchScattering1D
    >>> TorchScattering1D(J=4)(torch.rand(4, 3, 100)).shape
    torch.Size([4, 3, 13, 7])
    """

    __doc__ = with_descriptions(__doc__ or "", SignalWaveletParameters)

    def __init__(self, *values: Any, **parameters: Any) -> None:
        super().__init__()
        for name in ("device", "sample_rate"):  # an estimator's `get_params()` includes them
            parameters.pop(name, None)
        self.settings = SignalWaveletParameters(*values, **parameters).settings

    def forward(self, signals: Tensor) -> Tensor:
        """Map (..., length) signals to (..., paths, frames) coefficients."""
        if not signals.ndim or not signals.shape[-1] or signals.is_complex():
            raise InputError(
                f"expected real signals of shape (..., length), not {signals.dtype} of {signals.shape}"
            )
        settings, length = self.settings, signals.shape[-1]
        rows = signals.reshape(-1, length).to(torch.promote_types(signals.dtype, torch.float32))
        pieces = cut(settings, length)
        parts = [_scatter(settings, piece, piece.samples(rows, settings.boundary)) for piece in pieces]
        coefficients = torch.cat(parts, dim=2)
        if settings.pools_globally:
            coefficients = joined_means(coefficients, pieces)
        return coefficients.reshape(*signals.shape[:-1], *coefficients.shape[1:])


def scatter_piece_on(device: str, settings: Settings, piece: Piece, samples: Array, output: Array) -> None:
    """Write the piece's columns of `output`, given its (n, length) float32 samples."""
    output[:, :, piece.columns] = _scatter(settings, piece, to_device(samples, device)).cpu().numpy()


def _scatter(settings: Settings, piece: Piece, samples: Tensor) -> Tensor:
    steps = plan(settings)
    maps, averages = _Maps(samples, margins(steps)), {}
    centres = piece.first_centre + piece.hop * np.arange(piece.frames)
    with full_precision(), without_autocast(samples.device):
        for step in steps:
            if isinstance(step, Halving):
                maps.halve(step)
            elif isinstance(step, Filtering):
                maps.filter(step)
            else:
                frames = maps.average(step, centres)
                averages[step.path] = frames.mean(dim=1, keepdim=True) if settings.pools_globally else frames
    return torch.stack([averages[path] for path in range(settings.path_count)], dim=1)


class _Maps:
    """The latest map of each layer and level."""

    def __init__(self, samples: Tensor, margins: dict[Map, int]) -> None:
        self.end, self.margins = samples.shape[1] - 1, margins
        self.like = samples.device, samples.dtype
        self.maps: dict[tuple[int, int], Tensor] = {}
        self._keep(INPUT, samples[:, self._mirror_images(INPUT, 0)])

    def halve(self, step: Halving) -> None:
        count, smoother = self._count(step.target), step.smoother
        inside = self._convolve(step, count)[:, :, 0]
        margin = self._smooth_at(step.source, smoother, self._mirror_images(step.target, count))
        self._keep(step.target, torch.cat([inside, margin], dim=1))

    def filter(self, step: Filtering) -> None:
        count, level = self._count(step.target), step.target.level
        outputs = count + (self.margins[step.target] if step.phase is None else 1)
        real, imaginary = self._convolve(step, outputs).unbind(2)
        if step.phase is None:
            # At zero the derivative of hypot is NaN, and that of a complex modulus is 0.
            self._keep(step.target, torch.complex(real, imaginary).abs())
            return
        rectified = (real * np.cos(step.phase) + imaginary * np.sin(step.phase)).relu()
        nearest = self._mirror_images(step.target, 0) + (1 << level >> 1) >> level
        self._keep(step.target, rectified[:, nearest])

    def average(self, step: Averaging, centres: Array) -> Tensor:
        frames = self._smooth_at(step.source, step.smoother, centres)
        # Halvings ring a little, but the average of a modulus is never negative.
        return frames.clamp(min=0) if step.path else frames

    def _convolve(self, step: Halving | Filtering, outputs: int) -> Tensor:
        """(signals, outputs, parts): the real part and, for a wavelet, the imaginary one."""
        matrix, blocks = _block_matrix(step, *self.like), -(-outputs // _BLOCK)
        source, first = (
            self.maps[step.source.layer, step.source.level],
            self.margins[step.source] - len(step.weights) // 2,
        )
        stop = first + (blocks - 1) * _BLOCK * step.stride + len(matrix)
        padded = torch.nn.functional.pad(source[:, first:stop], (0, max(stop - source.shape[1], 0)))
        products = padded.unfold(1, len(matrix), _BLOCK * step.stride) @ matrix
        return products.reshape(len(source), blocks * _BLOCK, matrix.shape[1] // _BLOCK)[:, :outputs]

    def _smooth_at(self, signal: Map, smoother: Smoother, instants: Array) -> Tensor:
        samples, fractions = np.divmod((instants * FRACTIONS / 2**signal.level + 0.5).astype(int), FRACTIONS)
        places = self.margins[signal] + samples[:, None] + np.arange(1 - smoother.reach, smoother.reach + 1)
        weights = torch.from_numpy(smoother.table[fractions]).to(*self.like)
        return (self.maps[signal.layer, signal.level][:, places] * weights).sum(dim=2)

    def _count(self, signal: Map) -> int:
        return (self.end >> signal.level) + 1

    def _mirror_images(self, signal: Map, first: int) -> Array:
        """The instants within the signal that a map repeats, from sample `first` to its margin's end."""
        instants = np.arange(first, self._count(signal) + self.margins[signal]) << signal.level
        instants %= max(2 * self.end, 1)
        return np.minimum(instants, 2 * self.end - instants)

    def _keep(self, signal: Map, values: Tensor) -> None:
        """Store a map that lacks only its first margin."""
        mirrored = values[:, 1 : self.margins[signal] + 1].flip(1)
        self.maps[signal.layer, signal.level] = torch.cat([mirrored, values], dim=1)


@lru_cache(maxsize=8192)
def _block_matrix(step: Halving | Filtering, device: Any, dtype: Any) -> Tensor:
    """(inputs, _BLOCK * parts): a block of the step's convolution."""
    weights = step.weights[::-1]
    matrix = np.zeros(((_BLOCK - 1) * step.stride + len(weights), _BLOCK), weights.dtype)
    for output in range(_BLOCK):
        matrix[output * step.stride :][: len(weights), output] = weights
    # A tensor made in inference mode could not serve a later call that needs gradients.
    with torch.inference_mode(False):
        return torch.from_numpy(matrix.view(np.float64)).to(device, dtype)
