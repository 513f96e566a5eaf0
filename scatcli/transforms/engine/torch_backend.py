"""The torch backend: the same operators as matrix products, on any device and with gradients."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.cascade import Constants
from scatcli.transforms.engine.operators import Operator
from scatcli.transforms.engine.planning import BankFilters, Filtering, Plan, plan_cascade
from scatcli.transforms.engine.samples import LARGE_OFFSET, PreparedSamples
from scatcli.transforms.engine.settings import CascadeSettings, WaveletPath
from scatcli.transforms.engine.stacks import Stack
from scatcli.transforms.torch_device import free_bytes, full_precision, to_device, torch, without_autocast

Tensor: TypeAlias = Any  # maps are (samples, maps, *axes)

_BAND_OUTPUTS = 64  # a band is cut into dense blocks of so many outputs, so that its cost stays linear
_MOST_BATCH_BYTES = 2**31  # enough work to fill a large GPU
_LIVE_INTERMEDIATES = 10  # at its peak, a cascade holds less than so many times its largest tensor
_OUTPUT_COPIES = 3  # the averages are made, joined, and put in order

_cached_plan = lru_cache(maxsize=128)(plan_cascade)


class TorchBackend:
    """Carries out the operations of `Backend` at once."""

    def __init__(self, filterings: Sequence[Filtering]) -> None:
        self.filterings = filterings
        self.largest_tensor = 0  # the most values that one intermediate has held
        self._averages: list[Tensor] = []
        self._paths: list[WaveletPath] = []

    def coefficients(self, paths: Sequence[WaveletPath]) -> Tensor:
        """All that was emitted, in the order of `paths`."""
        places = {path: place for place, path in enumerate(self._paths)}
        return torch.cat(self._averages, dim=1)[:, [places[path] for path in paths]]

    def smooth(self, maps: Tensor, filtering: int) -> Tensor:
        for axis in range(maps.ndim - 2):
            (maps,) = self.filter_axis(maps, filtering, axis, range(1))
        return maps

    def filter_axis(self, maps: Tensor, filtering: int, axis: int, filters: range) -> list[Tensor]:
        operators = self.filterings[filtering]
        return list(self.apply(maps, operators[axis], axis - len(operators), tuple(filters)).unbind())

    def line_axis(self, maps: Tensor) -> int:
        return maps.ndim - 3

    def norm_of_sums(self, terms: Sequence[Sequence[Tensor]], weights: Constants) -> Tensor:
        sums = [
            sum(weight * maps for weight, maps in zip(row, one_sum, strict=True))
            for row, one_sum in zip(weights(self.filterings).tolist(), terms, strict=True)
        ]
        return torch.linalg.vector_norm(self.measured(torch.stack(sums)), dim=0)

    def join(self, collections: Sequence[Tensor]) -> Tensor:
        return self.measured(torch.cat(list(collections), dim=1))

    def emit(self, maps: Tensor, average: int, paths: Sequence[WaveletPath]) -> None:
        self._averages.append(self.smooth(maps, average))
        self._paths += paths

    def batches(
        self, maps: Tensor, paths: Sequence[WaveletPath]
    ) -> list[tuple[Tensor, Sequence[WaveletPath]]]:
        return [(maps, paths)]  # devices do best with few, large products

    def scope(self) -> AbstractContextManager[None]:
        return nullcontext()

    def apply(self, maps: Tensor, operator: Operator, axis: int, filters: tuple[int, ...]) -> Tensor:
        """Some of an operator's filters along an axis, counted from the end. They become a new first axis."""
        make_blocks = _cached_blocks if is_plain(maps) else _device_blocks
        results = []
        for start, matrix in make_blocks(operator, filters, maps.device, maps.dtype):
            window = maps.narrow(axis, start, matrix.shape[1])
            if axis == -1:
                product = window @ matrix.T
            else:
                product = (matrix @ window.flatten(axis + 1)).unflatten(-1, window.shape[axis + 1 :])
            results.append(product.unflatten(axis, (len(filters), -1)).movedim(axis - 1, 0))
        return self.measured(torch.cat(results, dim=axis) if len(results) > 1 else results[0])

    def measured(self, tensor: Tensor) -> Tensor:
        """Note the size of an intermediate, from which the size of a batch is chosen."""
        if is_plain(tensor):
            self.largest_tensor = max(self.largest_tensor, tensor.numel())
        return tensor


class TorchTransform:
    """One kind of transform in torch. `run(settings, plan, maps)` must run the cascade on a new backend."""

    def __init__(self, bank_filters: BankFilters, run: Callable[[Any, Plan, Tensor], TorchBackend]) -> None:
        self._bank_filters, self._run = bank_filters, run
        self._bytes_per_sample = lru_cache(maxsize=128)(self._measure)

    def forward(self, settings: CascadeSettings, samples: Tensor) -> Tensor:
        """(n, *axes) samples to (n, paths, *cells) coefficients, with gradients."""
        maps = samples[:, None].to(torch.promote_types(samples.dtype, torch.float32))
        if not settings.ignores_offsets:
            return self._backend_after(settings, maps).coefficients(settings.paths)
        # As `PreparedSamples` does, but with no branch on the values, so that it can be traced.
        axes = tuple(range(2, maps.ndim))
        mean = maps.detach().mean(axes, keepdim=True)
        variance = (maps.detach() - mean).square().mean(axes, keepdim=True)
        offsets = torch.where(mean.abs() > LARGE_OFFSET * variance.sqrt(), mean, 0)
        if samples.is_floating_point():
            maps = maps - offsets
        else:  # float32 may have lost the last digits of large integers
            offsets = offsets.round()
            maps = (samples[:, None].long() - offsets.long()).to(maps.dtype)
        coefficients = self._backend_after(settings, maps).coefficients(settings.paths)
        if settings.min_order == 0:
            coefficients[:, :1] += offsets
        return coefficients

    def scatter(self, settings: CascadeSettings, stack: Stack, device: str) -> Array:
        """The float32 coefficients of a stack, computed on `device` in batches that fit its memory."""
        count, shape = len(stack.samples), stack.samples.shape[1:]
        output = np.empty((count, len(settings.paths), *settings.output_shape(shape)), np.float32)
        step = self.batch_size(settings, shape, device) if count > 1 else 1
        for start in range(0, count, step):
            prepared = PreparedSamples(settings, stack.part(start, step))
            maps = to_device(prepared.values, device)[:, None]
            coefficients = self._backend_after(settings, maps).coefficients(settings.paths)
            output[start : start + step] = coefficients.cpu().numpy()
            prepared.restore(output[start : start + step])
        return output

    def batch_size(self, settings: CascadeSettings, shape: tuple[int, ...], device: str) -> int:
        """How many samples fit in half of the device's free memory."""
        needed = self._bytes_per_sample(settings, shape, device)
        return max(min(free_bytes(device) // 2, _MOST_BATCH_BYTES) // needed, 1)

    def _measure(self, settings: CascadeSettings, shape: tuple[int, ...], device: str) -> int:
        blank = to_device(np.zeros((1, 1, *shape), np.float32), device)
        largest = max(self._backend_after(settings, blank).largest_tensor, blank.numel())
        output_size = len(settings.paths) * math.prod(settings.output_shape(shape))
        return blank.element_size() * (_LIVE_INTERMEDIATES * largest + _OUTPUT_COPIES * output_size)

    def _backend_after(self, settings: CascadeSettings, maps: Tensor) -> TorchBackend:
        shape = tuple(int(length) for length in maps.shape[2:])  # `torch.jit.trace` gives them as tensors
        maps = maps.expand(-1, -1, *shape)  # so that a traced graph refuses any other size
        plan = _cached_plan(settings, self._bank_filters, shape)
        with full_precision(), without_autocast(maps.device):
            return self._run(settings, plan, maps)


def is_plain(tensor: Tensor) -> bool:
    """False while torch records a graph. New tensors are then stand-ins, which must never enter a cache."""
    return type(tensor) is torch.Tensor and not (torch.compiler.is_compiling() or torch.jit.is_tracing())


def _device_blocks(
    operator: Operator, filters: tuple[int, ...], device: Any, dtype: Any
) -> list[tuple[int, Tensor]]:
    # A tensor made in inference mode could not serve a later call that needs gradients.
    with torch.inference_mode(False):
        return [
            (start, torch.from_numpy(matrix).to(dtype).to(device))  # in this order: a device may lack float64
            for start, matrix in _dense_blocks(operator, filters)
        ]


_cached_blocks = lru_cache(maxsize=2048)(_device_blocks)


def _dense_blocks(operator: Operator, filters: tuple[int, ...]) -> list[tuple[int, Array]]:
    """For each block of outputs: its first input, and a (filters * outputs, inputs) matrix."""
    whole_index, blocks = operator.index()[:, :, 0], []
    for first in range(0, operator.outputs, _BAND_OUTPUTS):
        index = whole_index[first : first + _BAND_OUTPUTS]
        outputs, pairs, sides = np.nonzero(index < operator.inputs)
        inputs = index[outputs, pairs, sides]
        matrices = np.zeros((len(filters), len(index), np.ptp(inputs) + 1))
        for matrix, number in zip(matrices, filters, strict=True):
            is_subtracted = (sides == 1) & (number % 2 == 1)
            weights = np.where(is_subtracted, -1, 1) * operator.taps.weights[pairs, number]
            np.add.at(matrix, (outputs, inputs - inputs.min()), weights)
        blocks.append((int(inputs.min()), np.concatenate(matrices)))
    return blocks
