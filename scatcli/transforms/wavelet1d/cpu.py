"""Runs the CPU kernel on one piece of some signals."""

from functools import lru_cache

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR
from scatcli.transforms.wavelet1d import kernel
from scatcli.transforms.wavelet1d.pieces import Piece
from scatcli.transforms.wavelet1d.program import Program
from scatcli.transforms.wavelet1d.settings import Settings

_LONGEST_IN_LANES = 2**14  # LANES longer signals at once would spill from the processor's cache
_LEAST_CAPACITY = 2**10
_TASK_SAMPLES = 2**16  # a few milliseconds of work

_program = lru_cache(maxsize=64)(Program)


def batch_size(length: int) -> int:
    """How many signals of this length a thread should take at once."""
    unit = LANES if length <= _LONGEST_IN_LANES else 1
    return unit * -(-_TASK_SAMPLES // (unit * length))


def scatter_piece(settings: Settings, piece: Piece, samples: Array, output: Array) -> None:
    """Write the piece's columns of `output`, given its (n, length) float32 samples."""
    count, length = samples.shape
    width = LANES if length <= _LONGEST_IN_LANES and count > LANES // 2 else 1
    # One program serves every length up to a power of two.
    program = _program(settings, max(2 ** (length - 1).bit_length(), _LEAST_CAPACITY), width)
    memory = np.empty(program.arena_bytes // FLOAT + LANES, np.float32)
    arena = memory[-memory.ctypes.data % VECTOR // FLOAT :]
    # Numba would compile once more for writable samples than for a read-only memory map.
    samples = samples.view()
    samples.flags.writeable = False
    kernel.run(
        program.instructions, width, arena, samples, output,
        piece.columns.start, piece.first_centre, piece.hop, piece.frames, settings.pools_globally,
    )  # fmt: skip
