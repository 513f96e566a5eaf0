"""Shares the pieces of many signals among threads, or sends them in turn to a torch device."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.threads import parallel_map
from scatcli.transforms.wavelet1d.pieces import Piece, cut
from scatcli.transforms.wavelet1d.settings import Settings

_THREAD_SAMPLES = 2**16  # a few milliseconds of work
_DEVICE_SAMPLES = 2**22


class BadSignalError(InputError):
    def __init__(self, number: int) -> None:
        super().__init__(
            f"signal {number} has a NaN or infinite sample, or one beyond float32: mend or remove it"
        )
        self.number = number


class Stack(NamedTuple):
    """Signals of one length."""

    signals: Array  # (n, length), or (n, channels, length)
    numbers: Array  # each one's place among all the signals

    @property
    def channels(self) -> int:
        return self.signals.shape[1] if self.signals.ndim == 3 else 1

    @property
    def length(self) -> int:
        return self.signals.shape[-1]


def scatter(settings: Settings, stacks: Sequence[Stack], device: str) -> list[Array]:
    """For each stack, its (n, channels * paths, frames) float32 coefficients."""
    # Each backend takes a while to import, so only the one in use is.
    if device == "cpu":
        from scatcli.transforms.wavelet1d.cpu import scatter_piece
    else:
        from scatcli.transforms.wavelet1d.torch_backend import scatter_piece_on

        scatter_piece = partial(scatter_piece_on, device)

    def run(stack: Stack, piece: Piece, first: int, rows: Array, output: Array) -> None:
        with np.errstate(over="ignore"):
            samples = np.ascontiguousarray(piece.samples(rows, settings.boundary), np.float32)
        peaks = np.abs(samples).max(axis=1)
        if not np.isfinite(peaks).all():
            raise BadSignalError(stack.numbers[(first + np.isfinite(peaks).argmin()) // stack.channels])
        # Scaling by a power of two is exact, and keeps squares within the range of float32.
        exponents, written = np.frexp(peaks)[1][:, None], output[:, :, piece.columns]
        scatter_piece(settings, piece, np.ldexp(samples, -exponents), output)
        np.ldexp(written, exponents[:, None], out=written)

    tasks, outputs = [], []
    for stack in stacks:
        rows, pieces = stack.signals.reshape(-1, stack.length), cut(settings, stack.length)
        output = np.empty((len(rows), settings.path_count, pieces[-1].columns.stop), np.float32)
        outputs.append(output.reshape(len(stack.signals), stack.channels * output.shape[1], output.shape[2]))
        for piece in pieces:
            size = -(-(_THREAD_SAMPLES if device == "cpu" else _DEVICE_SAMPLES) // (piece.stop - piece.start))
            for first in range(0, len(rows), size):
                batch = slice(first, first + size)
                tasks.append(partial(run, stack, piece, first, rows[batch], output[batch]))
    if device == "cpu":
        parallel_map(lambda task: task(), tasks)
    else:
        for task in tasks:
            task()
    return [output.sum(axis=2, keepdims=True) for output in outputs] if settings.pools_globally else outputs
