"""Shares the pieces of many signals among threads, or sends them in turn to a torch device."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_map
from scatcli.transforms.engine.samples import PreparedSamples
from scatcli.transforms.engine.stacks import Stack
from scatcli.transforms.wavelet1d import cpu
from scatcli.transforms.wavelet1d.pieces import Piece, cut, joined_means
from scatcli.transforms.wavelet1d.settings import Settings

_DEVICE_SAMPLES = 2**22


class _Task(NamedTuple):
    rows: Stack  # one for each channel of some signals
    piece: Piece
    output: Array


def scatter(settings: Settings, stacks: Sequence[Stack], device: str) -> list[Array]:
    """The (n, channels * paths, frames) float32 coefficients of each (n, channels, length) stack."""
    tasks, outputs = [], []
    for signals, numbers in stacks:
        count, channels, length = signals.shape
        rows, pieces = Stack(signals.reshape(-1, length), numbers.repeat(channels)), cut(settings, length)
        output = np.empty((count * channels, settings.path_count, pieces[-1].columns.stop), np.float32)
        outputs.append(output.reshape(count, channels * settings.path_count, output.shape[2]))
        for piece in pieces:
            size = cpu.batch_size(piece.length) if device == "cpu" else -(-_DEVICE_SAMPLES // piece.length)
            tasks += [
                _Task(rows.part(first, size), piece, output[first : first + size])
                for first in range(0, len(output), size)
            ]

    if device == "cpu":
        parallel_map(partial(_run, settings, cpu.scatter_piece), tasks)
    else:
        from scatcli.transforms.wavelet1d.torch_backend import scatter_piece_on

        for task in tasks:
            _run(settings, partial(scatter_piece_on, device), task)
    if not settings.pools_globally:
        return outputs
    lengths = [stack.samples.shape[2] for stack in stacks]
    return [
        joined_means(means, cut(settings, length)) for means, length in zip(outputs, lengths, strict=True)
    ]


def _run(
    settings: Settings, scatter_piece: Callable[[Settings, Piece, Array, Array], None], task: _Task
) -> None:
    samples = task.piece.samples(task.rows.samples, settings.boundary)
    prepared = PreparedSamples(settings, Stack(samples, task.rows.numbers))  # type: ignore[arg-type]
    scatter_piece(settings, task.piece, prepared.values, task.output)
    prepared.restore(task.output[:, :, task.piece.columns])
